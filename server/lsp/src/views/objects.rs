//! Describes a unit's objects for `kubetf/objects`.

use std::collections::BTreeSet;

use kubetf_analysis::{Analysis, CheckedObject, DeletedObject, Finding, PlanAction, Severity};
use kubetf_hcl::{Address, Span};
use kubetf_kubernetes::Live;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tower_lsp::lsp_types::Location;

use crate::documents::Documents;

pub(super) struct ObjectView<'a> {
    analysis: &'a Analysis,
    documents: &'a Documents,
    findings_by_object: FxHashMap<(&'a Address, usize), Vec<&'a Finding>>,
}

impl<'a> ObjectView<'a> {
    pub fn new(analysis: &'a Analysis, documents: &'a Documents) -> ObjectView<'a> {
        let mut findings_by_object = FxHashMap::<_, Vec<_>>::default();
        for finding in analysis.findings.iter() {
            if let Some(address) = &finding.address {
                findings_by_object
                    .entry((address, finding.object_index))
                    .or_default()
                    .push(finding);
            }
        }
        ObjectView { analysis, documents, findings_by_object }
    }

    pub fn objects(&self) -> Vec<Value> {
        let mut described = Vec::new();
        for object in &self.analysis.objects {
            let release = object.desired.rendered().and_then(|_| self.analysis.release_of(object));
            let instance = release.map_or(object.instance(), |release| release.instance());
            let header = instance.editable_header();

            let mut entry = self.entry(object.address(), object.desired.index, &object.title());
            entry["inRelease"] = json!(release.is_some());
            entry["kind"] = json!(object.gvk().map(|gvk| &gvk.kind));
            entry["state"] = json!(sync_state(self.analysis, object));
            entry["location"] = json!(self.location(header));
            described.push(entry);
        }
        described
    }

    /// Lists what apply deletes: objects that have left the configuration, or their release's chart.
    pub fn deleted(&self) -> Vec<Value> {
        let mut described = Vec::new();
        for DeletedObject { address, index, title } in &self.analysis.deleted {
            let mut entry = self.entry(address, *index, title);
            let finding = self.findings(address, *index).first();
            entry["location"] = json!(finding.and_then(|finding| self.location(finding.span)));
            described.push(entry);
        }
        for release in &self.analysis.releases {
            let instance = release.instance();
            for object in release.deleted_objects() {
                described.push(json!({
                    "address": instance.address.to_string(),
                    "index": 0,
                    "label": release.label(object),
                    "severity": null,
                    "codes": [],
                    "location": self.location(instance.editable_header()),
                }));
            }
        }
        described
    }

    fn entry(&self, address: &Address, index: usize, label: &str) -> Value {
        let findings = self.findings(address, index);
        json!({
            "address": address.to_string(),
            "index": index,
            "label": label,
            "severity": findings.iter().map(|finding| finding.severity).max().map(Severity::name),
            "codes": findings.iter().map(|finding| finding.code.name()).collect::<BTreeSet<_>>(),
        })
    }

    fn findings<'b>(&'b self, address: &'b Address, index: usize) -> &'b [&'b Finding] {
        self.findings_by_object.get(&(address, index)).map_or(&[], Vec::as_slice)
    }

    fn location(&self, span: Span) -> Option<Location> {
        self.documents.location(&self.analysis.input.evaluation.sources.locate(span)?)
    }
}

/// A release is in sync only if all its objects are.
fn sync_state(analysis: &Analysis, object: &CheckedObject) -> &'static str {
    let own = own_state(object);
    let Some(release) = object.release.as_ref().filter(|_| matches!(own, "in-sync" | "live"))
    else {
        return own;
    };
    let objects = analysis.rendered_objects(object.address());
    let has = |states: &[&str]| objects.iter().any(|object| states.contains(&own_state(object)));
    if release.change_by_hand().is_some() || has(&["differs", "missing"]) {
        "differs"
    } else if has(&["unknown", "live", "new"]) {
        "live"
    } else {
        own
    }
}

fn own_state(object: &CheckedObject) -> &'static str {
    let is_replaced_unnamed = object.change == PlanAction::Replace && object.object_ref.is_none();
    match &object.live {
        Live::Unobserved(_) if is_replaced_unnamed => "differs",
        Live::Unobserved(_) => "unknown",
        Live::Absent if object.was_applied() => "missing",
        Live::Absent => "new",
        Live::Present(_) if object.planned_change.is_none() => "live",
        Live::Present(_) => match object.change {
            PlanAction::NoOp => "in-sync",
            PlanAction::Unknown => "live",
            _ => "differs",
        },
    }
}
