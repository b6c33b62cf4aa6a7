//! Label selectors, and whether they match labels that are only partly known.

use std::fmt;

use smol_str::SmolStr;

use crate::json::Json;

/// A controller gives its pods these labels, which no template shows.
const ADDED_LABELS: [&str; 8] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "job-name",
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

/// What a selector chooses among.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Selectable {
    Pods,
    Services,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector {
    pub selects: Selectable,
    /// With `None`, it selects in every namespace.
    pub namespaces: Option<Vec<SmolStr>>,
    pub requirements: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: SmolStr,
    /// The label must have one of these values. With none, it only has to exist.
    pub values: Vec<SmolStr>,
    pub is_negated: bool,
}

impl Selectable {
    pub fn noun(self) -> &'static str {
        match self {
            Selectable::Pods => "pod",
            Selectable::Services => "Service",
        }
    }
}

impl Selector {
    /// Whether every requirement is known to hold, apart from those on a controller's own labels.
    pub fn matches(&self, labels: &Json) -> bool {
        let mut written =
            self.requirements.iter().filter(|own| !own.is_on_added_label()).peekable();
        written.peek().is_some() && written.all(|own| own.holds_for(labels) == Some(true))
    }

    pub fn may_match(&self, labels: &Json) -> bool {
        self.unmet(labels).next().is_none()
    }

    /// Lists the requirements that are known not to hold, each with its position.
    pub fn unmet<'a>(&'a self, labels: &Json) -> impl Iterator<Item = (usize, &'a Requirement)> {
        let requirements = self.requirements.iter().enumerate();
        requirements
            .filter(|(_, own)| own.holds_for(labels) == Some(false) && !own.is_on_added_label())
    }

    /// An unknown namespace may be any.
    pub fn may_cover(&self, namespace: Option<&SmolStr>) -> bool {
        self.namespaces.as_ref().zip(namespace).is_none_or(|(own, other)| own.contains(other))
    }
}

impl Requirement {
    /// Returns the value, if the requirement is `key = value`.
    pub fn only_value(&self) -> Option<&SmolStr> {
        match &self.values[..] {
            [only] if !self.is_negated => Some(only),
            _ => None,
        }
    }

    /// Returns `None` if that depends on something unknown.
    fn holds_for(&self, labels: &Json) -> Option<bool> {
        let is_selected = match labels.get(&self.key) {
            None if labels.is_open() || *labels == Json::Unknown => return None,
            None | Some(Json::Null) => false,
            Some(_) if self.values.is_empty() => true,
            Some(value) => self.values.contains(&label_value(value)?),
        };
        Some(is_selected != self.is_negated)
    }

    fn is_on_added_label(&self) -> bool {
        ADDED_LABELS.contains(&self.key.as_str())
    }
}

/// A provider turns a number or a boolean into the label's text.
pub(super) fn label_value(value: &Json) -> Option<SmolStr> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Int(_) | Json::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// A selector prints in the syntax of `kubectl --selector`.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms: Vec<_> = self.requirements.iter().map(ToString::to_string).collect();
        f.write_str(&terms.join(","))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Requirement { key, values, is_negated } = self;
        match (&values[..], is_negated) {
            ([], false) => write!(f, "{key}"),
            ([], true) => write!(f, "!{key}"),
            ([only], false) => write!(f, "{key}={only}"),
            (_, false) => write!(f, "{key} in ({})", values.join(",")),
            (_, true) => write!(f, "{key} notin ({})", values.join(",")),
        }
    }
}
