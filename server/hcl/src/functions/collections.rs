//! Functions of lists and sets.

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
    fn gather(value: &Value, sensitive: bool, out: &mut Vec<Value>) -> CallResult<()> {
        for item in list(value)?.items.iter() {
            match &item.data {
                Data::List(_) => gather(item, sensitive || item.sensitive, out)?,
                // Unless it is a string, it may be a list of any length.
                Data::Unknown(inner) if inner.partial.is_none() => return Err(unknown(item)),
                _ => out.push(item.clone().sensitive_if(sensitive)),
            }
        }
        Ok(())
    }
    call.charge_for_reading(&call.args[0])?;
    let mut items = Vec::new();
    gather(&call.args[0], false, &mut items)?;
    Ok(call.tuple(items))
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
        if item
            .equals(&call.args[1])
            .ok_or_else(|| call.unsupported("of values that it cannot compare"))?
        {
            return call.numeric(index as u64);
        }
    }
    Err("the list has no such element".into())
}

pub(super) fn contains(call: &mut Invocation) -> CallResult {
    let (items, wanted) = (&list(&call.args[0])?.items, &call.args[1]);
    call.charge_for_reading(&call.args[0])?;
    if wanted.is_null() {
        // Terraform refuses a bare null, and compares one that has a type.
        return Err(call.unsupported("of null"));
    }
    let verdicts: Vec<_> = items.iter().map(|item| item.equals(wanted)).collect();
    if !verdicts.contains(&Some(true)) && verdicts.contains(&None) {
        wholly_known(wanted).and(wholly_known(&call.args[0]))?;
        return Err(call.unsupported("of empty collections"));
    }
    call.bool(verdicts.contains(&Some(true)))
}

pub(super) fn slice(call: &mut Invocation) -> CallResult {
    let list = sequence(&call.args[0])?;
    let bounds = usize::try_from(call.integer(1)?).ok().zip(usize::try_from(call.integer(2)?).ok());
    let items = bounds
        .and_then(|(start, end)| list.items.get(start..end))
        .ok_or("the range is not in the list")?;
    Ok(Value::list(ordered_kind(list), items.iter().cloned(), call.at))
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
    call.args.iter().try_for_each(|argument| call.charge_for_reading(argument))?;
    for value in unify(call.args)? {
        if value.is_unknown() && value.as_text().is_none_or(|known| known.text.is_empty()) {
            return Err(unknown(&value));
        }
        if !value.is_null() && value.as_str() != Some("") {
            return Ok(value);
        }
    }
    Err("every argument is null or empty".into())
}

pub(super) fn coalescelist(call: &mut Invocation) -> CallResult {
    let given = call.args.iter().filter(|argument| !argument.is_null());
    given
        .clone()
        .filter(|value| value.is_wholly_known())
        .try_for_each(|value| sequence(value).map(drop))?;
    for argument in given {
        if !sequence(argument)?.items.is_empty() {
            return Ok(argument.clone());
        }
    }
    Err("every argument is empty".into())
}

pub(super) fn compact(call: &mut Invocation) -> CallResult {
    let items = call.list_of(0, Type::String)?;
    if let Some(item) = items
        .iter()
        .find(|item| item.is_unknown() && item.as_text().is_none_or(|t| t.text.is_empty()))
    {
        return Err(unknown(item));
    }
    Ok(call.list(items.iter().filter(|item| !item.is_null() && item.as_str() != Some("")).cloned()))
}

pub(super) fn distinct(call: &mut Invocation) -> CallResult {
    wholly_known(&call.args[0])?;
    let (items, mut seen) = (call.list_of(0, Type::Any)?, FxHashSet::default());
    Ok(call.list(items.iter().filter(|item| seen.insert(item.fingerprint())).cloned()))
}

pub(super) fn sort(call: &mut Invocation) -> CallResult {
    let items = call.list_of(0, Type::String)?;
    let mut keyed =
        items.iter().map(|item| Ok((text(item)?, item.clone()))).collect::<CallResult<Vec<_>>>()?;
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(call.list(keyed.into_iter().map(|(_, item)| item)))
}

pub(super) fn chunklist(call: &mut Invocation) -> CallResult {
    let items = call.list_of(0, Type::Any)?;
    let size = usize::try_from(call.integer(1)?).map_err(|_| "the size is negative")?;
    let chunks = items.chunks(if size == 0 { usize::MAX } else { size });
    Ok(call.list(chunks.map(|chunk| call.list(chunk.iter().cloned()))))
}

pub(super) fn matchkeys(call: &mut Invocation) -> CallResult {
    wholly_known(&call.args[1]).and(wholly_known(&call.args[2]))?;
    let (values, keys, wanted) =
        (call.list_of(0, Type::Any)?, call.list_of(1, Type::Any)?, call.list_of(2, Type::Any)?);
    if values.len() != keys.len() {
        return Err("there are not as many keys as values".into());
    }
    let unified = unify(&[&keys[..], &wanted[..]].concat())?;
    let wanted: FxHashSet<_> = unified[keys.len()..].iter().map(Value::fingerprint).collect();
    let matching =
        values.iter().zip(&unified).filter(|(_, key)| wanted.contains(&key.fingerprint()));
    Ok(call.list(matching.map(|(value, _)| value.clone())))
}

/// `alltrue` and `anytrue`: one element that is `decisive` settles the result.
pub(super) fn all_or_any(call: &mut Invocation, decisive: bool) -> CallResult {
    let items = call.list_of(0, Type::Bool)?;
    if items.iter().any(|item| !item.is_unknown() && item.as_bool().unwrap_or(false) == decisive) {
        return call.bool(decisive);
    }
    wholly_known(&call.args[0])?;
    call.bool(!decisive)
}

/// `keeps` is told whether an element of the first set is in another.
pub(super) fn filter_set(call: &mut Invocation, keeps: fn(bool) -> bool) -> CallResult {
    call.args.iter().try_for_each(|argument| wholly_known(argument).map(drop))?;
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

fn unified_sets(call: &mut Invocation) -> CallResult<Vec<Vec<Value>>> {
    let lists = (0..call.args.len())
        .map(|index| call.list_of(index, Type::Any).map(|items| call.list(items.to_vec())));
    let unified = unify(&lists.collect::<CallResult<Vec<_>>>()?)?;
    Ok(unified.iter().map(|list| list.as_items().unwrap_or_default().to_vec()).collect())
}

pub(super) fn setproduct(call: &mut Invocation) -> CallResult {
    let factors = (0..call.args.len())
        .map(|index| call.list_of(index, Type::Any))
        .collect::<CallResult<Vec<_>>>()?;
    let count = factors.iter().fold(1, |count: usize, factor| count.saturating_mul(factor.len()));
    let row_weight = call
        .args
        .iter()
        .zip(&factors)
        .map(|(list, items)| list.weight() / items.len().max(1))
        .sum();
    ValueError::check_size(count.saturating_mul(row_weight))?;
    call.cx.spend(count)?;
    let rows = (0..count).map(|row| {
        let mut stride = count;
        call.tuple(factors.iter().map(|factor| {
            stride /= factor.len();
            factor[row / stride % factor.len()].clone()
        }))
    });
    let rows = call.list(rows);
    let has_set = call
        .args
        .iter()
        .any(|argument| list(argument).is_ok_and(|list| list.kind == ListKind::Set));
    Ok(if has_set { types::convert(&rows, &Type::Set(Box::new(Type::Any)))? } else { rows })
}
