//! The custom requests behind an editor's own views: a unit's status, its objects, and one object's
//! YAML.

use anyhow::{Context, Result};
use kubetf_analysis::{Analysis, CheckedObject, Finding, PlanAction, Severity, diff};
use kubetf_kubernetes::Live;
use kubetf_repository::status::Status;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::documents::Documents;
use crate::session::Session;
use crate::uri::unit_uri;

#[derive(Deserialize)]
pub struct UnitParams {
    pub uri: Option<Url>,
}

#[derive(Deserialize)]
pub struct ObjectParams {
    uri: Option<Url>,
    address: String,
    /// Tells apart the objects of one resource instance.
    #[serde(default)]
    index: usize,
}

#[derive(Serialize)]
pub struct EditorStatus {
    #[serde(flatten)]
    pub of_unit: Status,
    /// The names of the units that share the file.
    units: Vec<String>,
    /// This is false while the user has chosen none of those.
    chosen: bool,
    /// The plan that can be applied.
    plan: Option<Value>,
}

pub fn status(session: &mut Session, uri: Option<&Url>) -> Result<EditorStatus> {
    let id = session.likeliest_unit(uri)?;
    let unit = &session.units[&id];
    let (units, chosen) = session.unit_choices(uri);
    let plan = session.jobs.plan_to_apply(unit).map(|(id, document)| {
        json!({ "plan": id, "document": document.and_then(|path| Url::from_file_path(path).ok()) })
    });
    Ok(EditorStatus {
        of_unit: Status::of(unit, &session.repository, unit_uri(&id)),
        chosen: chosen.is_some() || units.is_empty(),
        units: units.into_iter().map(|unit| unit.name).collect(),
        plan,
    })
}

pub fn objects(session: &mut Session, uri: Option<&Url>) -> Result<Value> {
    let id = session.likeliest_unit(uri)?;
    let objects = match session.units[&id].analysis() {
        Some(analysis) => describe_objects(analysis, &session.documents),
        None => Vec::new(),
    };
    Ok(json!({ "root": unit_uri(&id), "objects": objects }))
}

pub fn object_yaml(session: &mut Session, params: &ObjectParams) -> Result<Value> {
    let id = session.likeliest_unit(params.uri.as_ref())?;
    let ObjectParams { address, index, .. } = params;
    let object = session.units[&id]
        .analysis()
        .and_then(|analysis| {
            analysis.objects.iter().find(|object| {
                object.desired.index == *index && object.address().to_string() == *address
            })
        })
        .with_context(|| format!("there is no object at {address}"))?;
    let (live, desired) = diff::live_and_desired_yaml(object);
    Ok(json!({ "live": live, "desired": desired }))
}

fn describe_objects(analysis: &Analysis, documents: &Documents) -> Vec<Value> {
    let mut findings_by_object = FxHashMap::<_, Vec<&Finding>>::default();
    for finding in analysis.findings.iter() {
        findings_by_object.entry(finding.object_id()).or_default().push(finding);
    }

    let sources = &analysis.input.evaluation.sources;
    let mut described = Vec::new();
    for object in &analysis.objects {
        let release = object.desired.rendered().and_then(|_| analysis.release_of(object));
        let instance = release.map_or(object.instance(), |release| release.instance());
        let header = instance.remote_call.unwrap_or(instance.block.header);
        let location = sources.locate(header).and_then(|location| documents.location(&location));
        let findings = findings_by_object.get(&Some(object.id())).map_or(&[][..], Vec::as_slice);
        described.push(json!({
            "address": object.address().to_string(),
            "index": object.desired.index,
            "inRelease": release.is_some(),
            "kind": object.gvk().map(|gvk| &gvk.kind),
            "label": object.title(),
            "state": sync_state(analysis, object),
            "severity": findings.iter().map(|finding| finding.severity).max().map(Severity::name),
            "codes": findings.iter().map(|finding| finding.code.name()).collect::<Value>(),
            "location": location,
        }));
    }
    described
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
