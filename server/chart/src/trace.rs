//! Traces a rendered object back to the template lines and the values that made it.
//!
//! The templates tell which lines could have written a field, and which values those lines read.
//! The rendered value then tells which of them did.

mod failure;
mod field;
mod secrets;
mod stored_data;

use kubetf_hcl::Span;
use kubetf_kubernetes::{FieldPath, Json, Step};

pub use self::failure::Failure;
pub use self::field::{FieldTrace, Relation, ValueSource};
pub(crate) use self::secrets::find_secret_inputs;
pub use self::secrets::{inputs_of_tpl, values_in_secrets};
pub use self::stored_data::may_replace_objects;
use crate::manifest::{ManifestObject, Role};
use crate::template::{Key, Output, OutputLine};
use crate::{Chart, Inputs, ValuePattern};

/// One rendered object, with the template that made it.
pub struct Trace<'a> {
    chart: &'a Chart,
    object: &'a ManifestObject,
    output: Option<&'a Output>,
    /// The documents of the template that may be this object. If it is empty, any may.
    documents: Vec<u32>,
}

impl<'a> Trace<'a> {
    pub fn new(chart: &'a Chart, object: &'a ManifestObject) -> Trace<'a> {
        let output = chart.templates().outputs.get(&object.source).map(AsRef::as_ref);
        let mut trace = Trace { chart, object, output, documents: Vec::new() };
        let documents = |path| {
            let lines = trace.lines_at(&FieldPath::from_dotted(path));
            lines.into_iter().map(|line| line.document).collect::<Vec<_>>()
        };
        let (by_kind, by_name) = (documents("kind"), documents("metadata.name"));
        let by_both: Vec<_> = by_kind.iter().filter(|at| by_name.contains(at)).copied().collect();
        trace.documents = if by_both.is_empty() { by_kind } else { by_both };
        trace
    }

    /// Returns what decides whether the chart makes this object, and under which name.
    pub fn existence(&self) -> Inputs {
        let mut inputs = subchart_conditions(self.chart, &self.object.source);
        for path in ["kind", "metadata.name", "metadata.namespace"].map(FieldPath::from_dotted) {
            for line in self.lines_towards(&path) {
                if line.keys.len() == path.0.len() || line.keys.is_empty() {
                    add_line(&mut inputs, &line);
                }
            }
        }
        inputs
    }

    /// Returns what a field's value and its presence depend on.
    pub fn inputs_at(&self, path: &FieldPath) -> Inputs {
        let mut inputs = Inputs::default();
        for line in self.lines_towards(path).iter().filter(|line| is_for_field(line, path)) {
            add_line(&mut inputs, line);
        }
        inputs
    }

    /// Lists the scalar fields whose own line has an action that `selects` takes.
    pub fn fields_made_from(
        chart: &Chart,
        object: &ManifestObject,
        selects: &dyn Fn(&Inputs) -> bool,
    ) -> Vec<FieldPath> {
        let output = chart.templates().outputs.get(&object.source);
        let Some(output) = output.filter(|output| selects(&output.inputs)) else {
            return Vec::new();
        };
        let trace = Trace::new(chart, object);
        let mut lines = output.lines(&|_| true);
        lines.retain(|line| trace.is_in_document(line));
        let unconditional = lines.iter().filter(|line| line.is_unconditional());
        let spelt_out: Vec<Vec<_>> =
            unconditional.filter_map(|line| line.keys.iter().cloned().collect()).collect();
        lines.retain(|line| line.inputs().is_some_and(selects));

        let mut fields = Vec::new();
        for_each_scalar(&object.body, &mut FieldPath::default(), &mut |path| {
            let keys = keys_of(path);
            // A line that computes its key does not write a field that another line spells out.
            let is_spelt_out = spelt_out.iter().any(|own| *own == keys);
            let mut lines = lines.iter().filter(|line| {
                agree(&line.keys, &keys) && !(is_spelt_out && line.keys.last() == Some(&None))
            });
            if lines.any(|line| trace.is_in_same_items(line, path)) {
                fields.push(path.clone());
            }
        });
        fields
    }

    /// Returns the line of the user's own file that writes a field, or the nearest one around it.
    pub fn line(&self, path: &FieldPath) -> Option<Span> {
        if self.object.role == Role::Crd {
            return self.line_of_plain_file(path);
        }
        for depth in (1..=path.0.len()).rev() {
            let path = path.prefix(depth);
            let lines = self.lines_at(&path);
            // Each of several equal lines is likely to write one item of the list.
            let index = path.0.iter().rev().find_map(as_index).unwrap_or_default();
            let mut spans: Vec<_> = lines.iter().map(OutputLine::span).collect();
            spans.dedup();
            if let Some(span) = spans.get(index).or(spans.first()) {
                return *span;
            }
        }
        None
    }

    fn line_of_plain_file(&self, path: &FieldPath) -> Option<Span> {
        let file = self.chart.file_by_source(&self.object.source)?;
        let documents = file.documents().ok()?;
        let mut value = documents.iter().find(|document| {
            document.get("metadata").and_then(|at| at.get("name")?.as_str()) == self.object.name()
        })?;
        let mut span = value.entry("kind")?.key_span;
        for step in &path.0 {
            let Some(child) = kubetf_conversion::child(value, step) else { break };
            span = step.as_key().and_then(|key| value.entry(key)).map_or(span, |at| at.key_span);
            value = child;
        }
        file.span(span.start as usize..span.end as usize)
    }

    /// Returns the lines that have the field's own key, and could have written its value.
    fn lines_at(&self, path: &FieldPath) -> Vec<OutputLine<'a>> {
        let depth = keys_of(path).len();
        let mut lines = self.lines_towards(path);
        lines.retain(|line| line.keys.len() == depth && line.has_key());
        // A line that spells the key out is likelier than one that computes it.
        if lines.iter().any(|line| line.keys.last().is_some_and(Option::is_some)) {
            lines.retain(|line| line.keys.last().is_some_and(Option::is_some));
        }
        lines
    }

    /// Returns the lines on the way to a field, those of the field, and those inside it.
    fn lines_towards(&self, path: &FieldPath) -> Vec<OutputLine<'a>> {
        let Some(output) = self.output else { return Vec::new() };
        let keys = keys_of(path);
        let text = self.object.body.at(path).and_then(Json::as_str);
        let mut lines = output.lines(&|line_keys| agree(line_keys, &keys));
        lines.retain(|line| {
            let is_own_line = line.keys.len() == keys.len()
                && line.has_key()
                && path.0.last().is_some_and(|step| step.as_key().is_some());
            self.is_in_document(line)
                && self.is_in_same_items(line, path)
                && (!is_own_line || text.is_none_or(|text| line.may_write(text)))
        });
        lines
    }

    fn is_in_document(&self, line: &OutputLine<'_>) -> bool {
        self.documents.is_empty() || self.documents.contains(&line.document)
    }

    /// A list item is told from its neighbours by its first line, such as `- name: PORT`.
    fn is_in_same_items(&self, line: &OutputLine<'_>, path: &FieldPath) -> bool {
        line.items.iter().all(|(depth, key, value)| {
            let item = steps_to_key(path, *depth).and_then(|at| self.object.body.at(&at));
            match item.filter(|item| item.as_map().is_some()).map(|item| item.get(key)) {
                Some(Some(Json::String(text))) => OutputLine::item_may_write(value, text),
                Some(None) => false,
                Some(Some(_)) | None => true,
            }
        })
    }
}

/// Returns all that a template's file depends on.
pub fn inputs_of_file(chart: &Chart, source: &str) -> Option<Inputs> {
    Some(chart.templates().outputs.get(source)?.inputs.clone())
}

/// Returns the values that switch the subcharts on the way to a file on or off.
fn subchart_conditions(mut chart: &Chart, source: &str) -> Inputs {
    let mut inputs = Inputs::default();
    let mut prefix = ValuePattern::default();
    for part in source.split("/charts/").skip(1) {
        let Some(subchart) = part.split('/').next().and_then(|key| chart.subchart(key)) else {
            break;
        };
        if let Some(dependency) = subchart.dependency {
            for condition in &dependency.conditions {
                inputs.values.insert(condition.split('.').fold(prefix.clone(), |at, k| at.key(k)));
            }
            let tags = ValuePattern::default().key("tags");
            inputs.values.extend(dependency.tags.iter().map(|tag| tags.key(tag)));
        }
        let Some(loaded) = subchart.chart else { break };
        (chart, prefix) = (loaded, prefix.key(subchart.key));
    }
    inputs
}

fn add_line(inputs: &mut Inputs, line: &OutputLine<'_>) {
    for more in line.conditions.iter().copied().chain(line.inputs()) {
        inputs.add(more);
    }
}

/// A line above the field counts only if it has an action that may write whole maps.
fn is_for_field(line: &OutputLine<'_>, path: &FieldPath) -> bool {
    line.keys.len() >= keys_of(path).len() || line.inputs().is_some()
}

fn keys_of(path: &FieldPath) -> Vec<&str> {
    path.0.iter().filter_map(Step::as_key).collect()
}

fn as_index(step: &Step) -> Option<usize> {
    match step {
        Step::Index(index) => Some(*index),
        Step::Key(_) => None,
    }
}

/// Whether a line's keys and a field's agree as far as both go.
fn agree(line_keys: &[Key], keys: &[&str]) -> bool {
    line_keys.iter().zip(keys).all(|(own, key)| own.as_deref().is_none_or(|own| own == *key))
}

/// Returns the path of the map that has the key with this position, or would have it next.
fn steps_to_key(path: &FieldPath, position: usize) -> Option<FieldPath> {
    let offsets = path.0.iter().enumerate().filter(|(_, step)| step.as_key().is_some());
    let mut offsets = offsets.map(|(offset, _)| offset).chain([path.0.len()]);
    Some(path.prefix(offsets.nth(position)?))
}

fn for_each_scalar(value: &Json, path: &mut FieldPath, visit: &mut dyn FnMut(&FieldPath)) {
    if !matches!(value, Json::Map(_) | Json::List(_)) {
        return visit(path);
    }
    for (step, child) in value.children() {
        path.0.push(step);
        for_each_scalar(child, path, visit);
        path.0.pop();
    }
}
