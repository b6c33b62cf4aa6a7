//! A cursor into an object. It knows its own path, and tells an absent value from an unknown one.

use std::rc::Rc;

use smol_str::SmolStr;

use crate::json::{Json, split_dotted};
use crate::path::{FieldPath, Step};
use crate::quantity::Quantity;

#[derive(Clone)]
pub struct Field<'a> {
    /// This is `Null` where nothing is written, and `Unknown` at or below anything unknown.
    pub value: &'a Json,
    last_link: Option<Rc<PathLink>>,
}

/// A path as a linked list, so that a child shares its parent's steps and copies none.
struct PathLink {
    parent: Option<Rc<PathLink>>,
    step: Step,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Json) -> Field<'a> {
        Field { value, last_link: None }
    }

    /// Follows keys that are joined by dots, as in `object.get("metadata.name")`.
    pub fn get(&self, keys: &str) -> Field<'a> {
        split_dotted(keys).fold(self.clone(), |field, key| field.key(key))
    }

    /// Follows one key, which may contain dots.
    pub fn key(&self, key: &str) -> Field<'a> {
        let may_have_key = self.is_unknown() || self.value.is_open();
        let fallback = if may_have_key { &Json::Unknown } else { &Json::Null };
        self.child(Step::Key(key.into()), self.value.get(key).unwrap_or(fallback))
    }

    pub fn items(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        let list = self.clone();
        let items = self.value.items().iter().enumerate();
        items.map(move |(index, item)| list.child(Step::Index(index), item))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a SmolStr, Field<'a>)> + use<'a> {
        let map = self.clone();
        let entries = self.value.entries().iter();
        entries.map(move |(key, member)| (key, map.child(Step::Key(key.clone()), member)))
    }

    /// Returns every written field that matches a pattern such as `containers.*.name`, where `*`
    /// means each item of a list.
    pub fn select(&self, pattern: &str) -> Vec<Field<'a>> {
        let mut fields = Vec::new();
        self.add_matches(pattern, &mut fields);
        fields
    }

    fn add_matches(&self, pattern: &str, matches: &mut Vec<Field<'a>>) {
        let (key, rest) = match pattern.split_once(['.']) {
            Some((key, rest)) => (key, Some(rest)),
            None => (pattern, None),
        };
        let mut follow = |child: Field<'a>| match rest {
            Some(rest) => child.add_matches(rest, matches),
            None => matches.push(child),
        };
        if key == "*" {
            self.items().for_each(follow);
        } else if let Some(member) = self.value.get(key) {
            follow(self.child(Step::Key(key.into()), member));
        }
    }

    fn child(&self, step: Step, value: &'a Json) -> Field<'a> {
        let link = PathLink { parent: self.last_link.clone(), step };
        Field { value, last_link: Some(Rc::new(link)) }
    }

    pub fn path(&self) -> FieldPath {
        let links = std::iter::successors(self.last_link.as_deref(), |link| link.parent.as_deref());
        let mut steps: Vec<_> = links.map(|link| link.step.clone()).collect();
        steps.reverse();
        FieldPath(steps)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.value, Json::Unknown)
    }

    /// Whether the field is known to be absent or null.
    pub fn is_null(&self) -> bool {
        matches!(self.value, Json::Null)
    }

    /// Whether the field is known to be absent, null, `""` or `[]`.
    pub fn is_unset(&self) -> bool {
        match self.value {
            Json::Null => true,
            Json::String(text) => text.is_empty(),
            Json::List(items) => items.is_empty(),
            _ => false,
        }
    }

    /// Whether the field is known to have a value. An unknown field is neither set nor unset.
    pub fn is_set(&self) -> bool {
        !self.is_unknown() && !self.is_unset()
    }

    pub fn is(&self, text: &str) -> bool {
        self.value.as_str() == Some(text)
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value, Json::Bool(true))
    }

    pub fn is_null_or_false(&self) -> bool {
        matches!(self.value, Json::Null | Json::Bool(false))
    }

    /// Returns the field's string, unless it is empty.
    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str().filter(|text| !text.is_empty())
    }

    /// Returns the field's string, or `default` if the field is unset.
    pub fn text_or(&self, default: &'a str) -> Option<&'a str> {
        if self.is_unset() { Some(default) } else { self.text() }
    }

    pub fn int(&self) -> Option<i64> {
        self.value.as_int()
    }

    pub fn quantity(&self) -> Option<Quantity> {
        Quantity::from_json(self.value)
    }
}
