//! Finds a condition on a root module's inputs that tells some of its units from another.

use kubetf_hcl::{ModulePath, write};

use crate::fixes::configuration;
use crate::unit::{AnalysedUnit, Existence};

/// A variable with one of these words in its name is the likeliest to stay as it is until the
/// import is applied.
const ENVIRONMENT_WORDS: [&str; 4] = ["env", "stage", "cluster", "namespace"];

/// An expression that is true in the `included` units and false in `excluded`.
pub(super) fn separating(
    included: &[&dyn AnalysedUnit],
    excluded: &dyn AnalysedUnit,
) -> Option<String> {
    // The inputs of an unlisted unit represent those of any number of units.
    if included.iter().any(|unit| unit.existence() == Existence::Unlisted) {
        return None;
    }
    let mut variables: Vec<&str> = excluded.analysis().input.evaluation.variable_names()?.collect();
    variables.sort_by_key(|name| (!names_an_environment(name), *name));

    let mut inputs = vec!["terraform.workspace".to_owned()];
    inputs.extend(variables.iter().map(|name| format!("var.{name}")));
    inputs.iter().find_map(|input| condition_on(input, included, excluded))
}

fn names_an_environment(variable: &str) -> bool {
    ENVIRONMENT_WORDS.iter().any(|word| variable.contains(word))
}

fn condition_on(
    input: &str,
    included: &[&dyn AnalysedUnit],
    excluded: &dyn AnalysedUnit,
) -> Option<String> {
    let mut values: Vec<String> =
        included.iter().map(|unit| string_literal(*unit, input)).collect::<Option<_>>()?;
    values.sort();
    values.dedup();
    if values.contains(&string_literal(excluded, input)?) {
        return None;
    }
    Some(match &values[..] {
        [only] => format!("{input} == {only}"),
        _ => format!("contains([{}], {input})", values.join(", ")),
    })
}

/// Returns `None` unless the input is a known string that may be shown. Only a string keeps its
/// type however the variable is supplied.
fn string_literal(unit: &dyn AnalysedUnit, input: &str) -> Option<String> {
    let evaluation = &unit.analysis().input.evaluation;
    let value = configuration::value_of_code(evaluation, &ModulePath::default(), input)?;
    if value.as_str().is_some() { write::value(&value) } else { None }
}
