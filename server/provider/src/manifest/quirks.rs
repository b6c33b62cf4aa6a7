//! What the provider refuses or never converges on, though the API would accept it.

use kubetf_kubernetes::additions::Addition;
use kubetf_kubernetes::stored_form::{self, NormalizationReason};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, Step, additions};

use super::computed::{ComputedFields, cannot_be_computed};
use super::computed_fields_entry;
use super::shape::Shape;
use crate::desired::{DesiredObject, Fault, FaultKind, Mend, PreparedObject};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::untyped;

pub(super) const INCONSISTENT: &str =
    "so apply fails with \"inconsistent result after apply\" and never converges";

/// Adds to `faults`, at the fields that have none yet.
pub(super) fn faults(
    desired: &DesiredObject,
    object: &Json,
    kind: Option<&ApiResource>,
    computed: &ComputedFields,
    faults: Vec<Fault>,
) -> Vec<Fault> {
    let mut habits = QuirkChecker { desired, computed, faults };
    let status = FieldPath::from_dotted("status");
    if object.get("status").is_some() {
        let message = "kubernetes_manifest refuses `status`: the cluster sets it";
        habits.faults.push(
            Fault::at(desired, &status, FaultKind::UnknownField, message).mended([Mend::Remove]),
        );
    }

    if let Some(kind) = kind {
        habits.namespace(object, kind);
        habits.walk(object, Shape::of(Some(&kind.schema)), &mut FieldPath::default());
        habits.rewrites(object, kind);
        habits.additions(object, kind);
    }
    habits.faults
}

struct QuirkChecker<'a> {
    desired: &'a DesiredObject,
    computed: &'a ComputedFields,
    faults: Vec<Fault>,
}

impl QuirkChecker<'_> {
    fn push(
        &mut self,
        path: &FieldPath,
        kind: FaultKind,
        message: String,
        mends: impl IntoIterator<Item = Mend>,
    ) {
        let is_reported = self
            .faults
            .iter()
            .any(|fault| fault.path.as_ref().is_some_and(|at| path.starts_with(at)));
        if !is_reported {
            self.faults.push(Fault::at(self.desired, path, kind, message).mended(mends));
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
                    FaultKind::Namespace,
                    needed(),
                    [Mend::Insert("namespace".into(), "default".into())],
                );
            }
            (Some(namespace), true)
                if *namespace == Json::Null || namespace.as_str() == Some("") =>
            {
                self.push(&path, FaultKind::Namespace, needed(), [Mend::Set("default".into())]);
            }
            (Some(Json::String(_)), false) => {
                let message = format!(
                    "a {name} is cluster-scoped, so kubernetes_manifest refuses a namespace on it"
                );
                self.push(&path, FaultKind::Namespace, message, [Mend::Remove]);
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
                    self.push(path, FaultKind::PerpetualDiff, null_member(path), [Mend::Remove]);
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
            self.push(path, FaultKind::UnknownField, message, []);
        }
    }

    fn null_property(&mut self, schema: &Schema, path: &FieldPath) {
        // A null object plans no update. Listing the null itself as computed does not help.
        let is_inside_computed = path.parent().is_some_and(|parent| self.computed.covers(&parent));
        if !matches!(Shape::of(Some(schema)), Shape::Struct(_)) && !is_inside_computed {
            let message = format!(
                "`{path}` is written as null, so every plan shows an update: leave it out instead"
            );
            self.push(path, FaultKind::PerpetualDiff, message, [Mend::Remove]);
        }
    }

    fn rewrites(&mut self, object: &Json, kind: &ApiResource) {
        let mut rewrites = stored_form::normalizations(object, kind);
        rewrites.retain(|rewrite| !self.computed.covers(&rewrite.path));
        for rewrite in rewrites {
            let (message, mend) = match rewrite.reason {
                NormalizationReason::WriteOnly => (
                    format!("the server moves `stringData` into `data`, {INCONSISTENT}"),
                    Mend::EncodeStringData,
                ),
                NormalizationReason::NullMember => (null_member(&rewrite.path), Mend::Remove),
                _ => rewritten(self.desired, &rewrite.path, rewrite.stored.as_ref()),
            };
            self.push(&rewrite.path, FaultKind::PerpetualDiff, message, [mend]);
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
                    FaultKind::PerpetualDiff,
                    message,
                    [Mend::Compute(computed_fields_entry(&path, Some(kind)))],
                );
            }
        }
    }
}

fn null_member(path: &FieldPath) -> String {
    format!("`{path}` is null, which the provider leaves out, {INCONSISTENT}")
}

fn rewritten(desired: &DesiredObject, path: &FieldPath, stored: Option<&Json>) -> (String, Mend) {
    match stored {
        Some(stored) if desired.is_sensitive(path) => (
            format!("the server stores another value at `{path}`, {INCONSISTENT}"),
            Mend::Set(stored.clone()),
        ),
        Some(stored) => (
            format!("the server stores `{path}` as {}, {INCONSISTENT}", stored.to_short_string()),
            Mend::Set(stored.clone()),
        ),
        None => (
            format!("the server does not store `{path}` with this value, {INCONSISTENT}"),
            Mend::Remove,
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
) -> Vec<Fault> {
    let computed = ComputedFields::of(&desired.instance, Some(&kind.schema));
    let is_reported =
        |path: &FieldPath| prepared.faults.iter().any(|fault| fault.path.as_ref() == Some(path));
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
    let faults = differences.into_iter().map(|difference| {
        let path = &difference.path;
        let is_computable = !cannot_be_computed(path, &prepared.object, stored, kind);
        let compute = is_computable.then(|| Mend::Compute(computed_fields_entry(path, Some(kind))));
        if difference.desired.is_none() {
            let message = format!(
                "the server adds `{}` to what is configured, {INCONSISTENT}",
                difference.live_path
            );
            return Fault::at(desired, path, FaultKind::PerpetualDiff, message).mended(compute);
        }
        let (message, mend) = rewritten(desired, path, difference.live.as_ref());
        // On its own the other mend would pass for a safe one, which what admission rewrites never
        // is.
        let mends = compute.map(|compute| [compute, mend]);
        Fault::at(desired, path, FaultKind::PerpetualDiff, message)
            .mended(mends.into_iter().flatten())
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
            Fault::at(desired, &plain, FaultKind::PerpetualDiff, message)
                .mended([Mend::EncodeStringData])
        });
    faults.chain(moved).collect()
}
