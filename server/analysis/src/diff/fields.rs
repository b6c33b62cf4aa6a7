//! Finds the fields in which two revisions of an object differ, and writes them as lines.

use kubetf_kubernetes::{FieldPath, Json, Step};
use kubetf_provider::secrets::MASK;
use similar::{ChangeTag, TextDiff};

use super::{prefix_lines, yaml_lines};
use crate::base::ComparedObject;
use crate::object::Object;

/// A text of several lines is shown with this many unchanged lines around each change.
const CONTEXT_LINES: usize = 2;

/// A field's path on each side that has it. An item of a list may have moved.
pub(super) struct FieldChange {
    pub old: Option<FieldPath>,
    pub new: Option<FieldPath>,
}

pub(super) fn changes(old: &Json, new: &Json) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    compare(Some((FieldPath::default(), old)), Some((FieldPath::default(), new)), &mut changes);
    changes
}

type Side<'a> = Option<(FieldPath, &'a Json)>;

fn compare(old: Side<'_>, new: Side<'_>, changes: &mut Vec<FieldChange>) {
    let steps = match (&old, &new) {
        (Some((_, old)), Some((_, new))) if old.equals(new) => return,
        (Some((_, Json::Map(old))), Some((_, Json::Map(new)))) => {
            let removed = old.entries().iter().filter(|(key, _)| new.get(key).is_none());
            let keys = new.entries().iter().chain(removed);
            keys.map(|(key, _)| [(); 2].map(|()| Some(Step::Key(key.clone())))).collect()
        }
        (Some((_, Json::List(old))), Some((_, Json::List(new)))) => paired_items(old, new),
        _ => {
            let [old, new] = [old, new].map(|side| side.map(|(path, _)| path));
            return changes.push(FieldChange { old, new });
        }
    };
    for [old_step, new_step] in steps {
        compare(child(&old, old_step), child(&new, new_step), changes);
    }
}

fn child<'a>(parent: &Side<'a>, step: Option<Step>) -> Side<'a> {
    let ((path, value), step) = parent.as_ref().zip(step)?;
    let child = value.child(&step)?;
    Some((path.child(step), child))
}

/// Pairs the items that have the same name or the same value, and then what lies between them.
fn paired_items(old: &[Json], new: &[Json]) -> Vec<[Option<Step>; 2]> {
    let keys = |items: &[Json]| -> Vec<String> {
        items.iter().map(|item| item.get("name").unwrap_or(item).to_string()).collect()
    };
    let mut pairs = Vec::new();
    for operation in similar::capture_diff_slices(similar::Algorithm::Myers, &keys(old), &keys(new))
    {
        let (mut old, mut new) = (operation.old_range(), operation.new_range());
        for _ in 0..old.len().max(new.len()) {
            pairs.push([old.next().map(Step::Index), new.next().map(Step::Index)]);
        }
    }
    pairs
}

impl FieldChange {
    pub fn path(&self) -> &FieldPath {
        self.new.as_ref().or(self.old.as_ref()).expect("one side has the field")
    }

    /// Gives the path and the note, and then both values. A value that either side hides is hidden
    /// on both.
    pub fn lines(
        &self,
        old: &ComparedObject,
        new: &ComparedObject,
        object: &Object,
        note: &str,
    ) -> String {
        let sides = [(old, &self.old), (new, &self.new)];
        let [before, after] = sides.map(|(side, path)| Some(side.shown.at(path.as_ref()?)));
        let is_masked = |(side, path): (&ComparedObject, &Option<FieldPath>)| {
            path.as_ref().is_some_and(|path| {
                !side.unknown.contains(path) && side.shown.at(path) != side.body.at(path)
            })
        };
        let is_secret_now =
            |value: &Json| object.secrets().occur_in(value.as_str().unwrap_or(&value.to_string()));
        let hides_both = before.is_some() && after.is_some() && sides.into_iter().any(is_masked)
            || before.flatten().is_some_and(is_secret_now);

        // The name of a key may be a secret too.
        let mut path = self.path().clone();
        let shown = if self.new.is_some() { &new.shown } else { &old.shown };
        while shown.at(&path).is_none() {
            path.0.pop();
        }
        let mut text = format!(
            "  {}{note}\n",
            if path.0.is_empty() { "all".into() } else { path.to_string() }
        );

        if let (Some(Some(Json::String(before))), Some(Some(Json::String(after)))) = (before, after)
            && !hides_both
            && before != after
            && (before.trim_end().contains('\n') || after.trim_end().contains('\n'))
        {
            return text + &changed_lines(before, after);
        }
        for (sign, value) in [('-', before), ('+', after)] {
            text += &match value {
                Some(Some(value)) if !hides_both => yaml_lines(sign, value),
                Some(_) => prefix_lines(sign, MASK),
                None => continue,
            };
        }
        text
    }
}

fn changed_lines(before: &str, after: &str) -> String {
    let diff = TextDiff::from_lines(before, after);
    let mut groups = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let changes = group.iter().flat_map(|operation| diff.iter_changes(operation));
        let lines = changes.map(|change| {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            format!("{sign}   {}\n", change.value().trim_end_matches(['\r', '\n']))
        });
        groups.push(lines.collect::<String>());
    }
    groups.join("    ...\n")
}
