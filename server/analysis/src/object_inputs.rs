//! Gathers what the state and the cluster have for one desired object. An edit that leaves these
//! inputs equal keeps the object, and the results of its checks.

use kubetf_hcl::ByAddress;
use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Json, Live, ObjectRef};
use kubetf_provider::DesiredObject;
use kubetf_provider::helm::Release;

use crate::context::RootContext;
use crate::schema_lookup::SchemaLookup;
use crate::state_index::{StateMatch, StateObject};
use crate::state_match::{self, Query};

/// What few objects have is boxed, since every object keeps its inputs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ObjectInputs {
    pub schema: SchemaLookup,
    pub object_ref: Option<ObjectRef>,
    pub live: Live,
    pub state_match: StateMatch,
    pub match_by_identity: Option<Box<StateMatch>>,
    pub former: Option<Box<FormerObject>>,
    pub import: ImportStatus,
    pub provider: Option<ByAddress<Provider>>,
    pub release: Option<ByAddress<Release>>,
}

/// Another object that the state has at the instance's address, or that an `import` brings there.
/// Apply would replace it with the desired one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FormerObject {
    pub object_ref: ObjectRef,
    pub live: Live,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ImportStatus {
    /// An `import` block names the instance, and the state is not known to have it.
    pub has_block: bool,
    /// kubetf cannot tell which object is imported, so apply may replace that object.
    pub has_unknown_id: bool,
    /// The `import` block names this object, and the cluster does not have it.
    pub absent_object: Option<Box<ObjectRef>>,
}

impl ObjectInputs {
    /// `body` is the desired object as the provider would send it.
    pub fn gather(
        cx: &RootContext<'_>,
        desired: &DesiredObject,
        body: &Json,
        schema: SchemaLookup,
        is_only_object: bool,
    ) -> ObjectInputs {
        let instance = &desired.instance;
        let configured = configured_ref(desired, body, &schema);
        let query = Query { desired, body, object_ref: configured.as_ref(), is_only_object };
        let mut inputs = ObjectInputs {
            schema,
            state_match: state_match::find(cx, &query),
            object_ref: configured,
            live: Live::Unobserved(Unobserved::Offline),
            match_by_identity: None,
            former: None,
            import: ImportStatus::default(),
            provider: cx.provider(&instance.provider).cloned().map(ByAddress),
            release: desired.release_config().and_then(|_| cx.release(&instance.address)).cloned(),
        };

        match inputs.state_match.clone() {
            StateMatch::InState(in_state) => inputs.add_state(cx, desired, body, &in_state),
            _ if desired.rendered().is_some() => {}
            StateMatch::Imported | StateMatch::Unknown => inputs.add_import(cx, desired),
            StateMatch::InRelease
            | StateMatch::NotInState
            | StateMatch::Renamed { .. }
            | StateMatch::ManagedElsewhere => {}
        }
        if instance.existence_known
            && let Some(object_ref) = &inputs.object_ref
        {
            // The object is requested even before discovery has shown that its kind is served.
            let live = cx.live(&instance.provider, object_ref);
            if inputs.schema.is_served {
                inputs.live = live;
            }
        }
        inputs
    }

    fn add_state(
        &mut self,
        cx: &RootContext<'_>,
        desired: &DesiredObject,
        body: &Json,
        in_state: &StateObject,
    ) {
        let instance = &desired.instance;
        self.object_ref = match self.object_ref.take() {
            Some(configured) => Some(with_ignored_changes(configured, desired, in_state)),
            None => ref_from_state(desired, body, in_state),
        };
        if self.object_ref.as_ref().is_some_and(|object_ref| in_state.is(object_ref)) {
            return;
        }

        if let Some(object_ref) = cx.name_to_look_up(&instance.provider, in_state) {
            let live = cx.live(&instance.provider, &object_ref);
            self.former = Some(Box::new(FormerObject { object_ref, live }));
        }
        if let Some(object_ref) = &self.object_ref {
            let found = state_match::by_identity(cx, instance, Some(object_ref));
            self.match_by_identity = Some(Box::new(found));
        }
    }

    fn add_import(&mut self, cx: &RootContext<'_>, desired: &DesiredObject) {
        let instance = &desired.instance;
        if !instance.existence_known {
            return;
        }
        let Some(import) = cx.import_to(&instance.address) else {
            // An `import` block with an unknown key may be about this instance.
            self.import.has_unknown_id =
                self.state_match == StateMatch::Imported && desired.may_replace_after_import();
            return;
        };
        let is_id_readable = import.id.is_wholly_known() && !import.id.contains_sensitive();
        self.import.has_block = true;
        self.import.has_unknown_id =
            desired.may_replace_after_import() && (self.object_ref.is_none() || !is_id_readable);

        if self.schema.is_served
            && let Some(configured) = &self.object_ref
            && let Some(object_ref) = desired.imported_object(&import.id, configured)
        {
            let live = cx.live(&instance.provider, &object_ref);
            if live == Live::Absent {
                self.import.absent_object = Some(Box::new(object_ref.clone()));
            }
            if object_ref != *configured {
                self.former = Some(Box::new(FormerObject { object_ref, live }));
            }
        }
    }
}

/// Gives `None` while the kind, its scope, the name or the namespace is unknown.
fn configured_ref(
    desired: &DesiredObject,
    body: &Json,
    schema: &SchemaLookup,
) -> Option<ObjectRef> {
    let mut namespace = None;
    if schema.is_namespaced? {
        namespace = Some(non_empty_text(body, "metadata.namespace")?.into());
    }
    let name = non_empty_text(body, "metadata.name")?.into();
    Some(ObjectRef { gvk: desired.gvk.clone().ok()?, namespace, name })
}

fn non_empty_text<'a>(body: &'a Json, path: &str) -> Option<&'a str> {
    body.at_dotted(path)?.as_str().filter(|text| !text.is_empty())
}

/// Under `ignore_changes`, a new name or namespace still means the object in the state.
fn with_ignored_changes(
    mut configured: ObjectRef,
    desired: &DesiredObject,
    in_state: &StateObject,
) -> ObjectRef {
    let Some(applied) = &in_state.object_ref else { return configured };
    if desired.instance.lifecycle.ignore_changes.is_empty() {
        return configured;
    }
    if desired.ignores_changes(&FieldPath::from_dotted("metadata.name")) {
        configured.name = applied.name.clone();
    }
    if desired.ignores_changes(&FieldPath::from_dotted("metadata.namespace"))
        && configured.namespace.is_some()
        && applied.namespace.is_some()
    {
        configured.namespace = applied.namespace.clone();
    }
    configured
}

/// A generated name, or an unknown one under `ignore_changes`, also means the object in the state.
fn ref_from_state(
    desired: &DesiredObject,
    body: &Json,
    in_state: &StateObject,
) -> Option<ObjectRef> {
    let applied = in_state.object_ref.as_ref()?;
    let metadata = body.get("metadata")?.as_map()?;
    if !desired.takes_name_from_state() || metadata.open || desired.gvk.as_ref() != Ok(&applied.gvk)
    {
        return None;
    }
    for (key, applied_value) in
        [("name", Some(applied.name.as_str())), ("namespace", applied.namespace.as_deref())]
    {
        let differs = metadata.get(key).is_some_and(|value| value.as_str() != applied_value);
        if differs && !desired.ignores_changes(&FieldPath::from_dotted("metadata").key(key)) {
            return None;
        }
    }
    Some(applied.clone())
}
