//! The custom requests behind an editor's own views: a unit's status, its objects, and one object's
//! YAML.

mod objects;

use anyhow::{Context, Result};
use kubetf_analysis::diff;
use kubetf_repository::status::Status;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use self::objects::ObjectView;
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
    let (objects, deleted) = match session.units[&id].analysis() {
        Some(analysis) => {
            let view = ObjectView::new(analysis, &session.documents);
            (view.objects(), view.deleted())
        }
        None => Default::default(),
    };
    Ok(json!({ "root": unit_uri(&id), "objects": objects, "deleted": deleted }))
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
