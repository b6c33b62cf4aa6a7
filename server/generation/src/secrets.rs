//! Puts a sensitive variable in place of each value of a Secret.

use std::fmt;

use kubetf_hcl::write;
use kubetf_kubernetes::{FieldPath, Json, decode_base64_text};
use kubetf_provider::typed::from_object::is_text;

use crate::names::TakenNames;
use crate::resource::{Form, Resource};
use crate::write::{Expressions, top_level_block};

/// What a variable must be set to, so that the first apply leaves its Secret as it is.
pub struct SecretValue {
    pub variable: String,
    pub value: String,
}

impl fmt::Debug for SecretValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretValue").field("variable", &self.variable).finish_non_exhaustive()
    }
}

/// Returns each variable's block and value, and adds its uses to `expressions`.
pub(crate) fn variables(
    resource: &Resource,
    taken: &mut TakenNames,
    expressions: &mut Expressions,
) -> Vec<(String, SecretValue)> {
    let source = &resource.source;
    let Some(data) = source.chosen.get("data").filter(|_| source.gvk.is("", "Secret")) else {
        return Vec::new();
    };
    let secret = source.object_ref();

    let mut variables = Vec::new();
    for (key, encoded) in data.entries() {
        let variable = taken.take("var", &[format!("{}_{key}", secret.name)]);
        let text = decoded(encoded);
        let code = match (&resource.form, &text) {
            (Form::Manifest(_), Some(_)) => format!("base64encode(var.{variable})"),
            _ => format!("var.{variable}"),
        };
        expressions.insert(FieldPath::from_dotted("data").key(key.clone()), code);

        let encoding = if text.is_some() { "" } else { ", in base64" };
        let description = write::quote(&format!("The key {key} of the {secret}{encoding}."));
        let lines = [
            format!("description = {description}"),
            "type = string".into(),
            "sensitive = true".into(),
        ];
        let block = top_level_block(&format!("variable \"{variable}\""), lines);
        let value = text.unwrap_or_else(|| encoded.as_str().unwrap_or_default().into());
        variables.push((block, SecretValue { variable, value }));
    }
    variables
}

fn decoded(encoded: &Json) -> Option<String> {
    encoded.as_str().filter(|_| is_text(encoded)).and_then(decode_base64_text)
}
