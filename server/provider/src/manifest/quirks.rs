//! Checks what the provider refuses or never converges on, although the API would accept it. These
//! checks need no cluster.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_kubernetes::additions::{self, Addition};
use kubetf_kubernetes::stored_form::{self, Normalization, NormalizationReason};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, JsonMap, Schema, nearest};

use super::INCONSISTENT;
use super::computed::{ComputedFields, computed_fields_entry};
use super::inconsistencies::{describe_rewrite, encode_string_data_fix};
use super::shape::Shape;
use crate::desired::{DesiredObject, is_reported_at_or_above};
use crate::untyped;

/// Adds to `findings`, at the fields that have none yet.
pub(super) fn check(
    desired: &DesiredObject,
    object: &Json,
    kind: Option<&ApiResource>,
    computed: &ComputedFields,
    findings: &mut Vec<Finding>,
) {
    // Mirrors `ValidateResourceTypeConfig` in the provider's `manifest/provider/validate.go`.
    if object.get("status").is_some() {
        let path = FieldPath::from_dotted("status");
        let message = "kubernetes_manifest refuses `status`: the cluster sets it";
        let finding = desired.finding_at(Code::UnknownField, &path, message);
        findings.push(finding.with_fix(safe_removal(&path)));
    }

    let Some(kind) = kind else { return };
    let mut checker = QuirkChecker { desired, computed, findings };
    checker.check_namespace(object, kind);
    checker.check_children(object, Shape::of(Some(&kind.schema)), &mut FieldPath::default());
    checker.check_normalizations(object, kind);
    checker.check_additions(object, kind);
}

struct QuirkChecker<'a> {
    desired: &'a DesiredObject,
    computed: &'a ComputedFields,
    findings: &'a mut Vec<Finding>,
}

impl QuirkChecker<'_> {
    /// Mirrors `validateResourceOnline` in the provider's `manifest/provider/validate.go`.
    fn check_namespace(&mut self, object: &Json, kind: &ApiResource) {
        let Some(metadata) = object.get("metadata").and_then(Json::as_map) else { return };
        let path = FieldPath::from_dotted("metadata.namespace");
        let name = &kind.gvk.kind;

        if kind.namespaced && kind.has_known_scope() && lacks_namespace(metadata) {
            let message = format!(
                "a {name} needs `metadata.namespace`: kubernetes_manifest has no default namespace"
            );
            let fix = ProposedFix::set_field(&path, "default");
            self.report(Code::Namespace, &path, message, Some(fix));
        } else if !kind.namespaced && matches!(metadata.get("namespace"), Some(Json::String(_))) {
            let message = format!(
                "a {name} is cluster-scoped, so kubernetes_manifest refuses a namespace on it"
            );
            self.report(Code::Namespace, &path, message, Some(safe_removal(&path)));
        }
    }

    fn check_children(&mut self, value: &Json, shape: Shape<'_>, path: &mut FieldPath) {
        for (step, child) in value.children() {
            let child_schema = shape.child(&step);
            path.0.push(step);
            match (shape, child_schema) {
                (Shape::Struct(parent), None) => self.check_undeclared(parent, path),
                (Shape::Struct(_), Some(schema)) if child.is_null() => {
                    self.check_null_property(schema, path);
                }
                (_, Some(_)) => self.check_children(child, Shape::of(child_schema), path),
                (Shape::FreeForm, None) => self.check_free_form(child, path),
                (_, None) => {}
            }
            path.0.pop();
        }
    }

    /// The provider drops nulls from the request, so the answer has another type than the plan.
    /// Mirrors `mapRemoveNulls` in the provider's `manifest/provider/resource.go`.
    fn check_free_form(&mut self, value: &Json, path: &mut FieldPath) {
        // The root of a CRD with no schema is free-form too, and has rules of its own.
        if path.0.len() == 1 || self.computed.covers(path) {
            return;
        }
        if value.is_null() {
            self.report_null_member(path);
        } else {
            self.check_children(value, Shape::FreeForm, path);
        }
    }

    /// Reports an undeclared key that the API would keep. Validation against the schema reports the
    /// others. Mirrors `morphObjectToType` in the provider's `manifest/morph/morph.go`.
    fn check_undeclared(&mut self, parent: &Schema, path: &FieldPath) {
        if parent.preserve_unknown_fields
            && !untyped::is_server_set(path)
            && *path != FieldPath::from_dotted("metadata")
        {
            let message = format!(
                "the schema does not declare `{path}`: the API would keep it, but \
                 kubernetes_manifest refuses or drops it"
            );
            self.report(Code::UnknownField, path, message, None);
        }
    }

    /// The provider takes a null for a value that was just removed, and plans it as unknown.
    /// Mirrors `PlanResourceChange` in the provider's `manifest/provider/plan.go`.
    fn check_null_property(&mut self, schema: &Schema, path: &FieldPath) {
        // A null object plans no update. Listing the null itself as computed does not help.
        let is_inside_computed = path.parent().is_some_and(|parent| self.computed.covers(&parent));
        if is_inside_computed || matches!(Shape::of(Some(schema)), Shape::Struct(_)) {
            return;
        }
        let message = format!(
            "`{path}` is written as null, so every plan shows an update: leave it out instead"
        );
        self.report(Code::PerpetualDiff, path, message, Some(safe_removal(path)));
    }

    /// The provider plans each value as it is written, whatever the server will store.
    fn check_normalizations(&mut self, object: &Json, kind: &ApiResource) {
        for Normalization { path, reason, stored } in stored_form::normalizations(object, kind) {
            if self.computed.covers(&path) {
                continue;
            }
            match reason {
                NormalizationReason::WriteOnly => {
                    let message =
                        format!("the server moves `stringData` into `data`, {INCONSISTENT}");
                    let fix = encode_string_data_fix();
                    self.report(Code::PerpetualDiff, &path, message, Some(fix));
                }
                NormalizationReason::NullMember => self.report_null_member(&path),
                _ => {
                    let (message, fix) = describe_rewrite(self.desired, &path, stored.as_ref());
                    self.report(Code::PerpetualDiff, &path, message, fix.map(ProposedFix::safe));
                }
            }
        }
    }

    /// The provider plans a map or a list that is set to stay as it is. Mirrors `DeepUnknown` in
    /// the provider's `manifest/morph/scaffold.go`.
    fn check_additions(&mut self, object: &Json, kind: &ApiResource) {
        for Addition { path, description } in additions::predict(&kind.gvk, object) {
            let is_set = object.at(&path).is_some_and(|value| !value.is_null());
            if is_set && !self.computed.covers(&path) {
                let message = format!("the server adds {description} to `{path}`, {INCONSISTENT}");
                let fix = ProposedFix::add_computed_field(computed_fields_entry(&path, kind));
                self.report(Code::PerpetualDiff, &path, message, Some(fix));
            }
        }
    }

    fn report_null_member(&mut self, path: &FieldPath) {
        let message = format!("`{path}` is null, which the provider leaves out, {INCONSISTENT}");
        self.report(Code::PerpetualDiff, path, message, Some(safe_removal(path)));
    }

    fn report(&mut self, code: Code, path: &FieldPath, message: String, fix: Option<ProposedFix>) {
        if !is_reported_at_or_above(self.findings, path) {
            self.findings.push(self.desired.finding_at(code, path, message).with_fixes(fix));
        }
    }
}

/// A misspelt `namespace` does not count as lacking, since it is reported as an unknown field.
fn lacks_namespace(metadata: &JsonMap) -> bool {
    if let Some(namespace) = metadata.get("namespace") {
        return namespace.is_null() || namespace.as_str() == Some("");
    }
    let keys = metadata.entries().iter().map(|(key, _)| key.as_str());
    !metadata.open && nearest("namespace", keys.filter(|key| *key != "name")).is_none()
}

fn safe_removal(path: &FieldPath) -> ProposedFix {
    ProposedFix::remove_field(path).safe()
}
