//! Reports `release` where the installed release blocks apply, or was changed by hand. It also says
//! why plan upgrades a release whose arguments are as applied.

use kubetf_finding::{Code, Finding, ProposedFix, Severity};
use kubetf_provider::helm::{Blocker, Release};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(release) = &object.release else { return };
    if let Some(finding) = blocked(object, release).or_else(|| changed_by_hand(object, release)) {
        cx.report(finding);
    } else if let Some(why) = release.why_plan_upgrades()
        && object.edits.is_empty()
        && object.stays_in_place()
    {
        let message = format!("apply would upgrade {}, as {why}", object.label());
        cx.report(object.finding(Code::PendingChange, message).with_fix(ProposedFix::plan()));
    }
}

fn blocked(object: &Object, release: &Release) -> Option<Finding> {
    let latest = release.inputs.installed.latest()?;
    let (label, revision, status) = (object.label(), latest.revision, &latest.status);
    let advice = match release.blocker()? {
        Blocker::Pending if revision == 1 => "if no install is running, run `helm uninstall`",
        Blocker::Pending => "if no upgrade is running, run `helm rollback`",
        Blocker::NameIsTaken => {
            "its name is in use, so run `helm uninstall`, or set `replace = true`"
        }
        Blocker::NothingDeployed => "there is nothing to upgrade, so run `helm uninstall`",
    };
    let message =
        format!("revision {revision} of {label} is {status}, so apply would fail: {advice}");
    Some(object.finding(Code::Release, message))
}

fn changed_by_hand(object: &Object, release: &Release) -> Option<Finding> {
    let difference = release.change_by_hand()?;
    let latest = release.inputs.installed.latest()?;
    let verb = if latest.description.starts_with("Rollback") { "rolled back" } else { "upgraded" };
    let message = format!(
        "{} was {verb} outside Terraform, in revision {}: {difference}, and the next upgrade \
         would undo that",
        object.label(),
        latest.revision
    );
    let changed = release.changed_values().iter().take(MAX_FIXES);
    let fixes = changed.filter_map(|path| {
        let fix = crate::release::keep_deployed_value(release, path)?;
        Some(ProposedFix { title: format!("{} (`{path}`)", fix.title), ..fix })
    });
    Some(Finding {
        severity: Severity::Warning,
        ..object.finding(Code::Release, message).with_fixes(fixes)
    })
}

/// Each fix costs an analysis.
const MAX_FIXES: usize = 5;
