//! The behaviour of each resource family, as methods of [`DesiredObject`]. No other crate asks
//! which family an object has, so a new family is complete once every `match` here compiles.

mod editing;
mod sensitivity;

use std::collections::BTreeSet;
use std::sync::Arc;

use kubetf_finding::{Action, Finding, ProposedFix};
use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::{Instance, ResourceMode, Span, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, LiveObject, ObjectRef, Step};
use smol_str::SmolStr;

use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::planned_change::{DiffCause, FieldDiff, PlannedChange};
use crate::resource_type::{self, KUBECTL, MANIFEST};
use crate::state::InstanceState;
use crate::typed::ProviderVersion;
use crate::{arguments, kubectl, manifest, typed, untyped};

/// The arguments that hold a partial resource's fields.
const PARTIAL_CONTENTS: [&str; 6] =
    ["labels", "annotations", "template_annotations", "env", "data", "taint"];

/// The objects that a resource instance asks for, in the order of their indexes.
pub fn desired_objects(
    instance: &Arc<Instance>,
    provider_version: ProviderVersion,
) -> Vec<DesiredObject> {
    if instance.address.mode == ResourceMode::Data {
        return Vec::new();
    }
    match instance.address.resource_type.as_str() {
        MANIFEST => vec![manifest::desire(instance)],
        KUBECTL => vec![kubectl::desire(instance)],
        other if typed::handles(other) => vec![typed::desire(instance, provider_version)],
        _ => Vec::new(),
    }
}

/// The live object that an apply would meet.
pub struct PlanInput<'a> {
    pub kind: Option<&'a ApiResource>,
    pub live: &'a LiveObject,
    pub state: Option<&'a InstanceState>,
    /// The state is known not to hold the object, and this apply imports or adopts it.
    pub adopts: bool,
    pub provider: Option<&'a Provider>,
}

/// A dry run that the server has accepted.
pub struct AcceptedDryRun<'a> {
    pub kind: Option<&'a ApiResource>,
    pub sent: &'a Json,
    pub stored: &'a Json,
    /// The planned change and the live object, or `None` where apply creates the object.
    pub update: Option<(&'a PlannedChange, &'a LiveObject)>,
    pub state: Option<&'a InstanceState>,
    pub provider: Option<&'a Provider>,
}

// What the provider sends.
impl DesiredObject {
    /// Whether the resource creates a whole object, and does not just manage some fields of one.
    pub fn is_whole(&self) -> bool {
        match self.family {
            Family::Manifest | Family::Kubectl | Family::Typed => true,
            Family::Partial => false,
        }
    }

    pub fn prepare(&self, kind: Option<&ApiResource>) -> PreparedObject {
        match self.family {
            Family::Manifest => manifest::prepare(self, kind),
            Family::Kubectl => kubectl::prepare(self, kind),
            Family::Typed | Family::Partial => typed::prepare(self, kind),
        }
    }

    /// The name under which the resource's writes appear in `managedFields`.
    pub fn field_manager(&self) -> SmolStr {
        match self.family {
            Family::Manifest => manifest::field_manager(&self.instance).0,
            Family::Kubectl => kubectl::field_manager(&self.instance).0,
            Family::Typed | Family::Partial => typed::field_manager(self),
        }
    }

    pub fn applies_server_side(&self) -> bool {
        match self.family {
            Family::Manifest | Family::Partial => true,
            Family::Kubectl => kubectl::is_server_side(&self.instance),
            Family::Typed => false,
        }
    }

    /// The request that a dry run makes for an object that does not exist yet.
    pub fn create_verb(&self) -> RequestVerb {
        match self.family {
            Family::Manifest => RequestVerb::Apply,
            Family::Kubectl | Family::Typed | Family::Partial => RequestVerb::Create,
        }
    }

    /// Whether the provider's own schema decides the names and types of the arguments. The provider
    /// then builds the API's types itself.
    pub fn has_provider_schema(&self) -> bool {
        match self.family {
            Family::Typed | Family::Partial => true,
            Family::Manifest | Family::Kubectl => false,
        }
    }

    /// Whether the resource's type decides its `apiVersion`.
    pub fn has_fixed_api_version(&self) -> bool {
        match self.family {
            Family::Typed => true,
            Family::Manifest | Family::Kubectl | Family::Partial => false,
        }
    }

    /// Whether plan reads the kind's schema from the cluster. The other families meet the CRD that
    /// the same apply brings.
    pub fn plans_with_live_schema(&self) -> bool {
        match self.family {
            Family::Manifest => true,
            Family::Kubectl | Family::Typed | Family::Partial => false,
        }
    }

    /// Whether an update also sends the live values of the fields that are left unset.
    pub fn sends_live_values(&self) -> bool {
        match self.family {
            Family::Manifest => true,
            Family::Kubectl | Family::Typed | Family::Partial => false,
        }
    }

    /// Whether apply leaves out a field that the kind's schema does not declare, and succeeds.
    pub fn drops_unknown_field(&self, path: &FieldPath) -> bool {
        match self.family {
            Family::Manifest => path.0.iter().any(|step| matches!(step, Step::Index(_))),
            Family::Kubectl | Family::Typed | Family::Partial => !self.applies_server_side(),
        }
    }

    /// Whether apply removes the keys that others add to a map such as `metadata.labels`.
    pub fn removes_foreign_keys(&self) -> bool {
        match self.family {
            Family::Typed => true,
            Family::Manifest | Family::Kubectl | Family::Partial => false,
        }
    }
}

// What plan and apply do.
impl DesiredObject {
    pub fn plan(&self, prepared: &PreparedObject, input: &PlanInput<'_>) -> PlannedChange {
        match self.family {
            Family::Manifest => manifest::forecast(self, prepared, input),
            Family::Kubectl => kubectl::forecast(self, prepared, input),
            Family::Typed | Family::Partial => {
                typed::forecast(self, prepared, input.state, input.live, input.provider)
            }
        }
    }

    /// How the configuration differs from what was last applied, whatever the cluster holds.
    pub fn edits(
        &self,
        prepared: &PreparedObject,
        kind: Option<&ApiResource>,
        state: &InstanceState,
    ) -> Vec<FieldDiff> {
        let applied = match self.family {
            Family::Manifest => manifest::applied(prepared, state, kind),
            Family::Kubectl => kubectl::applied(state, kind),
            Family::Typed | Family::Partial => typed::applied(self, state),
        };
        let Some(applied) = applied else { return Vec::new() };
        if applied.as_map().is_none() || applied == prepared.object {
            return Vec::new();
        }

        let live = LiveObject { body: untyped::as_stored(&applied, kind) };
        let input =
            PlanInput { kind, live: &live, state: Some(state), adopts: false, provider: None };
        let mut diffs = self.plan(prepared, &input).diffs;
        diffs.retain(|diff| diff.cause == DiffCause::Edited);
        diffs
    }

    /// Whether `ignore_changes` keeps a change to the object's name, namespace, kind or version out
    /// of the plan.
    pub fn ignores_changes(&self, path: &FieldPath) -> bool {
        match self.family {
            Family::Manifest => {
                manifest::ignored_paths(&self.instance).any(|ignored| path.starts_with(&ignored))
            }
            Family::Kubectl => kubectl::ignores(&self.instance, "yaml_body"),
            Family::Typed | Family::Partial => typed::ignores_identity(self, path),
        }
    }

    /// Whether a Secret's live data may differ from the configured data without a plan showing it.
    pub fn leaves_secret_data(&self) -> bool {
        let instance = &self.instance;
        let is_data = |name: &str| matches!(name, "data" | "binary_data" | "stringData");
        let lists_data = |argument| {
            let entries =
                instance.body.get(argument).and_then(arguments::strings).unwrap_or_default();
            entries.iter().any(|entry| entry.split(['.', '[']).next().is_some_and(is_data))
        };
        let ignores_data = instance.lifecycle.ignore_changes.iter().any(|steps| {
            let path = manifest::field_path(steps);
            let mut keys = path.0.iter().filter_map(Step::as_key);
            keys.find(|key| *key != "manifest")
                .is_none_or(|key| is_data(key) || matches!(key, "yaml_body" | "yaml_incluster"))
        });
        let is_write_only = ["data_wo", "binary_data_wo"]
            .iter()
            .any(|name| arguments::non_null(&instance.body, name).is_some());
        ignores_data
            || is_write_only
            || lists_data("computed_fields")
            || lists_data("ignore_fields")
    }

    /// Whether a new `apiVersion` replaces the object.
    pub fn is_replaced_by_new_version(&self) -> bool {
        match self.family {
            Family::Manifest => true,
            Family::Kubectl => {
                arguments::flag(&self.instance.body, "upgrade_api_version") == Some(false)
            }
            Family::Typed | Family::Partial => false,
        }
    }

    /// Whether `force_new` is set, or may be.
    pub fn may_replace_on_any_edit(&self) -> bool {
        match self.family {
            Family::Kubectl => arguments::flag(&self.instance.body, "force_new") != Some(false),
            Family::Manifest | Family::Typed | Family::Partial => false,
        }
    }

    /// Whether the state supplies the name where the configuration has a generated one, or an
    /// unknown one under `ignore_changes`.
    pub fn takes_name_from_state(&self) -> bool {
        match self.family {
            Family::Typed => true,
            Family::Manifest | Family::Kubectl | Family::Partial => false,
        }
    }

    /// Whether drift makes plan fail with "invalid plan", because `ignore_changes` covers `object`.
    pub fn fails_plan_on_drift(&self) -> bool {
        match self.family {
            Family::Manifest => manifest::ignores_its_object(self),
            Family::Kubectl | Family::Typed | Family::Partial => false,
        }
    }

    /// Whether creating the resource succeeds though the object exists.
    pub fn adopts_existing_object(&self) -> bool {
        resource_type::adopts(self.resource_type())
    }

    /// Whether a plan never looks at the live object.
    pub fn is_never_refreshed(&self) -> bool {
        typed::is_never_refreshed(self.resource_type())
    }

    /// Whether the resource takes over the account that every namespace is given.
    pub fn is_default_service_account(&self) -> bool {
        self.resource_type().starts_with("kubernetes_default_service_account")
    }

    fn resource_type(&self) -> &str {
        &self.instance.address.resource_type
    }
}

// Imports.
impl DesiredObject {
    /// Whether apply replaces an imported object that has another name than the configured one.
    pub fn may_replace_after_import(&self) -> bool {
        match self.family {
            Family::Manifest => false,
            Family::Kubectl | Family::Typed | Family::Partial => true,
        }
    }

    /// The object that an import's ID names. For a `kubernetes_manifest` it is `None` unless that
    /// is the `configured` one.
    pub fn imported_object(&self, id: &Value, configured: &ObjectRef) -> Option<ObjectRef> {
        match self.family {
            Family::Typed => typed::imported(id, configured),
            Family::Kubectl => kubectl::imported(id, configured),
            Family::Partial => None,
            Family::Manifest => {
                if id.contains_sensitive() {
                    return None;
                }
                let parts: BTreeSet<_> = id.as_str()?.split(',').collect();
                let own_id = self.import_id(configured)?;
                (parts == own_id.split(',').collect()).then(|| configured.clone())
            }
        }
    }

    /// Gives `None` where the type cannot be imported.
    pub fn import_id(&self, object: &ObjectRef) -> Option<String> {
        resource_type::import_id(self, object)
    }

    /// Whether the object can be imported with no harm.
    ///
    /// An import reads all of a typed Secret into `data`. If the Secret is immutable, `binary_data`
    /// then forces a replacement. Write-only data would stay in the state from then on and be
    /// written anew, which rotates a generated password.
    pub fn survives_import(&self) -> bool {
        if !self.gvk.as_ref().is_ok_and(|gvk| gvk.is("", "Secret")) {
            return true;
        }
        let is_set = |name| {
            arguments::non_null(&self.instance.body, name)
                .is_some_and(|value| value.as_bool() != Some(false))
        };
        let is_write_only = is_set("data_wo_revision") || is_set("binary_data_wo_revision");
        let is_replaced = is_set("immutable") && is_set("binary_data");
        !is_write_only && !is_replaced
    }
}

// The provider's own findings and fixes.
impl DesiredObject {
    /// What the provider gets wrong only when it creates the object.
    pub fn findings_on_create(
        &self,
        prepared: &PreparedObject,
        kind: &ApiResource,
    ) -> Vec<Finding> {
        match self.family {
            Family::Manifest => manifest::lost_on_create(self, prepared, kind),
            Family::Kubectl | Family::Typed | Family::Partial => Vec::new(),
        }
    }

    /// Whether an update plans with the applied value of this field, and not with the written one.
    pub fn updates_with_applied_value(&self, path: &FieldPath) -> bool {
        match self.family {
            Family::Manifest => self.ignores_changes(path),
            Family::Kubectl | Family::Typed | Family::Partial => false,
        }
    }

    /// What the server changed in a dry run, where the provider does not tolerate that.
    pub fn findings_after_dry_run(
        &self,
        prepared: &PreparedObject,
        dry_run: &AcceptedDryRun<'_>,
    ) -> Vec<Finding> {
        let AcceptedDryRun { kind, sent, stored, update, state, provider } = *dry_run;
        match self.family {
            Family::Manifest => {
                let Some(kind) = kind else { return Vec::new() };
                let findings = manifest::inconsistencies(self, prepared, kind, sent, stored);
                if findings.is_empty()
                    && let Some((planned, live)) = update
                    && let Some(state) = state
                {
                    let update =
                        manifest::DryRunUpdate { planned, state, live: &live.body, stored };
                    return manifest::side_effects(self, prepared, kind, &update);
                }
                findings
            }
            Family::Typed => match update {
                Some((planned, live)) => typed::undone_on_update(self, planned, &live.body, stored),
                None => typed::rewritten_on_create(self, prepared, stored, provider),
            },
            Family::Kubectl | Family::Partial => Vec::new(),
        }
    }

    /// The fix that leaves a field to the cluster, in the family's own way.
    pub fn ignore_fix(
        &self,
        path: &FieldPath,
        prepared: &PreparedObject,
        live: &Json,
        kind: &ApiResource,
    ) -> Option<ProposedFix> {
        match self.family {
            Family::Manifest => {
                if manifest::cannot_be_computed(path, &prepared.object, live, kind) {
                    return None;
                }
                let entry = manifest::computed_fields_entry(path, Some(kind));
                Some(ProposedFix::add_computed_field(entry))
            }
            Family::Kubectl | Family::Typed | Family::Partial => {
                let title = format!("Ignore changes to `{path}`");
                Some(ProposedFix::new(title, Action::IgnoreChanges(path.clone())))
            }
        }
    }

    /// Why the provider cannot read the resource's entry in the state.
    pub fn state_error(&self, state: &InstanceState) -> Option<String> {
        typed::state_error(self.resource_type(), state, self.provider_version)
    }

    /// The type to use in place of the resource's own, if that is deprecated.
    pub fn successor_type(&self) -> Option<&'static str> {
        typed::successor(self.resource_type())
    }

    /// The first deprecated argument that is set, and the message about it.
    pub fn deprecated_argument(&self) -> Option<(Span, &'static str)> {
        match self.family {
            Family::Manifest => {
                let argument = self.instance.body.entry("wait_for")?;
                Some((argument.key_span, "`wait_for` is deprecated; use a `wait` block"))
            }
            Family::Kubectl | Family::Typed | Family::Partial => None,
        }
    }
}

// Waits.
impl DesiredObject {
    /// The first part of the resource's wait that the live object does not meet.
    pub fn unmet_wait(&self, live: &Json) -> Option<(Span, String)> {
        match self.family {
            Family::Manifest => manifest::unmet_wait(&self.instance, live),
            Family::Kubectl | Family::Typed | Family::Partial => None,
        }
    }

    /// Whether the configuration asks apply to wait for a rollout.
    pub fn awaits_rollout(&self) -> bool {
        match self.family {
            Family::Manifest => manifest::awaits_rollout(&self.instance),
            Family::Kubectl | Family::Typed | Family::Partial => false,
        }
    }

    /// The entry that `wait.fields` lacks for this field. Gives `None` if apply may already wait
    /// for the field, or if the family has no such wait.
    pub fn missing_wait_field(&self, path: &FieldPath, kind: &ApiResource) -> Option<String> {
        match self.family {
            Family::Manifest => {
                if manifest::awaited_fields(&self.instance)?.contains(path) {
                    return None;
                }
                Some(manifest::format_path(path, Some(kind)))
            }
            Family::Kubectl | Family::Typed | Family::Partial => None,
        }
    }
}

// Partial resources.
impl DesiredObject {
    /// The argument that holds a partial resource's fields.
    pub fn contents_argument(&self) -> Option<Span> {
        let entry = PARTIAL_CONTENTS.iter().find_map(|name| self.instance.body.entry(name))?;
        Some(entry.key_span)
    }

    pub fn has_unknown_field_manager(&self) -> bool {
        self.instance.body.get("field_manager").is_some_and(Value::is_unknown)
    }

    /// The field that names the container whose variables a `kubernetes_env` sets.
    pub fn container_name_path(&self) -> Option<FieldPath> {
        typed::container_name(self)
    }
}
