//! Reports what an upgrade does about the installed objects that a new render lacks: `data-loss` or
//! `pending-destroy` where it deletes them, and `removed-api` where it cannot even read them.

use std::sync::Arc;

use kubetf_chart::manifest::{self, ManifestObject};
use kubetf_chart::trace::Trace;
use kubetf_finding::{Code, Finding, ProposedFix, Skip};
use kubetf_kubernetes::{Catalog, FieldPath, KindLookup, Live, stored_data};
use kubetf_provider::helm::{Operation, Release};

use crate::check::CheckContext;
use crate::installed::installed_ref;
use crate::neighbours::Topic;
use crate::object::Object;
use crate::release::{changed_value_among, keep_deployed_value, value_span};

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(release) = &object.release else { return };
    let (Some(base), Some(_)) = (release.upgraded_revision(), release.sent_objects()) else {
        return;
    };
    let catalog = cx.catalog(&object.instance().provider);

    if let Some(old) =
        base.objects.iter().find(|old| catalog.is_some_and(|it| is_unserved(it, old)))
    {
        let api_version = old.gvk().map(|gvk| gvk.api_version()).unwrap_or_default();
        let message = format!(
            "the installed release has {} as {api_version}, which is not served, so every upgrade \
             fails: rewrite its manifest with the `mapkubeapis` plugin of Helm",
            release.label(old)
        );
        cx.report(object.finding(Code::RemovedApi, message));
    }
    for (old, is_certain) in release.dropped_objects() {
        check_dropped(cx, object, release, catalog, old, is_certain);
    }
}

fn is_unserved(catalog: &Catalog, object: &ManifestObject) -> bool {
    object.gvk().is_some_and(|gvk| {
        matches!(
            catalog.lookup(&gvk),
            KindLookup::UnservedVersion { .. }
                | KindLookup::UnknownKind { .. }
                | KindLookup::UnknownGroup
        )
    })
}

/// An upgrade goes by the live object's annotation. Mirrors `Client.Update` in Helm's
/// `pkg/kube/client.go`.
fn check_dropped(
    cx: &CheckContext<'_>,
    object: &Object,
    release: &Release,
    catalog: Option<&Catalog>,
    old: &Arc<ManifestObject>,
    is_certain: bool,
) {
    let Some(target) = release.name.as_ref().and_then(|name| installed_ref(catalog, name, old))
    else {
        return;
    };
    let body = match cx.live(&object.instance().provider, &target) {
        Live::Present(live) => live.body.clone(),
        Live::Absent => return,
        Live::Unobserved(_) => old.body.clone(),
    };
    if manifest::is_kept(&body) {
        return;
    }

    let label = release.label(old);
    let loss = stored_data::lost_with_object(&target.gvk, &body);
    if !is_certain {
        if let Some(loss) = loss {
            let reason =
                format!("kubetf cannot tell whether the upgrade deletes {label}, and {loss}");
            cx.skip(Skip { risks_data: true, ..Skip::of_part(object.address().clone(), reason) });
        }
        return;
    }

    let when = if release.operation == Operation::Upgrade { "apply" } else { "the next upgrade" };
    let message = format!("the chart no longer makes {label}, so {when} would delete it");
    let cause = cause_of_drop(release, old);
    let span = cause.and_then(|path| value_span(release, path)).unwrap_or(object.header());
    let mut finding: Finding = match loss {
        Some(loss) => object.finding_on(Code::DataLoss, span, format!("{message}, and {loss}")),
        None => object.finding_on(Code::PendingDestroy, span, message),
    };
    if let Some(manager) = cx.neighbour(&object.instance().provider, Topic::manager(&target)) {
        finding = manager.loses_its_object(finding, "it");
    }
    let keep = cause.and_then(|path| keep_deployed_value(release, path));
    cx.report(finding.with_fixes(keep).with_fix(ProposedFix::plan()));
}

fn cause_of_drop<'a>(release: &'a Release, old: &ManifestObject) -> Option<&'a FieldPath> {
    let charts = release.chart.exact().into_iter().chain(release.chart_of_installed());
    let traced = charts
        .map(|chart| Trace::new(chart, old).existence())
        .find_map(|inputs| changed_value_among(release, &inputs));
    match release.changed_values() {
        // With the same chart, nothing else can be the cause.
        [only] if traced.is_none() && release.keeps_its_chart() => Some(only),
        _ => traced,
    }
}
