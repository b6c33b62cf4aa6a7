//! What identifies a finding from one run to the next, for baselines and for SARIF.

use kubetf_analysis::{Code, Finding};
use kubetf_hcl::Location;
use kubetf_hcl::files::relative;
use kubetf_kubernetes::{FieldPath, Step};
use kubetf_repository::UnitSpec;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::snippet;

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

    /// Returns the same key under another root.
    pub fn in_root(&self, root: &str) -> FindingKey {
        FindingKey { root: root.into(), ..self.clone() }
    }

    pub fn fingerprint(&self) -> String {
        let FindingKey { root, code, subject, field } = self;
        format!("{:x}", Sha256::digest(format!("{root}\0{code}\0{subject}\0{field}")))
    }
}

fn without_indices(path: &FieldPath) -> FieldPath {
    FieldPath(path.0.iter().filter(|step| matches!(step, Step::Key(_))).cloned().collect())
}
