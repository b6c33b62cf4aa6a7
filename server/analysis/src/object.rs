//! One desired object, with what the state and the cluster have for it. This is the input of a
//! check, and holds no check's result.

mod bodies;
mod comparison;
mod dry_run;
mod findings;
mod references;
mod replacement;
mod secrets;
mod stored_data;
mod wording;

use std::sync::{Arc, OnceLock};

use kubetf_finding::{ObjectId, Skip, SkipCause};
use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::{Address, Anchor, Instance, Span};
use kubetf_kubernetes::references::{Reference, Selection};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Live, LiveObject, ObjectRef};
use kubetf_provider::desired::PreparedObject;
use kubetf_provider::helm::{ChartUse, Release};
use kubetf_provider::planned_change::{FieldDiff, PlannedChange};
use kubetf_provider::{DesiredObject, EditedSetting, InstanceState, PlanInput, UncomparedField};
use rustc_hash::FxHashSet;

pub(crate) use self::comparison::Comparison;
pub(crate) use self::replacement::NAME_IS_TAKEN;
use self::secrets::KnownStrings;
pub(crate) use self::stored_data::{lost_on_deletion, lost_on_uninstall, scales_claims_away};
pub(crate) use self::wording::title_without_name;
use crate::object_inputs::{FormerObject, ImportStatus, ObjectInputs};
use crate::schema_lookup::{SchemaError, SchemaLookup};
use crate::state_index::{StateMatch, StateObject};
use crate::targets::{self, Target};

pub(crate) const PANICKED: &str = "kubetf failed while checking this object: please report it";

#[derive(Debug)]
pub struct Object {
    /// The object as it is written, with the span of each field.
    pub desired: Arc<DesiredObject>,
    /// The object as the provider would send it.
    pub prepared: Arc<PreparedObject>,
    /// The kind and its schema, if they were found.
    pub api_resource: Option<Arc<ApiResource>>,
    /// This is `None` while the kind, the name or the namespace is unknown.
    pub object_ref: Option<ObjectRef>,
    pub live: Live,
    pub state_match: StateMatch,
    /// What the state has at the instance's address.
    pub state: Option<Arc<InstanceState>>,
    /// This is set where apply would meet the live object.
    pub planned_change: Option<PlannedChange>,
    /// The fields that name other objects.
    pub references: Vec<Reference>,
    pub selections: Vec<Selection>,
    /// What references to the object, or to its products, lead to.
    pub(crate) targets: Box<[Arc<Target>]>,
    /// This is set if the object is a Helm release.
    pub release: Option<Arc<Release>>,
    /// How the configuration differs from what was last applied, whatever the cluster holds.
    pub(crate) edits: Vec<FieldDiff>,
    pub(crate) edited_setting: Option<EditedSetting>,
    pub(crate) uncompared: Vec<UncomparedField>,
    /// This is set only if the instance's address holds another object. It says where this one is.
    pub(crate) match_by_identity: Option<Box<StateMatch>>,
    pub(crate) former: Option<Box<FormerObject>>,
    pub(crate) import: ImportStatus,
    pub(crate) schema: SchemaLookup,
    /// The `provider` block, if one is written.
    pub(crate) provider: Option<Arc<Provider>>,
    anchors: OnceLock<Vec<Anchor>>,
    known_strings: OnceLock<Box<KnownStrings>>,
}

impl Object {
    pub(crate) fn new(
        desired: Arc<DesiredObject>,
        prepared: Arc<PreparedObject>,
        inputs: ObjectInputs,
    ) -> Object {
        let api_resource = inputs.schema.api_resource.clone().map(|found| found.0);
        let state = match &inputs.state_match {
            StateMatch::InState(in_state) => Some(in_state.state.clone()),
            _ => None,
        };
        let (references, selections) = references::of(&desired, &prepared.object);
        let mut object = Object {
            uncompared: kubetf_provider::uncompared_fields(
                &desired,
                api_resource.as_deref(),
                state.as_deref(),
            ),
            edited_setting: state
                .as_ref()
                .and_then(|state| kubetf_provider::edited_setting(&desired, state)),
            desired,
            prepared,
            api_resource,
            object_ref: inputs.object_ref,
            live: inputs.live,
            state_match: inputs.state_match,
            state,
            planned_change: None,
            references,
            selections,
            targets: Box::default(),
            release: inputs.release.map(|release| release.0),
            edits: Vec::new(),
            match_by_identity: inputs.match_by_identity,
            former: inputs.former,
            import: inputs.import,
            schema: inputs.schema,
            provider: inputs.provider.map(|provider| provider.0),
            anchors: OnceLock::new(),
            known_strings: OnceLock::new(),
        };

        (object.planned_change, object.edits) = object.plan_and_edits();
        object.targets = targets::of_object(&object);
        object
    }

    fn plan_and_edits(&self) -> (Option<PlannedChange>, Vec<FieldDiff>) {
        let Object { desired, prepared, .. } = self;
        let state = self.state.as_deref().filter(|_| self.keeps_its_identity());
        match (self.plan_input(), state) {
            (Some(input), Some(_)) => {
                let (planned, edits) = desired.plan_and_edits(prepared, &input);
                (Some(planned), edits)
            }
            (Some(input), None) => (Some(desired.plan(prepared, &input)), Vec::new()),
            (None, Some(state)) => {
                (None, desired.edits(prepared, self.api_resource.as_deref(), state))
            }
            (None, None) => (None, Vec::new()),
        }
    }

    /// The object is compared with the live one only if that is this resource's, or becomes so.
    fn plan_input(&self) -> Option<PlanInput<'_>> {
        let live = self.live_object()?;
        let kind = self.api_resource.as_deref()?;
        let takes_over = match self.desired.rendered() {
            Some(rendered) => {
                rendered.is_owned() && rendered.can_take(&live.body) && !rendered.is_reinstalled
            }
            None => self.desired.adopts_existing_object(),
        };
        let adopts = match &self.state_match {
            StateMatch::InState(_) if self.is_replaced() => return None,
            StateMatch::InState(_) | StateMatch::InRelease => false,
            StateMatch::Imported if self.former.is_none() => true,
            StateMatch::NotInState if takes_over => true,
            // Either the state holds the object already, or this apply imports it.
            StateMatch::Unknown if self.import.has_block && self.former.is_none() => false,
            // With no state, only the field managers show that the object is this resource's.
            StateMatch::Unknown
                if takes_over || self.is_release() || self.seems_applied(&live.body) =>
            {
                false
            }
            _ => return None,
        };
        Some(PlanInput {
            kind: Some(kind),
            live,
            state: self.state.as_deref(),
            adopts,
            provider: self.provider.as_deref(),
        })
    }

    pub fn id(&self) -> ObjectId {
        ObjectId { address: self.address().clone(), index: self.desired.index }
    }

    pub fn instance(&self) -> &Instance {
        &self.desired.instance
    }

    pub fn address(&self) -> &Address {
        &self.desired.instance.address
    }

    /// The `resource` line.
    pub fn header(&self) -> Span {
        self.desired.instance.block.header
    }

    pub fn gvk(&self) -> Option<&Gvk> {
        self.desired.gvk.as_ref().ok()
    }

    /// Whether this is a Helm release itself, which is no Kubernetes object.
    pub fn is_release(&self) -> bool {
        self.desired.release_config().is_some()
    }

    /// Whether the state holds this very object at its address, or its installed release does.
    pub fn was_applied(&self) -> bool {
        match (&self.state_match, &self.object_ref) {
            (StateMatch::InState(in_state), Some(object_ref)) => in_state.is(object_ref),
            (StateMatch::InRelease, _) => true,
            _ => false,
        }
    }

    /// Whether the resource creates a whole object, and does not just manage some fields of one.
    pub fn is_whole(&self) -> bool {
        self.desired.is_whole()
    }

    /// Whether the resource would clash with another that creates the same object.
    pub(crate) fn creates_its_object(&self) -> bool {
        // A hook replaces what has its name, and `crds/` leaves that alone.
        self.is_whole()
            && self.desired.rendered().is_none_or(|rendered| rendered.is_owned())
            && !self.desired.is_default_service_account()
    }

    /// Gives `None` also where an unknown `count` or `for_each` may switch the instance off.
    pub(crate) fn certain_ref(&self) -> Option<&ObjectRef> {
        if self.instance().existence_known { self.object_ref.as_ref() } else { None }
    }

    pub fn live_object(&self) -> Option<&LiveObject> {
        match &self.live {
            Live::Present(live) => Some(live),
            Live::Absent | Live::Unobserved(_) => None,
        }
    }

    pub(crate) fn in_state(&self) -> Option<&StateObject> {
        match &self.state_match {
            StateMatch::InState(in_state) => Some(in_state),
            _ => None,
        }
    }

    /// The live object that the resource manages before apply, which may be the former one.
    pub(crate) fn live_before_apply(&self) -> &Live {
        self.former.as_ref().map_or(&self.live, |former| &former.live)
    }

    /// Whether apply creates the object, for the first time or to replace it.
    pub(crate) fn is_created(&self) -> bool {
        self.state_match == StateMatch::NotInState
            || self.is_replaced()
            || self.live == Live::Absent
    }

    /// Whether the state has this very object, and a plan's refresh finds it gone.
    pub(crate) fn is_deleted_outside_terraform(&self) -> bool {
        self.in_state().is_some()
            && self.live == Live::Absent
            && self.is_whole()
            && !self.desired.is_never_refreshed()
            && self.changed_identity().is_none()
    }

    /// The address at which the state has this object, if that has left the configuration.
    pub(crate) fn renamed_from(&self) -> Option<&Address> {
        match self.match_by_identity.as_deref().unwrap_or(&self.state_match) {
            StateMatch::Renamed { from, .. } if self.is_whole() => Some(from),
            _ => None,
        }
    }

    /// The namespace that apply would create the object in. Gives `None` for a live object.
    pub(crate) fn required_namespace(&self) -> Option<ObjectRef> {
        if self.live_object().is_some() {
            return None;
        }
        Some(ObjectRef::namespace(self.object_ref.as_ref()?.namespace.clone()?))
    }

    /// Whether apply may create or change the object.
    pub(crate) fn may_be_written(&self) -> bool {
        match &self.planned_change {
            _ if self.is_created() => true,
            Some(planned) => !planned.diffs.is_empty(),
            None => self.state.is_none() || !self.edits.is_empty(),
        }
    }

    /// The skip of an object that was not checked against a schema.
    pub fn skip(&self) -> Option<Skip> {
        let skip = Skip::of_object(self.address().clone(), self.schema_skip()?);
        Some(match self.gvk() {
            None => skip.because(SkipCause::UnknownObject),
            Some(_) if self.is_release() => skip.because(SkipCause::NoChart),
            Some(_) => skip.because(SkipCause::NoSchema),
        })
    }

    /// Why the object was not checked against a schema.
    pub fn schema_skip(&self) -> Option<&str> {
        match self.release.as_ref().map(|release| &release.chart) {
            Some(ChartUse::Unavailable(why)) => return Some(why),
            Some(ChartUse::Invalid(_)) => return Some("its chart cannot be used"),
            None if self.is_release() => return Some(PANICKED),
            _ => {}
        }
        match self.schema.error.as_deref() {
            Some(SchemaError::Unavailable(why)) => Some(why),
            _ if self.api_resource.is_none() => {
                Some("its kind is not served, so there is no schema")
            }
            _ => None,
        }
    }

    /// The differences from the live object. An object that this resource does not manage yet is
    /// compared as if it were imported.
    pub fn diffs(&self) -> Option<Vec<FieldDiff>> {
        if let Some(planned) = &self.planned_change {
            return Some(planned.diffs.clone());
        }
        let input = PlanInput {
            kind: Some(self.api_resource.as_deref()?),
            live: self.live_object()?,
            state: None,
            adopts: true,
            provider: None,
        };
        Some(self.desired.plan(&self.prepared, &input).diffs)
    }

    /// The object as a message names it, such as `Deployment shop/web` or `the release shop/web`.
    pub fn label(&self) -> String {
        match (self.shown_name(), self.gvk()) {
            (Some(ObjectRef { namespace: Some(namespace), name, .. }), _) if self.is_release() => {
                format!("the release {namespace}/{name}")
            }
            (Some(object_ref), _) => object_ref.to_string(),
            (None, Some(gvk)) => format!("the {}", gvk.kind),
            (None, None) => "the object".to_owned(),
        }
    }

    /// The object as a list names it, such as `Deployment shop/web` or `Release shop/web`.
    pub fn title(&self) -> String {
        match self.shown_name() {
            Some(object_ref) => object_ref.to_string(),
            None => {
                title_without_name(self.gvk().map_or("Object", |gvk| &gvk.kind), self.address())
            }
        }
    }

    fn shown_name(&self) -> Option<&ObjectRef> {
        self.object_ref.as_ref().filter(|_| !self.has_sensitive_name())
    }

    pub(crate) fn has_sensitive_name(&self) -> bool {
        ["metadata.name", "metadata.namespace"]
            .into_iter()
            .any(|path| self.desired.is_sensitive(&FieldPath::from_dotted(path)))
    }

    /// The blocks and files in which any part of the object is written.
    pub fn anchors(&self) -> &[Anchor] {
        self.anchors.get_or_init(|| {
            let mut anchors = FxHashSet::from_iter([self.header().anchor]);
            let mut pending = vec![&self.desired.written];
            while let Some(value) = pending.pop() {
                anchors.insert(value.origin.anchor);
                pending.extend(value.as_items().unwrap_or_default());
                let Some(object) = value.as_object() else { continue };
                for entry in object.entries() {
                    anchors.extend([entry.key_span.anchor, entry.value_span.anchor]);
                    pending.push(&entry.value);
                }
            }
            anchors.into_iter().collect()
        })
    }
}
