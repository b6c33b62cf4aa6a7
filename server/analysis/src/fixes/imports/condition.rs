//! A condition on a root module's inputs that tells some of its units from another.

use kubetf_hcl::{ModulePath, write};

use crate::fixes::syntax;
use crate::unit::{AnalysedUnit, Existence};

/// A variable with one of these words in its name is the likeliest to stay as it is until the
/// import is applied.
const ENVIRONMENT_WORDS: [&str; 4] = ["env", "stage", "cluster", "namespace"];

/// An expression that is true in the `included` units and false in `excluded`.
pub(super) fn separating(
    included: &[&dyn AnalysedUnit],
    excluded: &dyn AnalysedUnit,
) -> Option<String> {
    let mut variables: Vec<&str> = excluded.analysis().input.evaluation.variable_names()?.collect();
    variables
        .sort_by_key(|name| (!ENVIRONMENT_WORDS.iter().any(|word| name.contains(word)), *name));
    let variables = variables.into_iter().map(|name| format!("var.{name}"));
    ["terraform.workspace".to_owned()]
        .into_iter()
        .chain(variables)
        .find_map(|input| test(&input, included, excluded))
}

fn test(
    input: &str,
    included: &[&dyn AnalysedUnit],
    excluded: &dyn AnalysedUnit,
) -> Option<String> {
    let mut values = Vec::new();
    for unit in included {
        // Its inputs stand for those of any number of units.
        if unit.existence() == Existence::Unlisted {
            return None;
        }
        values.push(literal(*unit, input)?);
    }
    values.sort();
    values.dedup();
    if values.contains(&literal(excluded, input)?) {
        return None;
    }
    Some(match &values[..] {
        [only] => format!("{input} == {only}"),
        _ => format!("contains([{}], {input})", values.join(", ")),
    })
}

/// `None` unless the input is a known string that may be shown. Only a string keeps its type on
/// every way in.
fn literal(unit: &dyn AnalysedUnit, input: &str) -> Option<String> {
    let value =
        syntax::value_of_code(&unit.analysis().input.evaluation, &ModulePath::default(), input)?;
    value.as_str()?;
    write::value(&value)
}
