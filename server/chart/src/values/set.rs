//! Parses the `NAME=VALUE` lines that set single values.
//!
//! Mirrors `pkg/strvals/parser.go` of Helm 2.17, which the provider still uses.

use std::iter::Peekable;
use std::str::Chars;

use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Span, Value};
use kubetf_kubernetes::{FieldPath, Json, Step};

use super::members;

/// Helm 3 has the same limits. Helm 2 would allocate a list of any length.
const MAX_INDEX: usize = 65_536;
const MAX_STEPS: usize = 30;

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub path: FieldPath,
    pub value: Json,
}

/// No variant holds any of the text, which may be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetError {
    /// A comma has started another name, and no `=` follows that.
    KeyWithoutValue,
    UnclosedList,
    BadIndex,
    ExceedsLimit,
}

/// Parses one line, which holds several assignments if it has commas. With `keeps_strings`, no
/// value becomes a boolean, an integer or null.
pub fn parse(line: &str, keeps_strings: bool) -> Result<Vec<Assignment>, SetError> {
    let mut parser = Parser { rest: line.chars().peekable(), keeps_strings };
    let mut assignments = Vec::new();
    while parser.rest.peek().is_some() {
        let path = parser.path()?;
        let value = parser.value()?;
        assignments.push(Assignment { path, value });
    }
    Ok(assignments)
}

/// Spells a path as the name of an assignment.
pub fn format_name(path: &FieldPath) -> String {
    let mut name = String::new();
    for step in &path.0 {
        match step {
            Step::Index(index) => name += &format!("[{index}]"),
            Step::Key(key) if name.is_empty() => name += &escape(key, &['.', ',', '=', '[']),
            Step::Key(key) => name += &format!(".{}", escape(key, &['.', ',', '=', '['])),
        }
    }
    name
}

/// Spells a string as the value of an assignment.
pub fn format_value(text: &str) -> String {
    let escaped = escape(text, &[',']);
    if escaped.starts_with('{') { format!("\\{escaped}") } else { escaped }
}

fn escape(text: &str, special: &[char]) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character == '\\' || special.contains(&character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
    keeps_strings: bool,
}

impl Parser<'_> {
    /// Reads a name, and the `=` after it.
    fn path(&mut self) -> Result<FieldPath, SetError> {
        let mut steps = Vec::new();
        loop {
            let (key, mut stop) = self.until(&['=', '[', ',', '.']);
            steps.push(Step::Key(key.into()));
            while stop == Some('[') {
                steps.push(Step::Index(self.index()?));
                let (between, next) = self.until(&['[', '.', '=']);
                if !between.is_empty() {
                    return Err(SetError::BadIndex);
                }
                stop = next;
            }
            match stop {
                _ if steps.len() > MAX_STEPS => return Err(SetError::ExceedsLimit),
                Some('=') => return Ok(FieldPath(steps)),
                Some('.') => {}
                _ => return Err(SetError::KeyWithoutValue),
            }
        }
    }

    fn index(&mut self) -> Result<usize, SetError> {
        let (digits, stop) = self.until(&[']']);
        match digits.parse() {
            Ok(index) if index > MAX_INDEX => Err(SetError::ExceedsLimit),
            Ok(index) if stop.is_some() => Ok(index),
            _ => Err(SetError::BadIndex),
        }
    }

    /// Reads a value, and the comma after it.
    fn value(&mut self) -> Result<Json, SetError> {
        if self.rest.next_if_eq(&'{').is_none() {
            let (text, _) = self.until(&[',']);
            return Ok(self.scalar(&text));
        }
        let mut items = Vec::new();
        loop {
            let (text, stop) = self.until(&[',', '}']);
            items.push(self.scalar(&text));
            if stop.ok_or(SetError::UnclosedList)? == '}' {
                self.rest.next_if_eq(&',');
                return Ok(Json::List(items.into()));
            }
        }
    }

    fn scalar(&self, text: &str) -> Json {
        if self.keeps_strings {
            return text.into();
        }
        match text.to_ascii_lowercase().as_str() {
            "true" => Json::Bool(true),
            "false" => Json::Bool(false),
            "null" => Json::Null,
            "0" => Json::Int(0),
            _ if text.starts_with('0') => text.into(),
            _ => text.parse().map_or_else(|_| text.into(), Json::Int),
        }
    }

    /// Reads up to one of the stops, and returns which it was. A backslash escapes any character.
    fn until(&mut self, stops: &[char]) -> (String, Option<char>) {
        let mut text = String::new();
        while let Some(character) = self.rest.next() {
            match character {
                _ if stops.contains(&character) => return (text, Some(character)),
                '\\' => text.extend(self.rest.next()),
                _ => text.push(character),
            }
        }
        (text, None)
    }
}

/// Where an assignment is written.
#[derive(Clone, Copy)]
pub struct Written {
    pub name: Span,
    pub value: Span,
}

/// Sets one value in a tree of values. The error is the number of steps to a value that is in the
/// way, because it is not the map or the list that the path goes through. Helm panics on that.
pub fn assign(tree: &Value, path: &[Step], value: Value, at: Written) -> Result<Value, usize> {
    let Some((step, rest)) = path.split_first() else { return Ok(value) };
    let old = kubetf_conversion::child(tree, step).cloned();
    let old = old.map(|old| old.sensitive_if(tree.sensitive));
    let child = match (old, rest.first()) {
        (_, None) => value,
        (Some(old), Some(next)) if fits(&old, next) => {
            assign(&old, rest, value, at).map_err(|depth| depth + 1)?
        }
        (Some(old), Some(next)) if !is_replaced(step, &old, next) => return Err(1),
        (_, Some(next)) => assign(&empty_for(next, tree, at.name), rest, value, at)?,
    };

    match step {
        Step::Key(key) => {
            let kept_span = tree.entry(key).filter(|_| !rest.is_empty()).map(|old| old.key_span);
            let key_span = kept_span.unwrap_or(at.name);
            let entry = Entry { key: key.clone(), key_span, value_span: at.value, value: child };
            let is_open = tree.as_object().is_none_or(|map| map.is_open);
            Ok(Value::object(members(tree).chain([entry]).collect(), is_open, tree.origin))
        }
        Step::Index(_) if tree.is_unknown() => Ok(tree.clone().sensitive_if(child.sensitive)),
        Step::Index(index) => {
            let items = tree.as_items().unwrap_or_default().iter();
            let mut items: Vec<_> =
                items.map(|item| item.clone().sensitive_if(tree.sensitive)).collect();
            items.resize(items.len().max(index + 1), Value::null(Span::NOWHERE));
            items[*index] = child;
            Ok(Value::list(ListKind::Tuple, items, tree.origin))
        }
    }
}

fn fits(value: &Value, step: &Step) -> bool {
    match step {
        _ if value.is_unknown() => true,
        Step::Key(_) => value.as_object().is_some(),
        Step::Index(_) => value.as_items().is_some(),
    }
}

/// An item of a list gives way to a map, and a null item also to a list.
fn is_replaced(step: &Step, old: &Value, next: &Step) -> bool {
    matches!(step, Step::Index(_)) && (matches!(next, Step::Key(_)) || old.is_null())
}

/// A parent whose keys are not all known may have the child already.
fn empty_for(step: &Step, parent: &Value, origin: Span) -> Value {
    let may_exist = parent.is_unknown() || parent.as_object().is_some_and(|map| map.is_open);
    match step {
        Step::Key(_) => Value::object(Vec::new(), may_exist, origin),
        Step::Index(_) if may_exist => {
            Value::unknown(parent.unknown_reason().unwrap_or_default(), origin)
        }
        Step::Index(_) => Value::list(ListKind::Tuple, [], origin),
    }
}
