//! Checks values against a chart's `values.schema.json`, as Helm does before it renders.

use boon::{Compiler, ErrorKind, InstanceToken, SchemaIndex, Schemas, SchemeUrlLoader};
use kubetf_kubernetes::{FieldErrorKind, FieldPath, Json, Step};

use crate::Chart;

const URL: &str = "file:///values.schema.json";
/// A chain of references may lead back to its start.
const MAX_REFERENCES: usize = 16;

pub(crate) struct ValuesSchema {
    document: Json,
    schemas: Schemas,
    root: SchemaIndex,
}

#[derive(Debug, PartialEq)]
pub struct Violation {
    pub kind: FieldErrorKind,
    pub path: FieldPath,
    /// This continues a sentence about the value, as in "must be at least 1", and never quotes it.
    pub rule: String,
    /// The types or the values that the schema would take.
    pub types: Vec<String>,
    pub choices: Vec<Json>,
}

#[derive(Debug, Default)]
pub struct Validation {
    pub violations: Vec<Violation>,
    /// Why a schema was not applied.
    pub skipped: Option<String>,
}

/// `values` must have the defaults in it. An unknown value breaks no rule.
///
/// Mirrors `ValidateAgainstSchema` in `pkg/chartutil/jsonschema.go`.
pub fn validate(chart: &Chart, values: &Json) -> Validation {
    let mut validation = Validation::default();
    validate_chart(chart, values, &FieldPath::default(), &mut validation);
    validation
}

/// Whether the chart or any subchart has a schema.
pub fn exists(chart: &Chart) -> bool {
    chart.file("values.schema.json").is_some()
        || chart.subcharts().filter_map(|subchart| subchart.chart).any(|chart| exists(chart))
}

fn validate_chart(chart: &Chart, values: &Json, prefix: &FieldPath, out: &mut Validation) {
    match chart.schema() {
        Ok(Some(schema)) => {
            let violations = schema.validate(values).into_iter();
            // An imported default may be what the schema asks for.
            let imports = chart.metadata.dependencies.iter().any(|other| other.imports_values);
            for mut violation in violations {
                if !imports || violation.kind != FieldErrorKind::MissingField {
                    violation.path.0.splice(0..0, prefix.0.iter().cloned());
                    out.violations.push(violation);
                }
            }
        }
        Ok(None) => {}
        Err(why) => out.skipped = Some(why.clone()),
    }
    for (key, subchart) in chart.enabled_subcharts(values) {
        if let Some(own) = values.get(key).filter(|own| own.as_map().is_some()) {
            validate_chart(subchart, own, &prefix.key(key.clone()), out);
        }
    }
}

impl ValuesSchema {
    pub fn new(text: &str) -> Result<ValuesSchema, String> {
        let parsed: serde_json::Value = serde_json::from_str(text)
            .map_err(|error| format!("values.schema.json is not JSON: {error}"))?;
        let document = serde_json::from_str(text).unwrap_or_default();

        let mut schemas = Schemas::new();
        let mut compiler = Compiler::new();
        // With no loader, a `$ref` can reach neither a file nor a host.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let unusable = |error| format!("values.schema.json cannot be used: {error}");
        compiler.add_resource(URL, parsed).map_err(unusable)?;
        let root = compiler.compile(URL, &mut schemas).map_err(unusable)?;
        Ok(ValuesSchema { document, schemas, root })
    }

    fn validate(&self, values: &Json) -> Vec<Violation> {
        let Ok(instance) = serde_json::to_value(values) else { return Vec::new() };
        let mut violations = Vec::new();
        if let Err(error) = self.schemas.validate(&instance, self.root) {
            collect(&error, values, &mut violations);
        }
        violations.dedup();
        violations
    }

    /// Returns the parts of the schema that describe the value at a path, whichever branch of an
    /// `anyOf` they are in.
    pub fn at(&self, path: &[Step]) -> Vec<&Json> {
        let mut current = Vec::new();
        self.expand(&self.document, 0, &mut current);
        for step in path {
            let mut next = Vec::new();
            for child in current.iter().filter_map(|schema| child_of(schema, step)) {
                self.expand(child, 0, &mut next);
            }
            current = next;
        }
        current
    }

    fn expand<'a>(&'a self, schema: &'a Json, depth: usize, out: &mut Vec<&'a Json>) {
        if depth > MAX_REFERENCES || out.iter().any(|seen| std::ptr::eq(*seen, schema)) {
            return;
        }
        out.push(schema);
        let pointer = schema.get("$ref").and_then(|target| target.as_str()?.strip_prefix("#/"));
        let target = pointer
            .and_then(|pointer| pointer.split('/').try_fold(&self.document, |at, key| at.get(key)));
        let branches = ["allOf", "anyOf", "oneOf"].map(|key| schema.get(key));
        for part in branches.into_iter().flatten().flat_map(Json::items).chain(target) {
            self.expand(part, depth + 1, out);
        }
    }
}

fn child_of<'a>(schema: &'a Json, step: &Step) -> Option<&'a Json> {
    match step {
        Step::Index(_) => schema.get("items"),
        Step::Key(key) => {
            let declared = schema.get("properties").and_then(|properties| properties.get(key));
            declared.or(schema.get("additionalProperties").filter(|any| any.as_map().is_some()))
        }
    }
}

fn collect(error: &boon::ValidationError<'_, '_>, values: &Json, out: &mut Vec<Violation>) {
    let steps = error.instance_location.tokens.iter().map(|token| match token {
        InstanceToken::Prop(key) => Step::Key(key.as_ref().into()),
        InstanceToken::Item(index) => Step::Index(*index),
    });
    let path = FieldPath(steps.collect());
    let Some(value) = values.at(&path).filter(|value| **value != Json::Unknown) else { return };

    match &error.kind {
        ErrorKind::Group
        | ErrorKind::Schema { .. }
        | ErrorKind::Reference { .. }
        | ErrorKind::AllOf => {
            for cause in &error.causes {
                collect(cause, values, out);
            }
        }
        ErrorKind::AdditionalProperties { got } => {
            for key in got {
                let path = path.key(key.as_ref());
                out.push(Violation::new(FieldErrorKind::UnknownField, path, "is not allowed"));
            }
        }
        ErrorKind::Required { want } => {
            for key in want.iter().filter(|key| value.get(key).is_none() && !value.is_open()) {
                out.push(Violation::new(
                    FieldErrorKind::MissingField,
                    path.key(*key),
                    "must be set",
                ));
            }
        }
        ErrorKind::Type { want, .. } => {
            out.push(wrong_type(path, want.iter().map(|kind| kind.to_string()).collect()));
        }
        // Any other rule may be about the part that is not known.
        _ if !value.is_known() => {}
        ErrorKind::AnyOf | ErrorKind::OneOf(None) => collect_branches(error, path, values, out),
        kind => out.push(invalid_value(path, kind)),
    }
}

/// If the value's type leaves one branch, that is the one which the user meant.
fn collect_branches(
    error: &boon::ValidationError<'_, '_>,
    path: FieldPath,
    values: &Json,
    out: &mut Vec<Violation>,
) {
    let mut types = Vec::new();
    let mut fitting = Vec::new();
    for branch in &error.causes {
        let mut found = Vec::new();
        collect(branch, values, &mut found);
        match found.iter().find(|found| found.path == path && !found.types.is_empty()) {
            Some(wrong) => types.extend(wrong.types.iter().cloned()),
            None => fitting.push(found),
        }
    }
    match fitting.len() {
        0 => out.push(wrong_type(path, types)),
        1 => out.extend(fitting.remove(0)),
        _ => out.push(invalid_value(path, &error.kind)),
    }
}

fn wrong_type(path: FieldPath, types: Vec<String>) -> Violation {
    let rule = format!("must be of type {}", types.join(" or "));
    Violation { types, ..Violation::new(FieldErrorKind::WrongType, path, rule) }
}

fn invalid_value(path: FieldPath, kind: &ErrorKind<'_, '_>) -> Violation {
    let choices = match kind {
        ErrorKind::Enum { want } => want.iter().collect(),
        ErrorKind::Const { want } => vec![*want],
        _ => Vec::new(),
    };
    let choices: Vec<Json> = choices
        .into_iter()
        .filter_map(|choice| serde_json::from_value(choice.clone()).ok())
        .collect();
    let rule = match kind {
        ErrorKind::Enum { .. } | ErrorKind::Const { .. } => {
            let choices: Vec<_> = choices.iter().map(Json::to_short_string).collect();
            format!("must be {}", choices.join(" or "))
        }
        ErrorKind::Minimum { want, .. } => format!("must be at least {want}"),
        ErrorKind::Maximum { want, .. } => format!("must be at most {want}"),
        ErrorKind::ExclusiveMinimum { want, .. } => format!("must be more than {want}"),
        ErrorKind::ExclusiveMaximum { want, .. } => format!("must be less than {want}"),
        ErrorKind::MultipleOf { want, .. } => format!("must be a multiple of {want}"),
        ErrorKind::MinLength { want, .. } => format!("must have a length of at least {want}"),
        ErrorKind::MaxLength { want, .. } => format!("must have a length of at most {want}"),
        ErrorKind::MinItems { want, .. } | ErrorKind::MinProperties { want, .. } => {
            format!("must have at least {want} entries")
        }
        ErrorKind::MaxItems { want, .. } | ErrorKind::MaxProperties { want, .. } => {
            format!("must have at most {want} entries")
        }
        ErrorKind::UniqueItems { .. } => "must not repeat an item".to_owned(),
        ErrorKind::Pattern { want, .. } => format!("must match the pattern {want}"),
        ErrorKind::Format { want, .. } => format!("must have the format {want}"),
        ErrorKind::Dependency { prop, missing }
        | ErrorKind::DependentRequired { prop, missing } => {
            format!("must have `{}`, since it has `{prop}`", missing.join("` and `"))
        }
        ErrorKind::FalseSchema => "is not allowed".to_owned(),
        _ => "has none of the forms that are allowed".to_owned(),
    };
    Violation { choices, ..Violation::new(FieldErrorKind::InvalidValue, path, rule) }
}

impl Violation {
    fn new(kind: FieldErrorKind, path: FieldPath, rule: impl Into<String>) -> Violation {
        Violation { kind, path, rule: rule.into(), types: Vec::new(), choices: Vec::new() }
    }
}
