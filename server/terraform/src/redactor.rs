//! Gathers a job's secrets from the configuration, the plan and the state, and takes them out of
//! what is shown.
//!
//! Terraform marks a sensitive YAML or JSON document as a whole. Providers take it apart and repeat
//! its values with no mark, so those values are looked for too.

pub(crate) mod copies;
pub(crate) mod helm;
pub(crate) mod parts;

use kubetf_hcl::Value;
use kubetf_kubernetes::Json;
use kubetf_provider::convert::to_json;
use kubetf_provider::secrets::Secrets;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;

/// It has no `Debug`, so that no log can hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Redactor {
    /// Hidden wherever they occur.
    pub secrets: Secrets,
    /// Every scalar in sensitive Helm values. Many are common words, so they are hidden only in
    /// what Helm says.
    helm_values: Secrets,
}

impl Redactor {
    /// Adds a resource as kubetf evaluates it. That is all there is to go by when a first plan
    /// fails.
    pub fn add_configured(&mut self, resource_type: &str, body: &Value) {
        self.secrets.add_configured(body);
        if helm::handles(resource_type) {
            self.add_resource(resource_type, &to_json(body), &parts::marks_of(body));
        }
    }

    /// Takes a resource's attributes and their marks as `show -json` prints them.
    pub(crate) fn add_resource(&mut self, resource_type: &str, attributes: &Json, marks: &Json) {
        self.secrets.add_resource(resource_type, attributes, marks);
        // That provider marks every body, whatever it holds.
        if resource_type != "kubectl_manifest" {
            self.add_parts_of_documents(attributes, marks);
        }
        if helm::handles(resource_type) {
            helm::add_secrets(self, attributes, marks);
        }
    }

    pub(crate) fn add_marked(&mut self, value: &Json, marks: &Json) {
        self.secrets.add_marked(value, marks);
        self.add_parts_of_documents(value, marks);
    }

    pub(crate) fn scrub_diagnostic(&self, diagnostic: &Diagnostic) -> Diagnostic {
        let is_from_helm = diagnostic.address().is_some_and(helm::handles_address);
        diagnostic.map_text(|text| {
            if is_from_helm {
                return self
                    .helm_values
                    .redact(&self.secrets.redact(&helm::without_quoted_values(text)));
            }
            self.secrets.redact(text)
        })
    }

    /// A `for_each` over rendered YAML puts whole documents in the address. Other keys are left
    /// readable.
    pub(crate) fn scrub_address(&self, address: &str) -> String {
        let Some((block, keys)) = address.split_once('[').filter(|(_, keys)| keys.contains("\\n"))
        else {
            return address.to_owned();
        };
        let lines: Vec<_> = keys.split("\\n").map(|line| self.secrets.redact(line)).collect();
        format!("{block}[{}", lines.join("\\n"))
    }

    fn add_parts_of_documents(&mut self, value: &Json, marks: &Json) {
        for sensitive in parts::marked(value, marks) {
            for scalar in parts::scalars(sensitive) {
                if scalar.is_embedded && scalar.may_be_secret() {
                    self.secrets.add(&scalar.text);
                }
            }
        }
    }
}
