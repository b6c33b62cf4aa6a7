//! A cursor into an object. It knows its own path, and tells an absent value from an unknown one.

use std::cell::OnceCell;
use std::rc::Rc;

use smol_str::SmolStr;

use crate::json::{Json, split_dotted};
use crate::path::{FieldPath, Step};
use crate::quantity::Quantity;

#[derive(Clone)]
pub struct Field<'a> {
    /// This is `Null` where nothing is written, and `Unknown` at or below anything unknown.
    pub value: &'a Json,
    link: PathLink,
    /// This is made for the first child. Most fields have none, and so allocate nothing.
    shared_link: OnceCell<Rc<PathLink>>,
}

/// A path as a linked list, so that a child shares its parent's steps and copies none.
#[derive(Clone)]
enum PathLink {
    Root,
    Step(Rc<PathLink>, Step),
    DottedKeys(Rc<PathLink>, &'static str),
}

impl PathLink {
    fn to_path(&self) -> FieldPath {
        match self {
            PathLink::Root => FieldPath::default(),
            PathLink::Step(parent, step) => {
                let mut path = parent.to_path();
                path.0.push(step.clone());
                path
            }
            PathLink::DottedKeys(parent, keys) => {
                let mut path = parent.to_path();
                path.0.extend(split_dotted(keys).map(|key| Step::Key(key.into())));
                path
            }
        }
    }
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Json) -> Field<'a> {
        Field::new(value, PathLink::Root)
    }

    fn new(value: &'a Json, link: PathLink) -> Field<'a> {
        Field { value, link, shared_link: OnceCell::new() }
    }

    /// Follows keys that are joined by dots, as in `object.get("metadata.name")`.
    pub fn get(&self, keys: &'static str) -> Field<'a> {
        let value = match self.value {
            Json::Map(_) => split_dotted(keys).fold(self.value, member),
            // Rules ask for many fields below one that is not written, and all are alike.
            other => member(other, keys),
        };
        Field::new(value, PathLink::DottedKeys(self.shared_link(), keys))
    }

    /// Follows one key, which may contain dots.
    pub fn key(&self, key: &str) -> Field<'a> {
        self.child(Step::Key(key.into()), member(self.value, key))
    }

    pub fn items(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        let items = self.value.items().iter().enumerate();
        self.children(items.map(|(index, item)| (Step::Index(index), item)))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a SmolStr, Field<'a>)> + use<'a> {
        let entries = self.value.entries();
        let members = entries.iter().map(|(key, member)| (Step::Key(key.clone()), member));
        entries.iter().map(|(key, _)| key).zip(self.children(members))
    }

    fn children<I: ExactSizeIterator<Item = (Step, &'a Json)>>(
        &self,
        children: I,
    ) -> impl Iterator<Item = Field<'a>> + use<'a, I> {
        let parent = (children.len() > 0).then(|| self.shared_link());
        children.filter_map(move |(step, value)| {
            Some(Field::new(value, PathLink::Step(parent.clone()?, step)))
        })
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
        Field::new(value, PathLink::Step(self.shared_link(), step))
    }

    fn shared_link(&self) -> Rc<PathLink> {
        self.shared_link.get_or_init(|| Rc::new(self.link.clone())).clone()
    }

    pub fn path(&self) -> FieldPath {
        self.link.to_path()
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

/// Where the key is not written, the member is null, or unknown if the map may yet have it.
fn member<'a>(map: &'a Json, key: &str) -> &'a Json {
    match map.get(key) {
        Some(member) => member,
        None if matches!(map, Json::Unknown) || map.is_open() => &Json::Unknown,
        None => &Json::Null,
    }
}
