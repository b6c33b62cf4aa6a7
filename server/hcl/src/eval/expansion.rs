//! Expands `count` and `for_each`: decides which instances a block has, and what `count` and `each`
//! are in them.

use std::sync::Arc;

use bigdecimal::{Signed, ToPrimitive};
use smol_str::SmolStr;

use super::collections::elements;
use super::frame::{Frame, unknown_from};
use super::instance_set::{ExpansionMode, InstanceSet};
use super::query::{Answer, Aspect};
use crate::address::InstanceKey;
use crate::ast::{Attribute, Block, ExprKind};
use crate::limits::{MAX_BLOCK_INSTANCES, MAX_INSTANCES, MAX_MODULE_INSTANCES, STEP};
use crate::span::Span;
use crate::symbol::Symbol;
use crate::types::{to_bool, to_number};
use crate::value::{Data, ListKind, Value, ValueError};

/// The work that keeping an instance counts as, besides its body.
const INSTANCE_WORK: usize = 20 * STEP;

fn expansion_argument(block: &Block) -> Option<(ExpansionMode, &Attribute)> {
    if let Some(count) = block.body.attribute("count") {
        return Some((ExpansionMode::Count, count));
    }
    if let Some(for_each) = block.body.attribute("for_each") {
        return Some((ExpansionMode::ForEach, for_each));
    }
    let enabled = block.body.block("lifecycle")?.body.attribute("enabled")?;
    Some((ExpansionMode::Enabled, enabled))
}

impl Frame<'_, '_> {
    pub fn instance_set(&mut self, symbol: &Symbol) -> Arc<InstanceSet> {
        let answer = self.query_symbol(symbol.clone(), Aspect::InstanceSet);
        if let Some(Answer::InstanceSet(instances)) = answer {
            return instances;
        }
        let unknown = Value::unknown(format!("`{symbol}` depends on itself"), Span::NOWHERE);
        Arc::new(InstanceSet::unknown(None, unknown))
    }

    /// Returns the instances of a block, or an unknown set if there are more than `remaining`,
    /// which is what is left of the root module's limit for blocks of this kind.
    pub fn instance_set_within(
        &mut self,
        symbol: &Symbol,
        block: &Block,
        remaining: usize,
    ) -> Arc<InstanceSet> {
        let Some((_, argument)) = expansion_argument(block) else {
            return Arc::new(InstanceSet::single());
        };
        let instances = self.instance_set(symbol);
        if instances.keys.len() <= remaining {
            return instances;
        }

        let (limit, noun) = match symbol {
            Symbol::ModuleCall(_) => (MAX_MODULE_INSTANCES, "module"),
            _ => (MAX_INSTANCES, "resource"),
        };
        let message = format!(
            "the root module has more than {limit} {noun} instances, \
             so this body is checked only once"
        );
        let unknown = self.exceed_root_limit(message, argument.value.span);
        Arc::new(InstanceSet::unknown(instances.mode, unknown))
    }

    /// Binds `count` or `each` to its value in one instance of a block.
    pub fn enter_instance(&mut self, symbol: &Symbol, key: &InstanceKey) {
        if *key == InstanceKey::None {
            return;
        }
        let instances = self.instance_set(symbol);
        let Some((mode, _)) = instances.mode else { return };
        let name = if mode == ExpansionMode::Count { "count" } else { "each" };

        let index = instances.keys.binary_search(key).ok();
        let known = index.and_then(|index| instances.iterators.get(index));
        if let Some(iterator) = known.or(instances.unknown.as_ref()) {
            self.bindings.push((name.into(), iterator.clone()));
        }
    }

    /// Answers [`Aspect::InstanceSet`].
    pub fn expand(&mut self, block: &Block) -> InstanceSet {
        let Some((mode, Attribute { name, value: expr })) = expansion_argument(block) else {
            return InstanceSet::single();
        };
        let mut value = self.eval(expr);
        // `flag ? [] : unknown` is a tuple here. It is a set to Terraform, which knows the type of
        // the unknown.
        if let Data::List(list) = &value.data
            && list.kind == ListKind::Tuple
            && !matches!(expr.kind, ExprKind::Tuple(_))
        {
            let set = Value::set(list.items.iter().cloned(), value.origin);
            value = set.sensitive_if(value.sensitive);
        }

        let known = self.known_instances(mode, &value, name.span);
        let mode = Some((mode, name.span));
        let (keys, iterators): (Vec<_>, _) = match known {
            Ok(instances) => instances.into_iter().unzip(),
            Err(error) => return InstanceSet::unknown(mode, self.fail(error, expr.span)),
        };
        if keys.is_empty() && !value.is_unknown() && self.forces_block() {
            return InstanceSet::unknown(mode, Value::unknown("it is switched off", expr.span));
        }

        let is_complete = match value.as_object() {
            Some(object) => !object.is_open,
            None => value.is_wholly_known(),
        };
        let unknown = if is_complete { None } else { Some(unknown_from(&value, expr.span)) };
        InstanceSet { mode, keys: keys.into(), iterators, unknown }
    }

    fn known_instances(
        &mut self,
        mode: ExpansionMode,
        value: &Value,
        at: Span,
    ) -> Result<KeyedIterators, ValueError> {
        let mut instances = match mode {
            _ if value.is_unknown() => Vec::new(),
            ExpansionMode::Count => count_instances(value, at)?,
            ExpansionMode::ForEach => for_each_instances(value, at)?,
            ExpansionMode::Enabled => enabled_instances(value)?,
        };
        self.charge(instances.len() * INSTANCE_WORK)?;
        instances.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(instances)
    }
}

/// The key of each instance, with its value of `count` or `each`.
type KeyedIterators = Vec<(InstanceKey, Value)>;

fn count_instances(count: &Value, at: Span) -> Result<KeyedIterators, ValueError> {
    let count = to_number(count).map_err(ValueError::Invalid)?;
    let Some(count) = count.filter(|count| count.is_integer() && !count.is_negative()) else {
        return Err(ValueError::Invalid("`count` is not a whole number of zero or more".into()));
    };
    let Some(count) = count.to_u64().filter(|count| *count <= MAX_BLOCK_INSTANCES as u64) else {
        return Err(too_many_instances());
    };

    let instances = (0..count).map(|index| {
        let field = (SmolStr::new_static("index"), Value::number(index, at));
        (InstanceKey::Index(index), Value::synthetic_object([field], false, at))
    });
    Ok(instances.collect())
}

fn enabled_instances(enabled: &Value) -> Result<KeyedIterators, ValueError> {
    if to_bool(enabled).map_err(ValueError::Invalid)? == Some(true) {
        Ok(vec![(InstanceKey::None, enabled.clone())])
    } else {
        Ok(Vec::new())
    }
}

fn for_each_instances(collection: &Value, at: Span) -> Result<KeyedIterators, ValueError> {
    const WRONG_TYPE: &str = "`for_each` is not a map or a set of strings";
    let (length, has_sensitive_keys) = match &collection.data {
        Data::Object(object) => (object.entries().len(), collection.sensitive),
        Data::List(list) if list.kind == ListKind::Set => {
            (list.items.len(), collection.contains_sensitive())
        }
        _ => return Err(ValueError::Invalid(WRONG_TYPE.into())),
    };
    if has_sensitive_keys {
        return Err(ValueError::Invalid("the keys of `for_each` are sensitive".into()));
    }
    if length > MAX_BLOCK_INSTANCES {
        return Err(too_many_instances());
    }

    let mut instances = Vec::with_capacity(length);
    for element in elements(collection).filter(|element| !element.key.is_unknown()) {
        let Some(key) = element.key.as_str() else {
            return Err(ValueError::Invalid(WRONG_TYPE.into()));
        };
        instances.push((InstanceKey::Name(key.into()), element.into_iterator(at)));
    }
    Ok(instances)
}

/// Converts the value between the brackets of an address.
pub(super) fn instance_key(key: &Value) -> InstanceKey {
    match &key.data {
        _ if key.sensitive => InstanceKey::Unknown,
        Data::String(text) => InstanceKey::Name(text.text.clone()),
        Data::Number(number) => number.to_u64().map_or(InstanceKey::Unknown, InstanceKey::Index),
        _ => InstanceKey::Unknown,
    }
}

fn too_many_instances() -> ValueError {
    ValueError::Limit(format!(
        "a block has more than {MAX_BLOCK_INSTANCES} instances, so its body is checked only once"
    ))
}
