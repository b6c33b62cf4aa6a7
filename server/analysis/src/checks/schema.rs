//! What the kind's schema and the server's rules refuse:
//! `unknown-field`, `missing-field`, `wrong-type` and `invalid-value`.

mod remedies;

use kubetf_kubernetes::{FieldPath, Kind, Map, Node, Step, Violation, ViolationKind, validate};
use kubetf_provider::Family;

use crate::finding::{Code, Finding, Severity};
use crate::ledger::Standing;
use crate::object::Object;

pub(super) fn check(object: &Object, findings: &mut Vec<Finding>) {
    let Some(kind) = object.kind.as_deref() else { return };
    let forecast = object.forecast.as_ref().filter(|forecast| !forecast.replaces());
    let update = Update {
        old: forecast.and(object.present()).map(|live| &live.body),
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

    let is_valid = violations.iter().all(|violation| violation.kind == ViolationKind::UnknownField);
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
            it.kind == ViolationKind::InvalidValue && !Object::is_reported(findings, &it.path)
        });
        findings.extend(stale.into_iter().map(|violation| stale_default(object, violation)));
    }
}

/// Both are `None` where apply would create the object.
struct Update<'a> {
    old: Option<&'a Node>,
    /// `None` also where the object is in sync.
    sent: Option<&'a Node>,
}

/// A part of an object says nothing of the keys that it lacks.
fn opened(node: &Node) -> Node {
    match node {
        Node::List(items) => Node::List(items.iter().map(opened).collect()),
        Node::Map(map) => {
            let members = map.entries().iter().map(|(key, member)| (key.clone(), opened(member)));
            Node::Map(members.collect::<Map>().with_open(true))
        }
        other => other.clone(),
    }
}

fn counts(
    object: &Object,
    update: &Update<'_>,
    violation: &Violation,
    earlier: &[Finding],
) -> bool {
    let is_covered = |finding: &Finding| {
        // A manifest's null item is taken out before it is sent, and that is the fault.
        let is_null = || {
            violation.kind == ViolationKind::InvalidValue
                && object.prepared.object.at(&violation.path) == Some(&Node::Null)
        };
        finding.path.as_ref().is_some_and(|at| violation.path.starts_with(at))
            && (finding.severity == Severity::Error || is_null())
    };
    let is_typed = matches!(object.desired.family, Family::Typed | Family::Partial);
    let is_in_sync = update.old.is_some() && update.sent.is_none();
    let applies = match violation.kind {
        ViolationKind::Limit => true,
        // The provider's own schema decides these, and the provider builds the API's types itself.
        ViolationKind::UnknownField | ViolationKind::WrongType => !is_typed,
        _ if is_in_sync => false,
        ViolationKind::InvalidValue => true,
        ViolationKind::DuplicateKey => kubetf_provider::applies_server_side(&object.desired),
        ViolationKind::MissingField => {
            let is_supplied = || {
                update.sent.is_some_and(|sent| sent.at(&violation.path).is_some_and(Node::is_known))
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
    object.standing == Standing::Unknown
        && object.prepared.null_objects.iter().any(|null| path.starts_with(null))
        && object.present().is_some_and(|live| live.body.at(path).is_some())
}

/// Once a manager has written in another version of the API, as the autoscaler's controller does,
/// server-side apply can fail to remove a field that it no longer sends. Only a dry run tells.
fn may_be_kept(object: &Object, update: &Update<'_>, path: &FieldPath) -> bool {
    let Some(old) = update.old.filter(|old| old.at(path).is_some()) else { return false };
    let entries = old.dotted("metadata.managedFields").map_or(&[][..], Node::items);
    let mut versions = entries.iter().filter_map(|entry| entry.get("apiVersion"));
    kubetf_provider::applies_server_side(&object.desired)
        && versions.any(|it| Some(it) != old.get("apiVersion"))
}

fn finding(object: &Object, kind: &Kind, mut violation: Violation) -> Finding {
    if violation.quotes.iter().any(|path| object.desired.is_sensitive(path)) {
        violation.mask();
    }
    let code = match violation.kind {
        ViolationKind::UnknownField => Code::UnknownField,
        ViolationKind::MissingField => Code::MissingField,
        ViolationKind::WrongType => Code::WrongType,
        ViolationKind::InvalidValue | ViolationKind::DuplicateKey => Code::InvalidValue,
        ViolationKind::Limit => Code::Limit,
    };
    let note = if code == Code::UnknownField && is_dropped(object, &violation.path) {
        " (apply drops it silently)"
    } else {
        ""
    };
    let finding = object.finding_at(code, &violation.path, format!("{}{note}", violation.message));
    finding.with(remedies::of(object, kind, &violation))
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
fn stale_default(object: &Object, mut violation: Violation) -> Finding {
    violation.mask();
    let cause = object
        .forecast
        .as_ref()
        .map_or(&violation.path, |forecast| forecast.nearest_change(&violation.path));
    let message = format!(
        "{}; the provider sends the live values of unset fields along with this edit, so apply would fail",
        violation.message
    );
    object.finding_at(Code::InvalidValue, cause, message)
}
