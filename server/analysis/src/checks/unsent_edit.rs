//! Reports `perpetual-diff` for a part of a chart that no apply sends: an edit to a local chart
//! under the same version, and any change in `crds/`.

use kubetf_chart::manifest::Role;
use kubetf_finding::Code;
use kubetf_hcl::Span;
use kubetf_kubernetes::{FieldPath, Live, ownership};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    check_crd(cx, object);
    let Some(release) = &object.release else { return };
    for edit in release.unsent_edits() {
        let message = format!(
            "the edited chart {}, but plan shows no change, since the chart's version is the same: \
             raise `version` in Chart.yaml",
            edit.description
        );
        cx.report(object.finding_on(
            Code::PerpetualDiff,
            edit.span.unwrap_or(Span::NOWHERE),
            message,
        ));
    }
}

fn check_crd(cx: &CheckContext<'_>, object: &Object) {
    let Some(rendered) = object.desired.rendered().filter(|own| own.object.role == Role::Crd)
    else {
        return;
    };
    // Another resource may well be there to keep the CRD current.
    let has_other_writer = || {
        cx.competing_writers(object)
            .iter()
            .any(|other| other.desired.rendered().is_none_or(|other| other.is_owned()))
    };
    let advice = "Helm sends `crds/` only at the first install, so apply it with kubectl or a \
                  resource of its own";

    if object.live == Live::Absent && !rendered.is_sent && !has_other_writer() {
        let message = format!("{} is not in the cluster: {advice}", object.label());
        cx.report(object.finding_at(Code::PerpetualDiff, &FieldPath::from_dotted("kind"), message));
    }
    let Some(comparison) = object.comparison().filter(|_| !rendered.is_sent) else { return };
    let spec = FieldPath::from_dotted("spec");
    let Some(diff) = comparison.planned.diffs.iter().find(|diff| diff.path.starts_with(&spec))
    else {
        return;
    };
    // Whoever has updated the CRD since may have brought a newer one.
    let managers = ownership::managers(comparison.live, &spec);
    if managers.iter().all(|manager| object.desired.is_own_manager(manager)) && !has_other_writer()
    {
        let message =
            format!("{} differs from the cluster's at `{}`: {advice}", object.label(), diff.path);
        cx.report(object.finding_at(Code::PerpetualDiff, &diff.path, message));
    }
}
