//! `check --require-cluster`: finds what would let a drift job pass for ever, though the cluster
//! answers.

use kubetf_analysis::Analysis;
use kubetf_kubernetes::Live;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_repository::LiveUnit;
use kubetf_repository::state::UnknownState;

pub(super) fn has_observed_object(analysis: &Analysis) -> bool {
    any_object(analysis, |live| matches!(live, Live::Present(_) | Live::Absent))
}

pub(super) fn why_drift_is_unseen(
    unit: &LiveUnit,
    analysis: &Analysis,
    all_envs: bool,
) -> Option<String> {
    let is_any_refused =
        any_object(analysis, |live| matches!(live, Live::Unobserved(Unobserved::Refused(_))));
    if is_any_refused && !has_observed_object(analysis) {
        return Some("the cluster refuses to show any of its objects".into());
    }
    if !any_object(analysis, |live| *live == Live::Absent) {
        return None;
    }

    match unit.state.current() {
        // Only Terraform can list a remote backend's workspaces, so the objects may be in the
        // workspace of the environment that was ignored.
        Ok(state) if state.instances.is_empty() && has_remote_backend(unit, analysis) => {
            let name = ignored_environment(unit, all_envs)?;
            Some(format!(
                "an object is not in the cluster, and the state is empty: if this root is applied \
                 in the environment `{name}`, give it that environment's variable files, even \
                 empty ones"
            ))
        }
        Ok(_) | Err(UnknownState::NotRead(_)) => None,
        // kubetf tried to read the state, so the user relies on it.
        Err(why @ (UnknownState::Loading | UnknownState::Failed(_))) => Some(format!(
            "an object is not in the cluster, and only the state can tell whether it was deleted: \
             {why}"
        )),
    }
}

/// Returns an environment that was asked for, and that does not apply to the unit's root module.
fn ignored_environment(unit: &LiveUnit, all_envs: bool) -> Option<String> {
    let spec = unit.spec();
    if all_envs && spec.environment.is_none() {
        return spec.config.as_ref()?.environments_with_workspace().next().map(String::from);
    }
    spec.ignored_environment.clone()
}

fn has_remote_backend(unit: &LiveUnit, analysis: &Analysis) -> bool {
    unit.spec().backend(&analysis.input.evaluation).is_some_and(|backend| backend.kind != "local")
}

fn any_object(analysis: &Analysis, predicate: impl Fn(&Live) -> bool) -> bool {
    analysis.objects.iter().any(|object| predicate(&object.live))
}
