//! Between Terraform's values and Kubernetes' JSON.

use bigdecimal::{BigDecimal, ToPrimitive};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Span, Value};
use kubetf_kubernetes::{Map, Node, Step};

pub fn to_node(value: &Value) -> Node {
    match &value.data {
        Data::Unknown(_) => Node::Unknown,
        Data::Null => Node::Null,
        Data::Bool(value) => Node::Bool(*value),
        Data::Number(number) => match number.is_integer().then(|| number.to_i64()).flatten() {
            Some(integer) => Node::Int(integer),
            None => number.to_f64().map_or(Node::Unknown, Node::Float),
        },
        Data::String(text) => Node::String(text.text.clone()),
        Data::List(list) if list.kind == ListKind::OpenBlocks => Node::Unknown,
        Data::List(list) => Node::List(list.items.iter().map(to_node).collect()),
        Data::Object(object) => {
            let entries =
                object.entries().iter().map(|entry| (entry.key.clone(), to_node(&entry.value)));
            Node::Map(entries.collect::<Map>().with_open(object.open))
        }
    }
}

/// The result is written nowhere.
pub fn from_node(node: &Node) -> Value {
    let unknown = || Value::unknown("it is known only after apply", Span::NOWHERE);
    match node {
        Node::Unknown => unknown(),
        Node::Null => Value::new(Data::Null, Span::NOWHERE),
        Node::Bool(value) => Value::new(Data::Bool(*value), Span::NOWHERE),
        Node::Int(value) => Value::number(*value, Span::NOWHERE),
        Node::Float(value) => value
            .to_string()
            .parse::<BigDecimal>()
            .map_or_else(|_| unknown(), |n| Value::number(n, Span::NOWHERE)),
        Node::String(text) => Value::string(text.clone(), Span::NOWHERE),
        Node::List(items) => {
            Value::list(ListKind::Tuple, items.iter().map(from_node), Span::NOWHERE)
        }
        Node::Map(map) => {
            let entries = map.entries().iter().map(|(key, node)| unwritten(key, from_node(node)));
            Value::object(entries.collect(), map.open, Span::NOWHERE)
        }
    }
}

/// An entry that the provider or the state supplies.
pub fn unwritten(key: &str, value: Value) -> Entry {
    Entry { key: key.into(), key_span: Span::NOWHERE, value_span: Span::NOWHERE, value }
}

pub fn below<'a>(value: &'a Value, step: &Step) -> Option<&'a Value> {
    match step {
        Step::Key(key) => value.get(key),
        Step::Index(index) => value.as_items()?.get(*index),
    }
}

/// The entries of an object or the items of a list, each with the step to it.
pub fn members(value: &Value) -> impl Iterator<Item = (Step, &Value)> {
    let entries = value.as_object().into_iter().flat_map(|object| object.entries());
    let items = value
        .as_items()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, item)| (Step::Index(index), item));
    entries.map(|entry| (Step::Key(entry.key.clone()), &entry.value)).chain(items)
}
