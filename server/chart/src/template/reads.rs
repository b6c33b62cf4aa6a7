//! The tree of values that a chart can read.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_kubernetes::{FieldPath, Step};
use smol_str::SmolStr;

use super::term::ValuePattern;

#[derive(Clone, Default)]
pub(crate) struct Reads {
    keys: BTreeMap<SmolStr, Reads>,
    /// What is read of every member or item, as in a `range`.
    any: Option<Box<Reads>>,
    /// The value is used with all that is in it, as by `toYaml`.
    is_whole: bool,
    /// The value goes to a template that is not at hand, or is indexed with a computed key.
    is_in_doubt: bool,
    /// Helm itself may read these keys of any chart, so they are no mistake, and no suggestion.
    allowed_keys: Vec<&'static str>,
}

/// How much is known of which members of a value are read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Coverage {
    /// Any member may be read.
    Unknown,
    /// Members may be read in ways that are not known, but a near miss is still a mistake.
    Partial,
    Exact,
}

impl Reads {
    pub fn add(&mut self, pattern: &ValuePattern) -> &mut Reads {
        pattern.0.iter().fold(self, |node, step| match step {
            Some(key) => node.keys.entry(key.clone()).or_default(),
            None => node.any.get_or_insert_default(),
        })
    }

    pub fn add_whole(&mut self, pattern: &ValuePattern) {
        self.add(pattern).is_whole = true;
    }

    pub fn add_doubt(&mut self, pattern: &ValuePattern) {
        self.add(pattern).is_in_doubt = true;
    }

    pub fn allow(&mut self, parent: &ValuePattern, key: &'static str) {
        self.add(parent).allowed_keys.push(key);
    }

    pub fn includes(&self, path: &[Step]) -> bool {
        !self.nodes_at(path).is_empty() || self.is_allowed(path)
    }

    pub fn keys_at(&self, path: &[Step]) -> BTreeSet<SmolStr> {
        self.nodes_at(path).into_iter().flat_map(|node| node.keys.keys().cloned()).collect()
    }

    pub fn coverage(&self, path: &[Step]) -> Coverage {
        let mut is_in_doubt = false;
        for depth in 0..=path.len() {
            if self.is_allowed(&path[..depth]) {
                return Coverage::Unknown;
            }
            for node in self.nodes_at(&path[..depth]) {
                if node.is_whole {
                    return Coverage::Unknown;
                }
                is_in_doubt |= node.is_in_doubt;
            }
        }
        // A value that is only tested, as by `if`, is switched on by any member.
        let nodes = self.nodes_at(path);
        if nodes.iter().all(|node| node.keys.is_empty() && node.any.is_none()) && !path.is_empty() {
            return Coverage::Unknown;
        }
        if is_in_doubt { Coverage::Partial } else { Coverage::Exact }
    }

    /// Finds a key of this name one level above or below the map at `parent`, if there is just one.
    pub fn nearest_path_to(&self, key: &str, parent: &[Step]) -> Option<FieldPath> {
        let parent = FieldPath(parent.to_vec());
        let below = self.keys_at(&parent.0).into_iter().map(|sibling| parent.key(sibling));
        let maps = below.chain(parent.parent());
        let mut paths = maps.filter(|map| self.keys_at(&map.0).contains(key));
        let only = paths.next().filter(|_| paths.next().is_none())?;
        Some(only.key(key))
    }

    fn is_allowed(&self, path: &[Step]) -> bool {
        let Some((Step::Key(key), parent)) = path.split_last() else { return false };
        self.nodes_at(parent).iter().any(|node| node.allowed_keys.contains(&key.as_str()))
    }

    fn nodes_at(&self, path: &[Step]) -> Vec<&Reads> {
        let mut nodes = vec![self];
        for step in path {
            let children = nodes.iter().flat_map(|node| {
                [step.as_key().and_then(|key| node.keys.get(key)), node.any.as_deref()]
            });
            nodes = children.flatten().collect();
        }
        nodes
    }
}
