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
}

impl store::Format for Baseline {
    const VERSION: u32 = 1;
}

impl Baseline {
    pub fn of(units: &[UnitReport]) -> Baseline {
        let mut counts = BTreeMap::<&FindingKey, usize>::new();
        for finding in units.iter().flat_map(|unit| &unit.findings) {
            *counts.entry(&finding.key).or_default() += 1;
        }
        let entries = counts.into_iter().map(|(key, count)| Entry { key: key.clone(), count });
        Baseline { findings: entries.collect() }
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

    /// Takes the listed findings out of the reports, and returns how many there were.
    pub fn remove_from(&self, units: &mut [UnitReport]) -> usize {
        let mut remaining = BTreeMap::<&FindingKey, usize>::new();
        for entry in &self.findings {
            let count = remaining.entry(&entry.key).or_default();
            *count = count.saturating_add(entry.count);
        }

        let mut removed = 0;
        for unit in units {
            for finding in std::mem::take(&mut unit.findings) {
                match remaining.get_mut(&finding.key) {
                    Some(count) if *count > 0 => {
                        *count -= 1;
                        removed += 1;
                    }
                    _ => unit.findings.push(finding),
                }
            }
        }
        removed
    }
}
