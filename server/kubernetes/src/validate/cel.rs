//! Runs the CEL rules of a CRD.
//!
//! A rule fails only if it evaluates to false. Our interpreter lacks some of the server's features,
//! so an evaluation error proves nothing.

mod cost;
mod interpreter;
mod value;

use std::sync::Arc;

use kube_cel::cel::objects::OptionalValue;
use kube_cel::cel::{Context, Value};

use self::cost::{Budget, InputSize};
use super::correlated::Correlated;
use super::defaults::prune_and_default;
use crate::api_resource::ApiResource;
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::FieldErrorKind;
use crate::json::Json;
use crate::message::{one_line, subject};
use crate::path::{FieldPath, Step};
use crate::schema::CelRule;

/// A transition rule that rejects an update.
#[derive(PartialEq)]
pub(crate) struct FailedTransition {
    pub field: FieldPath,
    pub message: String,
}

enum RuleOutcome {
    /// The rule is true, or cannot be evaluated here.
    Passed,
    Failed {
        /// The result of the rule's `messageExpression`.
        computed_message: Option<String>,
    },
    TooCostly,
}

/// Runs the rules that need no old value. The object must already have its defaults.
///
/// Mirrors `Validator.Validate` in `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`.
pub(super) fn check(
    object: &Json,
    resource: &ApiResource,
    old: Option<&Json>,
    errors: &mut ErrorList<'_>,
) {
    let object = visible_to_rules(object, resource);
    let old = old.map(|old| visible_to_rules(old, resource));
    let root = Correlated::root(&Field::root(&object), &resource.schema, old.as_ref());

    let mut budget = Budget::for_object();
    visit_rules(&root, &mut |node, rule| {
        // With `optionalOldSelf`, a transition rule also runs where there is no old value.
        let applies = !is_transition(rule) || (rule.optional_old_self && node.old.is_none());
        if applies && !node.is_unchanged() {
            check_rule(node, rule, &mut budget, errors);
        }
    });
}

fn check_rule(
    node: &Correlated<'_>,
    rule: &CelRule,
    budget: &mut Budget,
    errors: &mut ErrorList<'_>,
) {
    match run(node, rule, budget) {
        RuleOutcome::Passed => {}
        RuleOutcome::TooCostly => {
            let path = node.field.path();
            let message = format!(
                "a CEL rule on {} is too costly to evaluate, and was not checked",
                subject(&path)
            );
            errors.push(FieldErrorKind::Limit, path, message);
        }
        RuleOutcome::Failed { computed_message } => {
            let path = error_path(node.field.path(), rule);
            let prefix = format!("{} breaks a rule of its CRD", subject(&path));
            let message = format!("{prefix}: {}", rule_message(rule));
            let error = errors.push(FieldErrorKind::InvalidValue, path, message);
            // A computed message may reveal any value that the rule can see.
            if let Some(computed) = computed_message {
                error.message = format!("{prefix}: {computed}");
                error.quoted_paths.push(node.field.path());
            }
        }
    }
}

/// Finds a transition rule that rejects the update from `old` to `new` because of the change at
/// `changed`.
pub(crate) fn failed_transition(
    old: &Json,
    new: &Json,
    resource: &ApiResource,
    changed: &FieldPath,
) -> Option<FailedTransition> {
    let new = prune_and_default(new, &resource.schema);
    let mut failures = run_transition_rules(old, &new, resource, changed);
    if failures.is_empty() {
        return None;
    }

    // A rule on a parent sees other changes too. This change is the cause if the rule fails with
    // it alone, or passes without it.
    let only_change = old.with_field(&changed.0, new.at(changed).cloned());
    let without_change = new.with_field(&changed.0, old.at(changed).cloned());
    let failures_alone = run_transition_rules(old, &only_change, resource, changed);
    let failures_without = run_transition_rules(old, &without_change, resource, changed);
    failures.retain(|failure| {
        failure.field.starts_with(changed)
            || failures_alone.contains(failure)
            || !failures_without.contains(failure)
    });
    failures.pop()
}

/// Runs the transition rules at, above and below `changed`.
fn run_transition_rules(
    old: &Json,
    new: &Json,
    resource: &ApiResource,
    changed: &FieldPath,
) -> Vec<FailedTransition> {
    let old = visible_to_rules(old, resource);
    let new = visible_to_rules(new, resource);
    let root = Correlated::root(&Field::root(&new), &resource.schema, Some(&old));

    let mut budget = Budget::for_object();
    let mut failures = Vec::new();
    visit_rules(&root, &mut |node, rule| {
        let path = node.field.path();
        let applies = is_transition(rule) && node.old.is_some() && path.overlaps(changed);
        if applies && matches!(run(node, rule, &mut budget), RuleOutcome::Failed { .. }) {
            let field = error_path(path, rule);
            failures.push(FailedTransition { field, message: rule_message(rule) });
        }
    });
    failures
}

/// A rule sees only the names in `metadata`. It does not see a `status` that is a subresource,
/// since that is not part of the write.
fn visible_to_rules(object: &Json, resource: &ApiResource) -> Json {
    let metadata = Field::root(object).get("metadata");
    let names = ["name", "generateName"]
        .into_iter()
        .map(|key| (key.into(), metadata.key(key).value.clone()))
        .filter(|(_, name)| !name.is_null())
        .collect();

    let object = object.with_field(&[Step::Key("metadata".into())], Some(Json::Map(names)));
    if resource.has_status {
        object.with_field(&[Step::Key("status".into())], None)
    } else {
        object
    }
}

/// Calls `on_rule` for each rule on a value that is set and wholly known.
fn visit_rules(node: &Correlated<'_>, on_rule: &mut impl FnMut(&Correlated<'_>, &CelRule)) {
    let rules = node.schema.cel_rules();
    if !rules.is_empty() && !node.field.is_null() && node.field.value.is_known() {
        for rule in rules {
            on_rule(node, rule);
        }
    }
    for child in node.children() {
        visit_rules(&child, on_rule);
    }
}

fn is_transition(rule: &CelRule) -> bool {
    rule.rule.contains("oldSelf")
}

/// Mirrors `Validator.validateExpressions` in
/// `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`.
fn run(node: &Correlated<'_>, rule: &CelRule, budget: &mut Budget) -> RuleOutcome {
    if interpreter::is_too_complex(&rule.rule) {
        return RuleOutcome::TooCostly;
    }
    let Some(expression) = rule.expression.get_or_init(|| interpreter::parse(&rule.rule)) else {
        return RuleOutcome::Passed;
    };

    let input = InputSize::measure(node.field.value, node.old);
    // Our interpreter's `size` counts the bytes of a string, and the server's its characters.
    if !input.is_ascii && rule.rule.contains("size") {
        return RuleOutcome::Passed;
    }
    if !budget.try_spend(input.cost(expression)) {
        return RuleOutcome::TooCostly;
    }

    let scope = scope(node, rule);
    if interpreter::evaluate(&scope, expression) != Some(Value::Bool(false)) {
        return RuleOutcome::Passed;
    }
    RuleOutcome::Failed { computed_message: compute_message(rule, &scope, &input, budget) }
}

/// Mirrors `evalMessageExpression` in `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`.
fn compute_message(
    rule: &CelRule,
    scope: &Context<'_>,
    input: &InputSize,
    budget: &mut Budget,
) -> Option<String> {
    let expression = interpreter::parse(rule.message_expression.as_deref()?)?;
    if !budget.try_spend(input.cost(&expression)) {
        return None;
    }
    match interpreter::evaluate(scope, &expression)? {
        Value::String(text) if !text.trim().is_empty() => Some(one_line(&text)),
        _ => None,
    }
}

/// Binds `self` and `oldSelf`.
fn scope(node: &Correlated<'_>, rule: &CelRule) -> Context<'static> {
    let is_transition = is_transition(rule);
    let new = value::convert(node.field.value, node.schema, is_transition);
    let old = match node.old {
        Some(old) if is_transition => Some(value::convert(old, node.schema, is_transition)),
        _ => None,
    };

    let mut scope = interpreter::new_scope();
    scope.add_variable_from_value("self", new);
    if rule.optional_old_self {
        let optional = old.map_or_else(OptionalValue::none, OptionalValue::of);
        scope.add_variable_from_value("oldSelf", Value::Opaque(Arc::new(optional)));
    } else if let Some(old) = old {
        scope.add_variable_from_value("oldSelf", old);
    }
    scope
}

/// Appends the rule's `fieldPath`, such as `.limits['cpu']`, to the path of the rule's value.
///
/// Mirrors `ValidFieldPath` in `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel`.
fn error_path(mut path: FieldPath, rule: &CelRule) -> FieldPath {
    let Some(field_path) = &rule.field_path else { return path };
    for (index, part) in field_path.split('\'').enumerate() {
        let is_quoted = index % 2 == 1;
        if is_quoted {
            path.0.push(Step::Key(part.into()));
        } else {
            let keys = part.split(['.', '[', ']']).filter(|key| !key.is_empty());
            path.0.extend(keys.map(|key| Step::Key(key.into())));
        }
    }
    path
}

fn rule_message(rule: &CelRule) -> String {
    one_line(rule.message.as_deref().unwrap_or(&rule.rule))
}
