//! The symbolic values that the interpreter computes with.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kubetf_hcl::ByAddress;
use kubetf_kubernetes::{FieldPath, Json, Step};
use smol_str::SmolStr;

use super::outline::HOLE;
use super::output::Output;

/// The place of some values. A step of `None` stands for any key or item.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValuePattern(pub(crate) Arc<[Option<SmolStr>]>);

impl ValuePattern {
    pub(crate) fn key(&self, key: &str) -> ValuePattern {
        self.child(Some(key.into()))
    }

    pub(crate) fn child(&self, step: Option<SmolStr>) -> ValuePattern {
        ValuePattern(self.0.iter().cloned().chain([step]).collect())
    }

    /// Whether the pattern and the path agree as far as both go.
    pub fn overlaps(&self, path: &FieldPath) -> bool {
        let mut pairs = self.0.iter().zip(&path.0);
        pairs.all(|(own, step)| own.as_deref().is_none_or(|key| step.as_key() == Some(key)))
    }

    /// Whether the pattern names the value at the path, or something inside it.
    pub fn is_within(&self, path: &FieldPath) -> bool {
        self.0.len() >= path.0.len() && self.overlaps(path)
    }

    /// Whether the pattern names the value at the path, or one around it.
    pub(crate) fn is_around(&self, path: &FieldPath) -> bool {
        self.0.len() <= path.0.len() && self.overlaps(path)
    }

    /// Finds a scalar in `values` where the pattern expects a map.
    pub fn scalar_on_the_way(&self, values: &Json) -> Option<FieldPath> {
        let mut prefixes = (1..self.0.len()).map(|length| ValuePattern(self.0[..length].into()));
        prefixes.find_map(|prefix| {
            let mut paths = prefix.paths_in(values).into_iter();
            paths.find(|path| !matches!(values.at(path), Some(Json::Map(_) | Json::List(_))))
        })
    }

    /// Lists the paths in `values` that the pattern matches.
    pub fn paths_in(&self, values: &Json) -> Vec<FieldPath> {
        let mut found = vec![(FieldPath::default(), values)];
        for own in self.0.iter() {
            let mut next = Vec::new();
            for (path, value) in found {
                if let Some(key) = own {
                    next.extend(value.get(key).map(|member| (path.key(key.clone()), member)));
                    continue;
                }
                let members = value.entries().iter().map(|(key, at)| (Step::Key(key.clone()), at));
                let items =
                    value.items().iter().enumerate().map(|(at, item)| (Step::Index(at), item));
                next.extend(members.chain(items).map(|(step, child)| (path.child(step), child)));
            }
            found = next;
        }
        found.into_iter().map(|(path, _)| path).collect()
    }
}

/// What a result depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Inputs {
    pub values: BTreeSet<ValuePattern>,
    /// It depends on objects in the cluster, which `helm template` does not see.
    pub lookup: bool,
    /// It is generated, as a password or a certificate is.
    pub random: bool,
    /// It depends on the time or on the release's revision.
    pub revision: bool,
    /// It depends on the version of Helm. The provider embeds another one than the user's.
    pub helm_version: bool,
    /// It depends on which APIs the cluster serves.
    pub capabilities: bool,
    /// It comes from `tpl`, whose text may read more values.
    pub tpl: bool,
}

impl Inputs {
    /// Whether kubetf's render may differ here from the one that apply makes.
    pub fn is_volatile(&self) -> bool {
        self.lookup || self.random || self.revision || self.helm_version
    }

    pub fn add(&mut self, other: &Inputs) {
        self.values.extend(other.values.iter().cloned());
        self.lookup |= other.lookup;
        self.random |= other.random;
        self.revision |= other.revision;
        self.capabilities |= other.capabilities;
        self.helm_version |= other.helm_version;
        self.tpl |= other.tpl;
    }
}

/// The result of an expression.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Term {
    /// Everything that the result may be.
    pub shapes: Vec<Shape>,
    /// What went into the result, besides the values that it may be itself.
    pub inputs: Inputs,
    /// The outputs of named templates that the result holds, with their structure intact.
    pub outputs: Vec<ByAddress<Output>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// The top-level object of the scope with this index.
    Root(usize),
    /// A member of a top-level object that has members of interest, such as `Release`.
    Builtin(SmolStr, usize),
    Value(ValuePattern),
    /// A value after `toYaml` or the like.
    Encoded(ValuePattern),
    Dict(Arc<BTreeMap<SmolStr, Term>>),
    /// A list whose items may be in any order.
    List(Arc<[Term]>),
    /// A list as it is written, which helpers take apart by position.
    Tuple(Arc<[Term]>),
    Index(usize),
    /// A string, in which each [`HOLE`] stands for any text.
    Text(SmolStr),
    Other,
}

impl Term {
    pub fn of(shape: Shape) -> Term {
        Term { shapes: vec![shape], ..Term::default() }
    }

    pub fn computed_from(inputs: Inputs) -> Term {
        Term { inputs, ..Term::of(Shape::Other) }
    }

    pub fn union(terms: impl IntoIterator<Item = Term>) -> Term {
        let mut union = Term::default();
        for term in terms {
            union.add(&term);
        }
        union
    }

    pub fn add(&mut self, other: &Term) {
        extend_without_repeats(&mut self.shapes, &other.shapes);
        extend_without_repeats(&mut self.outputs, &other.outputs);
        self.inputs.add(&other.inputs);
    }

    /// Returns the inputs, and with them every value that the term is or holds.
    pub fn all_inputs(&self) -> Inputs {
        let mut inputs = self.inputs.clone();
        for shape in &self.shapes {
            if let Shape::Value(pattern) | Shape::Encoded(pattern) = shape {
                inputs.values.insert(pattern.clone());
            }
            for member in shape.members() {
                inputs.add(&member.all_inputs());
            }
        }
        inputs
    }

    /// Returns the strings that the term may be, with a hole for what is not known.
    pub fn texts(&self) -> BTreeSet<SmolStr> {
        let texts = self.shapes.iter().map(|shape| match shape {
            Shape::Text(text) => text.clone(),
            _ => HOLE.to_string().into(),
        });
        texts.collect()
    }

    /// Counts the shapes, those of members included, and stops once there are more than `limit`.
    pub fn size(&self, limit: usize) -> usize {
        let mut size = self.shapes.len();
        for member in self.shapes.iter().flat_map(Shape::members) {
            if size > limit {
                break;
            }
            size += member.size(limit - size) + 1;
        }
        size
    }
}

impl Shape {
    /// Returns the members of a dict, or the items of a list.
    pub fn members(&self) -> Vec<&Term> {
        match self {
            Shape::Dict(members) => members.values().collect(),
            Shape::List(items) | Shape::Tuple(items) => items.iter().collect(),
            _ => Vec::new(),
        }
    }
}

fn extend_without_repeats<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}
