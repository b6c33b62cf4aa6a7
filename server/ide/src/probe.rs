//! Finds the field that is being typed. It evaluates the file with a probe in place of the word at
//! the cursor, and sees where in an object the probe comes out. So completion follows whatever the
//! evaluator follows: locals, modules, `merge` and templates.

mod reachability;

use std::path::Path;
use std::sync::Arc;

use kubetf_analysis::{Analysis, Charts};
use kubetf_conversion::children;
use kubetf_hcl::{Evaluation, Value};
use kubetf_kubernetes::FieldPath;
use kubetf_provider::DesiredObject;

use crate::cursor::{Cursor, PROBE};

/// Evaluates the root module with other text in one file, and finds the charts of its releases.
pub type Reevaluate<'a> = &'a dyn Fn(&Path, &str) -> (Arc<Evaluation>, Arc<Charts>);

/// Where the probe came out.
pub(crate) struct Probe {
    pub desired: DesiredObject,
    /// Whether the probe is in the object, and not in one of the provider's own arguments.
    pub is_in_object: bool,
    /// The path of the value, or of the map that holds the key. It starts at the object if the
    /// probe is in it, and otherwise at the resource's arguments.
    pub path: FieldPath,
    /// The same path from the resource's arguments. It is empty within YAML.
    pub argument: FieldPath,
    pub is_key: bool,
    /// The analysis has no chart for a release that is switched off.
    pub charts: Arc<Charts>,
}

pub(crate) fn run(
    analysis: &Analysis,
    file: &Path,
    cursor: &Cursor,
    reevaluate: Reevaluate,
) -> Option<Probe> {
    for text in [&cursor.patched].into_iter().chain(&cursor.repaired) {
        let (evaluation, charts) = reevaluate(file, text);
        if let Some(probe) = find(analysis, &evaluation, charts) {
            return Some(probe);
        }
        if let Some(text) = reachability::force(&evaluation, file, text, cursor.word.start)
            && let (evaluation, charts) = reevaluate(file, &text)
            && let Some(probe) = find(analysis, &evaluation, charts)
        {
            return Some(probe);
        }
    }
    None
}

fn find(analysis: &Analysis, evaluation: &Evaluation, charts: Arc<Charts>) -> Option<Probe> {
    let provider_version = analysis.input.options.provider_version;
    let [_, changed] = evaluation.instances.diff_since(&analysis.input.evaluation.instances);
    for instance in changed {
        let objects = kubetf_provider::desired_objects(
            instance,
            provider_version,
            &analysis.input.options.helm,
        );
        let in_arguments = search(evaluation, &instance.body);

        let mut first_object = None;
        for desired in objects {
            if let Some((path, is_key)) = search(evaluation, &desired.written) {
                let argument = in_arguments.map(|(path, _)| path).unwrap_or_default();
                return Some(Probe { desired, is_in_object: true, path, argument, is_key, charts });
            }
            first_object.get_or_insert(desired);
        }

        if let Some(desired) = first_object
            && let Some((path, is_key)) = in_arguments
        {
            let argument = path.clone();
            return Some(Probe { desired, is_in_object: false, path, argument, is_key, charts });
        }
    }
    None
}

/// The path to the probe, and whether the probe is a key.
fn search(evaluation: &Evaluation, value: &Value) -> Option<(FieldPath, bool)> {
    if value.entry(PROBE).is_some() {
        return Some((FieldPath::default(), true));
    }
    if value.as_str() == Some(PROBE) || is_rejected_probe(evaluation, value) {
        return Some((FieldPath::default(), false));
    }

    for (step, child) in children(value) {
        if let Some((mut path, is_key)) = search(evaluation, child) {
            path.0.insert(0, step);
            return Some((path, is_key));
        }
    }
    None
}

/// In a typed resource, a value that the provider would reject becomes unknown.
fn is_rejected_probe(evaluation: &Evaluation, value: &Value) -> bool {
    value.is_unknown()
        && evaluation
            .sources
            .locate(value.origin)
            .is_some_and(|origin| origin.text().trim_matches('"') == PROBE)
}
