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
use super::{Pair, Report, ViolationKind, with_defaults};
use crate::field::Field;
use crate::kind::Kind;
use crate::node::Node;
use crate::path::{FieldPath, Step};
use crate::schema::Rule;

/// In steps of evaluation, for one object. The server allows a rule a million of its own units.
const BUDGET: u64 = 5_000_000;

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

/// Runs the rules that need no earlier value, on an object that has its defaults.
pub(super) fn check(object: &Node, kind: &Kind, old: Option<&Node>, report: &mut Report<'_>) {
    let (object, old) = (as_rules_see(object, kind), old.map(|old| as_rules_see(old, kind)));
    let mut budget = BUDGET;
    visit(&Pair::root(&Field::root(&object), &kind.schema, old.as_ref()), &mut |pair, rule| {
        // A rule that can do without an earlier value also runs where there is none.
        let applies = !is_transition(rule) || rule.optional_old_self && pair.old.is_none();
        if !applies || pair.is_unchanged() {
            return;
        }
        let at = pair.field.path();
        match run(pair, rule, &mut budget) {
            Outcome::Holds => {}
            Outcome::TooCostly => {
                let message = format!(
                    "a CEL rule on {} is too costly to evaluate, and was not checked",
                    subject(&at)
                );
                report.plain(ViolationKind::Limit, at, message);
            }
            Outcome::Fails(computed) => {
                let path = blamed(&at, rule);
                let prefix = format!("{} breaks a rule of its CRD", subject(&path));
                let violation = report.plain(
                    ViolationKind::InvalidValue,
                    path,
                    format!("{prefix}: {}", wording(rule)),
                );
                if let Some(computed) = computed {
                    violation.message = format!("{prefix}: {computed}");
                    violation.quotes.push(at);
                }
            }
        }
    });
}

/// The fields whose rules refuse the step from `old` to `new` for what it does at `changed`, with
/// each rule's message.
pub(crate) fn broken_transition(
    old: &Node,
    new: &Node,
    kind: &Kind,
    changed: &FieldPath,
) -> Option<(FieldPath, String)> {
    let new = with_defaults(new, &kind.schema);
    // Where undoing this change alone mends a rule, or making it alone breaks it, the change is to
    // blame.
    let alone = old.with(&changed.0, new.at(changed).cloned());
    let undone = new.with(&changed.0, old.at(changed).cloned());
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
    old: &Node,
    new: &Node,
    kind: &Kind,
    changed: &FieldPath,
) -> Vec<(FieldPath, String)> {
    let (old, new) = (as_rules_see(old, kind), as_rules_see(new, kind));
    let (mut budget, mut broken) = (BUDGET, Vec::new());
    visit(&Pair::root(&Field::root(&new), &kind.schema, Some(&old)), &mut |pair, rule| {
        let at = pair.field.path();
        let applies = is_transition(rule) && pair.old.is_some() && at.overlaps(changed);
        if applies && matches!(run(pair, rule, &mut budget), Outcome::Fails(_)) {
            broken.push((blamed(&at, rule), wording(rule)));
        }
    });
    broken
}

/// Of the metadata a rule sees only the names. A status subresource is not part of the write.
fn as_rules_see(object: &Node, kind: &Kind) -> Node {
    let metadata = Field::root(object).get("metadata");
    let names = ["name", "generateName"].map(|key| (key.into(), metadata.key(key).node.clone()));
    let names = Node::Map(names.into_iter().filter(|(_, name)| *name != Node::Null).collect());
    let object = object.with(&[Step::Key("metadata".into())], Some(names));
    if kind.has_status { object.with(&[Step::Key("status".into())], None) } else { object }
}

fn visit(pair: &Pair<'_>, on_rule: &mut impl FnMut(&Pair<'_>, &Rule)) {
    if !pair.schema.cel_rules().is_empty()
        && *pair.field.node != Node::Null
        && pair.field.node.is_known()
    {
        pair.schema.cel_rules().iter().for_each(|rule| on_rule(pair, rule));
    }
    pair.children().for_each(|child| visit(&child, on_rule));
}

fn is_transition(rule: &Rule) -> bool {
    rule.rule.contains("oldSelf")
}

enum Outcome {
    /// Or cannot be evaluated here.
    Holds,
    /// With the result of its `messageExpression`.
    Fails(Option<String>),
    TooCostly,
}

fn run(pair: &Pair<'_>, rule: &Rule, budget: &mut u64) -> Outcome {
    if is_too_long(&rule.rule) {
        return Outcome::TooCostly;
    }
    let Some(expression) = rule.expression.get_or_init(|| parse(&rule.rule)) else {
        return Outcome::Holds;
    };
    let extent = cost::Extent::of([Some(pair.field.node), pair.old].into_iter().flatten());
    // This interpreter counts a string's bytes, and the server's its characters.
    if !extent.is_ascii && rule.rule.contains("size") {
        return Outcome::Holds;
    }
    let mut afford = |expression| {
        budget.checked_sub(extent.cost(expression)).map(|left| *budget = left).is_some()
    };
    if !afford(expression) {
        return Outcome::TooCostly;
    }
    let scope = scope(pair, rule);
    if evaluate(&scope, expression) != Some(Value::Bool(false)) {
        return Outcome::Holds;
    }
    let message = rule.message_expression.as_deref().and_then(parse);
    match message
        .as_ref()
        .filter(|message| afford(message))
        .and_then(|message| evaluate(&scope, message))
    {
        Some(Value::String(text)) if !text.trim().is_empty() => {
            Outcome::Fails(Some(one_line(&text)))
        }
        _ => Outcome::Fails(None),
    }
}

fn scope(pair: &Pair<'_>, rule: &Rule) -> Context<'static> {
    let convert = |node| value::convert(node, pair.schema, is_transition(rule));
    let mut scope = FUNCTIONS.new_inner_scope();
    scope.add_variable_from_value("self", convert(pair.field.node));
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
fn blamed(at: &FieldPath, rule: &Rule) -> FieldPath {
    let quoted_and_plain = rule.field_path.as_deref().unwrap_or_default().split('\'').enumerate();
    let keys = quoted_and_plain.flat_map(|(index, part)| match index % 2 {
        0 => part.split(['.', '[', ']']).filter(|key| !key.is_empty()).collect(),
        _ => vec![part],
    });
    keys.fold(at.clone(), |path, key| path.key(key))
}

fn wording(rule: &Rule) -> String {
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
