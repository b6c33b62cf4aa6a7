//! Collects violations and words them.

use std::fmt::Display;

use super::{Hint, Violation, ViolationKind};
use crate::field::Field;
use crate::identity::Gvk;
use crate::nearest::nearest;
use crate::node::Node;
use crate::path::FieldPath;
use crate::secret::is_secret;

/// More than this in one object help nobody, and each costs a copy of its path through the object.
const MOST: usize = 200;

pub(crate) struct Report<'a> {
    gvk: &'a Gvk,
    pub found: Vec<Violation>,
}

impl<'a> Report<'a> {
    pub fn new(gvk: &'a Gvk) -> Report<'a> {
        Report { gvk, found: Vec::new() }
    }

    /// An empty report, for trying out a schema.
    pub fn trial(&self) -> Report<'a> {
        Report::new(self.gvk)
    }

    /// Drops repeats, and masks what quotes a Secret's data.
    pub fn finish(self) -> Vec<Violation> {
        let mut kept: Vec<Violation> = Vec::new();
        let (repeats, faults) = self
            .found
            .into_iter()
            .partition::<Vec<_>, _>(|it| it.kind == ViolationKind::DuplicateKey);
        for mut violation in faults.into_iter().chain(repeats) {
            if violation.quotes.iter().any(|path| is_secret(self.gvk, path)) {
                violation.mask();
            }
            let is_repeat = |other: &Violation| match violation.kind {
                ViolationKind::DuplicateKey => other.path.parent() == violation.path.parent(),
                _ => other.path == violation.path && other.message == violation.message,
            };
            if !kept.iter().any(is_repeat) {
                kept.push(violation);
            }
        }
        kept
    }

    /// Adds a violation whose message quotes no value.
    pub fn plain(
        &mut self,
        kind: ViolationKind,
        path: FieldPath,
        message: String,
    ) -> &mut Violation {
        self.found.truncate(MOST - 1);
        let masked = message.clone();
        self.found.push_mut(Violation {
            path,
            kind,
            message,
            masked,
            quotes: Vec::new(),
            hint: None,
        })
    }

    /// "`path` is VALUE, but must ...". `must` quotes no value.
    pub fn about(
        &mut self,
        kind: ViolationKind,
        field: &Field<'_>,
        must: impl Display,
    ) -> &mut Violation {
        let path = field.path();
        let subject = subject(&path);
        let violation = self.plain(kind, path.clone(), format!("{subject} must {must}"));
        if let Some(value) = quote(field.node) {
            violation.message = format!("{subject} is {value}, but must {must}");
            violation.quotes.push(path);
        }
        violation
    }

    pub fn invalid(&mut self, field: &Field<'_>, must: impl Display) -> &mut Violation {
        self.about(ViolationKind::InvalidValue, field, must)
    }

    /// The fault is in the field's key, not in its value.
    pub fn invalid_key(&mut self, field: &Field<'_>, must: impl Display) -> &mut Violation {
        let path = field.path();
        let message = format!("the key of `{path}` must {must}");
        self.plain(ViolationKind::InvalidValue, path, message)
    }

    /// `when` is empty, or a clause that starts with a space.
    pub fn require(&mut self, field: &Field<'_>, when: &str) {
        if *field.node == Node::Null {
            let path = field.path();
            let message = format!("`{path}` is required{when}");
            self.plain(ViolationKind::MissingField, path, message);
        } else if field.is_unset() {
            let path = field.path();
            let message = format!("`{path}` must not be empty{when}");
            self.plain(ViolationKind::InvalidValue, path, message);
        }
    }

    pub fn forbid(&mut self, field: &Field<'_>, when: &str) {
        if field.is_set() {
            let path = field.path();
            let message = format!("`{path}` is not allowed{when}");
            self.plain(ViolationKind::InvalidValue, path, message).hint = Some(Hint::Remove);
        }
    }

    pub fn range(&mut self, field: &Field<'_>, least: i64, most: i64) {
        if field.int().is_some_and(|number| !(least..=most).contains(&number)) {
            self.invalid(field, format_args!("be between {least} and {most}"));
        }
    }

    pub fn at_least(&mut self, field: &Field<'_>, least: i64) {
        if field.int().is_some_and(|number| number < least) {
            self.invalid(field, format_args!("be at least {least}"));
        }
    }

    pub fn one_of(&mut self, field: &Field<'_>, allowed: &[&str]) {
        if field.text().is_some_and(|text| !allowed.contains(&text)) {
            self.not_among(
                field,
                &allowed.iter().map(|text| Node::from(*text)).collect::<Vec<_>>(),
            );
        }
    }

    pub fn not_among(&mut self, field: &Field<'_>, allowed: &[Node]) {
        const SHOWN: usize = 10;
        let mut names: Vec<_> = allowed.iter().take(SHOWN).map(Node::to_string).collect();
        names.extend((allowed.len() > SHOWN).then(|| format!("{} more", allowed.len() - SHOWN)));
        let violation = self.invalid(field, format_args!("be {}", either(&names)));
        violation.suggest(field, allowed.iter().filter_map(Node::as_str));
        if let [only] = allowed {
            violation.hint = Some(Hint::Set(only.clone()));
        }
    }

    /// Faults each later field whose value an earlier one has.
    pub fn unique<'f>(&mut self, fields: impl IntoIterator<Item = Field<'f>>) {
        let mut seen = rustc_hash::FxHashMap::<String, Field<'f>>::default();
        for field in fields.into_iter().filter(|field| field.is_set() && field.int() != Some(0)) {
            match seen.get(&field.node.to_string()) {
                Some(first) => {
                    _ = self.invalid(&field, format_args!("differ from `{}`", first.path()))
                }
                None => _ = seen.insert(field.node.to_string(), field),
            }
        }
    }

    pub fn at_most_one(&mut self, parent: &Field<'_>, keys: &[&str]) {
        let mut set = keys.iter().filter(|key| parent.get(key).is_set());
        if let (Some(first), Some(second)) = (set.next(), set.next()) {
            self.forbid(&parent.get(second), &format!(" together with `{first}`"));
        }
    }

    pub fn exactly_one(&mut self, parent: &Field<'_>, keys: &[&str]) {
        self.at_most_one(parent, keys);
        if parent.is_set() && keys.iter().all(|key| parent.get(key).is_unset()) {
            let names: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
            let message = format!("`{}` needs one of {}", parent.path(), either(&names));
            self.plain(ViolationKind::MissingField, parent.path(), message);
        }
    }
}

impl Violation {
    /// Takes every value out of the message and the hint.
    pub fn mask(&mut self) {
        self.message.clone_from(&self.masked);
        self.hint.take_if(|hint| matches!(hint, Hint::Set(_)));
        self.quotes.clear();
    }

    /// Appends the value of another field, as in "... `limits.memory` ("1Gi")".
    pub(crate) fn against(&mut self, other: &Field<'_>) -> &mut Violation {
        if let Some(value) = quote(other.node) {
            self.message += &format!(" ({value})");
            self.quotes.push(other.path());
        }
        self
    }

    pub(crate) fn suggest<'c>(
        &mut self,
        field: &Field<'_>,
        candidates: impl IntoIterator<Item = &'c str>,
    ) {
        if let Some(meant) = field.text().and_then(|written| nearest(written, candidates)) {
            self.propose(meant.into());
        }
    }

    pub(crate) fn suggest_key<'c>(
        &mut self,
        written: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) {
        if let Some(meant) = nearest(written, candidates) {
            self.message += &format!("; did you mean `{meant}`?");
            self.hint = Some(Hint::Rename(meant.into()));
        }
    }

    pub(crate) fn propose(&mut self, value: Node) {
        self.message += &format!("; did you mean {value}?");
        self.hint = Some(Hint::Set(value));
    }
}

pub(super) fn subject(path: &FieldPath) -> String {
    if path.0.is_empty() { "the object".to_owned() } else { format!("`{path}`") }
}

/// A scalar that is short enough to show.
fn quote(value: &Node) -> Option<String> {
    let is_scalar =
        matches!(value, Node::String(_) | Node::Int(_) | Node::Float(_) | Node::Bool(_));
    is_scalar.then(|| value.to_string()).filter(|text| text.len() <= 100)
}

fn either(names: &[String]) -> String {
    match names {
        [rest @ .., last] if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
