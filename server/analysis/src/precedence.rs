//! One cause should give one finding. Checks do not see each other's findings, so this table says
//! which finding hides which, among those of one object.
//!
//! The table applies after the user's choices. A finding hides nothing if it is switched off,
//! ignored by a comment, hidden itself, or less severe than the other.

use kubetf_finding::{Code, Finding};
use kubetf_provider::planned_change::DiffCause;

use crate::object::Object;

struct Rule {
    /// The findings of these checks hide others.
    winners: &'static [&'static str],
    /// The findings of these checks are hidden.
    losers: &'static [&'static str],
    applies: fn(&Pair<'_>) -> bool,
}

struct Pair<'a> {
    object: &'a Object,
    winner: &'a Finding,
    loser: &'a Finding,
}

const RULES: &[Rule] = &[
    // The server never sees a value that the provider refuses.
    Rule { winners: &["provider_rule", "kind"], losers: &["schema"], applies: encloses },
    Rule { winners: &["provider_rule"], losers: &["schema"], applies: is_misspelt_argument },
    // The server never stores, or normalises, a value that it refuses.
    Rule { winners: &["schema"], losers: &["provider_quirk"], applies: is_same_field },
    Rule {
        winners: &["provider_rule", "kind", "schema", "provider_quirk"],
        losers: &["null_selector", "namespace"],
        applies: overlaps,
    },
    // The field that a misspelt key was meant to be is not removed on purpose.
    Rule {
        winners: &["provider_rule", "schema"],
        losers: &["failing_update", "pending_update", "pending_edit"],
        applies: is_removed_by_misspelling,
    },
    // A key that the schema forbids is not read either, and a wrong value is no pending change.
    Rule { winners: &["values_schema"], losers: &["unknown_value"], applies: is_same_field },
    Rule {
        winners: &["values_schema", "unknown_value"],
        losers: &["pending_update", "pending_edit"],
        applies: overlaps,
    },
    // Importing a release whose status blocks apply would not help.
    Rule { winners: &["release_status"], losers: &["unmanaged_object"], applies: always },
    // Importing the object would not help the second of two resources that create it.
    Rule { winners: &["duplicate_object"], losers: &["unmanaged_object"], applies: always },
    // The finding that names the other unit says more about the same failure or deletion.
    Rule { winners: &["handover"], losers: &["unmanaged_object"], applies: is_same_code },
    Rule { winners: &["handover"], losers: &["replacement"], applies: is_same_field },
    // Nothing else about the state matters until the provider can read it.
    Rule {
        winners: &["state_id"],
        losers: &["handover", "replacement", "missing_object", "unmanaged_object", "renamed"],
        applies: always,
    },
    // One change to a field is reported by its worst outcome. The next six rules go from the worst
    // to the most harmless.
    Rule {
        winners: &[
            "provider_rule",
            "kind",
            "schema",
            "provider_quirk",
            "null_selector",
            "handover",
            "replacement",
        ],
        losers: &[
            "replacing_field",
            "immutable_field",
            "ssa_conflict",
            "scale_down",
            "failing_update",
            "drift",
            "pending_update",
            "pending_edit",
            "pending_unknown",
        ],
        applies: overlaps,
    },
    Rule { winners: &["immutable_field"], losers: &["ssa_conflict"], applies: overlaps },
    Rule {
        winners: &["immutable_field", "ssa_conflict"],
        losers: &["scale_down"],
        applies: overlaps,
    },
    Rule {
        winners: &["immutable_field", "ssa_conflict", "scale_down"],
        losers: &["failing_update", "drift", "pending_update", "pending_edit", "pending_unknown"],
        applies: overlaps,
    },
    Rule {
        winners: &["failing_update", "drift", "pending_update"],
        losers: &["pending_edit", "pending_unknown"],
        applies: overlaps,
    },
    Rule { winners: &["pending_edit"], losers: &["pending_unknown"], applies: overlaps },
    // A dry run often confirms what is known already.
    Rule {
        winners: &["provider_quirk", "failing_update"],
        losers: &["dry_run_rewrite"],
        applies: overlaps,
    },
    Rule {
        winners: &["pod_security"],
        losers: &["server_warning", "unhealthy"],
        applies: is_about_pod_security,
    },
    Rule { winners: &["unbound_claim"], losers: &["unbound_stored_claim"], applies: always },
    Rule { winners: &["deprecated"], losers: &["server_warning"], applies: is_deprecation },
    Rule {
        winners: &["missing_dependency"],
        losers: &["dangling_reference"],
        applies: names_the_reference,
    },
    Rule { winners: &["broken_reference"], losers: &["dangling_reference"], applies: overlaps },
    // These differences are not someone's change, or apply cannot undo them.
    Rule {
        winners: &["dry_run_rewrite", "dry_run_rejection"],
        losers: &["drift", "pending_edit"],
        applies: explains_drift,
    },
    Rule {
        winners: &["overwritten_part"],
        losers: &["drift", "pending_edit"],
        applies: overlaps_drift,
    },
];

/// The findings of one check of an object.
pub(crate) struct Group<'a> {
    pub check: &'static str,
    pub findings: &'a [Finding],
}

pub(crate) struct Ranked<'a> {
    pub finding: &'a Finding,
    /// The positions of the findings that may hide this one. All of them come before it.
    pub hidden_by: Vec<usize>,
}

impl<'a> Ranked<'a> {
    pub fn never_hidden(finding: &'a Finding) -> Ranked<'a> {
        Ranked { finding, hidden_by: Vec::new() }
    }
}

/// Says what may hide each finding. The groups must be in the order of the list of checks.
pub(crate) fn rank<'a>(object: &Object, groups: &[Group<'a>]) -> Vec<Ranked<'a>> {
    let mut ranked: Vec<Ranked<'a>> = Vec::new();
    for (position, group) in groups.iter().enumerate() {
        let start = ranked.len();
        ranked.extend(group.findings.iter().map(Ranked::never_hidden));

        let mut offset = 0;
        for earlier in &groups[..position] {
            for rule in RULES {
                if rule.winners.contains(&earlier.check) && rule.losers.contains(&group.check) {
                    rule.apply(object, earlier.findings, offset, &mut ranked[start..]);
                }
            }
            offset += earlier.findings.len();
        }
    }
    ranked
}

/// The findings that remain if the user has silenced none and changed no severity.
pub(crate) fn by_default(object: &Object, groups: &[Group<'_>]) -> Vec<Finding> {
    let ranked = rank(object, groups);
    let mut is_shown = Vec::new();
    let mut shown = Vec::new();
    for Ranked { finding, hidden_by } in &ranked {
        let is_hidden = hidden_by
            .iter()
            .any(|&other| is_shown[other] && is_severe_enough(ranked[other].finding, finding));
        is_shown.push(!is_hidden);
        if !is_hidden {
            shown.push(Finding::clone(finding));
        }
    }
    shown.shrink_to_fit();
    shown
}

pub(crate) fn is_severe_enough(winner: &Finding, loser: &Finding) -> bool {
    winner.severity >= loser.severity
}

impl Rule {
    /// `offset` is the position of the first of the `winners`.
    fn apply(
        &self,
        object: &Object,
        winners: &[Finding],
        offset: usize,
        losers: &mut [Ranked<'_>],
    ) {
        for loser in losers {
            for (index, winner) in winners.iter().enumerate() {
                if (self.applies)(&Pair { object, winner, loser: loser.finding }) {
                    loser.hidden_by.push(offset + index);
                }
            }
        }
    }
}

fn always(_: &Pair<'_>) -> bool {
    true
}

/// One finding's field is at or below the other's.
fn overlaps(pair: &Pair<'_>) -> bool {
    pair.loser.path.as_ref().is_some_and(|path| pair.winner.overlaps(path))
}

/// The loser's field is at or below the winner's.
fn encloses(pair: &Pair<'_>) -> bool {
    let (Some(outer), Some(inner)) = (&pair.winner.path, &pair.loser.path) else { return false };
    inner.starts_with(outer)
}

fn is_same_code(pair: &Pair<'_>) -> bool {
    pair.winner.code == pair.loser.code
}

fn is_same_field(pair: &Pair<'_>) -> bool {
    pair.winner.path.is_some() && pair.winner.path == pair.loser.path
}

/// A misspelt or missing argument has no path in the API, so it may be any missing field.
fn is_misspelt_argument(pair: &Pair<'_>) -> bool {
    pair.object.desired.has_provider_schema()
        && matches!(pair.winner.code, Code::UnknownField | Code::MissingField)
        && pair.loser.code == Code::MissingField
}

fn is_removed_by_misspelling(pair: &Pair<'_>) -> bool {
    if pair.winner.code != Code::UnknownField {
        return false;
    }
    let planned = pair.object.planned_change.as_ref().map_or(&[][..], |planned| &planned.diffs);
    planned.iter().chain(&pair.object.edits).any(|diff| {
        diff.desired.is_none()
            && diff.cause == DiffCause::Edited
            && pair.loser.path.as_ref() == Some(&diff.path)
    })
}

fn is_about_pod_security(pair: &Pair<'_>) -> bool {
    pair.loser.message.contains("PodSecurity")
}

fn is_deprecation(pair: &Pair<'_>) -> bool {
    pair.loser.path.is_none() && pair.loser.message.contains("is deprecated")
}

/// The server's own words, which follow the first colon, have the name that the reference gives.
fn names_the_reference(pair: &Pair<'_>) -> bool {
    let Some((_, server_message)) = pair.winner.message.split_once(": ") else { return false };
    pair.object.references.iter().any(|reference| {
        pair.loser.path.as_ref() == Some(&reference.path)
            && server_message.contains(reference.name.as_str())
    })
}

/// The server itself rewrites the drifted field, or refuses to change it.
fn explains_drift(pair: &Pair<'_>) -> bool {
    matches!(pair.winner.code, Code::PerpetualDiff | Code::ImmutableField)
        && is_same_field(pair)
        && overlaps_drift(pair)
}

/// Hiding a drift must not bring back the pending edit that the drift was hiding.
fn overlaps_drift(pair: &Pair<'_>) -> bool {
    overlaps(pair) && pair.loser.path.as_ref().is_some_and(|path| pair.object.has_drift_at(path))
}

#[cfg(test)]
mod tests {
    use kubetf_finding::{Code, Severity};

    use super::RULES;
    use crate::checks::CHECKS;
    use crate::fixture::samples::{namespace_block, namespaces, scaled_deployment, typed_settings};
    use crate::fixture::{Fixture, check};

    fn codes(fixture: &mut Fixture) -> Vec<Code> {
        fixture.analyse().findings.iter().map(|finding| finding.code).collect()
    }

    #[test]
    fn every_rule_names_checks_with_its_winners_first() {
        let position = |name: &&str| {
            let found = CHECKS.iter().position(|check| check.name == *name);
            found.unwrap_or_else(|| panic!("there is no check {name}"))
        };
        for rule in RULES {
            let last_winner = rule.winners.iter().map(position).max();
            let first_loser = rule.losers.iter().map(position).min();
            assert!(last_winner < first_loser, "{:?} and {:?}", rule.winners, rule.losers);
        }
    }

    #[test]
    fn a_finding_that_is_switched_off_hides_nothing() {
        let applied = namespaces(&["shop"], &[("kubernetes_manifest.a", "shop")]);
        let blocks = namespace_block("a", "shop", "", "") + &namespace_block("b", "shop", "", "");
        let mut fixture = Fixture::new(&(blocks.clone() + &namespaces(&["shop"], &[])));
        assert_eq!(codes(&mut fixture), [Code::UnmanagedObject, Code::DuplicateObject]);
        fixture.options.severities.insert(Code::DuplicateObject, None);
        assert_eq!(codes(&mut fixture), [Code::UnmanagedObject, Code::UnmanagedObject]);

        // Here the state has the object, so nothing was hidden.
        let mut fixture = Fixture::new(&(blocks + &applied));
        fixture.options.severities.insert(Code::DuplicateObject, None);
        assert_eq!(codes(&mut fixture), []);
    }

    #[test]
    fn a_finding_that_is_ignored_hides_nothing() {
        let with_comment =
            |comment: &str| scaled_deployment(&format!("replicas = 2 {comment}"), "", true);
        check(&with_comment("# expect: ssa-conflict"));
        check(&with_comment("# kubetf:ignore ssa-conflict # expect: drift"));
        check(&with_comment("# kubetf:ignore ssa-conflict, drift"));
    }

    #[test]
    fn a_comment_that_is_typed_later_shows_what_was_hidden() {
        let mut fixture = Fixture::new(&scaled_deployment("replicas = 2", "", true));
        assert_eq!(codes(&mut fixture), [Code::SsaConflict]);
        let text = fixture.files.get_mut("main.tf").unwrap();
        *text = text.replace("replicas = 2", "replicas = 2 # kubetf:ignore ssa-conflict");
        assert_eq!(codes(&mut fixture), [Code::Drift]);
    }

    #[test]
    fn drift_that_the_server_explains_does_not_come_back_as_a_pending_edit() {
        let text = typed_settings(r#"{ level = "info" }"#, "", "debug", "debug", "");
        let mut fixture = Fixture::new(&text.replace("WHEN", "2030-01-03T00:00:00Z"));
        assert_eq!(codes(&mut fixture), [Code::Drift]);
        fixture.set("dry-run", "settings: {sets: {data.level: debug}}");
        assert_eq!(codes(&mut fixture), [Code::PerpetualDiff]);
    }

    #[test]
    fn a_finding_that_is_made_less_severe_hides_nothing() {
        let mut fixture = Fixture::new(&scaled_deployment("replicas = 2", "", true));
        fixture.options.severities.insert(Code::SsaConflict, Some(Severity::Warning));
        assert_eq!(codes(&mut fixture), [Code::SsaConflict]);
        fixture.options.severities.insert(Code::SsaConflict, Some(Severity::Info));
        assert_eq!(codes(&mut fixture), [Code::SsaConflict, Code::Drift]);
    }
}
