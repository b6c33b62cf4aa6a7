//! One resource instance, with all that is known of its object.

use std::sync::{Arc, OnceLock};

use kubetf_hcl::{Address, Anchor, Instance, Span};
use kubetf_kubernetes::references::Reference;
use kubetf_kubernetes::snapshot::DryRunRequest;
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Live, LiveObject, ObjectRef, Step};
use kubetf_provider::desired::PreparedObject;
use kubetf_provider::planned_change::{FieldDiff, PlannedChange};
use kubetf_provider::refresh::PlanAction;
use kubetf_provider::{
    DesiredObject, EditedSetting, Family, InstanceState, PlanInput, UncomparedField,
};
use rustc_hash::FxHashSet;

use crate::finding::{Code, Finding, Skip};
use crate::secrets::KnownStrings;
use crate::state_index::StateMatch;

#[derive(Debug)]
pub struct Object {
    pub desired: Arc<DesiredObject>,
    pub prepared: Arc<PreparedObject>,
    pub api_resource: Option<Arc<ApiResource>>,
    /// `None` while its kind, name or namespace is unknown.
    pub object_ref: Option<ObjectRef>,
    pub live: Live,
    pub state: Option<Arc<InstanceState>>,
    /// Set where apply would meet the live object.
    pub planned_change: Option<PlannedChange>,
    /// What the next plan does to it. It is in sync only if this is [`Change::None`].
    pub change: PlanAction,
    /// The other object that the state holds at its address or an `import` brings there.
    pub(crate) former: Option<Live>,
    pub(crate) uncompared: Vec<UncomparedField>,
    pub(crate) edited_setting: Option<EditedSetting>,
    pub state_match: StateMatch,
    /// The address that holds its object in the state, and has left the configuration.
    pub(crate) renamed_from: Option<Address>,
    pub references: Vec<Reference>,
    /// Those that need nothing of the other objects.
    pub findings: Vec<Finding>,
    /// Why no schema was held against it.
    pub schema_skip: Option<String>,
    /// Why it was not compared in full.
    pub(crate) partial_skip: Option<Skip>,
    pub(crate) dry_run: Option<Arc<DryRunRequest>>,
    pub(crate) anchors: OnceLock<Vec<Anchor>>,
    pub(crate) known_values: OnceLock<KnownStrings>,
}

impl Object {
    pub fn instance(&self) -> &Instance {
        &self.desired.instance
    }

    pub fn address(&self) -> &Address {
        &self.desired.instance.address
    }

    pub fn header(&self) -> Span {
        self.desired.instance.block.header
    }

    /// The blocks and files in which any part of it is written.
    pub fn anchors(&self) -> &[Anchor] {
        self.anchors.get_or_init(|| {
            let (mut anchors, mut values) =
                (FxHashSet::from_iter([self.header().anchor]), vec![&self.desired.written]);
            while let Some(value) = values.pop() {
                anchors.insert(value.origin.anchor);
                values.extend(value.as_items().into_iter().flatten());
                for entry in value.as_object().into_iter().flat_map(|object| object.entries()) {
                    anchors.extend([entry.key_span.anchor, entry.value_span.anchor]);
                    values.push(&entry.value);
                }
            }
            anchors.into_iter().collect()
        })
    }

    pub fn gvk(&self) -> Option<&Gvk> {
        self.desired.gvk.as_ref().ok()
    }

    pub fn live_object(&self) -> Option<&LiveObject> {
        match &self.live {
            Live::Present(live) => Some(live),
            _ => None,
        }
    }

    /// From the live object. One that this resource does not manage yet is compared as if it were
    /// imported.
    pub fn diffs(&self) -> Option<Vec<FieldDiff>> {
        if let Some(forecast) = &self.planned_change {
            return Some(forecast.diffs.clone());
        }
        let (kind, live) = (Some(self.api_resource.as_deref()?), self.live_object()?);
        let update = PlanInput { kind, live, state: None, adopts: true, provider: None };
        Some(kubetf_provider::forecast(&self.desired, &self.prepared, &update).diffs)
    }

    /// Whether it creates a whole object.
    pub fn is_whole(&self) -> bool {
        self.desired.family != Family::Partial
    }

    /// Whether it takes over the account that every namespace is given.
    pub(crate) fn is_default_account(&self) -> bool {
        self.address().resource_type.starts_with("kubernetes_default_service_account")
    }

    /// As a message names it: `Deployment shop/web`.
    pub fn label(&self) -> String {
        let is_hidden = |path| self.desired.is_sensitive(&FieldPath::from_dotted(path));
        match (&self.object_ref, self.gvk()) {
            (Some(target), _)
                if !is_hidden("metadata.name") && !is_hidden("metadata.namespace") =>
            {
                target.to_string()
            }
            (_, Some(gvk)) => format!("the {}", gvk.kind),
            (_, None) => "the object".to_owned(),
        }
    }

    /// A finding on the `resource` line.
    pub(crate) fn finding(&self, code: Code, message: impl Into<String>) -> Finding {
        self.finding_on(code, self.header(), message)
    }

    pub(crate) fn finding_on(&self, code: Code, span: Span, message: impl Into<String>) -> Finding {
        Finding {
            address: Some(self.address().clone()),
            ..Finding::new(code, span.or(self.header()), message)
        }
    }

    /// A finding on the field's key, which also points to where its value came from.
    pub(crate) fn finding_at(
        &self,
        code: Code,
        path: &FieldPath,
        message: impl Into<String>,
    ) -> Finding {
        let place = self.desired.locate(path);
        let mut finding =
            Finding { path: Some(path.clone()), ..self.finding_on(code, place.key, message) };
        if let Some(null) = self.null_behind(code, path) {
            let name = null.0.last().and_then(Step::as_key).unwrap_or_default();
            finding.message += &format!(
                "; the provider sends `{name} = null` as `{{}}`, so leave the key out instead"
            );
        }
        if place.is_exact && !place.origin.is_nowhere() && !place.expression.contains(place.origin)
        {
            finding.related.push((place.origin, "the value comes from here".to_owned()));
        }
        finding
    }

    /// The null that is sent as an object around this field, or as a rival to this object or to one
    /// of its members.
    fn null_behind(&self, code: Code, path: &FieldPath) -> Option<&FieldPath> {
        let nulls = || self.prepared.null_objects.iter();
        let around = || nulls().find(|null| path.starts_with(null));
        let is_object =
            || self.prepared.object.at(path).is_some_and(|node| node.as_map().is_some());
        let is_near = |null: &&FieldPath| {
            null.parent().is_some_and(|it| it == *path || Some(it) == path.parent())
        };
        match code {
            Code::MissingField => around(),
            Code::InvalidValue => {
                around().or_else(|| nulls().find(is_near).filter(|_| is_object()))
            }
            _ => None,
        }
    }

    /// Whether a finding already covers the field, or something around or inside it.
    pub(crate) fn is_reported(findings: &[Finding], path: &FieldPath) -> bool {
        findings.iter().any(|finding| finding.path.as_ref().is_some_and(|at| at.overlaps(path)))
    }
}
