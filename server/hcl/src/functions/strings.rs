//! Functions of strings. Those that people apply to YAML before it is decoded keep origins and
//! holes.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::arguments::{CallResult, Invocation, unknown};
use crate::types::Type;
use crate::value::{MappedText, TextBuilder, Value, ValueError};

pub(super) fn map(call: &mut Invocation, change: fn(&str) -> String) -> CallResult {
    Ok(call.string(change(&call.text(0)?)))
}

pub(super) fn test(call: &mut Invocation, holds: fn(&str, &str) -> bool) -> CallResult {
    call.bool(holds(&call.text(0)?, &call.text(1)?))
}

/// Go changes case one character at a time, so `ß` stays as it is.
pub(super) fn upper(text: &str) -> String {
    text.chars().map(capital).collect()
}

pub(super) fn lower(text: &str) -> String {
    text.chars().map(|letter| letter.to_lowercase().next().unwrap_or(letter)).collect()
}

fn capital(letter: char) -> char {
    let mut capitals = letter.to_uppercase();
    capitals.next().filter(|_| capitals.next().is_none()).unwrap_or(letter)
}

pub(super) fn title(text: &str) -> String {
    let ends_word = |c: char| {
        if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() }
    };
    let before = std::iter::once(' ').chain(text.chars());
    text.chars()
        .zip(before)
        .map(|(letter, before)| if ends_word(before) { capital(letter) } else { letter })
        .collect()
}

pub(super) fn strrev(text: &str) -> String {
    text.graphemes(true).rev().collect()
}

pub(super) fn substr(call: &mut Invocation) -> CallResult {
    let (text, offset, length) = (call.text(0)?, call.integer(1)?, call.integer(2)?);
    let start = if offset < 0 {
        offset.saturating_add(text.graphemes(true).count() as i64).max(0)
    } else {
        offset
    };
    // With a negative offset, Terraform takes a length of zero to mean the rest.
    let length = usize::try_from(length)
        .ok()
        .filter(|length| *length > 0 || offset >= 0)
        .unwrap_or(usize::MAX);
    Ok(call.string(text.graphemes(true).skip(start as usize).take(length).collect::<String>()))
}

/// The functions that cut something off the ends. `kept` gives the part that stays, given the
/// second argument.
pub(super) fn trim(
    call: &mut Invocation,
    kept: for<'a> fn(&'a str, &str) -> &'a str,
) -> CallResult {
    let value = call.partial_text(0)?;
    let cut = if call.args.len() > 1 { call.text(1)? } else { "".into() };
    let traced = MappedText::of(&value);
    let part = kept(&traced.text, &cut);
    let trimmed =
        if part.len() == traced.text.len() { value } else { traced.trimmed_to(part, call.at) };
    Ok(trimmed.sensitive_if(call.args[1..].iter().any(|cut| cut.sensitive)))
}

/// A hole may hold the separator, so the string must be known.
pub(super) fn split(call: &mut Invocation) -> CallResult {
    let (separator, _) = (call.text(0)?, call.text(1)?);
    let traced = MappedText::of(&call.args[1]);
    let parts = traced
        .text
        .split(separator.as_str())
        .filter(|part| !part.is_empty() || !separator.is_empty());
    ValueError::check_size(parts.clone().count() * size_of::<Value>() * 2)?;
    Ok(call.list(parts.map(|part| traced.slice(traced.range_of(part), call.at))))
}

pub(super) fn join(call: &mut Invocation) -> CallResult {
    let separator = call.text(0)?;
    let mut builder = TextBuilder::default();
    let mut is_first = true;
    for index in 1..call.args.len() {
        for item in call.list_of(index, Type::String)?.iter() {
            if !std::mem::take(&mut is_first) {
                builder.push_unmapped(&separator);
            }
            builder.interpolate(item, item.origin)?;
            ValueError::check_size(builder.weight())?;
        }
    }
    Ok(builder.finish(call.at).sensitive_if(call.args[0].sensitive))
}

pub(super) fn indent(call: &mut Invocation) -> CallResult {
    let width =
        usize::try_from(call.integer(0)?).map_err(|_| "the number of spaces is negative")?;
    ValueError::check_size(width)?;
    let traced = MappedText::of(&call.partial_text(1)?);
    let spaces = " ".repeat(width);
    let breaks = traced.text.match_indices('\n').map(|(at, _)| (at + 1..at + 1, &spaces));
    splice(call, &traced, breaks)
}

pub(super) fn replace(call: &mut Invocation) -> CallResult {
    let (pattern, replacement) = (call.text(1)?, call.text(2)?);
    // A hole may hold a match, or part of one.
    if call.partial_text(0)?.is_unknown() {
        return Err(unknown(&call.args[0]));
    }
    let traced = MappedText::of(&call.args[0]);
    let replaced = match pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        Some(pattern) => {
            let regex = super::patterns::compile(call, pattern)?;
            let matches = regex.captures_iter(&traced.text).map(|found| {
                let mut expanded = String::new();
                found.expand(&replacement, &mut expanded);
                (found.get_match().range(), expanded)
            });
            splice(call, &traced, matches)?
        }
        None => {
            let matches = traced.text.match_indices(pattern.as_str());
            splice(call, &traced, matches.map(|(at, found)| (at..at + found.len(), &replacement)))?
        }
    };
    Ok(replaced.sensitive_if(call.args[1].sensitive || call.args[2].sensitive))
}

/// Puts new text in place of ranges, which come in order.
fn splice(
    call: &Invocation,
    traced: &MappedText,
    edits: impl Iterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> CallResult {
    let mut builder = TextBuilder::default();
    let mut done = 0;
    let mut replaces_secret = false;
    for (range, text) in edits {
        builder.copy_with_holes(traced, done..range.start, |hole| hole < range.start);
        builder.push_unmapped(text.as_ref());
        ValueError::check_size(builder.weight())?;
        replaces_secret |= !range.is_empty()
            && traced.pieces_touching(&range).iter().any(|piece| piece.is_sensitive());
        done = range.end;
    }
    builder.copy(traced, done..traced.text.len());
    Ok(builder.finish(call.at).sensitive_if(replaces_secret))
}
