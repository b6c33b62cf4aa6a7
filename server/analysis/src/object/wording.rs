//! Adapts a finding to the way in which its object is written, and to the source of its schema.

use kubetf_finding::{Code, Finding, Severity};
use kubetf_hcl::Address;
use kubetf_kubernetes::{FieldPath, SchemaSource};

use super::Object;

/// Names an object whose own name is unknown or sensitive.
pub(crate) fn title_without_name(kind: &str, address: &Address) -> String {
    format!("{kind} of {address}")
}

impl Object {
    /// The engine calls this on each finding of the object's checks.
    pub(crate) fn qualify(&self, finding: &mut Finding) {
        let Some(path) = finding.path.clone() else { return };
        self.name_arguments(finding, &path);

        let is_from_schema = matches!(
            finding.code,
            Code::UnknownField
                | Code::MissingField
                | Code::WrongType
                | Code::InvalidValue
                | Code::PerpetualDiff
        );
        if is_from_schema && !path.starts_with(&FieldPath::from_dotted("metadata")) {
            self.name_schema_source(finding);
        }
    }

    /// A typed resource's arguments have other names than the API's fields.
    fn name_arguments(&self, finding: &mut Finding, path: &FieldPath) {
        let mut field = path.clone();
        while !field.0.is_empty() {
            if let Some(argument) = self.desired.argument_name(&field) {
                let (old, new) = (format!("`{field}`"), format!("`{argument}`"));
                finding.message = finding.message.replace(&old, &new);
            }
            field.0.pop();
        }
    }

    fn name_schema_source(&self, finding: &mut Finding) {
        match self.api_resource.as_ref().map(|kind| &kind.source) {
            Some(SchemaSource::Repository(path)) => {
                finding.message += &format!(" (by the CRD in {path})");
            }
            Some(SchemaSource::CrdCatalog) => {
                finding.message += " (by the CRD catalogue, whose version may not be yours)";
                finding.severity = finding.severity.min(Severity::Warning);
            }
            _ => return,
        }
        // The field may be right for the CRD that is installed.
        for fix in &mut finding.fixes {
            fix.safe = false;
        }
    }
}
