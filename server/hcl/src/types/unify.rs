//! Finds the one type that the branches of a conditional, or the elements of a collection, are
//! converted to.

use super::{AttributeType, Type, convert};
use crate::value::{Data, List, ListKind, Object, Value};

/// Converts the values to their common type. Null, unknown and open values have no type here, so
/// they fit any.
pub(crate) fn unify(values: &[Value]) -> Result<Vec<Value>, String> {
    let common =
        common_type(values.iter().collect()).ok_or("the values cannot be converted to one type")?;
    values
        .iter()
        .map(|value| if has_type(value) { convert(value, &common) } else { Ok(value.clone()) })
        .collect()
}

fn has_type(value: &Value) -> bool {
    match &value.data {
        Data::Null => false,
        Data::Unknown(unknown) => unknown.partial.is_some(),
        Data::Object(object) => !object.is_open,
        Data::List(list) => list.kind != ListKind::Open,
        _ => true,
    }
}

/// Returns [`Type::Any`] if nothing needs converting, and `None` if there is no common type.
fn common_type(mut values: Vec<&Value>) -> Option<Type> {
    let known_count = values.iter().filter(|value| !value.is_null() && !value.is_unknown()).count();
    values.retain(|value| has_type(value));
    let objects: Vec<_> = values.iter().filter_map(|value| value.as_object()).collect();
    let lists: Vec<_> = values.iter().filter_map(|value| value.as_list()).collect();
    // Converting an open object to the type of its closed peers would drop its other keys.
    if values.len() < 2 || known_count > values.len() {
        Some(Type::Any)
    } else if objects.len() == values.len() {
        common_object_type(&objects)
    } else if lists.len() == values.len() {
        common_list_type(&lists)
    } else if !objects.is_empty() || !lists.is_empty() {
        None
    } else if values.iter().any(|value| value.as_text().is_some()) {
        Some(Type::String)
    } else if values.iter().all(|value| value.type_name() == values[0].type_name()) {
        Some(Type::Any)
    } else {
        None
    }
}

fn common_object_type(objects: &[&Object]) -> Option<Type> {
    let first = objects[0].entries();
    let have_same_keys =
        objects.iter().all(|object| !object.is_map && object.has_keys_of(objects[0]));
    if !have_same_keys {
        let values = objects.iter().flat_map(|object| object.entries()).map(|entry| &entry.value);
        return Some(Type::Map(Box::new(common_type(values.collect())?)));
    }

    let attributes = first.iter().enumerate().map(|(index, entry)| {
        let value_type =
            common_type(objects.iter().map(|object| &object.entries()[index].value).collect())?;
        Some(AttributeType {
            name: entry.key.clone(),
            span: entry.key_span,
            value_type,
            default: None,
        })
    });
    attributes.collect::<Option<_>>().map(Type::Object)
}

fn common_list_type(lists: &[&List]) -> Option<Type> {
    let length = lists[0].items.len();
    if lists.iter().all(|list| list.kind == ListKind::Tuple && list.items.len() == length) {
        let elements = (0..length)
            .map(|index| common_type(lists.iter().map(|list| &list.items[index]).collect()));
        return elements.collect::<Option<_>>().map(Type::Tuple);
    }

    let element = Box::new(common_type(lists.iter().flat_map(|list| list.items.iter()).collect())?);
    let has_set = lists.iter().any(|list| list.kind == ListKind::Set);
    let has_list = lists.iter().any(|list| list.kind == ListKind::List);
    Some(if has_set && !has_list { Type::Set(element) } else { Type::List(element) })
}
