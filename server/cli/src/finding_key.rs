//! What identifies a finding from one run to the next, for baselines and for SARIF.

use std::sync::LazyLock;

use kubetf_analysis::{Code, Finding};
use kubetf_hcl::Location;
use kubetf_hcl::files::relative;
use kubetf_kubernetes::{FieldPath, Step};
use kubetf_repository::{LiveUnit, SWITCHED_OFF_SUFFIX, UnitSpec};
use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::run::Occurrence;
use crate::snippet;

static LIST_INDEX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[[0-9]+\]").expect("the pattern is valid"));

/// This stays the same when lines move, a list gains an item, a live value changes or a message is
/// reworded. Its fields are keys in baseline files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FindingKey {
    /// This is relative to the repository, so that it does not depend on where `check` runs.
    root: String,
    pub code: String,
    /// The instance's address, or else the file.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    subject: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    field: String,
}

impl FindingKey {
    pub fn of(finding: &Finding, location: &Location, unit: &UnitSpec) -> FindingKey {
        let top = unit.repository_folder();
        let subject = match (finding.code, &finding.address) {
            // These findings go on whichever resource comes first.
            (Code::Cluster | Code::WrongCluster, _) => String::new(),
            (Code::Deprecated, Some(address)) => address.resource_type.to_string(),
            (_, Some(address)) => address.to_string(),
            (_, None) => relative(top, &location.file.path),
        };
        let field = match (finding.code, &finding.path) {
            (Code::Cluster | Code::WrongCluster | Code::Deprecated | Code::Syntax, _) => {
                String::new()
            }
            (_, Some(path)) => without_indices(path).to_string(),
            (_, None) => snippet::key_at(location).unwrap_or_default().into(),
        };
        let code = finding.code.name().into();
        FindingKey { root: relative(top, unit.folder()), code, subject, field }
    }

    /// Identifies a finding in two revisions, also if a `moved` block gives it another address.
    pub fn occurrence(finding: &Finding, location: &Location, unit: &LiveUnit) -> Occurrence {
        let address = unit.analysis().zip(finding.address.as_ref());
        let address = address.map(|(analysis, address)| analysis.former_address(address).clone());
        let key = FindingKey::of(&Finding { address, ..finding.clone() }, location, unit.spec());
        // An item that is added to a list moves the others.
        (key, LIST_INDEX.replace_all(statement_of(&finding.message), "[]").into())
    }

    /// Returns the same key with the code that this one's is a special case of.
    pub fn broader(&self) -> Option<FindingKey> {
        let code = Code::from_name(&self.code)?.broader()?.name().into();
        Some(FindingKey { code, ..self.clone() })
    }

    /// Returns the same key under another root.
    pub fn in_root(&self, root: &str) -> FindingKey {
        FindingKey { root: root.into(), ..self.clone() }
    }

    pub fn fingerprint(&self) -> String {
        let FindingKey { root, code, subject, field } = self;
        format!("{:x}", Sha256::digest(format!("{root}\0{code}\0{subject}\0{field}")))
    }
}

/// Removes the suffixes about instances, which differ between root modules and revisions.
pub fn statement_of(message: &str) -> &str {
    let message = message.trim_end_matches(SWITCHED_OFF_SUFFIX);
    message.split(" (for ").next().unwrap_or(message)
}

fn without_indices(path: &FieldPath) -> FieldPath {
    FieldPath(path.0.iter().filter(|step| matches!(step, Step::Key(_))).cloned().collect())
}
