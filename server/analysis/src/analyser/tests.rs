//! Tests of the engine, with checks and resource families of their own.

mod early;
mod incremental;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kubetf_finding::Code;
use kubetf_hcl::{Entry, Instance, Value};
use kubetf_provider::helm::HelmOptions;
use kubetf_provider::{DesiredObject, ProviderVersion};

use super::{Analyser, Setup};
use crate::check::{Check, CheckContext, CheckFn};
use crate::fixture::samples::namespace_block;
use crate::fixture::{Fixture, listing};
use crate::object::Object;

fn fixture_with(setup: Setup, text: &str) -> Fixture {
    let mut fixture = Fixture::new(text);
    fixture.analyser = Analyser { setup, ..Analyser::default() };
    fixture
}

#[test]
fn a_check_that_panics_costs_only_its_own_object() {
    fn check(cx: &CheckContext<'_>, object: &Object) {
        assert_ne!(object.address().name, "panics");
        cx.report(object.finding(Code::Drift, "checked"));
    }
    let checks = &[Check { name: "test", run: CheckFn::Object(check) }];
    let text = namespace_block("panics", "a", "", "") + &namespace_block("sound", "b", "", "");
    let mut fixture = fixture_with(Setup { checks, ..Setup::default() }, &text);

    for _ in 0..2 {
        let analysis = fixture.analyse();
        let failure = "main.tf:1 limit kubetf failed while checking this object: please report it";
        assert_eq!(listing(&analysis), [failure, "main.tf:5 drift checked"]);
        let skipped: Vec<_> = analysis.skipped.iter().flat_map(|skip| &skip.address).collect();
        assert_eq!(skipped, [&"kubernetes_manifest.panics".parse().unwrap()]);
        assert_eq!(analysis.checked, 1);
    }
}

#[test]
fn a_check_runs_again_only_when_what_it_has_read_changes() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    fn check(cx: &CheckContext<'_>, object: &Object) {
        cx.opaque_installer();
        RUNS.fetch_add(usize::from(!object.is_release()), Ordering::Relaxed);
    }
    let checks = &[Check { name: "test", run: CheckFn::Object(check) }];
    let text = namespace_block("a", "a", "", "");
    let mut fixture = fixture_with(Setup { checks, ..Setup::default() }, &text);

    for (other_file, runs) in [
        ("", 1),
        ("locals { unrelated = 1 }", 1),
        (r#"resource "helm_release" "chart" {}"#, 2),
        ("", 3),
    ] {
        fixture.set("other.tf", other_file);
        fixture.analyse();
        assert_eq!(RUNS.load(Ordering::Relaxed), runs, "{other_file}");
    }
}

/// Takes a `manifest` that is a list for several objects.
fn one_object_for_each_item(
    instance: &Arc<Instance>,
    _: ProviderVersion,
    helm: &HelmOptions,
) -> Vec<DesiredObject> {
    let manifest = instance.body.entry("manifest").unwrap();
    let mut objects = Vec::new();
    for (index, item) in manifest.value.as_items().unwrap().iter().enumerate() {
        let entry = Entry { value: item.clone(), ..manifest.clone() };
        let body = Value::object(vec![entry], false, instance.body.origin);
        let single = Arc::new(Instance { body, ..Instance::clone(instance) });
        let mut desired = kubetf_provider::desired_objects(&single, None, helm).remove(0);
        (desired.index, desired.instance) = (index, instance.clone());
        objects.push(desired);
    }
    objects
}

#[test]
fn each_object_of_an_instance_is_checked_by_itself_and_against_the_others() {
    let setup = Setup { desired_objects: one_object_for_each_item, ..Setup::default() };
    let text = r#"
resource "kubernetes_manifest" "all" {
  manifest = [
    { apiVersion = "v1", kind = "Namespace", metadata = { name = "a" } },
    { apiVersion = "v1", kind = "Namespace", metadata = { name = "b" }, spek = {} },
    { apiVersion = "v1", kind = "Namespace", metadata = { name = "a" } },
    { apiVersion = "v1", kind = "Namespace", metadata = { name = "c" } },
  ]
}
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: b}}
#- state
kubernetes_manifest.all: {manifest: {apiVersion: v1, kind: Namespace, metadata: {name: b}}}"#;
    let analysis = fixture_with(setup, text).analyse();

    let findings = analysis.findings.iter().map(|finding| (finding.object_index, finding.code));
    let mut findings: Vec<_> = findings.collect();
    findings.sort();
    let expected = [
        (0, Code::PendingChange),
        (1, Code::UnknownField),
        (2, Code::DuplicateObject),
        (3, Code::PendingChange),
    ];
    assert_eq!(findings, expected, "{:#?}", listing(&analysis));

    let in_state: Vec<_> = analysis.objects.iter().map(|object| object.state.is_some()).collect();
    assert_eq!(in_state, [false, true, false, false]);
    assert_eq!(analysis.checked, 4);
}
