//! Regular expressions, written in Go's syntax.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Captures, Match, Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::arguments::{CallResult, Invocation};
use crate::value::{Entry, Value, ValueError};

const MAX_CACHED_PATTERNS: usize = 64;

thread_local! {
    /// A pattern in a `for` is used many times, and compiling costs far more than matching.
    static COMPILED: RefCell<FxHashMap<String, Rc<Regex>>> = RefCell::default();
}

pub(super) fn regex(call: &mut Invocation) -> CallResult {
    let pattern = call.text(0)?;
    let text = call.text(1)?;
    let regex = compile_with_groups(call, &pattern)?;
    Ok(groups(call, &regex, &regex.captures(&text).ok_or("the pattern does not match")?))
}

pub(super) fn regexall(call: &mut Invocation) -> CallResult {
    let pattern = call.text(0)?;
    let text = call.text(1)?;
    let regex = compile_with_groups(call, &pattern)?;

    let mut matches = Vec::new();
    let mut weight = 0;
    for captures in regex.captures_iter(&text) {
        let value = groups(call, &regex, &captures);
        weight += value.weight();
        ValueError::check_size(weight)?;
        matches.push(value);
    }
    Ok(call.list(matches))
}

fn compile_with_groups(call: &mut Invocation, pattern: &str) -> CallResult<Rc<Regex>> {
    let regex = compile(call, pattern)?;
    let named = regex.capture_names().flatten().count();
    if named > 0 && named + 1 < regex.captures_len() {
        return Err("the pattern has both named and unnamed groups".into());
    }
    Ok(regex)
}

/// Converts a match: to a string if the pattern has no groups, to a tuple if they are unnamed, and
/// to an object if they are named.
fn groups(call: &Invocation, regex: &Regex, captures: &Captures) -> Value {
    if captures.len() == 1 {
        return group_value(call, captures.get(0));
    }
    let names = regex.capture_names().flatten();
    let named: Vec<_> = names
        .map(|name| Entry::at(name, group_value(call, captures.name(name)), call.at))
        .collect();
    if named.is_empty() {
        return call.tuple(captures.iter().skip(1).map(|group| group_value(call, group)));
    }
    Value::object(named, false, call.at)
}

fn group_value(call: &Invocation, group: Option<Match>) -> Value {
    group.map_or(Value::null(call.at), |group| call.string(group.as_str()))
}

/// A pattern that does not compile here may still compile in Go, so it gives an unknown value and
/// not an error.
pub(super) fn compile(call: &mut Invocation, pattern: &str) -> CallResult<Rc<Regex>> {
    if let Some(regex) = COMPILED.with_borrow(|compiled| compiled.get(pattern).cloned()) {
        return Ok(regex);
    }
    call.cx.spend(1000)?;
    let built = translate(pattern)
        .and_then(|pattern| RegexBuilder::new(&pattern).size_limit(1 << 20).build().ok());
    let regex = Rc::new(built.ok_or_else(|| call.unsupported("with this pattern"))?);
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() == MAX_CACHED_PATTERNS {
            compiled.clear();
        }
        compiled.insert(pattern.to_owned(), regex.clone());
    });
    Ok(regex)
}

/// Rewrites a pattern of Go for the `regex` crate. In Go, `\d`, `\w`, `\s` and `\b` are ASCII,
/// classes do not nest, and a brace that starts no count is a literal brace.
fn translate(pattern: &str) -> Option<String> {
    let mut out = String::new();
    let mut class_start = None;
    let mut rest = pattern;
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        match (next, class_start) {
            ('\\', _) => length = translate_escape(rest, &mut out)?,
            ('[', None) => {
                length = if rest.starts_with("[^") { 2 } else { 1 };
                out.push_str(&rest[..length]);
                class_start = Some(out.len());
            }
            ('[', Some(_)) if rest.starts_with("[:") && rest.contains(":]") => {
                length = rest.find(":]")? + 2;
                out.push_str(&rest[..length]);
            }
            (']', Some(start)) if out.len() > start => {
                out.push(']');
                class_start = None;
            }
            ('-', Some(_)) if rest.starts_with("--") => return None,
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', next]),
            ('{', None) if !starts_with_count(rest) => out.push_str("\\{"),
            _ => out.push(next),
        }
        rest = &rest[length..];
    }
    Some(out)
}

/// Translates the escape that `rest` starts with, and returns its length.
fn translate_escape(rest: &str, out: &mut String) -> Option<usize> {
    let escaped = rest[1..].chars().next()?;
    let mut length = 1 + escaped.len_utf8();
    match escaped {
        'd' => out.push_str("[0-9]"),
        'D' => out.push_str("[^0-9]"),
        'w' => out.push_str("[0-9A-Za-z_]"),
        'W' => out.push_str("[^0-9A-Za-z_]"),
        's' => out.push_str(r"[\t\n\f\r ]"),
        'S' => out.push_str(r"[^\t\n\f\r ]"),
        'b' => out.push_str(r"(?-u:\b)"),
        '<' | '>' => out.push(escaped),
        'B' | 'u' | 'U' => return None,
        _ => {
            if matches!(escaped, 'p' | 'P' | 'x') && rest[length..].starts_with('{') {
                length = rest.find('}')? + 1;
            }
            out.push_str(&rest[..length]);
        }
    }
    Some(length)
}

fn starts_with_count(rest: &str) -> bool {
    rest[1..].split_once('}').is_some_and(|(count, _)| {
        count.starts_with(|c: char| c.is_ascii_digit())
            && count.bytes().all(|c| c.is_ascii_digit() || c == b',')
    })
}
