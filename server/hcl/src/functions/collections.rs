//! Functions on lists and sets.

use rustc_hash::FxHashSet;
use unicode_segmentation::UnicodeSegmentation;

use super::arguments::{
    CallResult, Invocation, closed_object, list, sequence, text, unknown, wholly_known,
};
use crate::types::{self, Type, unify};
use crate::value::{Data, List, ListKind, Value, ValueError};

pub(super) fn length(call: &mut Invocation) -> CallResult {
    let value = &call.args[0];
    let length = match &value.data {
        Data::String(text) => text.text.graphemes(true).count(),
        Data::Object(_) => closed_object(value)?.entries().len(),
        _ => list(value)?.items.len(),
    };
    Ok(call.numeric(length as u64)?.sensitive_if(value.sensitive))
}

pub(super) fn concat(call: &mut Invocation) -> CallResult {
    let lists = call.args.iter().map(sequence).collect::<CallResult<Vec<_>>>()?;
    ValueError::check_size(call.args.iter().map(Value::weight).sum())?;
    let items: Vec<_> = lists.iter().flat_map(|list| list.items.iter().cloned()).collect();
    if lists.iter().all(|list| list.kind != ListKind::Tuple)
        && let Ok(unified) = unify(&items)
    {
        let are_alike = Value::are_of_one_type(call.args.iter()) == Some(true);
        return Ok(call.list(unified).of_unsure_kind(!are_alike));
    }
    Ok(call.tuple(items))
}

pub(super) fn flatten(call: &mut Invocation) -> CallResult {
    call.charge_for_reading(&call.args[0])?;
    let mut items = Vec::new();
    flatten_into(&call.args[0], false, &mut items)?;
    Ok(call.tuple(items))
}

fn flatten_into(value: &Value, is_sensitive: bool, out: &mut Vec<Value>) -> CallResult<()> {
    for item in list(value)?.items.iter() {
        match &item.data {
            Data::List(_) => flatten_into(item, is_sensitive || item.sensitive, out)?,
            // An unknown that is not a string may be a list of any length.
            Data::Unknown(inner) if inner.partial.is_none() => return Err(unknown(item)),
            _ => out.push(item.clone().sensitive_if(is_sensitive)),
        }
    }
    Ok(())
}

pub(super) fn element(call: &mut Invocation) -> CallResult {
    let items = &sequence(&call.args[0])?.items;
    let index =
        call.integer(1)?.checked_rem_euclid(items.len() as i64).ok_or("the list is empty")?;
    Ok(items[index as usize].clone())
}

pub(super) fn index(call: &mut Invocation) -> CallResult {
    call.charge_for_reading(&call.args[0])?;
    for (index, item) in sequence(&call.args[0])?.items.iter().enumerate() {
        match item.equals(&call.args[1]) {
            Some(true) => return call.numeric(index as u64),
            Some(false) => {}
            None => return Err(call.unsupported("of values that it cannot compare")),
        }
    }
    Err("the list has no such element".into())
}

pub(super) fn contains(call: &mut Invocation) -> CallResult {
    let items = &list(&call.args[0])?.items;
    let wanted = &call.args[1];
    call.charge_for_reading(&call.args[0])?;
    if wanted.is_null() {
        // Terraform refuses a bare null, and compares one that has a type.
        return Err(call.unsupported("of null"));
    }

    let comparisons: Vec<_> = items.iter().map(|item| item.equals(wanted)).collect();
    if comparisons.contains(&Some(true)) {
        return call.bool(true);
    }
    if comparisons.contains(&None) {
        wholly_known(wanted)?;
        wholly_known(&call.args[0])?;
        return Err(call.unsupported("of empty collections"));
    }
    call.bool(false)
}

pub(super) fn slice(call: &mut Invocation) -> CallResult {
    let list = sequence(&call.args[0])?;
    let start = usize::try_from(call.integer(1)?);
    let end = usize::try_from(call.integer(2)?);
    if let (Ok(start), Ok(end)) = (start, end)
        && let Some(items) = list.items.get(start..end)
    {
        return Ok(Value::list(ordered_kind(list), items.iter().cloned(), call.at));
    }
    Err("the range is not in the list".into())
}

pub(super) fn reverse(call: &mut Invocation) -> CallResult {
    let list = list(&call.args[0])?;
    Ok(Value::list(ordered_kind(list), list.items.iter().rev().cloned(), call.at))
}

fn ordered_kind(list: &List) -> ListKind {
    if list.kind == ListKind::Tuple { ListKind::Tuple } else { ListKind::List }
}

pub(super) fn one(call: &mut Invocation) -> CallResult {
    match &*list(&call.args[0])?.items {
        [] => Ok(Value::null(call.at)),
        [only] => Ok(only.clone()),
        _ => Err("the list has more than one element".into()),
    }
}

pub(super) fn coalesce(call: &mut Invocation) -> CallResult {
    call.charge_for_reading_all(call.args)?;
    for value in unify(call.args)? {
        if may_be_empty(&value) {
            return Err(unknown(&value));
        }
        if !is_null_or_empty(&value) {
            return Ok(value);
        }
    }
    Err("every argument is null or empty".into())
}

pub(super) fn coalescelist(call: &mut Invocation) -> CallResult {
    let given = call.args.iter().filter(|argument| !argument.is_null());
    // Terraform checks the type of every known argument, even after the one that it returns.
    for argument in given.clone().filter(|argument| argument.is_wholly_known()) {
        sequence(argument)?;
    }
    for argument in given {
        if !sequence(argument)?.items.is_empty() {
            return Ok(argument.clone());
        }
    }
    Err("every argument is empty".into())
}

pub(super) fn compact(call: &mut Invocation) -> CallResult {
    let items = call.list_of(0, Type::String)?;
    if let Some(item) = items.iter().find(|item| may_be_empty(item)) {
        return Err(unknown(item));
    }
    Ok(call.list(items.iter().filter(|item| !is_null_or_empty(item)).cloned()))
}

/// Whether the value is unknown, and has no known text that would rule out an empty string.
fn may_be_empty(value: &Value) -> bool {
    value.is_unknown() && value.text_length() == 0
}

fn is_null_or_empty(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}

pub(super) fn distinct(call: &mut Invocation) -> CallResult {
    wholly_known(&call.args[0])?;
    let items = call.list_of(0, Type::Any)?;
    let mut seen = FxHashSet::default();
    Ok(call.list(items.iter().filter(|item| seen.insert(item.fingerprint())).cloned()))
}

pub(super) fn sort(call: &mut Invocation) -> CallResult {
    let items = call.list_of(0, Type::String)?;
    let mut keyed =
        items.iter().map(|item| Ok((text(item)?, item.clone()))).collect::<CallResult<Vec<_>>>()?;
    keyed.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(call.list(keyed.into_iter().map(|(_, item)| item)))
}

pub(super) fn chunklist(call: &mut Invocation) -> CallResult {
    let items = call.list_of(0, Type::Any)?;
    let size = usize::try_from(call.integer(1)?).map_err(|_| "the size is negative")?;
    let chunks = items.chunks(if size == 0 { usize::MAX } else { size });
    Ok(call.list(chunks.map(|chunk| call.list(chunk.iter().cloned()))))
}

pub(super) fn matchkeys(call: &mut Invocation) -> CallResult {
    wholly_known(&call.args[1])?;
    wholly_known(&call.args[2])?;
    let values = call.list_of(0, Type::Any)?;
    let keys = call.list_of(1, Type::Any)?;
    let wanted = call.list_of(2, Type::Any)?;
    if values.len() != keys.len() {
        return Err("there are not as many keys as values".into());
    }

    let unified = unify(&[&keys[..], &wanted[..]].concat())?;
    let wanted: FxHashSet<_> = unified[keys.len()..].iter().map(Value::fingerprint).collect();
    let matching =
        values.iter().zip(&unified).filter(|(_, key)| wanted.contains(&key.fingerprint()));
    Ok(call.list(matching.map(|(value, _)| value.clone())))
}

/// Implements `anytrue` if `decisive` is true, and `alltrue` otherwise. One element that equals
/// `decisive` settles the result.
pub(super) fn all_or_any(call: &mut Invocation, decisive: bool) -> CallResult {
    let items = call.list_of(0, Type::Bool)?;
    if items.iter().any(|item| !item.is_unknown() && item.as_bool().unwrap_or(false) == decisive) {
        return call.bool(decisive);
    }
    wholly_known(&call.args[0])?;
    call.bool(!decisive)
}

/// Implements `setintersection` and `setsubtract`. `keeps` is told whether an element of the first
/// set is in another set.
pub(super) fn filter_set(call: &mut Invocation, keeps: fn(bool) -> bool) -> CallResult {
    for argument in call.args {
        wholly_known(argument)?;
    }
    let mut sets = unified_sets(call)?.into_iter();
    let mut kept = sets.next().unwrap_or_default();
    for other in sets {
        let members: FxHashSet<_> = other.iter().map(Value::fingerprint).collect();
        kept.retain(|item| keeps(members.contains(&item.fingerprint())));
    }
    Ok(Value::set(kept, call.at))
}

pub(super) fn setunion(call: &mut Invocation) -> CallResult {
    Ok(Value::set(unified_sets(call)?.concat(), call.at))
}

/// Returns the elements of each argument, all converted to one type.
fn unified_sets(call: &mut Invocation) -> CallResult<Vec<Vec<Value>>> {
    let mut lists = Vec::with_capacity(call.args.len());
    for index in 0..call.args.len() {
        let items = call.list_of(index, Type::Any)?;
        lists.push(call.list(items.iter().cloned()));
    }
    Ok(unify(&lists)?.iter().map(|list| list.as_items().unwrap_or_default().to_vec()).collect())
}

pub(super) fn setproduct(call: &mut Invocation) -> CallResult {
    let mut factors = Vec::with_capacity(call.args.len());
    let mut row_count: usize = 1;
    let mut row_weight = 0;
    for (index, argument) in call.args.iter().enumerate() {
        let factor = call.list_of(index, Type::Any)?;
        row_count = row_count.saturating_mul(factor.len());
        row_weight += argument.weight() / factor.len().max(1);
        factors.push(factor);
    }
    ValueError::check_size(row_count.saturating_mul(row_weight))?;
    call.cx.spend(row_count)?;

    let mut rows = Vec::with_capacity(row_count);
    for row in 0..row_count {
        // The last factor changes fastest.
        let mut stride = row_count;
        let mut items = Vec::with_capacity(factors.len());
        for factor in &factors {
            stride /= factor.len();
            items.push(factor[row / stride % factor.len()].clone());
        }
        rows.push(call.tuple(items));
    }

    let rows = call.list(rows);
    let mut lists = call.args.iter().filter_map(|argument| list(argument).ok());
    if lists.any(|list| list.kind == ListKind::Set) {
        return Ok(types::convert(&rows, &Type::Set(Box::new(Type::Any)))?);
    }
    Ok(rows)
}
