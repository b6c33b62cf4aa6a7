//! A cursor into an object that knows its path, and tells "not written" from "not known".

use std::rc::Rc;

use smol_str::SmolStr;

use crate::json::Json;
use crate::path::{FieldPath, Step};
use crate::quantity::Quantity;

#[derive(Clone)]
pub(crate) struct Field<'a> {
    /// `Null` where nothing is written, and `Unknown` at or below anything unknown.
    pub value: &'a Json,
    trail: Option<Rc<PathLink>>,
}

struct PathLink {
    parent: Option<Rc<PathLink>>,
    step: Step,
}

impl<'a> Field<'a> {
    pub fn root(node: &'a Json) -> Field<'a> {
        Field { value: node, trail: None }
    }

    /// Follows dotted keys.
    pub fn get(&self, keys: &str) -> Field<'a> {
        keys.split('.').fold(self.clone(), |field, key| field.key(key))
    }

    pub fn key(&self, key: &str) -> Field<'a> {
        let is_uncertain = self.is_unknown() || self.value.is_open();
        let absent = if is_uncertain { &Json::Unknown } else { &Json::Null };
        self.child(Step::Key(key.into()), self.value.get(key).unwrap_or(absent))
    }

    pub fn items(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        let list = self.clone();
        self.value
            .items()
            .iter()
            .enumerate()
            .map(move |(index, item)| list.child(Step::Index(index), item))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a SmolStr, Field<'a>)> + use<'a> {
        let map = self.clone();
        self.value
            .entries()
            .iter()
            .map(move |(key, member)| (key, map.child(Step::Key(key.clone()), member)))
    }

    /// Every field that a dotted pattern reaches, where `*` stands for each item of a list.
    pub fn select(&self, pattern: &str) -> Vec<Field<'a>> {
        pattern.split('.').fold(vec![self.clone()], |fields, key| match key {
            "*" => fields.iter().flat_map(Field::items).collect(),
            _ => fields
                .iter()
                .filter(|field| field.value.get(key).is_some())
                .map(|field| field.key(key))
                .collect(),
        })
    }

    fn child(&self, step: Step, node: &'a Json) -> Field<'a> {
        Field { value: node, trail: Some(Rc::new(PathLink { parent: self.trail.clone(), step })) }
    }

    pub fn path(&self) -> FieldPath {
        let trail = std::iter::successors(self.trail.as_deref(), |trail| trail.parent.as_deref());
        let mut steps: Vec<_> = trail.map(|trail| trail.step.clone()).collect();
        steps.reverse();
        FieldPath(steps)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.value, Json::Unknown)
    }

    /// Known to be absent, null, `""` or `[]`.
    pub fn is_unset(&self) -> bool {
        match self.value {
            Json::Null => true,
            Json::String(text) => text.is_empty(),
            Json::List(items) => items.is_empty(),
            _ => false,
        }
    }

    pub fn is_set(&self) -> bool {
        !self.is_unknown() && !self.is_unset()
    }

    /// A string that is not empty.
    pub fn text(&self) -> Option<&'a str> {
        self.value.as_str().filter(|text| !text.is_empty())
    }

    /// The string, or `default` where it is unset.
    pub fn text_or(&self, default: &'a str) -> Option<&'a str> {
        if self.is_unset() { Some(default) } else { self.text() }
    }

    pub fn is(&self, text: &str) -> bool {
        self.value.as_str() == Some(text)
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value, Json::Bool(true))
    }

    pub fn int(&self) -> Option<i64> {
        self.value.as_int()
    }

    pub fn quantity(&self) -> Option<Quantity> {
        Quantity::from_json(self.value)
    }
}
