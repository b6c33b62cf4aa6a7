//! What plan and apply do in each family.

use kubetf_conversion::to_field_path;
use kubetf_hcl::Value;
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, LiveObject, Step};

use crate::co_ownership::CoOwnership;
use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::flat_path::{flat_path, is_at_or_below};
use crate::planned_change::{DiffCause, FieldDiff, PlanInput, PlannedChange};
use crate::state::InstanceState;
use crate::typed::IgnoredDefault;
use crate::uncompared::{UncomparedField, assumed_existence};
use crate::{arguments, helm, ignore_changes, kubectl, manifest, resource_type, typed, untyped};

/// A Secret's data is in these fields and arguments.
const SECRET_DATA: [&str; 3] = ["data", "binary_data", "stringData"];

impl DesiredObject {
    pub fn plan(&self, prepared: &PreparedObject, input: &PlanInput<'_>) -> PlannedChange {
        let planned = match self.family {
            Family::Manifest => manifest::Update::for_plan(self, prepared, input).plan(input),
            Family::Kubectl => kubectl::plan(self, prepared, input),
            Family::Typed | Family::Partial => typed::plan(self, prepared, input),
            Family::Release => helm::update::plan(self, input),
            Family::Rendered => helm::plan_rendered(self, prepared, input),
        };
        self.with_relinquished_values(planned, input)
    }

    /// Returns how the configuration differs from what was last applied, whatever the cluster
    /// holds.
    pub fn edits(
        &self,
        prepared: &PreparedObject,
        kind: Option<&ApiResource>,
        state: &InstanceState,
    ) -> Vec<FieldDiff> {
        let applied = match self.family {
            Family::Manifest => manifest::last_applied(prepared, state, kind),
            Family::Kubectl => kubectl::last_applied(state, kind),
            Family::Typed | Family::Partial => typed::last_applied(&self.instance, state),
            Family::Release => return helm::update::edits(self, state),
            // Only the cluster has what a release last applied.
            Family::Rendered => None,
        };
        let Some(applied) = applied else { return Vec::new() };
        if applied.as_map().is_none() || applied == prepared.object {
            return Vec::new();
        }

        if self.family == Family::Manifest {
            let update = manifest::Update::new(self, prepared, kind, Some(applied));
            return only_edits(update.diffs_from_applied());
        }
        let live = &LiveObject { body: untyped::as_stored(&applied, kind) };
        let input = PlanInput { kind, live, state: Some(state), adopts: false, provider: None };
        only_edits(self.plan(prepared, &input).diffs)
    }

    /// Gives the results of [`Self::plan`] and [`Self::edits`]. For a manifest, the two have most of
    /// their work in common.
    pub fn plan_and_edits(
        &self,
        prepared: &PreparedObject,
        input: &PlanInput<'_>,
    ) -> (PlannedChange, Vec<FieldDiff>) {
        if self.family == Family::Manifest {
            let update = manifest::Update::for_plan(self, prepared, input);
            let planned = self.with_relinquished_values(update.plan(input), input);
            return (planned, only_edits(update.diffs_from_applied()));
        }
        let edits = input.state.map(|state| self.edits(prepared, input.kind, state));
        (self.plan(prepared, input), edits.unwrap_or_default())
    }

    fn with_relinquished_values(
        &self,
        mut planned: PlannedChange,
        input: &PlanInput<'_>,
    ) -> PlannedChange {
        if self.applies_server_side() {
            planned.diffs = CoOwnership::new(self, input).mark_relinquished(planned.diffs);
        }
        planned
    }

    /// Lists the live values that the configuration has dropped or emptied, and that no plan shows.
    /// Each has a value that would take it away, if there is one.
    pub fn kept_values(
        &self,
        prepared: &PreparedObject,
        live: &Json,
        state: &InstanceState,
    ) -> Vec<FieldDiff> {
        if self.family != Family::Typed {
            return Vec::new();
        }
        typed::kept_values(self, prepared, live, state)
    }

    /// Lists the fields that an update sends with another value than the configuration's, because
    /// `ignore_changes` covers them and the live object lacks them.
    pub fn ignored_defaults(&self, planned: &PlannedChange, live: &Json) -> Vec<IgnoredDefault> {
        if self.family != Family::Typed || !typed::has_known_quirks(self.provider_version) {
            return Vec::new();
        }
        typed::ignored_defaults(self, planned, live)
    }

    /// Whether the resource lets others change a field that it sets.
    pub fn leaves_to_cluster(&self, path: &FieldPath) -> bool {
        let is_listed = match self.family {
            Family::Manifest => manifest::lists_as_computed(&self.instance, path),
            _ => arguments::non_null(&self.instance.body, "ignore_fields").is_some_and(|list| {
                arguments::strings(list).is_none_or(|entries| {
                    entries.iter().any(|entry| is_at_or_below(&flat_path(path), entry))
                })
            }),
        };
        // A whole manifest or YAML text is often ignored at once.
        let is_ignored = match self.to_argument(path, None) {
            Some((argument, _)) => {
                crate::ignore_changes::overlaps(&self.instance.lifecycle, &argument.0)
            }
            None => !self.instance.lifecycle.ignore_changes.is_empty(),
        };
        is_listed || is_ignored
    }

    /// Whether `ignore_changes` keeps a change to the object's name, namespace, kind or version out
    /// of the plan.
    pub fn ignores_changes(&self, path: &FieldPath) -> bool {
        let instance = &self.instance;
        match self.family {
            Family::Manifest => ignore_changes::covers_manifest_field(instance, path),
            Family::Kubectl => ignore_changes::names_attribute(&instance.lifecycle, "yaml_body"),
            Family::Typed | Family::Partial => typed::ignores_identity(instance, path),
            Family::Release => {
                let argument = path.0.last().and_then(Step::as_key).unwrap_or_default();
                ignore_changes::names_attribute(&instance.lifecycle, argument)
            }
            Family::Rendered => false,
        }
    }

    /// Whether a Secret's live data may differ from the configured data without a plan showing it.
    pub fn leaves_secret_data(&self) -> bool {
        let body = &self.instance.body;
        let is_write_only = arguments::non_null(body, "data_wo").is_some()
            || arguments::non_null(body, "binary_data_wo").is_some();
        is_write_only
            || self.instance.lifecycle.ignore_changes.iter().any(|steps| reaches_secret_data(steps))
            || lists_secret_data(body, "computed_fields")
            || lists_secret_data(body, "ignore_fields")
    }

    /// Whether a new `apiVersion` replaces the object.
    pub fn is_replaced_by_new_version(&self) -> bool {
        match self.family {
            Family::Manifest => true,
            Family::Kubectl => {
                arguments::flag(&self.instance.body, "upgrade_api_version") == Some(false)
            }
            Family::Typed | Family::Partial | Family::Release | Family::Rendered => false,
        }
    }

    /// Whether `force_new` is set, or may be.
    pub fn may_replace_on_any_edit(&self) -> bool {
        match self.family {
            Family::Kubectl => arguments::flag(&self.instance.body, "force_new") != Some(false),
            Family::Manifest
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Whether the state supplies the name where the configuration has a generated one, or an
    /// unknown one under `ignore_changes`.
    pub fn takes_name_from_state(&self) -> bool {
        match self.family {
            Family::Typed => true,
            Family::Manifest
            | Family::Kubectl
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Whether drift makes plan fail with "invalid plan", because `ignore_changes` covers `object`.
    pub fn fails_plan_on_drift(&self) -> bool {
        match self.family {
            Family::Manifest => manifest::ignores_its_object(&self.instance),
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Whether creating the resource succeeds though the object exists.
    pub fn adopts_existing_object(&self) -> bool {
        match self.family {
            Family::Release => {
                arguments::flag(&self.instance.body, "upgrade_install") != Some(false)
            }
            Family::Rendered => self
                .rendered()
                .is_some_and(|rendered| rendered.takes_ownership && rendered.is_owned()),
            Family::Manifest | Family::Kubectl | Family::Typed | Family::Partial => {
                resource_type::adopts(self.resource_type())
            }
        }
    }

    /// Whether a plan never looks at the live object.
    pub fn is_never_refreshed(&self) -> bool {
        typed::is_never_refreshed(self.resource_type())
    }

    /// Whether the resource takes over the account that every namespace is given.
    pub fn is_default_service_account(&self) -> bool {
        self.resource_type().starts_with("kubernetes_default_service_account")
    }
}

/// Whether an entry of `ignore_changes` covers some of a Secret's data.
fn reaches_secret_data(steps: &[TraversalStep]) -> bool {
    let path = to_field_path(steps);
    let mut keys = path.0.iter().filter_map(Step::as_key);
    match keys.find(|key| *key != "manifest") {
        None | Some("yaml_body" | "yaml_incluster") => true,
        Some(key) => SECRET_DATA.contains(&key),
    }
}

/// Whether an argument that lists field paths has one in a Secret's data.
fn lists_secret_data(body: &Value, argument: &str) -> bool {
    let paths = body.get(argument).and_then(arguments::strings).unwrap_or_default();
    let mut first_keys = paths.iter().filter_map(|path| path.split(['.', '[']).next());
    first_keys.any(|key| SECRET_DATA.contains(&key))
}

fn only_edits(mut diffs: Vec<FieldDiff>) -> Vec<FieldDiff> {
    // A state that is made up from a configuration may have unknown values.
    diffs.retain(|diff| diff.cause == DiffCause::Edited && diff.live != Some(Json::Unknown));
    diffs
}

/// Returns the configured values that cannot be compared with the cluster, except those that
/// `ignore_changes` keeps out of the plan.
pub fn uncompared_fields(
    desired: &DesiredObject,
    kind: Option<&ApiResource>,
    state: Option<&InstanceState>,
) -> Vec<UncomparedField> {
    let instance = &desired.instance;
    let is_certain = instance.body.is_wholly_known() && instance.assumptions.is_empty();
    let ignores_all = instance.lifecycle.ignore_changes.iter().any(Vec::is_empty);
    if is_certain || ignores_all {
        return Vec::new();
    }

    let mut fields = match desired.family {
        Family::Manifest => {
            let always_replaces = kind.is_some_and(manifest::is_schemaless);
            untyped::uncompared_fields(desired, "manifest", always_replaces)
        }
        Family::Kubectl => {
            let always_replaces = arguments::flag(&instance.body, "force_new") == Some(true);
            untyped::uncompared_fields(desired, "yaml_body", always_replaces)
        }
        Family::Typed | Family::Partial => typed::uncompared_fields(desired, state),
        Family::Release => helm::update::uncompared_fields(desired),
        Family::Rendered => Vec::new(),
    };
    fields.extend(assumed_existence(instance));
    fields
}
