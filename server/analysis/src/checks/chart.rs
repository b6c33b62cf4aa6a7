//! Reports `chart` where a release's chart cannot be loaded, or where Helm refuses to render it.

use kubetf_chart::trace::Failure;
use kubetf_chart::{Chart, Inputs};
use kubetf_finding::{Code, Skip};
use kubetf_hcl::Span;
use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::helm::{ChartUse, NextRelease, Operation, Release};

use crate::check::CheckContext;
use crate::object::Object;
use crate::release::value_span;

const MAX_MESSAGE_CHARS: usize = 400;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(release) = &object.release else { return };
    if !object.instance().existence_known {
        return;
    }
    match (&release.chart, &release.next) {
        (ChartUse::Invalid(why), _) => {
            cx.report(object.finding(Code::Chart, format!("the chart cannot be used: {why}")));
        }
        (ChartUse::Exact(chart), NextRelease::Refused(message)) => {
            check_refusal(cx, object, release, chart, message);
        }
        _ => {}
    }
}

fn check_refusal(
    cx: &CheckContext<'_>,
    object: &Object,
    release: &Release,
    chart: &Chart,
    refusal: &str,
) {
    let failure = Failure::of(chart, refusal);
    let words = if release.reads_a_secret(&failure.action) && !is_spelt_out(chart, refusal) {
        "Helm's message is not shown, since the template may have put a secret into it".to_owned()
    } else {
        shown_words(release, refusal)
    };

    if let Some(why) = why_it_may_not_hold(cx, object, &failure.inputs(), refusal) {
        let reason = format!("its chart is not rendered, since {why}: {words}");
        cx.skip(Skip {
            risks_data: release.may_lose_data(),
            ..Skip::of_part(object.address().clone(), reason)
        });
        return;
    }

    let (value, line) = (value_at_fault(release, &failure, &words), failure.line);
    let when = if release.operation == Operation::Nothing { "the next upgrade" } else { "apply" };
    let message = format!("{when} fails to render the chart: {words}");
    let mut finding =
        object.finding_on(Code::Chart, value.or(line).unwrap_or(Span::NOWHERE), message);
    if let (Some(_), Some(line)) = (value, line) {
        finding.related.push((line, "the chart fails here".to_owned()));
    }
    cx.report(finding);
}

/// Says why the render may fail only in kubetf, which knows less of the cluster than apply does.
fn why_it_may_not_hold(
    cx: &CheckContext<'_>,
    object: &Object,
    inputs: &Inputs,
    refusal: &str,
) -> Option<&'static str> {
    let has_cluster = cx.catalog(&object.instance().provider).is_some();
    if inputs.lookup {
        return Some("it looks up objects in the cluster");
    }
    if inputs.helm_version {
        return Some("it asks for the version of Helm, and the provider has another");
    }
    if refusal.contains("kubeVersion") && !has_cluster && cx.options().kubernetes_minor.is_none() {
        return Some("the cluster's version is not known");
    }
    let may_get_apis = || {
        let mut others = cx.objects().iter().filter(|other| other.address() != object.address());
        let is_crd =
            |other: &Object| other.gvk().is_some_and(|gvk| gvk.kind == "CustomResourceDefinition");
        others.any(|other| match &other.release {
            Some(release) => release.may_bring_more(),
            None => is_crd(other) && other.live_object().is_none(),
        })
    };
    if inputs.capabilities && (!has_cluster || cx.has_non_helm_installer() || may_get_apis()) {
        return Some("it asks for an API that the cluster may have at apply");
    }
    None
}

/// Whether the message of a `required` or a `fail` is a plain string of the chart.
fn is_spelt_out(chart: &Chart, refusal: &str) -> bool {
    let message = refusal.strip_prefix("execution error at (").and_then(|at| at.split_once("): "));
    let files = chart.unpacked_files();
    message.is_some_and(|(_, message)| files.iter().any(|(_, file)| file.text().contains(message)))
}

/// Gives Helm's message on one line. A template may print any value, in any form.
fn shown_words(release: &Release, refusal: &str) -> String {
    let words = release.secrets().redact(refusal);
    let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
    match words.char_indices().nth(MAX_MESSAGE_CHARS) {
        Some((end, _)) => format!("{}…", &words[..end]),
        None => words,
    }
}

/// Gives the one value of the user's that the failing line reads, or that its message names.
fn value_at_fault(release: &Release, failure: &Failure, words: &str) -> Option<Span> {
    let (action, conditions) = (&failure.action, failure.conditions.as_ref()?);
    if words.contains("evaluate field") || words.contains("nil pointer") {
        let mut reads = action.values.iter();
        if let Some(scalar) = reads.find_map(|read| read.scalar_on_the_way(&release.values)) {
            return value_span(release, &scalar);
        }
    }
    let set_by_user = |inputs: &Inputs| {
        let paths = inputs.values.iter().flat_map(|read| read.paths_in(&release.values));
        let is_leaf = |path: &FieldPath| {
            release.values.at(path).is_some_and(|value| !matches!(value, Json::Map(_)))
        };
        paths.filter(is_leaf).collect::<Vec<_>>()
    };
    // A line that reads no value is a `fail`, and then the conditions around it are the cause.
    let mut paths = set_by_user(if action.values.is_empty() { conditions } else { action });
    if paths.len() > 1 {
        paths.retain(|path| words.contains(&path.to_string()));
    }
    match paths.as_slice() {
        [only] => value_span(release, only),
        _ => None,
    }
}
