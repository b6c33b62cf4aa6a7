//! Which release of a provider a unit gets.

use kubetf_hcl::Evaluation;

use crate::typed::ProviderVersion;

/// Stands for the last minor release of a major one.
const LAST_MINOR: u32 = u32::MAX;

/// Returns the major and minor number of a provider's version in the lock file.
pub fn locked_version(evaluation: &Evaluation, source: &str) -> ProviderVersion {
    match numbers(evaluation.provider_versions.get(source)?)?[..] {
        [major, minor, ..] => Some((major, minor)),
        _ => None,
    }
}

/// Returns the version of hashicorp/kubernetes, if the lock file has it or a constraint rules out
/// the current major release. `init` takes the newest that all constraints allow.
pub fn kubernetes_version(evaluation: &Evaluation) -> ProviderVersion {
    const SOURCE: &str = "hashicorp/kubernetes";
    let constraints = evaluation.version_constraints(SOURCE).flat_map(|list| list.split(','));
    let newest = constraints.filter_map(newest_allowed).min();
    locked_version(evaluation, SOURCE).or(newest.filter(|(major, _)| *major < 3))
}

/// Gives `None` for a constraint with no upper bound.
fn newest_allowed(constraint: &str) -> ProviderVersion {
    let start = constraint.find(|c: char| c.is_ascii_digit())?;
    let (operator, version) = constraint.split_at(start);
    let numbers = numbers(version)?;
    let [major, minor, patch] = [0, 1, 2].map(|index| numbers.get(index).copied().unwrap_or(0));
    match operator.trim().trim_end_matches('v').trim() {
        "~>" if numbers.len() < 3 => Some((major, LAST_MINOR)),
        "" | "=" | "<=" | "~>" => Some((major, minor)),
        "<" if patch > 0 => Some((major, minor)),
        "<" if minor > 0 => Some((major, minor - 1)),
        "<" => Some((major.checked_sub(1)?, LAST_MINOR)),
        _ => None,
    }
}

fn numbers(version: &str) -> Option<Vec<u32>> {
    let release = version.trim().split(['-', '+']).next()?;
    release.split('.').map(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_gives_its_upper_bound() {
        for (constraint, newest) in [
            ("~> 2.30", Some((2, LAST_MINOR))),
            ("~>2", Some((2, LAST_MINOR))),
            ("~> 2.30.1", Some((2, 30))),
            (" 2.35.0", Some((2, 35))),
            ("= v2.1.0-beta", Some((2, 1))),
            ("< 3.0.0", Some((2, LAST_MINOR))),
            ("< 2.21", Some((2, 20))),
            ("<= 3.0", Some((3, 0))),
            (">= 2.0", None),
            ("!= 2.0.12", None),
            ("< 0", None),
            ("latest", None),
        ] {
            assert_eq!(newest_allowed(constraint), newest, "{constraint}");
        }
    }
}
