//! `count` and `for_each`: which instances a block has, and what `count` and `each` are in them.

use std::sync::Arc;

use bigdecimal::{Signed, ToPrimitive};
use smol_str::SmolStr;

use super::collections::{Element, elements, record};
use super::frame::{Frame, unknown_from};
use super::query::{Answer, Part};
use crate::address::InstanceKey;
use crate::ast::{Attribute, Block, ExprKind};
use crate::evaluation::Repetition;
use crate::functions::Failure;
use crate::limits::{MAX_BLOCK_INSTANCES, STEP};
use crate::module::Symbol;
use crate::span::Span;
use crate::types::{to_bool, to_number};
use crate::value::{Data, ListKind, Value};

pub(super) struct Expansion {
    /// With the span of the argument's name.
    pub repeater: Option<(Repeater, Span)>,
    /// The instances that surely exist, sorted.
    pub keys: Arc<[InstanceKey]>,
    /// `count` or `each` for each key.
    pub iterators: Vec<Value>,
    /// Set if there may be other instances, to an unknown that says why.
    pub unknown: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeater {
    Count,
    ForEach,
    /// OpenTofu's `enabled` in `lifecycle`: the one instance, or none.
    Enabled,
}

/// What keeping an instance costs, besides its body.
const INSTANCE_WORK: usize = 20 * STEP;

fn repeater(block: &Block) -> Option<(Repeater, &Attribute)> {
    let own = |repeater, name| Some((repeater, block.body.attribute(name)?));
    let enabled = || {
        Some((
            Repeater::Enabled,
            block.body.blocks_of("lifecycle").next()?.body.attribute("enabled")?,
        ))
    };
    own(Repeater::Count, "count").or_else(|| own(Repeater::ForEach, "for_each")).or_else(enabled)
}

impl Expansion {
    fn single() -> Expansion {
        Expansion {
            repeater: None,
            keys: Arc::new([InstanceKey::None]),
            iterators: Vec::new(),
            unknown: None,
        }
    }

    fn unknown(repeater: Option<(Repeater, Span)>, why: Value) -> Expansion {
        Expansion { repeater, keys: Arc::new([]), iterators: Vec::new(), unknown: Some(why) }
    }

    /// One more stands for those that are unknown, so that the body is still checked.
    pub fn keys_to_check(&self) -> impl Iterator<Item = InstanceKey> {
        self.keys.iter().cloned().chain(self.unknown.as_ref().map(|_| InstanceKey::Unknown))
    }

    pub fn repetition(&self) -> Repetition {
        match self.repeater {
            Some((_, span)) => Repetition::Repeated {
                span,
                keys: self.unknown.is_none().then(|| self.keys.clone()),
            },
            None => Repetition::Single,
        }
    }

    /// What a reference to the block gives, from the values of its instances.
    pub fn gather(&self, at: Span, mut value_of: impl FnMut(&InstanceKey) -> Value) -> Value {
        match (self.repeater, &self.unknown) {
            (_, Some(why)) if self.keys.is_empty() => why.clone(),
            (Some((Repeater::Enabled, _)), _) if self.keys.is_empty() => Value::null(at),
            (None | Some((Repeater::Enabled, _)), _) => value_of(&InstanceKey::None),
            (Some((Repeater::Count, _)), _) => {
                Value::list(ListKind::Tuple, self.keys.iter().map(value_of), at)
            }
            (Some((Repeater::ForEach, _)), unknown) => {
                let field = |key: &InstanceKey| match key {
                    InstanceKey::Name(name) => Some((name.clone(), value_of(key))),
                    _ => None,
                };
                record(self.keys.iter().filter_map(field), unknown.is_some(), at)
            }
        }
    }
}

impl Frame<'_, '_> {
    pub fn expansion(&mut self, symbol: &Symbol) -> Arc<Expansion> {
        match self.ask(symbol.clone(), Part::Expansion) {
            Some(Answer::Expansion(expansion)) => expansion,
            _ => Arc::new(Expansion::unknown(
                None,
                Value::unknown(format!("`{symbol}` depends on itself"), Span::NOWHERE),
            )),
        }
    }

    /// Counts as unknown if it has more instances than there is `room` for within the root's
    /// `limit`.
    pub fn expansion_within(
        &mut self,
        symbol: &Symbol,
        block: &Block,
        room: usize,
        limit: (usize, &str),
    ) -> Arc<Expansion> {
        let Some((_, argument)) = repeater(block) else { return Arc::new(Expansion::single()) };
        let (expansion, (most, of)) = (self.expansion(symbol), limit);
        if expansion.keys.len() <= room {
            return expansion;
        }
        let message = format!(
            "the root module has more than {most} {of} instances, so this body is checked only once"
        );
        Arc::new(Expansion::unknown(
            expansion.repeater,
            self.run_out_of_room(message, argument.value.span),
        ))
    }

    /// Gives `count` or `each` its value in one instance of a block.
    pub fn enter_instance(&mut self, symbol: &Symbol, key: &InstanceKey) {
        if *key == InstanceKey::None {
            return;
        }
        let expansion = self.expansion(symbol);
        let Some((repeater, _)) = expansion.repeater else { return };
        let known =
            expansion.keys.binary_search(key).ok().and_then(|index| expansion.iterators.get(index));
        let name = if repeater == Repeater::Count { "count" } else { "each" };
        self.names.extend(
            known.or(expansion.unknown.as_ref()).map(|iterator| (name.into(), iterator.clone())),
        );
    }

    pub fn expand(&mut self, block: &Block) -> Expansion {
        let Some((kind, Attribute { name, value: expr })) = repeater(block) else {
            return Expansion::single();
        };
        let value = self.eval(expr);
        // `flag ? [] : unknown` is a set to Terraform, which knows the type of the unknown.
        let value = match &value.data {
            Data::List(list)
                if list.kind == ListKind::Tuple && !matches!(expr.kind, ExprKind::Tuple(_)) =>
            {
                Value::set(list.items.iter().cloned(), value.origin).marked(value.sensitive)
            }
            _ => value,
        };
        let instances = match kind {
            _ if value.is_unknown() => Ok(Vec::new()),
            Repeater::Count => counted(&value, name.span),
            Repeater::ForEach => keyed(&value, name.span),
            Repeater::Enabled => enabled(&value),
        };
        let instances = instances
            .and_then(|instances| self.charge(instances.len() * INSTANCE_WORK).map(|()| instances));
        let repeater = Some((kind, name.span));
        match instances {
            Ok(mut instances) => {
                instances.sort_by(|a, b| a.0.cmp(&b.0));
                let (keys, iterators): (Vec<_>, _) = instances.into_iter().unzip();
                let is_known =
                    value.as_object().map_or(value.is_wholly_known(), |object| !object.open);
                let unknown = (!is_known).then(|| unknown_from(&value, expr.span));
                Expansion { repeater, keys: keys.into(), iterators, unknown }
            }
            Err(failure) => Expansion::unknown(repeater, self.fail(failure, expr.span)),
        }
    }
}

fn counted(count: &Value, at: Span) -> Result<Vec<(InstanceKey, Value)>, Failure> {
    let count = to_number(count)
        .map_err(Failure::Error)?
        .filter(|count| count.is_integer() && !count.is_negative());
    let count = count
        .ok_or_else(|| Failure::Error("`count` is not a whole number of zero or more".into()))?;
    let count =
        count.to_u64().filter(|count| *count <= MAX_BLOCK_INSTANCES as u64).ok_or_else(too_many)?;
    let iterator =
        |index| record([(SmolStr::new_static("index"), Value::number(index, at))], false, at);
    Ok((0..count).map(|index| (InstanceKey::Index(index), iterator(index))).collect())
}

fn enabled(flag: &Value) -> Result<Vec<(InstanceKey, Value)>, Failure> {
    let is_enabled = to_bool(flag).map_err(Failure::Error)? == Some(true);
    Ok(is_enabled.then(|| (InstanceKey::None, flag.clone())).into_iter().collect())
}

fn keyed(collection: &Value, at: Span) -> Result<Vec<(InstanceKey, Value)>, Failure> {
    let unfit = || Failure::Error("`for_each` is not a map or a set of strings".into());
    let (length, has_sensitive_keys) = match &collection.data {
        Data::Object(object) => (object.entries().len(), collection.sensitive),
        Data::List(list) if list.kind == ListKind::Set => {
            (list.items.len(), collection.holds_sensitive())
        }
        _ => return Err(unfit()),
    };
    if has_sensitive_keys {
        return Err(Failure::Error("the keys of `for_each` are sensitive".into()));
    }
    if length > MAX_BLOCK_INSTANCES {
        return Err(too_many());
    }
    let instance = |element: Element<'_>| {
        let key = InstanceKey::Name(element.key.as_str().ok_or_else(unfit)?.into());
        Ok((key, iterator(element, at)))
    };
    elements(collection).filter(|element| !element.key.is_unknown()).map(instance).collect()
}

/// `each`, or the iterator of a `dynamic` block.
pub(super) fn iterator(element: Element<'_>, at: Span) -> Value {
    record(
        [(SmolStr::new_static("key"), element.key), (SmolStr::new_static("value"), element.value)],
        false,
        at,
    )
}

fn too_many() -> Failure {
    Failure::Limit(format!(
        "a block has more than {MAX_BLOCK_INSTANCES} instances, so its body is checked only once"
    ))
}
