//! Gives a root variable the value that a wrapper's `inputs` pass to it.

use super::frame::{Frame, unknown_from};
use super::query::{Answer, Input};
use super::variables::takes_text_as_it_stands;
use crate::ast::Block;
use crate::functions;
use crate::value::{Data, Value};
use crate::yaml::{self, Dialect};

impl Frame<'_, '_> {
    /// Returns the variable's entry in `inputs`, or an unknown if it may have one.
    pub fn wrapper_input(&mut self, name: &str, block: &Block) -> Option<Value> {
        self.entry_of(Input::WrapperInputs, name, block)
    }

    /// Returns an unknown if a flag that the wrapper adds may set the variable.
    pub fn unknown_wrapper_flag(&mut self, name: &str, block: &Block) -> Option<Value> {
        self.entry_of(Input::UnknownWrapperFlags, name, block)
    }

    /// Returns what Terraform makes of an input. It arrives in a `TF_VAR_`, as JSON unless it is a
    /// string.
    pub fn as_received(&mut self, input: Value, block: &Block) -> Value {
        let is_text = takes_text_as_it_stands(block);
        let is_typed_scalar = block.body.attribute("type").is_some()
            && matches!(input.data, Data::Number(_) | Data::Bool(_));
        if is_typed_scalar || is_text && (input.is_unknown() || input.as_str().is_some()) {
            return input;
        }

        let origin = input.origin;
        let text = if input.is_unknown() || input.as_str().is_some() {
            input
        } else {
            match functions::call("jsonencode", vec![input], origin, self) {
                Ok(json) => json,
                Err(error) => return self.fail(error, origin),
            }
        };
        if is_text {
            return text;
        }
        if text.is_encoded_as_json()
            && let Some(decoded) =
                yaml::decode(&text, Dialect::Json).ok().and_then(|mut all| all.pop())
        {
            return decoded;
        }
        match text.as_str() {
            Some(code) => self.input_text(code, block).sensitive_if(text.sensitive),
            None => unknown_from(&text, origin),
        }
    }

    fn entry_of(&mut self, object: Input, name: &str, block: &Block) -> Option<Value> {
        self.run.inputs.overlay.as_ref()?;
        let Some(Answer::Value(object)) = self.query_input(object) else { return None };
        let value = match object.as_object() {
            Some(known) => match known.entry(name) {
                Some(entry) => entry.value.clone(),
                None if known.is_open => {
                    let reason =
                        format!("Terragrunt may set `var.{name}` to what kubetf cannot tell");
                    Value::unknown(reason, block.header)
                }
                None => return None,
            },
            None => unknown_from(&object, block.header),
        };
        Some(value.sensitive_if(object.sensitive))
    }
}
