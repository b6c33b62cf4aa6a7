//! The CEL rules of a CRD. A rule counts only where it evaluates to false: the interpreter lacks
//! some of what the server's has, so an error proves nothing.

mod cost;
mod value;

use std::panic;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::objects::OptionalValue;
use kube_cel::cel::parser::Parser;
use kube_cel::cel::{Context, IdedExpr, Value};

use super::report::subject;
use super::{Correlated, ErrorList, FieldErrorKind, with_defaults};
use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::json::Json;
use crate::path::{FieldPath, Step};
use crate::schema::CelRule;

/// In steps of evaluation, for one object. The server allows a rule a million of its own units.
const COST_BUDGET: u64 = 5_000_000;

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

/// Runs the rules that need no earlier value, on an object that has its defaults.
pub(super) fn check(
    object: &Json,
    kind: &ApiResource,
    old: Option<&Json>,
    report: &mut ErrorList<'_>,
) {
    let (object, old) =
        (visible_to_rules(object, kind), old.map(|old| visible_to_rules(old, kind)));
    let mut budget = COST_BUDGET;
    visit(
        &Correlated::root(&Field::root(&object), &kind.schema, old.as_ref()),
        &mut |pair, rule| {
            // A rule that can do without an earlier value also runs where there is none.
            let applies = !is_transition(rule) || rule.optional_old_self && pair.old.is_none();
            if !applies || pair.is_unchanged() {
                return;
            }
            let at = pair.field.path();
            match run(pair, rule, &mut budget) {
                RuleOutcome::Passed => {}
                RuleOutcome::TooCostly => {
                    let message = format!(
                        "a CEL rule on {} is too costly to evaluate, and was not checked",
                        subject(&at)
                    );
                    report.push(FieldErrorKind::Limit, at, message);
                }
                RuleOutcome::Failed(computed) => {
                    let path = error_path(&at, rule);
                    let prefix = format!("{} breaks a rule of its CRD", subject(&path));
                    let violation = report.push(
                        FieldErrorKind::InvalidValue,
                        path,
                        format!("{prefix}: {}", rule_message(rule)),
                    );
                    if let Some(computed) = computed {
                        violation.message = format!("{prefix}: {computed}");
                        violation.quoted_paths.push(at);
                    }
                }
            }
        },
    );
}

/// The fields whose rules refuse the step from `old` to `new` for what it does at `changed`, with
/// each rule's message.
pub(crate) fn broken_transition(
    old: &Json,
    new: &Json,
    kind: &ApiResource,
    changed: &FieldPath,
) -> Option<(FieldPath, String)> {
    let new = with_defaults(new, &kind.schema);
    // Where undoing this change alone mends a rule, or making it alone breaks it, the change is to
    // blame.
    let alone = old.with_field(&changed.0, new.at(changed).cloned());
    let undone = new.with_field(&changed.0, old.at(changed).cloned());
    let mut broken = broken_transitions(old, &new, kind, changed);
    if !broken.is_empty() {
        let [alone, undone] =
            [alone, undone].map(|object| broken_transitions(old, &object, kind, changed));
        broken.retain(|rule| {
            rule.0.starts_with(changed) || alone.contains(rule) || !undone.contains(rule)
        });
    }
    broken.pop()
}

fn broken_transitions(
    old: &Json,
    new: &Json,
    kind: &ApiResource,
    changed: &FieldPath,
) -> Vec<(FieldPath, String)> {
    let (old, new) = (visible_to_rules(old, kind), visible_to_rules(new, kind));
    let (mut budget, mut broken) = (COST_BUDGET, Vec::new());
    visit(&Correlated::root(&Field::root(&new), &kind.schema, Some(&old)), &mut |pair, rule| {
        let at = pair.field.path();
        let applies = is_transition(rule) && pair.old.is_some() && at.overlaps(changed);
        if applies && matches!(run(pair, rule, &mut budget), RuleOutcome::Failed(_)) {
            broken.push((error_path(&at, rule), rule_message(rule)));
        }
    });
    broken
}

/// Of the metadata a rule sees only the names. A status subresource is not part of the write.
fn visible_to_rules(object: &Json, kind: &ApiResource) -> Json {
    let metadata = Field::root(object).get("metadata");
    let names = ["name", "generateName"].map(|key| (key.into(), metadata.key(key).value.clone()));
    let names = Json::Map(names.into_iter().filter(|(_, name)| *name != Json::Null).collect());
    let object = object.with_field(&[Step::Key("metadata".into())], Some(names));
    if kind.has_status { object.with_field(&[Step::Key("status".into())], None) } else { object }
}

fn visit(pair: &Correlated<'_>, on_rule: &mut impl FnMut(&Correlated<'_>, &CelRule)) {
    if !pair.schema.cel_rules().is_empty()
        && *pair.field.value != Json::Null
        && pair.field.value.is_known()
    {
        pair.schema.cel_rules().iter().for_each(|rule| on_rule(pair, rule));
    }
    pair.children().for_each(|child| visit(&child, on_rule));
}

fn is_transition(rule: &CelRule) -> bool {
    rule.rule.contains("oldSelf")
}

enum RuleOutcome {
    /// Or cannot be evaluated here.
    Passed,
    /// With the result of its `messageExpression`.
    Failed(Option<String>),
    TooCostly,
}

fn run(pair: &Correlated<'_>, rule: &CelRule, budget: &mut u64) -> RuleOutcome {
    if is_too_long(&rule.rule) {
        return RuleOutcome::TooCostly;
    }
    let Some(expression) = rule.expression.get_or_init(|| parse(&rule.rule)) else {
        return RuleOutcome::Passed;
    };
    let extent = cost::InputSize::of([Some(pair.field.value), pair.old].into_iter().flatten());
    // This interpreter counts a string's bytes, and the server's its characters.
    if !extent.is_ascii && rule.rule.contains("size") {
        return RuleOutcome::Passed;
    }
    let mut afford = |expression| {
        budget.checked_sub(extent.cost(expression)).map(|left| *budget = left).is_some()
    };
    if !afford(expression) {
        return RuleOutcome::TooCostly;
    }
    let scope = scope(pair, rule);
    if evaluate(&scope, expression) != Some(Value::Bool(false)) {
        return RuleOutcome::Passed;
    }
    let message = rule.message_expression.as_deref().and_then(parse);
    match message
        .as_ref()
        .filter(|message| afford(message))
        .and_then(|message| evaluate(&scope, message))
    {
        Some(Value::String(text)) if !text.trim().is_empty() => {
            RuleOutcome::Failed(Some(one_line(&text)))
        }
        _ => RuleOutcome::Failed(None),
    }
}

fn scope(pair: &Correlated<'_>, rule: &CelRule) -> Context<'static> {
    let convert = |node| value::convert(node, pair.schema, is_transition(rule));
    let mut scope = FUNCTIONS.new_inner_scope();
    scope.add_variable_from_value("self", convert(pair.field.value));
    let old = pair.old.filter(|_| is_transition(rule)).map(convert);
    if rule.optional_old_self {
        let optional = old.map_or_else(OptionalValue::none, OptionalValue::of);
        scope.add_variable_from_value("oldSelf", Value::Opaque(Arc::new(optional)));
    } else if let Some(old) = old {
        scope.add_variable_from_value("oldSelf", old);
    }
    scope
}

/// The parser recurses for each bracket, even past its own limit, and for each link of a chain such
/// as `a + b + c`.
fn is_too_long(text: &str) -> bool {
    const MOST_LINKS: usize = 400;
    const DEEPEST: usize = 20;
    let mut depths = text.chars().scan(0_usize, |depth, c| {
        *depth = (*depth + usize::from("([{".contains(c)))
            .saturating_sub(usize::from(")]}".contains(c)));
        Some(*depth)
    });
    text.matches(['.', '+', '-', '*', '/', '%', '(', '[', '<', '>', '=', '?']).count() > MOST_LINKS
        || depths.any(|depth| depth > DEEPEST)
}

/// The generated parser panics on some faults of syntax.
fn parse(text: &str) -> Option<IdedExpr> {
    let parse =
        || Parser::new().enable_optional_syntax(true).max_recursion_depth(32).parse(text).ok();
    (!is_too_long(text)).then(|| panic::catch_unwind(parse).ok()?)?
}

fn evaluate(scope: &Context<'_>, expression: &IdedExpr) -> Option<Value> {
    panic::catch_unwind(panic::AssertUnwindSafe(|| scope.resolve(expression).ok())).ok()?
}

/// The rule's own `fieldPath`, such as `.limits['cpu']`, below the value that it is about.
fn error_path(at: &FieldPath, rule: &CelRule) -> FieldPath {
    let quoted_and_plain = rule.field_path.as_deref().unwrap_or_default().split('\'').enumerate();
    let keys = quoted_and_plain.flat_map(|(index, part)| match index % 2 {
        0 => part.split(['.', '[', ']']).filter(|key| !key.is_empty()).collect(),
        _ => vec![part],
    });
    keys.fold(at.clone(), |path, key| path.key(key))
}

fn rule_message(rule: &CelRule) -> String {
    one_line(rule.message.as_deref().unwrap_or(&rule.rule))
}

pub(crate) fn one_line(text: &str) -> String {
    const LONGEST: usize = 400;
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= LONGEST {
        line
    } else {
        format!("{}...", &line[..line.floor_char_boundary(LONGEST)])
    }
}
