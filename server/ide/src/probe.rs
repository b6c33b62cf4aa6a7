//! Finds the field that is being typed by evaluating the file with a probe in its place, and seeing
//! where in an object the probe comes out. So completion follows whatever the evaluator follows:
//! locals, modules, `merge`, templates.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use kubetf_hcl::ast::{Block, Body, Expr, ExprKind};
use kubetf_hcl::{Evaluation, Span, Value};
use kubetf_kubernetes::FieldPath;
use kubetf_provider::DesiredObject;
use kubetf_provider::convert::children;

use super::cursor::{Cursor, PROBE};
use kubetf_analysis::Analysis;

/// Evaluates the root module with other text in one file.
pub type Reevaluate<'a> = &'a dyn Fn(&Path, &str) -> Arc<Evaluation>;

/// An expression whose value is never known.
const UNKNOWN: &str = "timestamp()";

pub(super) struct Probe {
    pub desired: DesiredObject,
    pub is_in_object: bool,
    /// For a key, of the map that holds it. From the top of the object, or else of the resource's
    /// arguments.
    pub path: FieldPath,
    /// From the top of the resource's arguments. Empty within YAML.
    pub argument: FieldPath,
    pub is_key: bool,
}

pub(super) fn run(
    analysis: &Analysis,
    path: &Path,
    cursor: &Cursor,
    reevaluate: Reevaluate,
) -> Option<Probe> {
    [&cursor.patched].into_iter().chain(&cursor.repaired).find_map(|text| {
        let evaluation = reevaluate(path, text);
        find(analysis, &evaluation).or_else(|| {
            let forced = with_probe_reached(&evaluation, path, text, cursor.word.start)?;
            find(analysis, &reevaluate(path, &forced))
        })
    })
}

fn find(analysis: &Analysis, evaluation: &Evaluation) -> Option<Probe> {
    let [_, touched] = evaluation.instances.diff_since(&analysis.input.evaluation.instances);
    touched.into_iter().find_map(|instance| {
        let desired =
            kubetf_provider::desired_objects(instance, analysis.input.options.provider_version)
                .pop()?;
        let (in_object, in_body) =
            (search(evaluation, &desired.written), search(evaluation, &instance.body));
        let (path, is_key) = in_object.clone().or_else(|| in_body.clone())?;
        let argument = in_body.map(|(path, _)| path).unwrap_or_default();
        Some(Probe { desired, is_in_object: in_object.is_some(), path, argument, is_key })
    })
}

/// The path to the probe, and whether it is a key.
fn search(evaluation: &Evaluation, value: &Value) -> Option<(FieldPath, bool)> {
    // A typed resource makes a value that the provider would refuse unknown.
    let was_refused = || {
        evaluation
            .sources
            .locate(value.origin)
            .is_some_and(|at| at.text().trim_matches('"') == PROBE)
    };
    if value.as_str() == Some(PROBE)
        || value.entry(PROBE).is_some()
        || value.is_unknown() && was_refused()
    {
        return Some((FieldPath::default(), value.as_object().is_some()));
    }
    children(value).find_map(|(step, child)| {
        let (mut path, is_key) = search(evaluation, child)?;
        path.0.insert(0, step);
        Some((path, is_key))
    })
}

/// The text with all that could switch the probe off taken away: a `count` of zero, an empty loop,
/// a false condition.
fn with_probe_reached(
    evaluation: &Evaluation,
    path: &Path,
    text: &str,
    probe: usize,
) -> Option<String> {
    let mut forcing =
        Forcing { evaluation, at: evaluation.sources.span_at(path, probe)?, edits: Vec::new() };
    forcing.body(&evaluation.sources.file(path)?.body);
    forcing.edits.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
    let mut text = text.to_owned();
    for (range, with) in &forcing.edits {
        text.get(range.clone())?;
        text.replace_range(range.clone(), with);
    }
    (!forcing.edits.is_empty()).then_some(text)
}

struct Forcing<'a> {
    evaluation: &'a Evaluation,
    at: Span,
    edits: Vec<(Range<usize>, String)>,
}

impl Forcing<'_> {
    fn body(&mut self, body: &Body) {
        let at = self.at;
        body.attributes.iter().for_each(|attribute| self.expression(&attribute.value));
        body.blocks
            .iter()
            .filter(|block| block.span.contains(at))
            .for_each(|block| self.block(block));
    }

    fn block(&mut self, block: &Block) {
        for repetition in
            ["count", "for_each"].into_iter().filter_map(|name| block.body.attribute(name))
        {
            let one_item = format!("[{UNKNOWN}]");
            self.replace(
                repetition.value.span,
                if block.kind.text == "dynamic" { &one_item } else { UNKNOWN },
            );
        }
        self.body(&block.body);
    }

    fn expression(&mut self, expr: &Expr) {
        let at = self.at;
        let Some(inner) = expr.children().into_iter().find(|child| child.span.contains(at)) else {
            return;
        };
        match &expr.kind {
            ExprKind::Conditional(condition, ..) if !condition.span.contains(at) => {
                self.replace(Span { end: inner.span.start, ..expr.span }, "(");
                self.replace(Span { start: inner.span.end, ..expr.span }, ")");
            }
            ExprKind::For(each) if !each.collection.span.contains(at) => {
                self.replace(each.collection.span, &format!("[{UNKNOWN}]"));
                each.key.iter().for_each(|key| self.replace(key.span, "\"key\""));
                each.condition.iter().for_each(|condition| self.replace(condition.span, "true"));
            }
            _ => {}
        }
        self.expression(inner);
    }

    fn replace(&mut self, span: Span, with: &str) {
        let is_apart = span.end <= self.at.start || self.at.start < span.start;
        let location = self.evaluation.sources.locate(span).filter(|_| is_apart);
        self.edits.extend(location.map(|location| (location.range, with.to_owned())));
    }
}
