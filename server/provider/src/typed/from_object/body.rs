//! The arguments and nested blocks of a typed resource that is yet to be written.

use kubetf_conversion::{from_json, synthetic_entry};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::{FieldPath, Json};

#[derive(Default)]
pub struct Body {
    pub arguments: Vec<Argument>,
    /// Each block has its type. Those of one type follow each other.
    pub blocks: Vec<(&'static str, Body)>,
}

pub struct Argument {
    pub name: &'static str,
    pub value: Json,
    /// The field of the object that the argument sets.
    pub path: FieldPath,
}

impl Body {
    /// Returns what the body would evaluate to.
    pub(super) fn to_value(&self) -> Value {
        let mut entries = Vec::new();
        for argument in &self.arguments {
            entries.push(synthetic_entry(argument.name, from_json(&argument.value)));
        }
        for blocks in self.blocks.chunk_by(|(a, _), (b, _)| a == b) {
            let bodies = blocks.iter().map(|(_, body)| body.to_value());
            let list = Value::list(ListKind::Blocks, bodies, Span::NOWHERE);
            entries.push(synthetic_entry(blocks[0].0, list));
        }
        Value::object(entries, false, Span::NOWHERE)
    }
}
