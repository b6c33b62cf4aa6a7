//! `wait` and `wait_for`: the waits that can never be met, and those that a live object does not
//! meet.

use kubetf_finding::{Finding, ProposedFix};
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_hcl::{Entry, Instance, Span, Value};
use kubetf_kubernetes::{
    self as kubernetes, ApiResource, FieldPath, Json, Schema, SchemaType, nearest,
};
use regex::Regex;

use super::shape::Shape;
use super::traversal;
use crate::arguments;
use crate::desired::DesiredObject;
use crate::waits::{self, TIMES_OUT, fault};

/// `wait_for` wins over `wait`.
fn wait_of(instance: &Instance) -> Option<&Value> {
    arguments::non_null(&instance.body, "wait_for")
        .or_else(|| arguments::blocks(&instance.body, "wait").first())
}

fn fields(wait: &Value) -> &[Entry] {
    wait.get("fields").and_then(Value::as_object).map(|fields| fields.entries()).unwrap_or_default()
}

/// The fields that apply waits for; `None` if some are unknown.
pub fn awaited_fields(instance: &Instance) -> Option<Vec<FieldPath>> {
    let Some(wait) = wait_of(instance) else { return Some(Vec::new()) };
    let is_known = arguments::non_null(wait, "fields")
        .is_none_or(|fields| fields.as_object().is_some_and(|map| !map.is_open));
    let paths = fields(wait).iter().filter_map(|field| traversal::parse(&field.key));
    is_known.then(|| paths.map(|steps| traversal::field_path(&steps)).collect())
}

pub fn awaits_rollout(instance: &Instance) -> bool {
    wait_of(instance).is_some_and(|wait| arguments::flag(wait, "rollout") == Some(true))
}

pub(super) fn faults(desired: &DesiredObject, kind: Option<&ApiResource>) -> Vec<Finding> {
    let Some(wait) = wait_of(&desired.instance) else { return Vec::new() };
    let is_set = |entry: &&Entry| !entry.value.is_null() && !entry.value.is_unknown();
    let conditions = arguments::blocks(wait, "condition");
    let form = |name| {
        wait.entry(name).filter(is_set).filter(|_| name != "condition" || !conditions.is_empty())
    };
    let mut forms: Vec<_> =
        ["fields", "rollout", "condition"].into_iter().filter_map(form).collect();
    forms.sort_by_key(|form| form.key_span);
    if let [first, second, ..] = forms[..] {
        let message = format!(
            "a `wait` takes one of `fields`, `rollout` and `condition`, and this one has `{}` too",
            first.key
        );
        return vec![
            fault(second.key_span, message).with_fix(ProposedFix::remove_at(second.key_span)),
        ];
    }
    let mut findings: Vec<_> =
        fields(wait).iter().filter_map(|field| field_fault(field, kind)).collect();
    findings.extend(rollout_fault(desired, wait));
    findings
        .extend(conditions.iter().filter_map(|condition| waits::condition_fault(condition, kind)));
    findings
}

fn rollout_fault(desired: &DesiredObject, wait: &Value) -> Option<Finding> {
    let gvk = desired.gvk.as_ref().ok()?;
    let rolls_out =
        ["Deployment", "DaemonSet", "StatefulSet"].iter().any(|kind| gvk.is("apps", kind));
    let rollout =
        wait.entry("rollout").filter(|_| awaits_rollout(&desired.instance) && !rolls_out)?;
    let message = format!(
        "only a Deployment, DaemonSet or StatefulSet rolls out: apply creates the {}, then fails and leaves it out of the state",
        gvk.kind
    );
    Some(fault(rollout.key_span, message).with_fix(ProposedFix::remove_at(rollout.key_span)))
}

fn field_fault(field: &Entry, kind: Option<&ApiResource>) -> Option<Finding> {
    let (text, span) = (&field.key, field.key_span);
    let Some(steps) = traversal::parse(text) else {
        let message = format!(
            "`{text}` is not a path (write `.name`, `[0]` and `[\"key\"]`): apply writes the object, then fails and leaves it out of the state"
        );
        return Some(
            fault(span, message).with_fixes(
                kind.and_then(|kind| nearest_valid_path(text, kind))
                    .map(|to| ProposedFix::rename_at(span, to)),
            ),
        );
    };
    if field.value.as_str().is_some_and(is_bad_pattern) {
        let message = format!(
            "the value for `{text}` is not a regular expression: apply writes the object, then fails"
        );
        return Some(fault(span, message));
    }
    let kind = kind?;
    let problem = match follow(&steps, kind) {
        Ok(Shape::FreeForm) => return None,
        Ok(Shape::Scalar(_)) => {
            return value_fault(field, kind.schema.at(&traversal::field_path(&steps))?);
        }
        Ok(_) => {
            return Some(fault(
                span,
                format!("`{text}` is a list or an object, and a wait matches single values only"),
            ));
        }
        Err(miss) => miss.explain(&steps, kind),
    };
    let mended = nearest_valid_path(text, kind);
    let advice =
        mended.as_ref().map(|path| format!("; did you mean `{path}`?")).unwrap_or_default();
    Some(
        fault(span, format!("{problem}, {TIMES_OUT}{advice}"))
            .with_fixes(mended.map(|to| ProposedFix::rename_at(span, to))),
    )
}

/// The field has few possible values, and the pattern matches none of them.
fn value_fault(field: &Entry, schema: &Schema) -> Option<Finding> {
    let written = field.value.as_str().filter(|pattern| *pattern != "*")?;
    let values = match schema.ty {
        SchemaType::Boolean => vec!["true", "false"],
        _ => schema.enum_values.iter().map(Json::as_str).collect::<Option<_>>()?,
    };
    let pattern = Regex::new(written).ok()?;
    if values.is_empty() || values.iter().chain(&[""]).any(|value| pattern.is_match(value)) {
        return None;
    }
    let message =
        format!("`{}` is only ever {}, and case counts, {TIMES_OUT}", field.key, values.join(", "));
    Some(fault(field.key_span, message).with_fixes(
        nearest(written, values).map(|value| ProposedFix::set_at(field.key_span, value)),
    ))
}

/// Only what Go's RE2 refuses as well: it takes a stray brace, for one, which Rust's engine does
/// not.
fn is_bad_pattern(pattern: &str) -> bool {
    pattern != "*" && !pattern.contains(['{', '\\']) && Regex::new(pattern).is_err()
}

/// The first step that leads nowhere.
struct UnresolvedStep<'a> {
    depth: usize,
    parent: Option<&'a Schema>,
}

impl UnresolvedStep<'_> {
    fn explain(&self, steps: &[TraversalStep], kind: &ApiResource) -> String {
        let parent = traversal::format_steps(&steps[..self.depth]);
        let owner =
            if parent.is_empty() { format!("a {}", kind.gvk.kind) } else { format!("`{parent}`") };
        match (Shape::of(self.parent), &steps[self.depth]) {
            (Shape::Struct(_), TraversalStep::Attribute(name)) => {
                format!("{owner} has no field `{name}`")
            }
            (Shape::Struct(_) | Shape::FreeForm, TraversalStep::Key(_)) => {
                format!("{owner} takes a dot before a name, not brackets")
            }
            (Shape::Map(_), TraversalStep::Attribute(_)) => {
                format!("{owner} is a map, whose keys match only in brackets")
            }
            (Shape::List(_), _) => format!("{owner} is a list and needs an index"),
            (Shape::Scalar(_), _) => format!("{owner} is a single value, with nothing inside"),
            _ => format!("{owner} is not a list"),
        }
    }
}

fn follow<'a>(
    steps: &[TraversalStep],
    kind: &'a ApiResource,
) -> Result<Shape<'a>, UnresolvedStep<'a>> {
    let mut schema = Some(&kind.schema);
    for (depth, step) in steps.iter().enumerate() {
        schema = match (Shape::of(schema), step) {
            // A wait goes by the CRD's own schema, where `metadata` is free-form if it is there at
            // all.
            (_, TraversalStep::Attribute(name))
                if depth == 0 && kind.is_custom && name == "metadata" =>
            {
                None
            }
            (Shape::Struct(parent), TraversalStep::Attribute(name))
                if parent.property(name).is_some() =>
            {
                parent.property(name)
            }
            (Shape::Map(values), TraversalStep::Key(_))
            | (Shape::List(values), TraversalStep::Index(_)) => Some(values),
            (Shape::FreeForm, TraversalStep::Attribute(_) | TraversalStep::Index(_)) => None,
            _ => return Err(UnresolvedStep { depth, parent: schema }),
        };
    }
    Ok(Shape::of(schema))
}

/// The nearest path that can match, in the syntax that does.
fn nearest_valid_path(text: &str, kind: &ApiResource) -> Option<String> {
    let written =
        traversal::parse(text).map(|steps| traversal::field_path(&steps).0).unwrap_or_else(|| {
            let step = |part: &str| {
                part.parse()
                    .map_or_else(|_| kubernetes::Step::Key(part.into()), kubernetes::Step::Index)
            };
            text.split(['.', '[', ']']).filter(|part| !part.is_empty()).map(step).collect()
        });
    let (mut path, mut shape) = (FieldPath::default(), Shape::of(Some(&kind.schema)));
    let mut rest = written.as_slice();
    while let Some(step) = rest.first() {
        let (step, used) = match (shape, step) {
            (Shape::Struct(parent), kubernetes::Step::Key(name))
                if parent.property(name).is_none() =>
            {
                (kubernetes::Step::Key(nearest(name, parent.property_names())?.into()), 1)
            }
            (Shape::List(_), kubernetes::Step::Key(_)) => (kubernetes::Step::Index(0), 0),
            // The dots of an annotation's name were read as steps.
            (Shape::Map(values), kubernetes::Step::Key(_))
                if matches!(Shape::of(Some(values)), Shape::Scalar(_)) =>
            {
                let names = rest.iter().map(|step| match step {
                    kubernetes::Step::Key(name) => Some(name.as_str()),
                    kubernetes::Step::Index(_) => None,
                });
                (
                    kubernetes::Step::Key(names.collect::<Option<Vec<_>>>()?.join(".").into()),
                    rest.len(),
                )
            }
            _ => (step.clone(), 1),
        };
        shape = Shape::of(shape.below(&step));
        path.0.push(step);
        rest = &rest[used..];
    }
    let spelt = traversal::format_steps(&traversal::steps_to(&path, Some(&kind.schema)));
    let matches =
        matches!(follow(&traversal::parse(&spelt)?, kind), Ok(Shape::Scalar(_) | Shape::FreeForm));
    matches.then_some(spelt)
}

/// The first part of the wait that the live object does not meet now, and what it lacks.
pub fn unmet_wait(instance: &Instance, live: &Json) -> Option<(Span, String)> {
    let wait = wait_of(instance)?;
    let unmet_field = fields(wait).iter().find_map(|field| {
        let pattern = Regex::new(field.value.as_str().filter(|pattern| *pattern != "*")?).ok()?;
        let value = live.at(&traversal::field_path(&traversal::parse(&field.key)?));
        let text = value
            .map(|value| value.as_str().map_or_else(|| value.to_short_string(), str::to_owned));
        let is_met = text.map_or(
            pattern.is_match("") || pattern.is_match("0") || pattern.is_match("false"),
            |text| pattern.is_match(&text),
        );
        (!is_met).then(|| (field.key_span, format!("`{}` does not match", field.key)))
    });
    unmet_field.or_else(|| {
        arguments::blocks(wait, "condition").iter().find_map(|condition| {
            let (name, status) =
                (condition.get("type")?.as_str()?, condition.get("status")?.as_str()?);
            let has = |node: &Json, key, value| node.get(key).and_then(Json::as_str) == Some(value);
            let conditions = live.at_dotted("status.conditions").map_or(&[][..], Json::items);
            let is_met = conditions
                .iter()
                .any(|live| has(live, "type", name) && has(live, "status", status));
            (!is_met).then(|| (condition.origin, format!("the condition {name} is not {status}")))
        })
    })
}
