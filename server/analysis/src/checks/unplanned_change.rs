//! Reports `unplanned-change` where an update would switch off a flag that `ignore_changes` keeps
//! out of the plan.

use kubetf_finding::{Action, Code, ProposedFix};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(update) = object.update_in_place() else { return };
    let ignored = object.desired.ignored_defaults(update.planned, update.live);
    let switched_off = ignored.iter().filter(|default| default.is_switched_off);
    let mut names: Vec<_> = switched_off
        .filter_map(|default| Some(format!("`{}`", default.path.0.last()?.as_key()?)))
        .collect();
    names.sort();
    names.dedup();
    let Some(edit) = update.planned.diffs.first().filter(|_| !names.is_empty()) else { return };

    let message = format!(
        "with this change, apply would also set {} to false, which no plan shows: the live object \
         has no value there, and `ignore_changes` makes the provider send false",
        names.join(" and ")
    );
    let action = Action::StopIgnoring(ignored.iter().map(|default| default.index).collect());
    let fix = ProposedFix::new("Remove them from `ignore_changes`", action).safe();
    cx.report(object.finding_at(Code::UnplannedChange, &edit.path, message).with_fix(fix));
}
