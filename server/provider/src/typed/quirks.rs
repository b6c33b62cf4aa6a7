//! Checks what the provider crashes on, and what it never reads back as it was written, so that
//! every plan shows the same change.
//!
//! `data/typed-exceptions.tsv` names the provider's function for each field that has such a quirk.

use kubetf_conversion::{entries, is_closed_object, to_json};
use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::evaluation::Lifecycle;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Span, Value};
use kubetf_kubernetes::additions::{self, Addition};
use kubetf_kubernetes::{Field, FieldPath, Json, Step};

use super::nested::as_blocks;
use super::schema::{FieldFlag, FieldSchema};
use super::to_hcl::to_argument;
use super::{has_known_quirks, hidden, wire};
use crate::desired::DesiredObject;
use crate::ignore_changes;

const NEVER_CONVERGES: &str = "so every plan will show this change again";

/// `is_only_for_create` recognises findings by these words. Only a create crashes, since an update
/// gets the block with its keys.
pub(crate) const CRASHES_ON_CREATE: &str = "the provider crashes at apply";

/// Checks a resource's body while `expand` walks through it.
pub(super) struct BodyQuirks<'a> {
    lifecycle: &'a Lifecycle,
    /// This is the current path in the resource's body.
    argument: Vec<Step>,
    /// This is the current path in the API.
    path: FieldPath,
    pub findings: Vec<Finding>,
}

impl<'a> BodyQuirks<'a> {
    pub(super) fn new(lifecycle: &'a Lifecycle) -> BodyQuirks<'a> {
        let path = FieldPath::default();
        BodyQuirks { lifecycle, argument: Vec::new(), path, findings: Vec::new() }
    }

    pub(super) fn within_field<T>(
        &mut self,
        field: &FieldSchema,
        visit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let api_step = field.api.map(|api| Step::Key(api.into()));
        self.within(Step::Key(field.name.into()), api_step, visit)
    }

    pub(super) fn within_item<T>(
        &mut self,
        field: &FieldSchema,
        index: usize,
        visit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let api_step = if field.has(FieldFlag::ApiList) { Some(Step::Index(index)) } else { None };
        self.within(Step::Index(index), api_step, visit)
    }

    /// Visits one step further into the body, which may be no step in the API.
    fn within<T>(
        &mut self,
        argument_step: Step,
        api_step: Option<Step>,
        visit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let depth = self.path.0.len();
        self.argument.push(argument_step);
        self.path.0.extend(api_step);
        let result = visit(self);
        self.argument.pop();
        self.path.0.truncate(depth);
        result
    }

    /// Checks the current field. `is_sent` is the answer of [`wire::is_sent`].
    pub(super) fn check_written(
        &mut self,
        field: &FieldSchema,
        entry: &Entry,
        is_sent: Option<bool>,
    ) {
        if is_sent == Some(false) || field.has(FieldFlag::NeverRead) {
            self.check_lost_value(field, entry);
        } else if let Some((ListKind::Blocks, bodies)) = as_blocks(&entry.value) {
            self.check_blocks(field, bodies);
        } else if let Some(map) = entry.value.as_object() {
            for member in map.entries() {
                let step = Step::Key(member.key.clone());
                let span = member.key_span.or(entry.key_span);
                self.within(step.clone(), Some(step), |quirks| {
                    quirks.check_map_member(field, member, span);
                });
            }
        } else if entry.value.as_str() == Some("") {
            self.check_empty(field, entry.key_span);
        } else {
            self.check_spelling(field, &entry.value, entry.key_span);
        }
    }

    /// Checks a field that the block at `header` leaves out.
    pub(super) fn check_unset(&mut self, field: &FieldSchema, header: Span) {
        let name = field.name;
        if field.has(FieldFlag::CrashesIfUnset) {
            self.findings.push(crash_on_read(name, header));
        } else if field.has(FieldFlag::NeverAbsent) {
            let cause = format!("the provider reads a `{name}` block back where none is written");
            self.within_field(field, |quirks| quirks.report(header, &cause, None));
        } else if let (Some(value), Some(_), None) = (field.filled_in, field.api, &field.default) {
            let cause = format!("the server sets `{name}` to \"{value}\" where it is left out");
            let fix = ProposedFix::insert_at(header, name, value);
            self.within_field(field, |quirks| quirks.report(header, &cause, Some(fix)));
        }
    }

    fn check_empty(&mut self, field: &FieldSchema, span: Span) {
        if field.has(FieldFlag::CrashesIfUnset) {
            self.findings.push(crash_on_read(field.name, span));
        } else if let Some(value) = field.filled_in {
            let cause =
                format!("the server sets `{}` to \"{value}\" where it is empty", field.name);
            self.report(span, &cause, Some(ProposedFix::set_at(span, value)));
        }
    }

    /// Checks a field that the provider does not send, or does not read back.
    fn check_lost_value(&mut self, field: &FieldSchema, entry: &Entry) {
        let value = to_json(&entry.value);
        let reads_as_unset = match &field.default {
            Some(default) => *default == value,
            None => wire::is_zero(field, &value),
        };
        // The only sensitive fields here are write-only, and those are in no plan.
        if reads_as_unset || !value.is_known() || field.has(FieldFlag::Sensitive) {
            return;
        }

        let name = field.name;
        let span = entry.key_span;
        if let Some((neighbour, Some(required))) = field.send_condition() {
            let cause =
                format!("the provider sends `{name}` only if `{neighbour}` is \"{required}\"");
            self.report(span, &cause, Some(safe_removal(span)));
        } else if field.has(FieldFlag::NeverRead) {
            self.report(span, &format!("the provider never reads `{name}` back"), None);
        } else {
            let cause = format!("the provider accepts `{name}` here but never sends it");
            self.report(span, &cause, Some(safe_removal(span)));
        }
    }

    fn check_blocks(&mut self, field: &FieldSchema, bodies: &[Value]) {
        let name = field.name;
        if !field.has(FieldFlag::ApiList)
            && let Some(second) = bodies.get(1)
        {
            self.report(second.origin, &format!("the API holds only one `{name}`"), None);
        }

        for (index, body) in bodies.iter().enumerate() {
            if field.has(FieldFlag::CrashesIfEmpty) && has_only_zeros(field, body) {
                let message =
                    format!("{CRASHES_ON_CREATE} on a `{name}` block whose values are all empty");
                self.findings.push(Finding::new(Code::InvalidValue, body.origin, message));
            }
            if let Some((cause, fix)) = why_read_back_differently(field, body) {
                self.within_item(field, index, |quirks| quirks.report(body.origin, &cause, fix));
            }
        }
    }

    fn check_map_member(&mut self, field: &FieldSchema, member: &Entry, span: Span) {
        self.check_spelling(field, &member.value, span);
        if hidden::is_job_label(field, &member.key) {
            let cause = format!("the provider never reads the label `{}` of a Job", member.key);
            self.report(span, &cause, Some(safe_removal(span)));
        }
    }

    fn check_spelling(&mut self, field: &FieldSchema, value: &Value, span: Span) {
        let Some(stored) = value.as_str().and_then(|text| wire::normalized(field, text)) else {
            return;
        };
        let name = field.name;
        if value.sensitive {
            let cause = format!("the value in `{name}` is read back in another spelling");
            self.report(span, &cause, None);
        } else {
            let cause = format!("{} in `{name}` is read back as \"{stored}\"", to_json(value));
            self.report(span, &cause, Some(ProposedFix::set_at(span, stored.as_str()).safe()));
        }
    }

    fn report(&mut self, span: Span, cause: &str, fix: Option<ProposedFix>) {
        if ignore_changes::covers(self.lifecycle, &self.argument) {
            return;
        }
        let message = format!("{cause}, {NEVER_CONVERGES}");
        let mut finding = Finding::new(Code::PerpetualDiff, span, message).with_fixes(fix);
        // Only a field with the same name in the API gets a path. One that is never sent has its
        // parent's path, with which the finding would silence all others in that parent.
        if !self.argument.is_empty() && self.path.0.last() == self.argument.last() {
            finding.path = Some(self.path.clone());
        }
        self.findings.push(finding);
    }
}

fn crash_on_read(name: &str, span: Span) -> Finding {
    let message = format!("with no `{name}`, the provider crashes whenever it reads the object");
    Finding::new(Code::MissingField, span, message)
}

/// Returns why the provider reads a block back in another form, and a fix if there is one.
fn why_read_back_differently(
    field: &FieldSchema,
    body: &Value,
) -> Option<(String, Option<ProposedFix>)> {
    let name = field.name;
    if field.has(FieldFlag::EmptyIsAbsent) && is_closed_object(body) && entries(body).is_empty() {
        let cause = format!("the provider reads an empty `{name}` back as none");
        return Some((cause, Some(safe_removal(body.origin))));
    }
    if field.has(FieldFlag::DroppedIfEmpty) && has_only_zeros(field, body) {
        let cause = format!("the provider never reads back a `{name}` whose values are all empty");
        return Some((cause, Some(safe_removal(body.origin))));
    }
    if field.has(FieldFlag::NeedsABlock) && has_no_block(body) {
        return Some((format!("the server gives a `{name}` with no source an `empty_dir`"), None));
    }
    if field.has(FieldFlag::Spread) && has_no_block(body) {
        let cause = format!("the provider never reads an empty `{name}` back");
        return Some((cause, Some(ProposedFix::remove_at(body.origin))));
    }
    // Mirrors `flattenProjectedVolumeSource` in the provider's `kubernetes/structures_pod.go`.
    if field.has(FieldFlag::Spread) && is_closed_object(body) && count_known_blocks(body) > 1 {
        let cause =
            format!("the provider reads each block in `{name}` back as a `{name}` of its own");
        return Some((cause, None));
    }
    if field.has(FieldFlag::HidesNodeTolerations) && hidden::is_node_toleration(&to_json(body)) {
        let cause = "the provider never reads a Pod's toleration of a node condition";
        return Some((cause.to_owned(), None));
    }
    None
}

/// Whether the block has only its name, or nothing. A `dynamic` block may have given none.
fn has_no_block(body: &Value) -> bool {
    is_closed_object(body)
        && entries(body).iter().all(|member| {
            member.key == "name" || matches!(as_blocks(&member.value), Some((ListKind::Blocks, [])))
        })
}

/// Counts the nested blocks of the types whose number is known.
fn count_known_blocks(body: &Value) -> usize {
    entries(body)
        .iter()
        .filter_map(|member| as_blocks(&member.value))
        .filter(|(kind, _)| *kind == ListKind::Blocks)
        .map(|(_, blocks)| blocks.len())
        .sum()
}

/// Such a block reaches the provider as a nil, which some of its functions take for a map. Mirrors
/// `expandLocalObjectReferenceArray` and `expandResourceQuotaSpec` in the provider's
/// `kubernetes/structures.go`.
fn has_only_zeros(field: &FieldSchema, body: &Value) -> bool {
    is_closed_object(body)
        && entries(body).iter().all(|member| {
            let schema = field.nested().and_then(|block| block.field(&member.key));
            schema.is_some_and(|schema| wire::is_zero(schema, &to_json(&member.value)))
        })
}

fn safe_removal(span: Span) -> ProposedFix {
    ProposedFix::remove_at(span).safe()
}

/// Reports the defaults that the server takes from a LimitRange's other limits. What it adds to
/// other kinds is hidden or computed.
///
/// Mirrors `flattenLimitRangeSpec` in the provider's `kubernetes/structures.go`.
pub(super) fn check_limit_range(desired: &DesiredObject, object: &Json) -> Vec<Finding> {
    let Ok(gvk) = &desired.gvk else { return Vec::new() };
    if !gvk.is("", "LimitRange") || !has_known_quirks(desired.provider_version) {
        return Vec::new();
    }

    let mut findings = Vec::new();
    for Addition { path, description } in additions::predict(gvk, object) {
        let Some((argument, _)) = to_argument(desired, &path, None) else { continue };
        let is_computed = path.0.last().and_then(Step::as_key) == Some("defaultRequest")
            && object.at(&path).is_none();
        if !is_computed && !ignore_changes::overlaps(&desired.instance.lifecycle, &argument.0) {
            let message = format!("the server adds {description} to `{path}`, {NEVER_CONVERGES}");
            findings.push(desired.finding_at(Code::PerpetualDiff, &path, message));
        }
    }
    findings
}

/// The server gives a ReplicationController with no labels those of its pods. Mirrors
/// `SetDefaults_ReplicationController` in Kubernetes' `pkg/apis/core/v1`.
pub(super) fn check_controller_labels(desired: &DesiredObject, object: &Json) -> Option<Finding> {
    let fields = Field::root(object);
    let (labels, of_pods) =
        (fields.get("metadata.labels"), fields.get("spec.template.metadata.labels"));
    let is_ignored = || {
        let argument = to_argument(desired, &labels.path(), None);
        argument
            .is_none_or(|(path, _)| ignore_changes::overlaps(&desired.instance.lifecycle, &path.0))
    };
    let is_copied = fields.key("kind").is("ReplicationController")
        && labels.is_null()
        && !of_pods.value.entries().is_empty()
        && has_known_quirks(desired.provider_version)
        && !is_ignored();
    is_copied.then(|| {
        let message = format!(
            "the server copies the pods' labels to a controller that has none, {NEVER_CONVERGES}"
        );
        let finding = desired.finding_at(Code::PerpetualDiff, &labels.path(), message);
        finding.with_fix(ProposedFix::set_field(&labels.path(), of_pods.value.clone()))
    })
}
