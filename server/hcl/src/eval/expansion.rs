//! `count` and `for_each`: which instances a block has, and what `count` and `each` are in them.

use std::sync::Arc;

use bigdecimal::{Signed, ToPrimitive};
use smol_str::SmolStr;

use super::collections::{Element, elements, synthetic_object};
use super::frame::{Frame, unknown_from};
use super::query::{Answer, Aspect};
use crate::address::InstanceKey;
use crate::ast::{Attribute, Block, ExprKind};
use crate::evaluation::Expansion;
use crate::limits::{MAX_BLOCK_INSTANCES, STEP};
use crate::span::Span;
use crate::symbol::Symbol;
use crate::types::{to_bool, to_number};
use crate::value::{Data, ListKind, Value, ValueError};

pub(super) struct InstanceSet {
    /// With the span of the argument's name.
    pub mode: Option<(ExpansionMode, Span)>,
    /// The instances that surely exist, sorted.
    pub keys: Arc<[InstanceKey]>,
    /// `count` or `each` for each key.
    pub iterators: Vec<Value>,
    /// Set if there may be other instances, to an unknown that says why.
    pub unknown: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExpansionMode {
    Count,
    ForEach,
    /// OpenTofu's `enabled` in `lifecycle`: the one instance, or none.
    Enabled,
}

/// What keeping an instance costs, besides its body.
const INSTANCE_WORK: usize = 20 * STEP;

fn repeater(block: &Block) -> Option<(ExpansionMode, &Attribute)> {
    let own = |repeater, name| Some((repeater, block.body.attribute(name)?));
    let enabled = || {
        Some((
            ExpansionMode::Enabled,
            block.body.blocks_of("lifecycle").next()?.body.attribute("enabled")?,
        ))
    };
    own(ExpansionMode::Count, "count")
        .or_else(|| own(ExpansionMode::ForEach, "for_each"))
        .or_else(enabled)
}

impl InstanceSet {
    fn single() -> InstanceSet {
        InstanceSet {
            mode: None,
            keys: Arc::new([InstanceKey::None]),
            iterators: Vec::new(),
            unknown: None,
        }
    }

    fn unknown(repeater: Option<(ExpansionMode, Span)>, why: Value) -> InstanceSet {
        InstanceSet {
            mode: repeater,
            keys: Arc::new([]),
            iterators: Vec::new(),
            unknown: Some(why),
        }
    }

    /// One more stands for those that are unknown, so that the body is still checked.
    pub fn keys_to_check(&self) -> impl Iterator<Item = InstanceKey> {
        self.keys.iter().cloned().chain(self.unknown.as_ref().map(|_| InstanceKey::Unknown))
    }

    pub fn to_expansion(&self) -> Expansion {
        match self.mode {
            Some((_, span)) => Expansion::Repeated {
                span,
                keys: self.unknown.is_none().then(|| self.keys.clone()),
            },
            None => Expansion::Single,
        }
    }

    /// What a reference to the block gives, from the values of its instances.
    pub fn reference_value(
        &self,
        at: Span,
        mut value_of: impl FnMut(&InstanceKey) -> Value,
    ) -> Value {
        match (self.mode, &self.unknown) {
            (_, Some(why)) if self.keys.is_empty() => why.clone(),
            (Some((ExpansionMode::Enabled, _)), _) if self.keys.is_empty() => Value::null(at),
            (None | Some((ExpansionMode::Enabled, _)), _) => value_of(&InstanceKey::None),
            (Some((ExpansionMode::Count, _)), _) => {
                Value::list(ListKind::Tuple, self.keys.iter().map(value_of), at)
            }
            (Some((ExpansionMode::ForEach, _)), unknown) => {
                let field = |key: &InstanceKey| match key {
                    InstanceKey::Name(name) => Some((name.clone(), value_of(key))),
                    _ => None,
                };
                synthetic_object(self.keys.iter().filter_map(field), unknown.is_some(), at)
            }
        }
    }
}

impl Frame<'_, '_> {
    pub fn instance_set(&mut self, symbol: &Symbol) -> Arc<InstanceSet> {
        match self.query_symbol(symbol.clone(), Aspect::InstanceSet) {
            Some(Answer::InstanceSet(expansion)) => expansion,
            _ => Arc::new(InstanceSet::unknown(
                None,
                Value::unknown(format!("`{symbol}` depends on itself"), Span::NOWHERE),
            )),
        }
    }

    /// Counts as unknown if it has more instances than there is `room` for within the root's
    /// `limit`.
    pub fn instance_set_within(
        &mut self,
        symbol: &Symbol,
        block: &Block,
        room: usize,
        limit: (usize, &str),
    ) -> Arc<InstanceSet> {
        let Some((_, argument)) = repeater(block) else { return Arc::new(InstanceSet::single()) };
        let (expansion, (most, of)) = (self.instance_set(symbol), limit);
        if expansion.keys.len() <= room {
            return expansion;
        }
        let message = format!(
            "the root module has more than {most} {of} instances, so this body is checked only once"
        );
        Arc::new(InstanceSet::unknown(
            expansion.mode,
            self.exceed_root_limit(message, argument.value.span),
        ))
    }

    /// Gives `count` or `each` its value in one instance of a block.
    pub fn enter_instance(&mut self, symbol: &Symbol, key: &InstanceKey) {
        if *key == InstanceKey::None {
            return;
        }
        let expansion = self.instance_set(symbol);
        let Some((repeater, _)) = expansion.mode else { return };
        let known =
            expansion.keys.binary_search(key).ok().and_then(|index| expansion.iterators.get(index));
        let name = if repeater == ExpansionMode::Count { "count" } else { "each" };
        self.bindings.extend(
            known.or(expansion.unknown.as_ref()).map(|iterator| (name.into(), iterator.clone())),
        );
    }

    pub fn expand(&mut self, block: &Block) -> InstanceSet {
        let Some((kind, Attribute { name, value: expr })) = repeater(block) else {
            return InstanceSet::single();
        };
        let value = self.eval(expr);
        // `flag ? [] : unknown` is a set to Terraform, which knows the type of the unknown.
        let value = match &value.data {
            Data::List(list)
                if list.kind == ListKind::Tuple && !matches!(expr.kind, ExprKind::Tuple(_)) =>
            {
                Value::set(list.items.iter().cloned(), value.origin).sensitive_if(value.sensitive)
            }
            _ => value,
        };
        let instances = match kind {
            _ if value.is_unknown() => Ok(Vec::new()),
            ExpansionMode::Count => count_instances(&value, name.span),
            ExpansionMode::ForEach => for_each_instances(&value, name.span),
            ExpansionMode::Enabled => enabled(&value),
        };
        let instances = instances
            .and_then(|instances| self.charge(instances.len() * INSTANCE_WORK).map(|()| instances));
        let repeater = Some((kind, name.span));
        match instances {
            Ok(mut instances) => {
                instances.sort_by(|a, b| a.0.cmp(&b.0));
                let (keys, iterators): (Vec<_>, _) = instances.into_iter().unzip();
                let is_known =
                    value.as_object().map_or(value.is_wholly_known(), |object| !object.is_open);
                let unknown = (!is_known).then(|| unknown_from(&value, expr.span));
                InstanceSet { mode: repeater, keys: keys.into(), iterators, unknown }
            }
            Err(failure) => InstanceSet::unknown(repeater, self.fail(failure, expr.span)),
        }
    }
}

fn count_instances(count: &Value, at: Span) -> Result<Vec<(InstanceKey, Value)>, ValueError> {
    let count = to_number(count)
        .map_err(ValueError::Invalid)?
        .filter(|count| count.is_integer() && !count.is_negative());
    let count = count.ok_or_else(|| {
        ValueError::Invalid("`count` is not a whole number of zero or more".into())
    })?;
    let count = count
        .to_u64()
        .filter(|count| *count <= MAX_BLOCK_INSTANCES as u64)
        .ok_or_else(too_many_instances)?;
    let iterator = |index| {
        synthetic_object([(SmolStr::new_static("index"), Value::number(index, at))], false, at)
    };
    Ok((0..count).map(|index| (InstanceKey::Index(index), iterator(index))).collect())
}

fn enabled(flag: &Value) -> Result<Vec<(InstanceKey, Value)>, ValueError> {
    let is_enabled = to_bool(flag).map_err(ValueError::Invalid)? == Some(true);
    Ok(is_enabled.then(|| (InstanceKey::None, flag.clone())).into_iter().collect())
}

fn for_each_instances(
    collection: &Value,
    at: Span,
) -> Result<Vec<(InstanceKey, Value)>, ValueError> {
    let unfit = || ValueError::Invalid("`for_each` is not a map or a set of strings".into());
    let (length, has_sensitive_keys) = match &collection.data {
        Data::Object(object) => (object.entries().len(), collection.sensitive),
        Data::List(list) if list.kind == ListKind::Set => {
            (list.items.len(), collection.contains_sensitive())
        }
        _ => return Err(unfit()),
    };
    if has_sensitive_keys {
        return Err(ValueError::Invalid("the keys of `for_each` are sensitive".into()));
    }
    if length > MAX_BLOCK_INSTANCES {
        return Err(too_many_instances());
    }
    let instance = |element: Element<'_>| {
        let key = InstanceKey::Name(element.key.as_str().ok_or_else(unfit)?.into());
        Ok((key, iterator(element, at)))
    };
    elements(collection).filter(|element| !element.key.is_unknown()).map(instance).collect()
}

/// `each`, or the iterator of a `dynamic` block.
pub(super) fn iterator(element: Element<'_>, at: Span) -> Value {
    synthetic_object(
        [(SmolStr::new_static("key"), element.key), (SmolStr::new_static("value"), element.value)],
        false,
        at,
    )
}

fn too_many_instances() -> ValueError {
    ValueError::Limit(format!(
        "a block has more than {MAX_BLOCK_INSTANCES} instances, so its body is checked only once"
    ))
}
