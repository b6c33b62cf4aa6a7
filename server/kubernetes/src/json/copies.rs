//! Makes changed copies of a value. A copy shares the unchanged parts with its original.

use smol_str::SmolStr;

use super::{Json, JsonMap};
use crate::path::Step;

impl Json {
    /// Returns a copy with the field set to `value`, adding any parents that are missing. If
    /// `value` is `None`, a map loses the key and a list's item becomes null.
    pub fn with_field(&self, path: &[Step], value: Option<Json>) -> Json {
        match path {
            [] => value.unwrap_or_default(),
            [Step::Index(index), rest @ ..] => self.with_item(*index, rest, value),
            [Step::Key(key), rest @ ..] => self.with_member(key, rest, value),
        }
    }

    fn with_item(&self, index: usize, rest: &[Step], value: Option<Json>) -> Json {
        let length = self.items().len();
        let appends = index == length && value.is_some();
        if !matches!(self, Json::List(_) | Json::Null) || (index >= length && !appends) {
            return self.clone();
        }

        let mut items = self.items().to_vec();
        if appends {
            items.push(Json::Null);
        }
        items[index] = items[index].with_field(rest, value);
        Json::List(items.into())
    }

    fn with_member(&self, key: &SmolStr, rest: &[Step], value: Option<Json>) -> Json {
        if !matches!(self, Json::Map(_) | Json::Null) {
            return self.clone();
        }
        let position = self.entries().binary_search_by(|(name, _)| name.cmp(key));
        if position.is_err() && value.is_none() {
            return self.clone();
        }

        let mut entries = self.entries().to_vec();
        match position {
            Err(index) => entries.insert(index, (key.clone(), Json::Null.with_field(rest, value))),
            Ok(index) if value.is_none() && rest.is_empty() => _ = entries.remove(index),
            Ok(index) => entries[index].1 = entries[index].1.with_field(rest, value),
        }
        self.with_entries(entries)
    }

    /// The keys must be sorted and distinct.
    fn with_entries(&self, entries: Vec<(SmolStr, Json)>) -> Json {
        Json::Map(JsonMap::from_sorted(entries.into_iter(), self.is_open()))
    }

    /// Returns a copy in which `replace` has replaced some members or items, or `None` if it has
    /// replaced none. It is given a member's key, and `None` for an item.
    pub fn with_children_replaced(
        &self,
        replace: impl Fn(Option<&str>, &Json) -> Option<Json>,
    ) -> Option<Json> {
        let (mut entries, mut items) = (None, None);
        for (index, (key, member)) in self.entries().iter().enumerate() {
            if let Some(member) = replace(Some(key), member) {
                entries.get_or_insert_with(|| self.entries().to_vec())[index].1 = member;
            }
        }
        for (index, item) in self.items().iter().enumerate() {
            if let Some(item) = replace(None, item) {
                items.get_or_insert_with(|| self.items().to_vec())[index] = item;
            }
        }
        let list = items.map(|items| Json::List(items.into()));
        list.or_else(|| Some(self.with_entries(entries?)))
    }

    /// Rebuilds the value from the parts of `similar` that are equal to its own. That saves much
    /// memory, because objects from one template differ in only a few fields.
    pub fn sharing_with(&self, similar: &Json) -> Json {
        match self {
            _ if self == similar => similar.clone(),
            Json::Map(map) => {
                let members = map.entries().iter().map(|(key, member)| {
                    (key.clone(), member.sharing_with(similar.get(key).unwrap_or(&Json::Null)))
                });
                Json::Map(JsonMap::from_sorted(members, map.open))
            }
            Json::List(items) => {
                let others = similar.items().iter().chain(std::iter::repeat(&Json::Null));
                Json::List(items.iter().zip(others).map(|(a, b)| a.sharing_with(b)).collect())
            }
            _ => self.clone(),
        }
    }

    /// Drops the null members of maps, at any depth.
    pub fn without_nulls(&self) -> Json {
        match self {
            _ if !self.has_null_member() => self.clone(),
            Json::List(items) => Json::List(items.iter().map(Json::without_nulls).collect()),
            Json::Map(map) => {
                let entries = map
                    .entries()
                    .iter()
                    .filter(|(_, member)| !member.is_null())
                    .map(|(key, member)| (key.clone(), member.without_nulls()));
                Json::Map(JsonMap::from_iter(entries).with_open(map.open))
            }
            other => other.clone(),
        }
    }

    fn has_null_member(&self) -> bool {
        let mut members = self.entries().iter().map(|(_, member)| member);
        members.any(|member| member.is_null() || member.has_null_member())
            || self.items().iter().any(Json::has_null_member)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Json {
        serde_json::from_str(text).unwrap()
    }

    fn address_of_ports(pod: &Json) -> *const Json {
        pod.get("containers").unwrap().items()[0].get("ports").unwrap().items().as_ptr()
    }

    #[test]
    fn a_value_takes_no_more_room_than_a_string() {
        assert_eq!(size_of::<Json>(), size_of::<SmolStr>());
    }

    #[test]
    fn equal_parts_are_held_once() {
        let first = parse(r#"{"name":"a","containers":[{"image":"a","ports":[80,443]}]}"#);
        let second = parse(r#"{"name":"b","containers":[{"image":"b","ports":[80,443]},{}]}"#);
        let shared = second.sharing_with(&first);
        assert_eq!(shared, second);
        assert_eq!(address_of_ports(&shared), address_of_ports(&first));
    }
}
