//! Hover on a field, and on a `resource` line.

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::files::relative;
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::{FieldPath, Json, Step, ownership};
use kubetf_provider::convert::{child, to_json};

use super::fields::{self, Field};
use super::markdown::{self, code};
use super::{BoundCluster, IdeContext, status};
use kubetf_analysis::CheckedObject;

const MAX_INSTANCES: usize = 5;
const MAX_EVENTS: usize = 3;

#[derive(Debug)]
pub struct Hover {
    pub range: Range<usize>,
    pub markdown: String,
}

pub fn hover(view: IdeContext, path: &Path, offset: usize) -> Option<Hover> {
    let declared = fields::declared_at(view.analysis, path, offset);
    let (span, paragraphs) = match declared.first() {
        Some(first) => (
            first.header(),
            capped(declared.iter().map(|object| resource(view, object, declared.len() > 1))),
        ),
        None => {
            let fields = fields::at(view.analysis, path, offset);
            let first = fields.first()?;
            let values = capped(fields.iter().map(|field| values(view, field, fields.len() > 1)));
            (first.span, [schema(view, first), values].concat())
        }
    };
    let paragraphs: Vec<_> =
        paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect();
    Some(Hover { range: view.sources().locate(span)?.range, markdown: paragraphs.join("\n\n") })
}

fn capped(paragraphs: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = paragraphs.len().saturating_sub(MAX_INSTANCES);
    let mut shown: Vec<_> = paragraphs.take(MAX_INSTANCES).collect();
    if more > 0 && shown.iter().any(|paragraph| !paragraph.is_empty()) {
        shown.push(format!("And {more} more."));
    }
    shown
}

fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}

fn resource(view: IdeContext, object: &CheckedObject, has_peers: bool) -> String {
    let cluster = BoundCluster::of(view.analysis, &object.instance().provider);
    let mut title = format!("**{}**", markdown::line(&object.label()));
    title.extend(object.gvk().map(|gvk| format!(" ({})", markdown::line(&gvk.api_version()))));
    title.extend(has_peers.then(|| format!(", {}", code(&object.address().to_string()))));
    let events = cluster
        .zip(object.object_ref.as_ref())
        .and_then(|(cluster, target)| cluster.snapshot.events.get(target));
    let events = events.iter().flat_map(|events| events.iter()).take(MAX_EVENTS).map(|event| {
        let text = format!("{} at {}: {}", event.reason, event.time, event.message);
        format!("Warning {}", markdown::line(&status::without_secrets(object, &text)))
    });
    let facts = [
        cluster.map(|cluster| {
            format!("Cluster: {} ({})", code(cluster.name), code(&cluster.connection.server))
        }),
        Some(format!("State: {}", status::sync_status(view, object))),
        status::readiness(object).map(|summary| format!("Readiness: {}", markdown::line(&summary))),
        (view.planned_action)(object.address()).map(|action| format!("Plan: {action}")),
        object.schema_skip().map(|reason| format!("Not checked: {}", markdown::line(reason))),
    ];
    format!("{title}\n\n{}", bullets(facts.into_iter().flatten().chain(events)))
}

/// The field's name and type, its description, and its constraints.
fn schema(view: IdeContext, Field { object, path, .. }: &Field) -> Vec<String> {
    let title = code(&if is_path_sensitive(object, path) {
        "(sensitive)".into()
    } else {
        path.to_string()
    });
    let Some((kind, schema)) =
        object.api_resource.as_ref().and_then(|kind| Some((kind, kind.schema.at(path)?)))
    else {
        return vec![title];
    };
    // An item of a list or a map is described by the field that holds it.
    let declared = (0..path.0.len()).rev().find_map(|length| {
        let Step::Key(key) = &path.0[length] else { return None };
        let parent = kind.schema.at(&FieldPath(path.0[..length].to_vec()))?;
        parent.property(key).map(|_| (parent, key, length + 1 == path.0.len()))
    });
    let is_required =
        declared.is_some_and(|(parent, key, is_own)| is_own && parent.is_required(key));

    let description = match *path == FieldPath::from_dotted("kind") {
        true => view.kind_description(kind),
        false => declared.and_then(|(parent, key, _)| view.field_description(parent, key)),
    };
    vec![
        format!(
            "{title}: {}{}",
            markdown::line(&markdown::type_name(schema)),
            if is_required { ", required" } else { "" }
        ),
        markdown::text(&description.unwrap_or_default()),
        bullets(markdown::constraints(schema, kind)),
    ]
}

/// The keys of a sensitive map are sensitive too.
fn is_path_sensitive(object: &CheckedObject, path: &FieldPath) -> bool {
    let is_declared = |length: usize| {
        let parent = object
            .api_resource
            .as_ref()
            .and_then(|kind| kind.schema.at(&FieldPath(path.0[..length].to_vec())));
        parent.is_some_and(|parent| {
            parent.additional().is_none() && parent.child(&path.0[length]).is_some()
        })
    };
    written_along(object, path)
        .enumerate()
        .any(|(length, value)| length < path.0.len() && value.sensitive && !is_declared(length))
}

/// From the whole object down to the field.
fn written_along<'a>(
    object: &'a CheckedObject,
    path: &'a FieldPath,
) -> impl Iterator<Item = &'a Value> {
    let mut steps = path.0.iter();
    std::iter::successors(Some(&object.desired.written), move |value| child(value, steps.next()?))
}

fn values(view: IdeContext, field: &Field, has_peers: bool) -> String {
    let lines: Vec<_> = configured(view, field).into_iter().chain(live(field)).collect();
    match has_peers && !lines.is_empty() {
        true => format!("{}\n{}", code(&field.object.address().to_string()), bullets(lines)),
        false => bullets(lines),
    }
}

fn configured(view: IdeContext, Field { object, path, .. }: &Field) -> Option<String> {
    let (value, place) =
        (written_along(object, path).nth(path.0.len())?, object.desired.locate(path));
    let source = (!place.expression.contains(place.origin))
        .then(|| file_and_line(view, place.origin))
        .flatten();
    let shown = match value.unknown_reason().filter(|_| value.is_unknown()) {
        Some(reason) => {
            return Some(format!("Value: unknown ({})", markdown::line(&reason.replace('`', ""))));
        }
        None if source.is_none() && (value.as_object().is_some() || value.as_items().is_some()) => {
            return None;
        }
        None => code(&object.show(path, &to_json(value))),
    };
    Some(format!(
        "Value: {shown}{}",
        source.map(|source| format!(", from {}", code(&source))).unwrap_or_default()
    ))
}

fn file_and_line(view: IdeContext, span: Span) -> Option<String> {
    let at = view.sources().locate(span)?;
    let line = at.file.text[..at.range.start].matches('\n').count() + 1;
    Some(format!("{}:{line}", relative(&view.analysis.input.evaluation.root, &at.file.path)))
}

fn live(Field { object, path, .. }: &Field) -> Vec<String> {
    let Some(live) = object.live_object() else { return Vec::new() };
    let Some((at, value)) =
        fields::live_path(object, path).and_then(|at| Some((at.clone(), live.body.at(&at)?)))
    else {
        return if object.desired.is_sensitive(path) {
            Vec::new()
        } else {
            vec!["Live: not set".into()]
        };
    };
    let is_scalar = !matches!(value, Json::Map(_) | Json::List(_));
    let shown = if fields::hides_live(object, path, value) {
        "(sensitive)".into()
    } else {
        value.to_short_string()
    };
    let managers = ownership::managers(&live.body, &at).into_iter().map(|manager| {
        let through =
            manager.subresource.map(|name| format!(" through {}", code(&name))).unwrap_or_default();
        let time =
            manager.time.map(|time| format!(", at {}", markdown::line(&time))).unwrap_or_default();
        format!("Set by {}{through}{time}", code(&manager.name))
    });
    is_scalar.then(|| format!("Live: {}", code(&shown))).into_iter().chain(managers).collect()
}
