//! What the kind's schema and the server's rules refuse:
//! `unknown-field`, `missing-field`, `wrong-type` and `invalid-value`.

mod remedies;

use kubetf_kubernetes::{
    ApiResource, FieldError, FieldErrorKind, FieldPath, Json, JsonMap, Step, validate,
};
use kubetf_provider::Family;

use crate::finding::{Code, Finding, Severity};
use crate::object::Object;
use crate::state_index::StateMatch;

pub(super) fn check(object: &Object, findings: &mut Vec<Finding>) {
    let Some(kind) = object.api_resource.as_deref() else { return };
    let forecast = object.planned_change.as_ref().filter(|forecast| !forecast.replaces());
    let update = Update {
        old: forecast.and(object.live_object()).map(|live| &live.body),
        sent: forecast.and_then(|forecast| forecast.request.as_ref()).map(|request| &request.body),
    };
    let body = if object.is_whole() {
        object.prepared.object.clone()
    } else {
        opened(&object.prepared.object)
    };
    let mut violations = validate(&body, kind, update.old);
    violations.retain(|violation| counts(object, &update, violation, findings));
    let mut nulls: Vec<_> = object.prepared.null_objects.iter().map(|path| (path, false)).collect();
    // However many rules a null object breaks, it is one cause.
    violations.retain(|violation| {
        match nulls.iter_mut().find(|(null, _)| violation.path.starts_with(null)) {
            Some((_, is_reported)) => !std::mem::replace(is_reported, true),
            None => true,
        }
    });

    let is_valid =
        violations.iter().all(|violation| violation.kind == FieldErrorKind::UnknownField);
    // The server never gets to store, or to respell, a value that it refuses.
    let is_refused = |path: &FieldPath| violations.iter().any(|violation| violation.path == *path);
    findings.retain(|finding| {
        finding.code != Code::PerpetualDiff || !finding.path.as_ref().is_some_and(is_refused)
    });
    findings.extend(violations.into_iter().map(|violation| finding(object, kind, violation)));
    if let Some(sent) =
        update.sent.filter(|_| is_valid && object.desired.family == Family::Manifest)
    {
        let mut stale = validate(sent, kind, update.old);
        stale.retain(|it| {
            it.kind == FieldErrorKind::InvalidValue && !Object::is_reported(findings, &it.path)
        });
        findings.extend(stale.into_iter().map(|violation| stale_default(object, violation)));
    }
}

/// Both are `None` where apply would create the object.
struct Update<'a> {
    old: Option<&'a Json>,
    /// `None` also where the object is in sync.
    sent: Option<&'a Json>,
}

/// A part of an object says nothing of the keys that it lacks.
fn opened(node: &Json) -> Json {
    match node {
        Json::List(items) => Json::List(items.iter().map(opened).collect()),
        Json::Map(map) => {
            let members = map.entries().iter().map(|(key, member)| (key.clone(), opened(member)));
            Json::Map(members.collect::<JsonMap>().with_open(true))
        }
        other => other.clone(),
    }
}

fn counts(
    object: &Object,
    update: &Update<'_>,
    violation: &FieldError,
    earlier: &[Finding],
) -> bool {
    let is_covered = |finding: &Finding| {
        // A manifest's null item is taken out before it is sent, and that is the fault.
        let is_null = || {
            violation.kind == FieldErrorKind::InvalidValue
                && object.prepared.object.at(&violation.path) == Some(&Json::Null)
        };
        finding.path.as_ref().is_some_and(|at| violation.path.starts_with(at))
            && (finding.severity == Severity::Error || is_null())
    };
    let is_typed = matches!(object.desired.family, Family::Typed | Family::Partial);
    let is_in_sync = update.old.is_some() && update.sent.is_none();
    let applies = match violation.kind {
        FieldErrorKind::Limit => true,
        // The provider's own schema decides these, and the provider builds the API's types itself.
        FieldErrorKind::UnknownField | FieldErrorKind::WrongType => !is_typed,
        _ if is_in_sync => false,
        FieldErrorKind::InvalidValue
        | FieldErrorKind::Immutable
        | FieldErrorKind::Admission
        | FieldErrorKind::Warning => true,
        FieldErrorKind::DuplicateKey => kubetf_provider::applies_server_side(&object.desired),
        FieldErrorKind::MissingField => {
            let is_supplied = || {
                update.sent.is_some_and(|sent| sent.at(&violation.path).is_some_and(Json::is_known))
            };
            // A misspelt or missing argument, which has no path in the API, may be this very field.
            let is_argument =
                |it: &Finding| matches!(it.code, Code::UnknownField | Code::MissingField);
            let was_absent = object.prepared.object.at(&violation.path).is_none();
            !(was_absent && object.desired.family == Family::Manifest && is_supplied()
                || may_fill_a_null(object, &violation.path)
                || was_absent && may_be_kept(object, update, &violation.path)
                || is_typed && earlier.iter().any(is_argument))
        }
    };
    applies && !earlier.iter().any(is_covered)
}

/// With no state this may be an update, which fills a null object with the live values.
fn may_fill_a_null(object: &Object, path: &FieldPath) -> bool {
    object.state_match == StateMatch::Unknown
        && object.prepared.null_objects.iter().any(|null| path.starts_with(null))
        && object.live_object().is_some_and(|live| live.body.at(path).is_some())
}

/// Once a manager has written in another version of the API, as the autoscaler's controller does,
/// server-side apply can fail to remove a field that it no longer sends. Only a dry run tells.
fn may_be_kept(object: &Object, update: &Update<'_>, path: &FieldPath) -> bool {
    let Some(old) = update.old.filter(|old| old.at(path).is_some()) else { return false };
    let entries = old.at_dotted("metadata.managedFields").map_or(&[][..], Json::items);
    let mut versions = entries.iter().filter_map(|entry| entry.get("apiVersion"));
    kubetf_provider::applies_server_side(&object.desired)
        && versions.any(|it| Some(it) != old.get("apiVersion"))
}

fn finding(object: &Object, kind: &ApiResource, mut violation: FieldError) -> Finding {
    if violation.quoted_paths.iter().any(|path| object.desired.is_sensitive(path)) {
        violation.mask();
    }
    let code = match violation.kind {
        FieldErrorKind::UnknownField => Code::UnknownField,
        FieldErrorKind::MissingField => Code::MissingField,
        FieldErrorKind::WrongType => Code::WrongType,
        FieldErrorKind::InvalidValue | FieldErrorKind::DuplicateKey => Code::InvalidValue,
        FieldErrorKind::Limit => Code::Limit,
        FieldErrorKind::Immutable => Code::ImmutableField,
        FieldErrorKind::Admission => Code::Rejected,
        FieldErrorKind::Warning => Code::ServerWarning,
    };
    let note = if code == Code::UnknownField && is_dropped(object, &violation.path) {
        " (apply drops it silently)"
    } else {
        ""
    };
    let finding = object.finding_at(code, &violation.path, format!("{}{note}", violation.message));
    finding.with_fixes(remedies::of(object, kind, &violation))
}

/// Whether apply leaves out a field that the schema does not declare, and succeeds.
pub(crate) fn is_dropped(object: &Object, path: &FieldPath) -> bool {
    match object.desired.family {
        Family::Manifest => path.0.iter().any(|step| matches!(step, Step::Index(_))),
        _ => !kubetf_provider::applies_server_side(&object.desired),
    }
}

/// A manifest's update also sends the live values of the fields that it leaves unset, which its
/// edit may rule out.
fn stale_default(object: &Object, mut violation: FieldError) -> Finding {
    violation.mask();
    let cause = object
        .planned_change
        .as_ref()
        .map_or(&violation.path, |forecast| forecast.nearest_diff_path(&violation.path));
    let message = format!(
        "{}; the provider sends the live values of unset fields along with this edit, so apply would fail",
        violation.message
    );
    object.finding_at(Code::InvalidValue, cause, message)
}
