//! Finds the faults in code that a unit's variables switch off: a block with no instances, a loop
//! with no elements, or a branch that is not taken.
//!
//! The caller evaluates each module by itself in a few [`Scenario`]s. Only the checks of the text
//! run on those, and only a fault that holds whatever the variables are is kept.

mod scenarios;

use std::sync::Arc;

use kubetf_finding::{Code, Finding};
use kubetf_hcl::{Location, Scenario};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, JsonMap, Step, validate};

pub use self::scenarios::Scenarios;
use crate::Analysis;
use crate::checks::unknown_types;
use crate::object::Object;
use crate::report::is_ignored;

/// A finding from a scenario. Its address is relative to the module.
#[derive(Clone, Debug)]
pub struct Fault {
    pub finding: Finding,
    pub location: Location,
    /// The first line of the `resource` block, if the fault is in an object.
    pub header: Option<Location>,
    /// The field that is at fault, or the map that lacks one, with its value.
    field: Option<(FieldPath, Option<Json>)>,
}

impl Fault {
    /// Whether an object that is switched on has the same value there. Its own checks have then
    /// judged the value, and they know more.
    pub fn is_also_in(&self, object: &Object) -> bool {
        let Some((path, value)) = &self.field else { return false };
        let own = object.prepared.object.at(path);
        if self.finding.code == Code::MissingField { own.is_some() } else { own == value.as_ref() }
    }
}

/// Collects the faults of one module's scenarios.
#[derive(Default)]
pub struct Faults {
    found: Vec<Fault>,
    /// The kinds that each block has had, by its first line.
    kinds: Vec<(Location, Arc<ApiResource>)>,
}

impl Faults {
    /// The analysis must come from [`Analyser::of_text`](crate::Analyser::of_text).
    pub fn add(&mut self, analysis: &Analysis, scenario: &Scenario) {
        let evaluation = &analysis.input.evaluation;
        let is_guessed = *scenario != Scenario::AllBlocks;
        for object in &analysis.objects {
            for finding in object.findings.iter().filter(|finding| is_in_the_text(finding.code)) {
                if !is_guessed || holds_alone(finding, object) {
                    self.found.extend(fault(analysis, finding, Some(object)));
                }
            }
            if is_guessed
                && let Some(kind) = &object.api_resource
                && let Some(header) = evaluation.sources.locate(object.header())
                && !self.kinds_at(&header).any(|known| known.gvk == kind.gvk)
            {
                self.kinds.push((header, kind.clone()));
            }
        }
        if !is_guessed {
            for finding in unknown_types(evaluation, &analysis.input.options) {
                self.found.extend(fault(analysis, &finding, None));
            }
        }
    }

    /// Where a variable chooses the kind, another may add a field that is meant for one kind only.
    pub fn finish(mut self) -> Vec<Fault> {
        let mut found = std::mem::take(&mut self.found);
        found.retain(|fault| {
            let (Some(header), Some(path)) = (&fault.header, &fault.finding.path) else {
                return true;
            };
            fault.finding.code != Code::UnknownField
                || self.kinds_at(header).count() < 2
                || self.kinds_at(header).all(|kind| kind.schema.at(path).is_none())
        });
        found
    }

    fn kinds_at(&self, header: &Location) -> impl Iterator<Item = &ApiResource> {
        let own = self.kinds.iter().filter(|(known, _)| known.is_same_place(header));
        own.map(|(_, kind)| &**kind)
    }
}

/// An API version that is not served is no fault, since the block may be meant for other releases.
fn is_in_the_text(code: Code) -> bool {
    matches!(
        code,
        Code::Syntax
            | Code::UnknownKind
            | Code::UnknownField
            | Code::MissingField
            | Code::WrongType
            | Code::InvalidValue
            | Code::Namespace
    )
}

/// Whether the fault lies in one key or value. Any other may come from a combination of guesses
/// that nobody uses.
fn holds_alone(finding: &Finding, object: &Object) -> bool {
    if matches!(finding.code, Code::UnknownField | Code::WrongType) {
        return true;
    }
    if finding.code != Code::InvalidValue {
        return false;
    }
    let (Some(path), Some(kind)) = (&finding.path, &object.api_resource) else {
        return finding.related.is_empty();
    };
    // An empty value only stands in while something is off.
    let value = object.prepared.object.at(path);
    if !matches!(value, Some(Json::String(text)) if !text.is_empty()) {
        return false;
    }
    let alone = with_only(&object.prepared.object, &path.0);
    validate(&alone, kind, None).iter().any(|error| error.path == *path)
}

/// Makes everything unknown that is not on the path.
fn with_only(value: &Json, path: &[Step]) -> Json {
    let Some((step, rest)) = path.split_first() else { return value.clone() };
    let child = with_only(value.child(step).unwrap_or(&Json::Unknown), rest);
    match step {
        Step::Key(key) => Json::Map(JsonMap::from_iter([(key.clone(), child)]).with_open(true)),
        Step::Index(index) => {
            Json::List(std::iter::repeat_n(Json::Unknown, *index).chain([child]).collect())
        }
    }
}

/// Gives `None` for a finding that the user has switched off or ignored.
fn fault(analysis: &Analysis, finding: &Finding, object: Option<&Object>) -> Option<Fault> {
    let sources = &analysis.input.evaluation.sources;
    let location = sources.locate(finding.span)?;
    let mut finding = analysis.input.options.graded(finding.clone())?;
    if is_ignored(&location, finding.code) {
        return None;
    }

    for (span, note) in std::mem::take(&mut finding.related) {
        finding.related_elsewhere.extend(sources.locate(span).map(|location| (location, note)));
    }
    // A fix is judged by the objects that it changes, and these do not exist.
    finding.fixes.clear();
    finding.message = finding.message.replace(char::is_control, " ");
    finding.address = finding.address.map(|address| address.without_key());

    let is_missing = finding.code == Code::MissingField;
    let path = finding
        .path
        .as_ref()
        .and_then(|path| if is_missing { path.parent() } else { Some(path.clone()) });
    let field = path.zip(object).map(|(path, object)| {
        let value = object.prepared.object.at(&path).cloned();
        (path, value)
    });
    let header = object.and_then(|object| sources.locate(object.header()));
    Some(Fault { finding, location, header, field })
}
