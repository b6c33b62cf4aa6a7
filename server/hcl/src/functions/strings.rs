//! Functions on strings. Those that people apply to YAML before decoding it keep origins and holes.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::arguments::{CallResult, Invocation, unknown};
use super::patterns;
use crate::types::Type;
use crate::value::{MappedText, TextBuilder, Value, ValueError};

pub(super) fn map(call: &mut Invocation, change: fn(&str) -> String) -> CallResult {
    Ok(call.string(change(&call.text(0)?)))
}

pub(super) fn test(call: &mut Invocation, predicate: fn(&str, &str) -> bool) -> CallResult {
    call.bool(predicate(&call.text(0)?, &call.text(1)?))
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
    match (capitals.next(), capitals.next()) {
        (Some(capital), None) => capital,
        _ => letter,
    }
}

pub(super) fn title(text: &str) -> String {
    let previous = std::iter::once(' ').chain(text.chars());
    text.chars()
        .zip(previous)
        .map(|(letter, previous)| if ends_word(previous) { capital(letter) } else { letter })
        .collect()
}

fn ends_word(character: char) -> bool {
    if character.is_ascii() {
        !character.is_ascii_alphanumeric() && character != '_'
    } else {
        character.is_whitespace()
    }
}

pub(super) fn strrev(text: &str) -> String {
    text.graphemes(true).rev().collect()
}

pub(super) fn substr(call: &mut Invocation) -> CallResult {
    let text = call.text(0)?;
    let offset = call.integer(1)?;
    let length = call.integer(2)?;
    let start = if offset < 0 {
        offset.saturating_add(text.graphemes(true).count() as i64).max(0)
    } else {
        offset
    };
    // With a negative offset, Terraform takes a length of zero to mean the rest.
    let length = match usize::try_from(length) {
        Ok(length) if length > 0 || offset >= 0 => length,
        _ => usize::MAX,
    };
    Ok(call.string(text.graphemes(true).skip(start as usize).take(length).collect::<String>()))
}

/// Implements the functions that cut something off the ends. `kept` takes the text and the second
/// argument, and returns the part that stays.
pub(super) fn trim(
    call: &mut Invocation,
    kept: for<'a> fn(&'a str, &str) -> &'a str,
) -> CallResult {
    let value = call.partial_text(0)?;
    let cut = if call.args.len() > 1 { call.text(1)? } else { "".into() };
    let mapped = MappedText::of(&value);
    let part = kept(&mapped.text, &cut);
    let trimmed =
        if part.len() == mapped.text.len() { value } else { mapped.trimmed_to(part, call.at) };
    Ok(trimmed.sensitive_if(call.args[1..].iter().any(|cut| cut.sensitive)))
}

pub(super) fn split(call: &mut Invocation) -> CallResult {
    let separator = call.text(0)?;
    // A hole may contain the separator, so the whole string must be known.
    call.text(1)?;
    let mapped = MappedText::of(&call.args[1]);
    let parts = mapped
        .text
        .split(separator.as_str())
        .filter(|part| !part.is_empty() || !separator.is_empty());
    ValueError::check_size(parts.clone().count() * size_of::<Value>() * 2)?;
    Ok(call.list(parts.map(|part| mapped.slice(mapped.range_of(part), call.at))))
}

pub(super) fn join(call: &mut Invocation) -> CallResult {
    let separator = call.text(0)?;
    let mut builder = TextBuilder::default();
    let mut is_first = true;
    for index in 1..call.args.len() {
        for item in call.list_of(index, Type::String)?.iter() {
            if !is_first {
                builder.push_unmapped(&separator);
            }
            is_first = false;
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
    let mapped = MappedText::of(&call.partial_text(1)?);
    let spaces = " ".repeat(width);
    let breaks = mapped.text.match_indices('\n').map(|(at, _)| (at + 1..at + 1, &spaces));
    splice(call, &mapped, breaks)
}

pub(super) fn replace(call: &mut Invocation) -> CallResult {
    let pattern = call.text(1)?;
    let replacement = call.text(2)?;
    // A hole may contain a match, or a part of one.
    if call.partial_text(0)?.is_unknown() {
        return Err(unknown(&call.args[0]));
    }
    let mapped = MappedText::of(&call.args[0]);
    let replaced = match pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        Some(pattern) => {
            let regex = patterns::compile(call, pattern)?;
            let matches = regex.captures_iter(&mapped.text).map(|matched| {
                let mut expanded = String::new();
                matched.expand(&replacement, &mut expanded);
                (matched.get_match().range(), expanded)
            });
            splice(call, &mapped, matches)?
        }
        None => {
            let matches = mapped.text.match_indices(pattern.as_str());
            splice(
                call,
                &mapped,
                matches.map(|(at, matched)| (at..at + matched.len(), &replacement)),
            )?
        }
    };
    Ok(replaced.sensitive_if(call.args[1].sensitive || call.args[2].sensitive))
}

/// Replaces ranges of a string with new text. The ranges must be in order.
fn splice(
    call: &Invocation,
    mapped: &MappedText,
    edits: impl Iterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> CallResult {
    let mut builder = TextBuilder::default();
    let mut done = 0;
    let mut replaces_secret = false;
    for (range, text) in edits {
        builder.copy_with_holes(mapped, done..range.start, |hole| hole < range.start);
        builder.push_unmapped(text.as_ref());
        ValueError::check_size(builder.weight())?;
        replaces_secret |= !range.is_empty()
            && mapped.pieces_touching(&range).iter().any(|piece| piece.is_sensitive());
        done = range.end;
    }
    builder.copy(mapped, done..mapped.text.len());
    Ok(builder.finish(call.at).sensitive_if(replaces_secret))
}
