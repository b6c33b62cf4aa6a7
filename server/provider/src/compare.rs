//! A written object against the live one, field by field, and against what was last applied to tell
//! why they differ.

use kubetf_kubernetes::schema::ListType;
use kubetf_kubernetes::{FieldPath, Map, Node, Schema, Step};

use crate::forecast::{Cause, Difference, Effect};

/// A field as it was last applied.
#[derive(Clone, Copy)]
pub(crate) enum Past<'a> {
    Unknown,
    Unset,
    Was(&'a Node),
}

impl<'a> Past<'a> {
    pub(crate) fn of(node: Option<&'a Node>) -> Past<'a> {
        node.map_or(Past::Unset, Past::Was)
    }

    pub(crate) fn step(self, step: &Step) -> Past<'a> {
        self.find(|node| node.step(step))
    }

    fn find(self, below: impl FnOnce(&'a Node) -> Option<&'a Node>) -> Past<'a> {
        match self {
            Past::Was(node) => Past::of(below(node)),
            other => other,
        }
    }

    fn is_set(self) -> bool {
        matches!(self, Past::Was(node) if *node != Node::Null)
    }
}

pub(crate) struct Rules<'a> {
    /// Whether a key that is only live counts, in a map that is written.
    pub whole_maps: bool,
    /// Whether to leave out the field, given its configured and its past value.
    pub skips: &'a dyn Fn(&FieldPath, Option<&Node>, Past<'_>) -> bool,
}

pub(crate) fn differences(
    rules: &Rules<'_>,
    schema: Option<&Schema>,
    desired: &Node,
    past: Past<'_>,
    live: &Node,
) -> Vec<Difference> {
    let mut walk = Walk {
        rules,
        path: FieldPath::default(),
        live_path: FieldPath::default(),
        found: Vec::new(),
    };
    walk.field(schema, Some(desired), past, Some(live));
    walk.found
}

struct Walk<'a> {
    rules: &'a Rules<'a>,
    path: FieldPath,
    live_path: FieldPath,
    found: Vec<Difference>,
}

impl Walk<'_> {
    fn field(
        &mut self,
        schema: Option<&Schema>,
        desired: Option<&Node>,
        past: Past<'_>,
        live: Option<&Node>,
    ) {
        if desired == live || (self.rules.skips)(&self.path, desired, past) {
            return;
        }
        match (
            desired.filter(|node| **node != Node::Null),
            live.filter(|node| **node != Node::Null),
        ) {
            (None, None) | (Some(Node::Unknown), _) => {}
            (Some(Node::Map(desired)), Some(Node::Map(live))) => {
                self.members(schema, desired, past, live)
            }
            (Some(Node::Map(desired)), None) if self.is_all_skipped(schema, desired, past) => {}
            (Some(whole @ Node::List(desired)), Some(Node::List(items))) => match schema {
                Some(schema) if schema.list_type == ListType::Map => {
                    self.keyed_items(schema, desired, past, items)
                }
                _ if desired.len() == items.len()
                    && desired.iter().all(|item| item.as_map().is_some()) =>
                {
                    for (index, (desired, live)) in desired.iter().zip(items.iter()).enumerate() {
                        let (step, schema) = (Step::Index(index), schema.and_then(Schema::items));
                        self.below(&step, &step, |walk| {
                            walk.field(schema, Some(desired), past.step(&step), Some(live))
                        });
                    }
                }
                _ if whole.is_known() && !is_same(whole, live) => {
                    self.differs(Some(whole), past, live)
                }
                _ => {}
            },
            (Some(desired), live) if is_same(desired, live) => {}
            (desired, live) => self.differs(desired, past, live),
        }
    }

    fn members(&mut self, schema: Option<&Schema>, desired: &Map, past: Past<'_>, live: &Map) {
        let is_struct = schema.is_some_and(Schema::has_properties);
        for (key, value) in desired.entries().iter().filter(|(_, value)| *value != Node::Null) {
            let free_form = schema.filter(|schema| schema.is_free_form());
            let (step, member) = (
                Step::Key(key.clone()),
                schema.and_then(|schema| schema.member(key)).or(free_form),
            );
            if member.is_some()
                || !is_struct
                || schema.is_some_and(|schema| schema.preserve_unknown)
            {
                self.below(&step, &step, |walk| {
                    walk.field(member, Some(value), past.step(&step), live.get(key))
                });
            }
        }
        let is_unset =
            |key: &str| !desired.open && desired.get(key).is_none_or(|value| *value == Node::Null);
        for (key, value) in live.entries().iter().filter(|(key, _)| is_unset(key)) {
            let step = Step::Key(key.clone());
            let past = past.step(&step);
            if past.is_set() || (self.rules.whole_maps && schema.is_some() && !is_struct) {
                self.below(&step, &step, |walk| walk.field(None, None, past, Some(value)));
            }
        }
    }

    /// An object that is absent live differs only if something in it does.
    fn is_all_skipped(&mut self, schema: Option<&Schema>, desired: &Map, past: Past<'_>) -> bool {
        let before = self.found.len();
        self.members(schema, desired, past, &Map::default());
        let holds_nothing = self.found.split_off(before).is_empty();
        holds_nothing && (!desired.entries().is_empty() || !matches!(past, Past::Unset))
    }

    fn keyed_items(&mut self, schema: &Schema, desired: &[Node], past: Past<'_>, live: &[Node]) {
        // An item whose key is unknown is the same entry as none, not even itself.
        if !desired.iter().all(|item| schema.same_entry(item, item)) {
            return;
        }
        let mut unmatched: Vec<usize> = (0..live.len()).collect();
        let mut next = live.len();
        let past_of = |item: &Node| {
            past.find(|list| list.items().iter().find(|old| schema.same_entry(item, old)))
        };
        for (index, item) in desired.iter().enumerate().filter(|(_, item)| **item != Node::Null) {
            let found = unmatched
                .iter()
                .position(|&at| schema.same_entry(item, &live[at]))
                .map(|at| unmatched.remove(at));
            let at = found.unwrap_or(next);
            next += usize::from(found.is_none());
            self.below(&Step::Index(index), &Step::Index(at), |walk| {
                walk.field(schema.items(), Some(item), past_of(item), live.get(at));
            });
        }
        for at in unmatched {
            self.live_path.0.push(Step::Index(at));
            self.differs(None, past_of(&live[at]), Some(&live[at]));
            self.live_path.0.pop();
        }
    }

    fn below(&mut self, step: &Step, live_step: &Step, visit: impl FnOnce(&mut Self)) {
        self.path.0.push(step.clone());
        self.live_path.0.push(live_step.clone());
        visit(self);
        self.path.0.pop();
        self.live_path.0.pop();
    }

    fn differs(&mut self, desired: Option<&Node>, past: Past<'_>, live: Option<&Node>) {
        let cause = match (past, desired) {
            (Past::Unknown, _) => Cause::Unknown,
            (Past::Was(was), Some(desired)) if is_same(desired, Some(was)) => Cause::Drifted,
            (_, None) if !past.is_set() => Cause::Drifted,
            _ => Cause::Edited,
        };
        self.found.push(Difference {
            path: self.path.clone(),
            live_path: self.live_path.clone(),
            desired: desired.map(Node::without_nulls),
            live: live.cloned(),
            cause,
            effect: Effect::Update,
        });
    }
}

fn is_same(desired: &Node, live: Option<&Node>) -> bool {
    live.is_some_and(|live| {
        desired.equals(live) || desired.without_nulls().equals(&live.without_nulls())
    })
}
