//! The findings that a team has chosen to live with for now.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use kubetf_analysis::Code;
use kubetf_repository::lines::first_line_with;
use kubetf_repository::store;
use serde::{Deserialize, Serialize};

use crate::explain::unknown_code;
use crate::finding_key::FindingKey;
use crate::report::UnitReport;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: FindingKey,
    count: usize,
    /// The entry holds only in these environments. With none, it holds in each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    environments: Vec<String>,
}

impl store::Format for Baseline {
    const VERSION: u32 = 1;
}

impl Baseline {
    /// The reports of one root module's environments must be adjacent, and not merged.
    pub fn of(units: &[UnitReport]) -> Baseline {
        let mut findings = Vec::new();
        for of_root in units.chunk_by(|a, b| a.name == b.name) {
            let mut units_by_entry = BTreeMap::<_, Vec<&UnitReport>>::new();
            for unit in of_root {
                for key_and_count in counts(unit) {
                    units_by_entry.entry(key_and_count).or_default().push(unit);
                }
            }
            for ((key, count), units) in units_by_entry {
                let mut environments = Vec::new();
                if units.len() < of_root.len() {
                    environments.extend(units.iter().flat_map(|unit| unit.environments.clone()));
                }
                findings.push(Entry { key: key.clone(), count, environments });
            }
        }
        findings.sort_by(|a, b| a.key.cmp(&b.key));
        Baseline { findings }
    }

    pub fn read(file: &Path) -> Result<Baseline> {
        let text = std::fs::read_to_string(file)
            .with_context(|| format!("cannot read the baseline {}", file.display()))?;
        let baseline: Baseline = store::parse(file, &text)?;

        for code in baseline.findings.iter().map(|entry| &entry.key.code) {
            if Code::from_name(code).is_none() {
                let line = first_line_with(&text, &format!("\"{code}\""));
                bail!("{}:{line}: {}", file.display(), unknown_code(code));
            }
        }
        Ok(baseline)
    }

    /// Takes the listed findings out of the reports, which must not be merged. An entry's count
    /// holds for each environment. An entry of a module holds for each Terragrunt unit that has
    /// the module as its source.
    pub fn remove_from(&self, units: &mut [UnitReport]) {
        let mut entries = BTreeMap::<&FindingKey, Vec<&Entry>>::new();
        for entry in &self.findings {
            entries.entry(&entry.key).or_default().push(entry);
        }

        for unit in units {
            let mut removed = BTreeMap::<&FindingKey, usize>::new();
            unit.findings.retain(|finding| {
                let mut keys = [finding.key.clone()].into_iter().chain(finding.key.broader());
                let listed = keys.find_map(|key| {
                    let of_source = || entries.get_key_value(&key.in_root(unit.source.as_ref()?));
                    entries.get_key_value(&key).or_else(of_source)
                });
                let Some((key, entries)) = listed else { return true };
                let valid = entries.iter().filter(|entry| entry.holds_in(&unit.environments));
                let listed = valid.fold(0, |sum: usize, entry| sum.saturating_add(entry.count));
                let count = removed.entry(key).or_default();
                *count += 1;
                *count > listed
            });
        }
    }
}

impl Entry {
    /// A unit that is checked with no environment may be any of them.
    fn holds_in(&self, environments: &[String]) -> bool {
        self.environments.is_empty()
            || environments.iter().all(|name| self.environments.contains(name))
    }
}

fn counts(unit: &UnitReport) -> BTreeMap<&FindingKey, usize> {
    let mut counts = BTreeMap::new();
    for finding in &unit.findings {
        *counts.entry(&finding.key).or_default() += 1;
    }
    counts
}
