//! Finds the edits to a local chart that no apply sends. The provider compares only the chart's
//! version, so under the same version the plan stays empty.

use kubetf_chart::manifest::{ManifestObject, Role};
use kubetf_chart::trace::{self, Trace};
use kubetf_chart::values::{documentation, with_defaults};
use kubetf_chart::{Chart, ChartFile};
use kubetf_hcl::Span;
use kubetf_kubernetes::{FieldPath, Json, JsonMap};

use super::{NextRelease, Operation, Release};

/// What an edit would change in one object, if it were sent.
pub struct ChartEdit {
    /// The edited line, if it is known.
    pub span: Option<Span>,
    pub description: String,
}

impl Release {
    /// Whether the local chart may differ from the one that the installed release was made from.
    /// The stored chart has no subcharts, so only a render can tell about those.
    pub fn may_have_local_edits(&self) -> bool {
        self.local_chart_at_hand().is_some_and(|local| local.has_subcharts())
            || self.has_local_edits()
    }

    /// Whether a file that the installed release has a copy of is known to differ from that.
    pub fn has_local_edits(&self) -> bool {
        let (Some(local), Some(base)) = (self.local_chart_at_hand(), self.upgraded_revision())
        else {
            return false;
        };
        !base.has_content_of(local)
    }

    /// Whether a template is edited whose output differs with every render, so that a comparison
    /// cannot tell whether the edit matters.
    pub fn has_untraceable_edits(&self) -> bool {
        let (Some(local), Some(base)) = (self.local_chart_at_hand(), self.upgraded_revision())
        else {
            return false;
        };
        let is_edited = |source: &str| {
            let before = base.chart().and_then(|stored| stored.file_by_source(source));
            before
                .zip(local.file_by_source(source))
                .is_some_and(|(before, now)| before.bytes != now.bytes)
        };
        self.operation == Operation::Nothing
            && base.objects.iter().any(|object| {
                is_edited(&object.source)
                    && trace::inputs_of_file(local, &object.source)
                        .is_some_and(|inputs| inputs.is_volatile())
            })
    }

    pub fn unsent_edits(&self) -> Vec<ChartEdit> {
        let (Operation::Nothing, NextRelease::Rendered(objects)) = (self.operation, &self.next)
        else {
            return Vec::new();
        };
        let (Some(local), Some(base)) = (self.local_chart_at_hand(), self.upgraded_revision())
        else {
            return Vec::new();
        };
        if self.change_by_hand().is_some() {
            return Vec::new();
        }
        let stored_chart = base.chart();

        let mut edits = Vec::new();
        for object in objects.iter().filter(|object| object.role == Role::Owned) {
            let trace = Trace::new(local, object);
            let Some(old) = self.same_object(&base.objects, object) else {
                if !trace.existence().is_volatile() {
                    let span = trace.line(&FieldPath::from_dotted("kind"));
                    edits.push(ChartEdit {
                        span,
                        description: format!("adds {}", self.label(object)),
                    });
                }
                continue;
            };
            for path in differing_fields(&object.body, &old.body) {
                let field = trace.field(&path);
                if field.inputs.is_volatile() || field.inputs.capabilities {
                    continue;
                }
                let default =
                    stored_chart.and_then(|stored| edited_default(local, stored, &field.inputs));
                let line =
                    stored_chart.and_then(|stored| edit_elsewhere(local, stored, field.line));
                let description = format!("changes `{path}` of {}", self.label(object));
                edits.push(ChartEdit { span: default.or(line).or(field.line), description });
            }
        }

        for old in base.objects.iter().filter(|old| self.same_object(objects, old).is_none()) {
            let existence = Trace::new(stored_chart.unwrap_or(local), old).existence();
            if !existence.is_volatile() && !existence.capabilities {
                let files = local
                    .file_by_source(&old.source)
                    .zip(stored_chart.and_then(|stored| stored.file_by_source(&old.source)));
                let default =
                    stored_chart.and_then(|stored| edited_default(local, stored, &existence));
                let span = default.or_else(|| first_edited_line(files?.0, files?.1));
                edits.push(ChartEdit { span, description: format!("deletes {}", self.label(old)) });
            }
        }
        edits
    }

    /// Names an object in a message.
    pub fn label(&self, object: &ManifestObject) -> String {
        let kind = object.gvk().map(|gvk| gvk.kind).unwrap_or("object".into());
        match object.name().filter(|name| !self.secrets().occur_in(name)) {
            Some(name) => format!("the {kind} {name}"),
            None => format!("the {kind}"),
        }
    }
}

/// Returns the line of `values.yaml` with a default that the result reads, and that is edited.
fn edited_default(local: &Chart, stored: &Chart, inputs: &kubetf_chart::Inputs) -> Option<Span> {
    let defaults = with_defaults(local, &Json::Map(JsonMap::default()));
    let mut paths = inputs.values.iter().flat_map(|read| read.paths_in(&defaults));
    let edited = paths.find_map(|path| {
        // Helm does not store the defaults of every subchart.
        let before =
            stored.defaults.at(&path).or(local.defaults.at(&path).and(Some(&Json::Null)))?;
        let inner = differing_fields(defaults.at(&path)?, before).into_iter().next()?;
        Some(FieldPath([path.0, inner.0].concat()))
    })?;
    let (_, file, range) = documentation::definition(local, &edited)?;
    file.span(range)
}

/// Where a field's own file is as it was, the edit is in a helper, in a file that a template reads,
/// or in `appVersion`. A file's name tells little, so this gives the first of them.
fn edit_elsewhere(local: &Chart, stored: &Chart, own_line: Option<Span>) -> Option<Span> {
    let edit_in = |file: &ChartFile| first_edited_line(file, stored.file(&file.name)?);
    let mut files = local.files.iter();
    let own =
        files.find(|file| file.span(0..0).map(|at| at.anchor) == own_line.map(|at| at.anchor))?;
    if stored.file(&own.name).is_none() || edit_in(own).is_some() {
        return None;
    }

    let mut others: Vec<_> =
        local.files.iter().filter(|file| file.is_template() || file.is_plain()).collect();
    others.sort_by_key(|file| file.is_template() && !file.name.contains("/_"));
    others.into_iter().find_map(edit_in).or_else(|| {
        let metadata = local.file("Chart.yaml")?;
        let index = metadata.text().lines().position(|line| line.starts_with("appVersion"))?;
        let is_edited = local.metadata.app_version != stored.metadata.app_version;
        metadata.line(index + 1).filter(|_| is_edited)
    })
}

fn first_edited_line(now: &ChartFile, before: &ChartFile) -> Option<Span> {
    let (text, old_text) = (now.text(), before.text());
    let same = text.lines().zip(old_text.lines()).take_while(|(now, before)| now == before).count();
    now.line((same + 1).min(text.lines().count())).filter(|_| text != old_text)
}

/// Lists the outermost fields that only one side has, and the scalars that differ.
fn differing_fields(now: &Json, before: &Json) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    collect(now, before, &FieldPath::default(), &mut paths);
    paths
}

fn collect(now: &Json, before: &Json, path: &FieldPath, out: &mut Vec<FieldPath>) {
    match (now, before) {
        _ if now.equals(before) => {}
        (Json::Map(map), Json::Map(old)) => {
            let removed = old.entries().iter().filter(|(key, _)| map.get(key).is_none());
            for (key, _) in map.entries().iter().chain(removed) {
                let [now, before] = [map, old].map(|side| side.get(key).unwrap_or(&Json::Null));
                collect(now, before, &path.key(key.clone()), out);
            }
        }
        (Json::List(items), Json::List(old)) => {
            for index in 0..items.len().max(old.len()) {
                let [now, before] = [items, old].map(|side| side.get(index).unwrap_or(&Json::Null));
                collect(now, before, &path.index(index), out);
            }
        }
        _ => out.push(path.clone()),
    }
}
