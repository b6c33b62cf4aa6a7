//! Reports `never-applied` where the cluster keeps a value that the configuration has dropped or
//! emptied, and no plan shows it.

use kubetf_finding::{Action, Code, ProposedFix};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let (Some(update), Some(state)) = (object.update_in_place(), &object.state) else { return };
    for kept in object.desired.kept_values(&object.prepared, update.live, state) {
        let is_emptied =
            object.prepared.object.at(&kept.path).is_some_and(|value| value.as_str() == Some(""));
        let live = update.describe_live(&kept);
        let message = format!("{live}, and stays so: the provider never sends this change");

        let reset = kept.desired.clone().map(|value| {
            let title = format!("Set `{}` to {}", kept.path, value.to_short_string());
            ProposedFix::new(title, Action::set_field(kept.path.clone(), value))
        });
        let removal = is_emptied.then(|| ProposedFix::remove_field(&kept.path));
        let fixes =
            [reset, removal, Some(object.plan_replacement_fix()), update.take_live_fix(&kept)];
        let finding = object.finding_at(Code::NeverApplied, &kept.path, message);
        cx.report(finding.with_fixes(fixes.into_iter().flatten()));
    }
}
