//! What the provider refuses or never converges on, though the API would accept it.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::additions::Addition;
use kubetf_kubernetes::stored_form::{self, NormalizationReason};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, Step, additions};

use super::computed::{ComputedFields, cannot_be_computed};
use super::computed_fields_entry;
use super::shape::Shape;
use crate::desired::{DesiredObject, PreparedObject};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::untyped;

pub(super) const INCONSISTENT: &str =
    "so apply fails with \"inconsistent result after apply\" and never converges";

/// Adds to `findings`, at the fields that have none yet.
pub(super) fn faults(
    desired: &DesiredObject,
    object: &Json,
    kind: Option<&ApiResource>,
    computed: &ComputedFields,
    findings: Vec<Finding>,
) -> Vec<Finding> {
    let mut habits = QuirkChecker { desired, computed, findings };
    let status = FieldPath::from_dotted("status");
    if object.get("status").is_some() {
        let message = "kubernetes_manifest refuses `status`: the cluster sets it";
        habits.findings.push(
            desired
                .finding_at(Code::UnknownField, &status, message)
                .with_fix(ProposedFix::remove_field(&status).safe()),
        );
    }

    if let Some(kind) = kind {
        habits.namespace(object, kind);
        habits.walk(object, Shape::of(Some(&kind.schema)), &mut FieldPath::default());
        habits.rewrites(object, kind);
        habits.additions(object, kind);
    }
    habits.findings
}

struct QuirkChecker<'a> {
    desired: &'a DesiredObject,
    computed: &'a ComputedFields,
    findings: Vec<Finding>,
}

impl QuirkChecker<'_> {
    fn push(
        &mut self,
        path: &FieldPath,
        kind: Code,
        message: String,
        mends: impl IntoIterator<Item = ProposedFix>,
    ) {
        let is_reported = self
            .findings
            .iter()
            .any(|fault| fault.path.as_ref().is_some_and(|at| path.starts_with(at)));
        if !is_reported {
            self.findings.push(self.desired.finding_at(kind, path, message).with_fixes(mends));
        }
    }

    fn namespace(&mut self, object: &Json, kind: &ApiResource) {
        let Some(metadata) = object.get("metadata").and_then(Json::as_map) else { return };
        let (path, name) = (FieldPath::from_dotted("metadata.namespace"), &kind.gvk.kind);
        let needed = || {
            format!(
                "a {name} needs `metadata.namespace`: kubernetes_manifest has no default namespace"
            )
        };
        let is_misspelt = || {
            kubetf_kubernetes::nearest(
                "namespace",
                metadata.entries().iter().map(|(key, _)| key.as_str()).filter(|key| *key != "name"),
            )
            .is_some()
        };
        match (metadata.get("namespace"), kind.namespaced) {
            (None, true) if !metadata.open && !is_misspelt() => {
                self.push(
                    &path,
                    Code::Namespace,
                    needed(),
                    [ProposedFix::set_field(&path, "default")],
                );
            }
            (Some(namespace), true)
                if *namespace == Json::Null || namespace.as_str() == Some("") =>
            {
                self.push(
                    &path,
                    Code::Namespace,
                    needed(),
                    [ProposedFix::set_field(&path, "default")],
                );
            }
            (Some(Json::String(_)), false) => {
                let message = format!(
                    "a {name} is cluster-scoped, so kubernetes_manifest refuses a namespace on it"
                );
                self.push(
                    &path,
                    Code::Namespace,
                    message,
                    [ProposedFix::remove_field(&path).safe()],
                );
            }
            _ => {}
        }
    }

    fn walk(&mut self, node: &Json, shape: Shape<'_>, path: &mut FieldPath) {
        let members = node.entries().iter().map(|(key, value)| (Step::Key(key.clone()), value));
        let items = node.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
        for (step, value) in members.chain(items) {
            let below = shape.below(&step);
            path.0.push(step);
            match (shape, below) {
                (Shape::Struct(parent), None) => self.undeclared(parent, path),
                (Shape::Struct(_), Some(schema)) if *value == Json::Null => {
                    self.null_property(schema, path)
                }
                (_, Some(_)) => self.walk(value, Shape::of(below), path),
                // The root of a CRD with no schema is free-form too, and has rules of its own.
                (Shape::FreeForm, None) if path.0.len() == 1 || self.computed.covers(path) => {}
                (Shape::FreeForm, None) if *value == Json::Null => {
                    self.push(
                        path,
                        Code::PerpetualDiff,
                        null_member(path),
                        [ProposedFix::remove_field(path).safe()],
                    );
                }
                (Shape::FreeForm, None) => self.walk(value, Shape::FreeForm, path),
                (_, None) => {}
            }
            path.0.pop();
        }
    }

    /// Other undeclared keys are the schema's to report.
    fn undeclared(&mut self, parent: &Schema, path: &FieldPath) {
        if parent.preserve_unknown_fields
            && !untyped::is_server_set(path)
            && *path != FieldPath::from_dotted("metadata")
        {
            let message = format!(
                "the schema does not declare `{path}`: the API would keep it, but kubernetes_manifest refuses or drops it"
            );
            self.push(path, Code::UnknownField, message, []);
        }
    }

    fn null_property(&mut self, schema: &Schema, path: &FieldPath) {
        // A null object plans no update. Listing the null itself as computed does not help.
        let is_inside_computed = path.parent().is_some_and(|parent| self.computed.covers(&parent));
        if !matches!(Shape::of(Some(schema)), Shape::Struct(_)) && !is_inside_computed {
            let message = format!(
                "`{path}` is written as null, so every plan shows an update: leave it out instead"
            );
            self.push(path, Code::PerpetualDiff, message, [ProposedFix::remove_field(path).safe()]);
        }
    }

    fn rewrites(&mut self, object: &Json, kind: &ApiResource) {
        let mut rewrites = stored_form::normalizations(object, kind);
        rewrites.retain(|rewrite| !self.computed.covers(&rewrite.path));
        for rewrite in rewrites {
            let (message, mend) = match rewrite.reason {
                NormalizationReason::WriteOnly => (
                    format!("the server moves `stringData` into `data`, {INCONSISTENT}"),
                    Some(encode_string_data()),
                ),
                NormalizationReason::NullMember => (
                    null_member(&rewrite.path),
                    Some(ProposedFix::remove_field(&rewrite.path).safe()),
                ),
                _ => {
                    let (message, fix) =
                        rewritten(self.desired, &rewrite.path, rewrite.stored.as_ref());
                    (message, fix.map(ProposedFix::safe))
                }
            };
            self.push(&rewrite.path, Code::PerpetualDiff, message, mend);
        }
    }

    /// The provider expects a map or list that is set to stay as it is.
    fn additions(&mut self, object: &Json, kind: &ApiResource) {
        for Addition { path, description: added } in additions::predict(&kind.gvk, object) {
            if object.at(&path).is_some_and(|value| *value != Json::Null)
                && !self.computed.covers(&path)
            {
                let message = format!("the server adds {added} to `{path}`, {INCONSISTENT}");
                self.push(
                    &path,
                    Code::PerpetualDiff,
                    message,
                    [ProposedFix::add_computed_field(computed_fields_entry(&path, Some(kind)))],
                );
            }
        }
    }
}

fn encode_string_data() -> ProposedFix {
    ProposedFix::new("Write it as `data`, with base64encode", Action::EncodeStringData)
}

fn null_member(path: &FieldPath) -> String {
    format!("`{path}` is null, which the provider leaves out, {INCONSISTENT}")
}

fn rewritten(
    desired: &DesiredObject,
    path: &FieldPath,
    stored: Option<&Json>,
) -> (String, Option<ProposedFix>) {
    match stored {
        Some(_) if desired.is_sensitive(path) => {
            (format!("the server stores another value at `{path}`, {INCONSISTENT}"), None)
        }
        Some(stored) => (
            format!("the server stores `{path}` as {}, {INCONSISTENT}", stored.to_short_string()),
            Some(ProposedFix::set_field(path, stored.clone())),
        ),
        None => (
            format!("the server does not store `{path}` with this value, {INCONSISTENT}"),
            Some(ProposedFix::remove_field(path)),
        ),
    }
}

/// The planned values that a dry run's answer lacks or changes: admission and the server's own
/// additions.
pub fn inconsistencies(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    kind: &ApiResource,
    sent: &Json,
    stored: &Json,
) -> Vec<Finding> {
    let computed = ComputedFields::of(&desired.instance, Some(&kind.schema));
    let is_reported =
        |path: &FieldPath| prepared.findings.iter().any(|fault| fault.path.as_ref() == Some(path));
    let skips = |path: &FieldPath, _: Option<&Json>, _: LastApplied<'_>| {
        computed.names(path) || untyped::is_server_set(path) || is_reported(path)
    };
    let rules = DiffOptions { whole_maps: true, skips: &skips };
    let differences = diff::field_diffs(
        &rules,
        Some(&kind.schema),
        &prepared.object,
        LastApplied::Unknown,
        stored,
    );
    let findings = differences.into_iter().map(|difference| {
        let path = &difference.path;
        let is_computable = !cannot_be_computed(path, &prepared.object, stored, kind);
        let compute = is_computable
            .then(|| ProposedFix::add_computed_field(computed_fields_entry(path, Some(kind))));
        if difference.desired.is_none() {
            let message = format!(
                "the server adds `{}` to what is configured, {INCONSISTENT}",
                difference.live_path
            );
            return desired.finding_at(Code::PerpetualDiff, path, message).with_fixes(compute);
        }
        let (message, mend) = rewritten(desired, path, difference.live.as_ref());
        // Admission may rewrite a value to anything, so taking that value is never safe.
        let mut fixes = Vec::new();
        if let Some(compute) = compute {
            fixes.push(compute);
            fixes.extend(mend);
        }
        desired.finding_at(Code::PerpetualDiff, path, message).with_fixes(fixes)
    });
    // An update plans the live `data`, which the new `stringData` then changes.
    let plain = FieldPath::from_dotted("stringData");
    let is_overwritten = sent.at(&plain).is_some()
        && sent.get("data").is_some_and(|data| stored.get("data") != Some(data));
    let message = format!(
        "the server moves `stringData` into `data`, which `computed_fields` excuses only at creation, {INCONSISTENT}"
    );
    let moved =
        (is_overwritten && kind.gvk.is("", "Secret") && computed.names(&plain)).then(|| {
            desired
                .finding_at(Code::PerpetualDiff, &plain, message)
                .with_fixes([encode_string_data()])
        });
    findings.chain(moved).collect()
}
