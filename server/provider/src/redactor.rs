//! Gathers a job's secrets from the configuration, the plan and the state, and takes them out of
//! what is shown.
//!
//! Terraform marks a sensitive YAML or JSON document as a whole. Providers take it apart and repeat
//! its values with no mark, so those values are looked for too.
//!
//! "Marks" here are what `terraform show -json` prints as `sensitive_values`: a value of the same
//! shape as the one that it describes, with `true` at each sensitive part.

mod copies;
pub(crate) mod helm;
pub(crate) mod parts;

pub(crate) use self::parts::{is_named_secret, marked};

use kubetf_hcl::Value;
use kubetf_kubernetes::Json;
use serde::{Deserialize, Serialize};

pub use self::copies::with_copied_secrets;
use crate::secrets::Secrets;
use kubetf_conversion::to_json;

/// An instance key with this in it, as an address spells a line break, is a whole document.
const ESCAPED_NEWLINE: &str = "\\n";

/// It has no `Debug`, so that no log can hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Redactor {
    /// These are hidden wherever they occur.
    pub secrets: Secrets,
    /// Every scalar in sensitive Helm values. Many are common words, so they are hidden only in the
    /// Helm provider's messages.
    helm_values: Secrets,
    /// The marks of the root variables that are secret, though Terraform does not know it. Only the
    /// plan has their values.
    pub variable_marks: Vec<(String, Json)>,
}

impl Redactor {
    /// Adds a resource as kubetf evaluates it. When a first plan fails, nothing else is known.
    pub fn add_configured(&mut self, resource_type: &str, body: &Value) {
        self.secrets.add_configured(body);
        if helm::is_helm_type(resource_type) {
            self.add_resource(resource_type, &to_json(body), &parts::marks_of(body));
        }
    }

    /// Adds a variable that a wrapper sets. What kubetf cannot evaluate of it may come from a
    /// command or an encrypted file, and so is a secret too.
    pub fn add_wrapped_variable(&mut self, name: &str, value: &Value) {
        self.secrets.add_configured(value);
        self.variable_marks.push((name.into(), marks_with_unknowns(value)));
    }

    /// Adds a resource as `show -json` prints it.
    pub fn add_resource(&mut self, resource_type: &str, attributes: &Json, marks: &Json) {
        self.secrets.add_resource(resource_type, attributes, marks);
        // The kubectl provider marks every body, whatever it holds.
        if resource_type != "kubectl_manifest" {
            self.add_embedded_scalars(attributes, marks);
        }
        if helm::is_helm_type(resource_type) {
            helm::add_secrets(self, attributes, marks);
        }
    }

    /// Adds a value that is no resource, such as a variable.
    pub fn add_marked(&mut self, value: &Json, marks: &Json) {
        self.secrets.add_marked(value, marks);
        self.add_embedded_scalars(value, marks);
    }

    /// Redacts the text of a Terraform diagnostic, which may be about the instance at `address`.
    pub fn redact_message(&self, address: Option<&str>, text: &str) -> String {
        if !address.is_some_and(helm::is_helm_address) {
            return self.secrets.redact(text);
        }
        let text = self.secrets.redact(&helm::without_quoted_values(text));
        self.helm_values.redact(&text)
    }

    /// A `for_each` over rendered YAML puts whole documents in the address. Other keys are left
    /// readable.
    pub fn redact_address(&self, address: &str) -> String {
        match address.split_once('[') {
            Some((block, keys)) if keys.contains(ESCAPED_NEWLINE) => {
                let lines: Vec<_> =
                    keys.split(ESCAPED_NEWLINE).map(|line| self.secrets.redact(line)).collect();
                format!("{block}[{}", lines.join(ESCAPED_NEWLINE))
            }
            _ => address.to_owned(),
        }
    }

    /// Adds the scalars of the YAML and JSON documents that sensitive strings hold.
    fn add_embedded_scalars(&mut self, value: &Json, marks: &Json) {
        for sensitive in marked(value, marks) {
            for scalar in parts::scalars(sensitive) {
                if scalar.is_embedded && scalar.may_be_secret() {
                    self.secrets.add(&scalar.text);
                }
            }
        }
    }
}

fn marks_with_unknowns(value: &Value) -> Json {
    if value.sensitive || value.is_unknown() {
        return Json::Bool(true);
    }
    match (value.as_object(), value.as_items()) {
        (Some(object), _) if object.is_open => Json::Bool(true),
        (Some(object), _) => {
            let entries = object.entries().iter();
            Json::Map(
                entries
                    .map(|entry| (entry.key.clone(), marks_with_unknowns(&entry.value)))
                    .collect(),
            )
        }
        // Terraform may put a set in another order.
        (_, Some(_)) => Json::Bool(!value.is_wholly_known() || value.contains_sensitive()),
        (None, None) => Json::Bool(false),
    }
}
