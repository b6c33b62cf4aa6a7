//! What the provider never reads back as it was written, so that every plan shows the same change,
//! and what it crashes on.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::evaluation::{Lifecycle, TraversalStep as Ignored};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Span, Value};
use kubetf_kubernetes::additions::{self, Addition};
use kubetf_kubernetes::{FieldPath, Json, Step};

use super::arguments::blocks_in;
use super::schema::{FieldFlag, FieldSchema};
use super::{has_known_quirks, hidden, to_argument, wire};
use crate::convert::to_json;
use crate::desired::DesiredObject;

const AGAIN: &str = "so every plan will show this change again";

/// Follows a walk through the body.
pub(super) struct BodyQuirks<'a> {
    lifecycle: &'a Lifecycle,
    argument: Vec<Step>,
    path: FieldPath,
    pub findings: Vec<Finding>,
}

impl<'a> BodyQuirks<'a> {
    pub(super) fn new(lifecycle: &'a Lifecycle) -> BodyQuirks<'a> {
        BodyQuirks {
            lifecycle,
            argument: Vec::new(),
            path: FieldPath::default(),
            findings: Vec::new(),
        }
    }

    /// Visits one step further into the body, which may be no step in the API.
    pub(super) fn within<T>(
        &mut self,
        argument: Step,
        api: Option<Step>,
        visit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let depth = self.path.0.len();
        self.argument.push(argument);
        self.path.0.extend(api);
        let result = visit(self);
        self.argument.pop();
        self.path.0.truncate(depth);
        result
    }

    pub(super) fn check(&mut self, field: &FieldSchema, entry: &Entry, is_sent: Option<bool>) {
        if is_sent == Some(false) || field.is(FieldFlag::NeverRead) {
            return self.lost(field, entry);
        }
        match (blocks_in(&entry.value), entry.value.as_object()) {
            (Some((ListKind::Blocks, items)), _) => self.blocks(field, items),
            (_, Some(map)) => {
                for member in map.entries() {
                    let step = Step::Key(member.key.clone());
                    let at = member.key_span.or(entry.key_span);
                    self.within(step.clone(), Some(step), |habits| {
                        habits.spelling(field, at, &member.value);
                        if hidden::is_job_label(field, &member.key) {
                            let cause = format!(
                                "the provider never reads the label `{}` of a Job",
                                member.key
                            );
                            habits.report(at, &cause, Some(ProposedFix::remove_at(at).safe()));
                        }
                    });
                }
            }
            _ => self.spelling(field, entry.key_span, &entry.value),
        }
    }

    /// For a field that the block at `span` leaves out.
    pub(super) fn unset(&mut self, field: &FieldSchema, span: Span) {
        let (Some(value), Some(api)) = (field.filled_in, field.api) else { return };
        let cause = format!("the server sets `{}` to \"{value}\" where it is left out", field.name);
        let mend = ProposedFix::insert_at(span, field.name, value);
        self.within(Step::Key(field.name.into()), Some(Step::Key(api.into())), |habits| {
            habits.report(span, &cause, Some(mend))
        });
    }

    fn lost(&mut self, field: &FieldSchema, entry: &Entry) {
        let value = to_json(&entry.value);
        let is_read_back =
            field.default.as_ref().map_or_else(|| wire::is_zero(field, &value), |it| *it == value);
        let cause = match field.sent_if.map(|condition| condition.split_once('=')) {
            // Write-only data is in no plan.
            _ if is_read_back || !value.is_known() || field.is(FieldFlag::Sensitive) => return,
            Some(Some((neighbour, wanted))) => {
                format!("sends `{}` only if `{neighbour}` is \"{wanted}\"", field.name)
            }
            _ if field.is(FieldFlag::NeverRead) => {
                return self.report(
                    entry.key_span,
                    &format!("the provider never reads `{}` back", field.name),
                    None,
                );
            }
            _ => format!("accepts `{}` here but never sends it", field.name),
        };
        self.report(
            entry.key_span,
            &format!("the provider {cause}"),
            Some(ProposedFix::remove_at(entry.key_span).safe()),
        );
    }

    fn blocks(&mut self, field: &FieldSchema, items: &[Value]) {
        let name = field.name;
        if let [_, second, ..] = items
            && !field.is(FieldFlag::ApiList)
        {
            self.report(second.origin, &format!("the API holds only one `{name}`"), None);
        }
        for (index, item) in items.iter().enumerate() {
            if field.is(FieldFlag::CrashesIfEmpty) && is_blank(field, item) {
                let message = format!(
                    "the provider crashes at apply on a `{name}` block whose values are all empty"
                );
                self.findings.push(Finding::new(Code::InvalidValue, item.origin, message));
            }
            let members = item.as_object().filter(|item| !item.is_open).map(|item| item.entries());
            let inner =
                members.unwrap_or_default().iter().filter_map(|member| blocks_in(&member.value));
            let certain: usize = inner
                .filter(|(kind, _)| *kind == ListKind::Blocks)
                .map(|(_, items)| items.len())
                .sum();
            let (cause, mend) = match members {
                Some([]) if field.is(FieldFlag::EmptyIsAbsent) => (
                    format!("the provider reads an empty `{name}` back as none"),
                    Some(ProposedFix::remove_at(item.origin).safe()),
                ),
                _ if field.is(FieldFlag::Spread) && certain > 1 => (
                    format!(
                        "the provider reads each block in `{name}` back as a `{name}` of its own"
                    ),
                    None,
                ),
                _ if field.is(FieldFlag::HidesNodeTolerations)
                    && hidden::is_node_toleration(&to_json(item)) =>
                {
                    (
                        "the provider never reads a Pod's toleration of a node condition"
                            .to_owned(),
                        None,
                    )
                }
                _ => continue,
            };
            let step = Step::Index(index);
            let api = field.is(FieldFlag::ApiList).then(|| step.clone());
            self.within(step, api, |habits| habits.report(item.origin, &cause, mend));
        }
    }

    fn spelling(&mut self, field: &FieldSchema, at: Span, value: &Value) {
        let Some(stored) = value.as_str().and_then(|text| wire::normalized(field, text)) else {
            return;
        };
        let name = field.name;
        match value.sensitive {
            true => self.report(
                at,
                &format!("the value in `{name}` is read back in another spelling"),
                None,
            ),
            false => {
                let cause = format!("{} in `{name}` is read back as \"{stored}\"", to_json(value));
                self.report(at, &cause, Some(ProposedFix::set_at(at, stored.as_str()).safe()));
            }
        }
    }

    fn report(&mut self, span: Span, cause: &str, mend: Option<ProposedFix>) {
        if is_ignored(self.lifecycle, &self.argument) {
            return;
        }
        // A field that is never sent has no path of its own, and must not silence the rest of its
        // parent.
        let has_own_path = !self.argument.is_empty() && self.path.0.last() == self.argument.last();
        let mut finding = Finding::new(Code::PerpetualDiff, span, format!("{cause}, {AGAIN}"));
        if has_own_path {
            finding.path = Some(self.path.clone());
        }
        self.findings.push(finding.with_fixes(mend));
    }
}

/// Whether the block reaches the provider as no values at all.
fn is_blank(field: &FieldSchema, item: &Value) -> bool {
    let is_zero = |member: &Entry| {
        let declared = field.nested().and_then(|block| block.field(&member.key));
        declared.is_some_and(|declared| wire::is_zero(declared, &to_json(&member.value)))
    };
    item.as_object().is_some_and(|item| !item.is_open && item.entries().iter().all(is_zero))
}

/// The defaults that the server takes from a LimitRange's other limits. What it adds to other kinds
/// is hidden or computed.
pub(super) fn filled_limits(desired: &DesiredObject, object: &Json) -> Vec<Finding> {
    let gvk = desired
        .gvk
        .as_ref()
        .ok()
        .filter(|gvk| gvk.is("", "LimitRange") && has_known_quirks(desired.provider_version));
    let fault = |Addition { path, description: added }| {
        let (argument, _) = to_argument(desired, &path, None)?;
        let is_computed =
            path.0.last()?.as_key() == Some("defaultRequest") && object.at(&path).is_none();
        (!is_computed && !is_partly_ignored(&desired.instance.lifecycle, &argument.0)).then(|| {
            desired.finding_at(
                Code::PerpetualDiff,
                &path,
                format!("the server adds {added} to `{path}`, {AGAIN}"),
            )
        })
    };
    gvk.into_iter().flat_map(|gvk| additions::predict(gvk, object)).filter_map(fault).collect()
}

/// Whether `ignore_changes` covers the argument at this path in the body.
pub(super) fn is_ignored(lifecycle: &Lifecycle, argument: &[Step]) -> bool {
    lifecycle
        .ignore_changes
        .iter()
        .any(|ignored| reach(ignored, argument) <= argument.len() && agree(ignored, argument))
}

/// Whether `ignore_changes` covers the argument, or anything in it.
pub(super) fn is_partly_ignored(lifecycle: &Lifecycle, argument: &[Step]) -> bool {
    lifecycle.ignore_changes.iter().any(|ignored| agree(ignored, argument))
}

/// How many of the steps count. Terraform drops a last `["key"]` that is not a map's, and ignores
/// all of the block.
fn reach(ignored: &[Ignored], argument: &[Step]) -> usize {
    match ignored {
        [above @ .., Ignored::Key(_)]
            if matches!(argument.get(above.len()), Some(Step::Index(_))) =>
        {
            above.len()
        }
        _ => ignored.len(),
    }
}

fn agree(ignored: &[Ignored], argument: &[Step]) -> bool {
    ignored[..reach(ignored, argument)].iter().zip(argument).all(|pair| match pair {
        (Ignored::Attribute(name) | Ignored::Key(name), Step::Key(key)) => name == key,
        (Ignored::Index(ignored), Step::Index(index)) => ignored == index,
        _ => false,
    })
}
