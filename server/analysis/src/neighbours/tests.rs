//! Each test links fixtures called `a`, `b` and so on. Those with a `#- live` section are bound to
//! one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_finding::{Code, Severity};

use super::*;
use crate::Analysis;
use crate::fixture::samples::{namespace_block, namespace_object, namespaces};
use crate::fixture::{Fixture, shop as sample};

const CRD: &str = r#"resource "kubectl_manifest" "widgets" {
  yaml_body = <<-YAML
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}
  YAML
}"#;

const LIVE_SHOP: &str = "\n#- live\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";

struct Unit {
    fixture: Fixture,
    naming: ClusterNaming,
    folder: Option<&'static str>,
    state_name: Option<String>,
}

fn unnamed(text: &str) -> Unit {
    let naming = ClusterNaming::default();
    Unit { fixture: Fixture::new(text), naming, folder: None, state_name: None }
}

fn named(context: &str, text: &str) -> Unit {
    let name = ClusterName::Context(context.into());
    let by_provider = Some(NamedCluster { name, details: BTreeMap::new() });
    Unit { naming: ClusterNaming { by_provider, ..ClusterNaming::default() }, ..unnamed(text) }
}

fn analyse(units: &mut [Unit]) -> Vec<Analysis> {
    loop {
        let analyses: Vec<_> = units.iter_mut().map(|unit| unit.fixture.analyse()).collect();
        let mut summaries = Vec::new();
        for ((unit, analysis), name) in units.iter().zip(&analyses).zip('a'..) {
            let providers = analysis.input.bindings.keys();
            let description = UnitDescription {
                name: name.into(),
                folder: unit.folder.map_or(name.into(), String::from).into(),
                is_example: unit.folder == Some("example"),
                state_name: unit.state_name.clone(),
                namings: providers
                    .map(|provider| (provider.clone(), unit.naming.clone()))
                    .collect(),
            };
            summaries.push(UnitSummary::of(analysis, description));
        }

        let mut is_settled = true;
        let linked = link(&Vec::from_iter(&summaries));
        for (unit, answers) in units.iter_mut().zip(linked) {
            is_settled &= *unit.fixture.neighbours == answers;
            unit.fixture.neighbours = Arc::new(answers);
        }
        if is_settled {
            return analyses;
        }
    }
}

/// Each finding as `UNIT SEVERITY CODE MESSAGE`, apart from `pending-change`.
fn findings(units: &mut [Unit]) -> String {
    let mut lines = Vec::new();
    for (analysis, name) in analyse(units).iter().zip('a'..) {
        for finding in analysis.findings.iter().filter(|found| found.code != Code::PendingChange) {
            let (severity, code) = (finding.severity.name(), finding.code.name());
            lines.push(format!("{name} {severity} {code} {}", finding.message));
        }
    }
    lines.join("\n")
}

fn has_duplicate(units: &mut [Unit]) -> bool {
    findings(units).contains("duplicate-object")
}

fn shop(resource: &str) -> String {
    namespace_block(resource, "shop", "", "")
}

fn manifest(resource: &str, body: &str) -> String {
    format!("resource \"kubernetes_manifest\" \"{resource}\" {{\n  manifest = {{ {body} }}\n}}\n")
}

/// A typed ConfigMap, which unlike a manifest has its UID in the state.
fn settings(resource: &str, uid: Option<&str>) -> String {
    let mut text = format!(
        "resource \"kubernetes_config_map_v1\" \"{resource}\" {{\n metadata {{ name = \"settings\" }}\n}}\n"
    );
    if let Some(uid) = uid {
        text += &settings_in_state(resource, uid);
    }
    text
}

fn settings_in_state(resource: &str, uid: &str) -> String {
    format!(
        "\n#- state\nkubernetes_config_map_v1.{resource}: \
         {{id: default/settings, metadata: [{{name: settings, namespace: default, uid: {uid}}}]}}"
    )
}

const LIVE_SETTINGS: &str = "\n#- live\n{apiVersion: v1, kind: Namespace, metadata: {name: default}}\n---\n\
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default, uid: here}}";

fn pod_with_key(key: &str) -> String {
    let variable = format!(
        r#"{{ name = "A", valueFrom = {{ secretKeyRef = {{ name = "login", key = "{key}" }} }} }}"#
    );
    let spec =
        format!(r#"{{ containers = [{{ name = "web", image = "web", env = [{variable}] }}] }}"#);
    manifest(
        "web",
        &format!(
            r#"apiVersion = "v1", kind = "Pod", metadata = {{ name = "web", namespace = "shop" }}, spec = {spec}"#
        ),
    )
}

fn login() -> String {
    manifest(
        "login",
        r#"apiVersion = "v1", kind = "Secret", metadata = { name = "login", namespace = "shop" }, data = { password = "aHVudGVyMg==" }"#,
    )
}

fn widget(field: &str) -> String {
    manifest(
        "w",
        &format!(
            r#"apiVersion = "example.com/v1", kind = "Widget", metadata = {{ name = "w" }}, {field} = 1"#
        ),
    )
}

#[test]
fn the_later_of_two_units_is_told_of_the_other() {
    let mut units = [named("prod", &format!("\n\n{}", shop("one"))), named("prod", &shop("two"))];
    insta::assert_snapshot!(findings(&mut units), @"b error duplicate-object `kubernetes_manifest.one` in a also creates Namespace shop: one of the two would fail, or removing either would delete it");

    let analyses = analyse(&mut units);
    let (location, note) = &analyses[1].findings[0].related_elsewhere[0];
    assert_eq!(
        (location.text(), note.as_str()),
        (r#"resource "kubernetes_manifest" "one""#, "the resource in a")
    );
}

#[test]
fn the_unit_that_has_the_object_keeps_it_and_the_other_is_not_told_to_import_it() {
    let applied = shop("two") + &namespaces(&["shop"], &[("kubernetes_manifest.two", "shop")]);
    let mut units = [unnamed(&(shop("one") + &namespaces(&["shop"], &[]))), unnamed(&applied)];
    insta::assert_snapshot!(findings(&mut units), @"a error duplicate-object `kubernetes_manifest.two` in b also creates Namespace shop: one of the two would fail, or removing either would delete it");
}

#[test]
fn an_edit_to_one_unit_reaches_the_other() {
    let mut units = [named("prod", &shop("one")), named("prod", &shop("two"))];
    assert!(has_duplicate(&mut units));
    units[0].fixture.set("main.tf", &namespace_block("one", "blog", "", ""));
    assert!(!has_duplicate(&mut units));
    units[0].fixture.set("main.tf", &shop("one"));
    assert!(has_duplicate(&mut units));
}

#[test]
fn severities_and_ignore_comments_apply() {
    let ignored = namespace_block("two", "shop", "# kubetf:ignore duplicate-object", "");
    assert_eq!(findings(&mut [named("prod", &shop("one")), named("prod", &ignored)]), "");

    let mut units = [named("prod", &shop("one")), named("prod", &shop("two"))];
    units[1].fixture.options.severities.insert(Code::DuplicateObject, Some(Severity::Info));
    assert!(findings(&mut units).starts_with("b info duplicate-object"));
}

#[test]
fn offline_units_share_only_a_cluster_that_both_name() {
    assert!(!has_duplicate(&mut [unnamed(&shop("one")), unnamed(&shop("two"))]));
    assert!(!has_duplicate(&mut [named("prod", &shop("one")), unnamed(&shop("two"))]));
    assert!(!has_duplicate(&mut [named("prod", &shop("one")), named("dev", &shop("two"))]));

    let mut units = [named("default", &shop("one")), named("default", &shop("two"))];
    for (unit, file) in units.iter_mut().zip(["dev.yaml", "prod.yaml"]) {
        unit.naming.by_provider.as_mut().unwrap().details.insert("kubeconfigs", file.into());
    }
    assert!(!has_duplicate(&mut units));
}

#[test]
fn a_chosen_context_does_not_join_units_that_name_different_ones() {
    let bound = |context, resource| named(context, &(shop(resource) + "\n#- live"));
    let mut units = [bound("dev", "one"), bound("prod", "two")];
    assert!(has_duplicate(&mut units), "two contexts may lead to one cluster");
    units[1].naming.is_overridden = true;
    assert!(!has_duplicate(&mut units));
}

#[test]
fn an_unknown_name_or_count_gives_no_finding() {
    let unknown_name = namespace_block("two", "${var.v}", "", "");
    let unknown_count = namespace_block("two", "shop", "", "count = var.v");
    for block in [unknown_name, unknown_count] {
        let other = block + "variable \"v\" {}";
        assert_eq!(findings(&mut [named("prod", &shop("one")), named("prod", &other)]), "");
        assert_eq!(findings(&mut [named("prod", &other), named("prod", &shop("one"))]), "");
    }
}

#[test]
fn environments_are_neighbours_only_if_each_has_its_own_state() {
    for (states, expected) in [
        ([Some("dev"), Some("prod")], true),
        ([Some("default"), Some("default")], false),
        ([Some("dev"), None], false),
    ] {
        let mut units = states.map(|state| Unit {
            folder: Some("shop"),
            state_name: state.map(String::from),
            ..named("prod", &shop("one"))
        });
        assert_eq!(has_duplicate(&mut units), expected, "{states:?}");
    }
}

#[test]
fn an_example_clashes_with_nothing_until_it_is_applied() {
    let example = |uid| Unit { folder: Some("example"), ..named("x", &settings("one", uid)) };
    assert!(!has_duplicate(&mut [example(None), named("x", &settings("two", None))]));
    assert!(has_duplicate(&mut [example(Some("here")), named("x", &settings("two", None))]));
}

#[test]
fn the_uids_in_the_states_tell_clusters_apart() {
    let pair = |second| {
        [named("x", &settings("one", Some("here"))), named("x", &settings("two", Some(second)))]
    };
    assert!(has_duplicate(&mut pair("here")));
    assert!(!has_duplicate(&mut pair("there")));

    // The live object is not the one in the state, so that unit was applied with another context.
    let bound = |resource, uid| unnamed(&(settings(resource, uid) + LIVE_SETTINGS));
    assert!(has_duplicate(&mut [bound("one", Some("here")), bound("two", None)]));
    assert!(!has_duplicate(&mut [bound("one", Some("there")), bound("two", None)]));
}

#[test]
fn an_object_that_two_states_have_created_is_in_two_clusters() {
    let applied = |more: &str| {
        unnamed(&(shop("a") + more + &namespaces(&["shop"], &[("kubernetes_manifest.a", "shop")])))
    };
    assert!(!has_duplicate(&mut [applied(""), applied("")]));
    assert!(has_duplicate(&mut [applied(""), applied(&import("a"))]));
}

#[test]
fn copies_that_follow_the_current_context_need_their_states_to_be_duplicates() {
    let copy = |comment: &str, sections: &str| {
        let blocks = shop("a") + &namespace_block("b", "blog", "", "");
        unnamed(&format!("# {comment}\n{blocks}{sections}"))
    };
    assert!(!has_duplicate(&mut [copy("dev", "\n#- live"), copy("prod", "\n#- live")]));
    let empty = namespaces(&[], &[]);
    assert!(has_duplicate(&mut [copy("dev", &empty), copy("prod", &empty)]));
}

fn import(resource: &str) -> String {
    format!(
        "import {{\n to = kubernetes_manifest.{resource}\n id = \"apiVersion=v1,kind=Namespace,name=shop\"\n}}\n"
    )
}

#[test]
fn one_unit_destroys_what_another_imports() {
    let old = namespaces(&["shop"], &[("kubernetes_manifest.old", "shop")]);
    let importer = || unnamed(&(shop("new") + &import("new") + &namespaces(&["shop"], &[])));
    insta::assert_snapshot!(findings(&mut [unnamed(&format!("locals {{}}{old}")), importer()]), @"a warning data-loss `kubernetes_manifest.old` has left the configuration, so apply would delete Namespace shop, and everything in it, though `kubernetes_manifest.new` in b takes it over");

    let removed = "removed {\n from = kubernetes_manifest.old\n lifecycle { destroy = false }\n}\n";
    assert_eq!(findings(&mut [unnamed(&format!("{removed}{old}")), importer()]), "");
}

#[test]
fn a_deletion_with_no_data_is_a_warning_only_if_another_unit_has_the_object() {
    let leaving = || named("x", &format!("locals {{}}{}", settings_in_state("old", "here")));
    assert!(findings(&mut [leaving()]).starts_with("a info pending-destroy"));
    insta::assert_snapshot!(findings(&mut [leaving(), named("x", &settings("new", Some("here")))]), @"a warning pending-destroy `kubernetes_config_map_v1.old` has left the configuration, so apply would delete ConfigMap default/settings, though `kubernetes_config_map_v1.new` in b also manages it");
}

#[test]
fn a_new_name_deletes_the_object_that_another_unit_has() {
    let renamed = settings("old", Some("here")).replacen("\"settings\"", "\"other\"", 1);
    let mut units = [named("x", &renamed), named("x", &settings("new", Some("here")))];
    insta::assert_snapshot!(findings(&mut units), @"a warning pending-destroy `metadata.name` changed, so apply would delete ConfigMap default/settings, though `kubernetes_config_map_v1.new` in b also manages it");
    assert_eq!(analyse(&mut units)[0].findings.len(), 1);
}

#[test]
fn no_import_is_offered_for_an_object_that_another_unit_is_about_to_delete() {
    let leaving = format!("locals {{}}{}{LIVE_SETTINGS}", settings_in_state("old", "here"));
    let arriving = format!("{}\n#- state{LIVE_SETTINGS}", settings("new", None));
    let analyses = analyse(&mut [unnamed(&leaving), unnamed(&arriving)]);
    let mut unmanaged =
        analyses[1].findings.iter().filter(|found| found.code == Code::UnmanagedObject);
    let finding = unmanaged.next().unwrap();
    assert!(
        finding.message.contains("`kubernetes_config_map_v1.old` in a") && finding.fixes.is_empty()
    );
    assert!(unmanaged.next().is_none());
}

#[test]
fn a_namespace_and_a_secret_that_are_not_applied_yet_are_notes() {
    let base = shop("shop") + &login() + "\n#- live";
    let app = pod_with_key("password") + "\n#- live";
    assert!(findings(&mut [unnamed(&app)]).contains("a error namespace"));
    insta::assert_snapshot!(findings(&mut [unnamed(&app), unnamed(&base)]), @r#"
    a info namespace the namespace "shop" is not in the cluster yet: `kubernetes_manifest.shop` in b creates it, so apply that first
    a info dangling-reference Secret shop/login is not in the cluster yet: `kubernetes_manifest.login` in b creates it, so apply that first
    "#);
}

#[test]
fn a_key_is_looked_up_in_the_other_units_secret() {
    assert_eq!(findings(&mut [named("x", &pod_with_key("password")), named("x", &login())]), "");
    insta::assert_snapshot!(findings(&mut [named("x", &pod_with_key("pasword")), named("x", &login())]), @r#"a info dangling-reference Secret shop/login has no key "pasword"; did you mean "password"?"#);

    let live = format!(
        "{LIVE_SHOP}\n---\n{{apiVersion: v1, kind: Secret, metadata: {{name: login, namespace: shop}}, data: {{user: YQ==}}}}"
    );
    let mut units = [unnamed(&(pod_with_key("password") + &live)), unnamed(&(login() + &live))];
    insta::assert_snapshot!(findings(&mut units), @r#"a info dangling-reference Secret shop/login has no key "password" yet: `kubernetes_manifest.login` in b creates it, so apply that first"#);
}

#[test]
fn a_summary_holds_no_data_of_a_secret() {
    let mut units = [named("x", &pod_with_key("password")), named("x", &login())];
    analyse(&mut units);
    let (_, secret) = units[0].fixture.neighbours.iter().next().unwrap();
    let outline = secret.target().unwrap().after.as_ref().unwrap();
    assert_eq!(
        format!("{outline:?}"),
        r#"Outline { parts: [Key("password")], has_all_parts: true, labels: None }"#
    );
}

#[test]
fn a_dry_run_that_misses_another_units_account_is_a_skip() {
    let sections = format!(
        "{LIVE_SHOP}\n#- dry-run\nweb: {{status: {{code: 403, message: 'pods \"web\" is forbidden: serviceaccount \"runner\" not found'}}}}"
    );
    let pod = manifest(
        "web",
        r#"apiVersion = "v1", kind = "Pod", metadata = { name = "web", namespace = "shop" }, spec = { serviceAccountName = "runner", containers = [{ name = "web", image = "web" }] }"#,
    ) + &sections;
    let account = manifest(
        "runner",
        r#"apiVersion = "v1", kind = "ServiceAccount", metadata = { name = "runner", namespace = "shop" }"#,
    ) + LIVE_SHOP;
    assert!(findings(&mut [unnamed(&pod)]).starts_with("a error rejected"));
    insta::assert_snapshot!(findings(&mut [unnamed(&pod), unnamed(&account)]), @"a info dangling-reference ServiceAccount shop/runner is not in the cluster yet: `kubernetes_manifest.runner` in b creates it, so apply that first");
}

#[test]
fn another_units_crd_is_the_schema() {
    insta::assert_snapshot!(findings(&mut [named("x", &widget("sise")), named("x", CRD)]), @"a error unknown-field `sise` is not a field of Widget; did you mean `size`?");
    assert_eq!(findings(&mut [named("x", &widget("sise")), named("y", CRD)]), "");

    let bound = |text: &str| unnamed(&format!("{text}\n#- live"));
    insta::assert_snapshot!(findings(&mut [bound(&widget("size")), bound(CRD)]), @"a info crd-order the CRD of Widget is not in the cluster yet: `kubectl_manifest.widgets` in b creates it, so apply that first");
}

#[test]
fn a_third_units_crd_shows_that_two_custom_resources_are_one() {
    let mut units = [named("x", &widget("size")), named("x", &widget("size")), named("x", CRD)];
    assert!(findings(&mut units).starts_with("b error duplicate-object"));
}

#[test]
fn another_units_release_may_bring_a_kind_and_its_own_namespace() {
    let release = r#"resource "helm_release" "operator" {
  name             = "operator"
  namespace        = "shop"
  chart            = "oci://example.com/operator"
  create_namespace = true
}
#- live"#;
    let mut units = [unnamed(&(widget("size") + &login() + "\n#- live")), unnamed(release)];
    insta::assert_snapshot!(findings(&mut units), @r#"a info namespace the namespace "shop" is not in the cluster yet: `helm_release.operator` in b creates it, so apply that first"#);
    let skipped = &analyse(&mut units)[0].skipped;
    assert!(
        skipped
            .iter()
            .any(|skip| skip.reason.contains("may come with `helm_release.operator` in b"))
    );

    // `create_namespace` does not mind a namespace that exists.
    assert!(!has_duplicate(&mut [unnamed(release), unnamed(&(shop("shop") + "\n#- live"))]));
}

#[test]
fn an_uninstall_deletes_an_object_that_another_unit_imports() {
    let live = format!(
        "\n#- live\n{0}\n---\n{{kind: Release, name: shop, objects: [{0}]}}",
        namespace_object("shop")
    );
    let leaving = format!(
        "locals {{}}{live}\n#- state\nhelm_release.shop: {{name: shop, namespace: default}}"
    );
    let importer = shop("new") + &import("new") + &live + "\n#- state";
    let text = findings(&mut [unnamed(&leaving), unnamed(&importer)]);
    assert!(
        text.ends_with("though `kubernetes_manifest.new` in b takes its Namespace over"),
        "{text}"
    );
}

#[test]
fn a_change_in_one_unit_breaks_the_references_of_another_in_its_cluster() {
    let providers = ["db", "web", "extra", "account", "keys"];
    let users = ["role", "binding", "service", "policy", "scaler", "issuer", "certificate"];
    let of_users = |context: &str, edit: &str| {
        let state: Vec<_> = sample::state().lines().map(String::from).collect();
        let is_own =
            |line: &&String| providers.iter().any(|name| line.contains(&format!(".{name}:")));
        let state: Vec<_> = state.iter().filter(is_own).cloned().collect();
        let own = sample::resources(&[&users[..], &["gateway", "route", "monitor", edit]].concat());
        let base = named("prod", &format!("{own}#- state\n{}", state.join("\n")));
        let found = findings(&mut [base, named(context, &sample::resources(&providers))]);
        found.lines().filter(|line| line.starts_with("b ")).collect::<Vec<_>>().join("\n")
    };

    let edits = [
        "account: runner => robot",
        "web: name: http => name: plain",
        "web: tier: front => tier: edge",
        "web",
    ];
    insta::assert_snapshot!(edits.map(|edit| of_users("prod", edit)).join("\n"));
    assert_eq!(of_users("prod", ""), "");
    assert_eq!(edits.map(|edit| of_users("dev", edit)).concat(), "");
}
