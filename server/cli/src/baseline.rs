//! The findings that a team has chosen to live with for now.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use kubetf_analysis::{Code, Finding};
use kubetf_hcl::Location;
use kubetf_hcl::files::relative;
use kubetf_kubernetes::{FieldPath, Step};
use serde::{Deserialize, Serialize};

use super::report::{RootReport, snippet};
use kubetf_repository::config::unknown_name;
use kubetf_repository::store;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    identity: FindingKey,
    count: usize,
}

/// What stays the same when lines move, a list gains an item, a live value changes or a message is
/// reworded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FindingKey {
    /// Relative to the workspace, so that it does not depend on where `check` runs.
    root: String,
    code: String,
    /// The instance's address, or else the file.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    subject: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    field: String,
}

impl store::Format for Baseline {
    const VERSION: u32 = 1;
}

impl Baseline {
    pub fn of(roots: &[RootReport]) -> Baseline {
        let mut counts = BTreeMap::<&FindingKey, usize>::new();
        for finding in roots.iter().flat_map(|root| &root.findings) {
            *counts.entry(&finding.identity).or_default() += 1;
        }
        Baseline {
            findings: counts
                .into_iter()
                .map(|(it, count)| Entry { identity: it.clone(), count })
                .collect(),
        }
    }

    pub fn read(file: &Path) -> Result<Baseline> {
        let text = std::fs::read_to_string(file)
            .with_context(|| format!("cannot read the baseline {}", file.display()))?;
        let baseline: Baseline = store::parse(file, &text)?;
        if let Some(code) = baseline
            .findings
            .iter()
            .map(|it| &it.identity.code)
            .find(|it| Code::from_name(it).is_none())
        {
            let line = 1 + text
                .lines()
                .position(|line| line.contains(&format!("\"{code}\"")))
                .unwrap_or(0);
            bail!(
                "{}:{line}: {}",
                file.display(),
                unknown_name("code", code, Code::ALL.iter().map(|code| code.name()))
            );
        }
        Ok(baseline)
    }

    /// Gives how many findings it took out.
    pub fn leave_out(&self, roots: &mut [RootReport]) -> usize {
        let mut allowed = BTreeMap::<&FindingKey, usize>::new();
        for entry in &self.findings {
            let count = allowed.entry(&entry.identity).or_default();
            *count = count.saturating_add(entry.count);
        }
        let mut is_listed = |identity: &FindingKey| {
            allowed.get_mut(identity).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
        };
        roots
            .iter_mut()
            .map(|root| root.findings.extract_if(.., |it| is_listed(&it.identity)).count())
            .sum()
    }
}

impl FindingKey {
    pub fn of(finding: &Finding, location: &Location, root: &Path, workspace: &Path) -> FindingKey {
        let subject = match (finding.code, &finding.address) {
            // These go on whichever resource comes first.
            (Code::Cluster | Code::WrongCluster, _) => String::new(),
            (Code::Deprecated, Some(address)) => address.resource_type.to_string(),
            (_, Some(address)) => address.to_string(),
            (_, None) => relative(workspace, &location.file.path),
        };
        let field = match (finding.code, &finding.path) {
            (Code::Cluster | Code::WrongCluster | Code::Deprecated | Code::Syntax, _) => {
                String::new()
            }
            (_, Some(path)) => {
                FieldPath(path.0.iter().filter(|it| matches!(it, Step::Key(_))).cloned().collect())
                    .to_string()
            }
            (_, None) => snippet::key_at(location).unwrap_or_default().into(),
        };
        FindingKey {
            root: relative(workspace, root),
            code: finding.code.name().into(),
            subject,
            field,
        }
    }

    pub fn fingerprint(&self) -> String {
        use sha2::Digest;
        let FindingKey { root, code, subject, field } = self;
        format!("{:x}", sha2::Sha256::digest(format!("{root}\0{code}\0{subject}\0{field}")))
    }
}
