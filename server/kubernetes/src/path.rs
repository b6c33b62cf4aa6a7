//! Paths to the fields of an object.

use std::fmt;

use smol_str::SmolStr;

use crate::json::split_dotted;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldPath(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    Key(SmolStr),
    Index(usize),
}

impl Step {
    pub fn as_key(&self) -> Option<&str> {
        match self {
            Step::Key(key) => Some(key),
            Step::Index(_) => None,
        }
    }
}

impl FieldPath {
    /// Parses keys that are joined by dots, such as `spec.replicas`.
    pub fn from_dotted(keys: &str) -> FieldPath {
        FieldPath(split_dotted(keys).map(|key| Step::Key(key.into())).collect())
    }

    pub fn key(&self, key: impl Into<SmolStr>) -> FieldPath {
        self.child(Step::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> FieldPath {
        self.child(Step::Index(index))
    }

    pub fn child(&self, step: Step) -> FieldPath {
        FieldPath(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn parent(&self) -> Option<FieldPath> {
        self.0.split_last().map(|(_, rest)| FieldPath(rest.to_vec()))
    }

    /// Returns the first `depth` steps.
    pub fn prefix(&self, depth: usize) -> FieldPath {
        FieldPath(self.0.iter().take(depth).cloned().collect())
    }

    /// Returns how many leading steps the two paths have in common.
    pub fn common_prefix_len(&self, other: &FieldPath) -> usize {
        self.0.iter().zip(&other.0).take_while(|(a, b)| a == b).count()
    }

    pub fn starts_with(&self, prefix: &FieldPath) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Whether one of the two paths starts with the other.
    pub fn overlaps(&self, other: &FieldPath) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }
}

/// A path prints as `spec.containers[0].name` or `metadata.labels["example.com/tier"]`.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Key(key) if !is_identifier(key) => {
                    write!(f, "[{}]", serde_json::Value::from(key.as_str()))?
                }
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}
