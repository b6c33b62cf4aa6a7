//! When `helm` runs, what it may do, and what counts for the resources around a release.

use std::ffi::OsString;

use kubetf_testkit::{Project, tools};

use crate::{FILE, Shop, assert_has, assert_quiet, codes, skips};

/// Puts a script in the place of `helm`.
fn replace_helm(project: &mut Project, script: &str) {
    let shim = project.write_script(project.home().join("bin/helm"), script);
    let mut path = OsString::from(shim.parent().unwrap());
    path.push(":");
    path.push(&project.environment()["PATH"]);
    project.set_env("PATH", path);
}

#[test]
fn helm_runs_only_with_trust_and_once_for_the_same_input() {
    let Some(mut shop) = Shop::new() else { return };
    let real = tools::cluster().unwrap().join("bin/helm");
    replace_helm(&mut shop.project, &format!("echo $1 >> \"$HOME/runs\"; exec {real:?} \"$@\""));
    let runs = || std::fs::read_to_string(shop.project.home().join("runs")).unwrap_or_default();

    shop.write("values = [yamlencode({ replicaCont = 2, resources = { limit = {} } })]");
    let untrusted = shop.project.check(&[]);
    assert_eq!(codes(&untrusted), ["unknown-value 6", "unknown-value 6"]);
    assert_has(&skips(&untrusted), "run `kubetf trust`");
    assert_eq!(runs(), "");

    for _ in 0..2 {
        assert_eq!(codes(&shop.check()), ["unknown-value 6", "unknown-field 6"]);
    }
    assert_eq!(runs(), "template\n");
    shop.project.write("shop/templates/empty.yaml", "# Any edit to the chart counts.\n");
    shop.check();
    assert_eq!(runs(), "template\ntemplate\n");
}

#[test]
fn each_reason_for_no_render_is_a_skip_that_says_what_to_do() {
    let Some(mut shop) = Shop::new() else { return };
    for (lines, reason) in [
        ("values = [yamlencode({ logLevel = uuid() })]", "some of its values are not known"),
        (r#"postrender = { binary_path = "./patch" }"#, "`postrender` program"),
    ] {
        shop.write(lines);
        assert_has(&skips(&shop.check()), reason);
    }

    shop.write("");
    replace_helm(&mut shop.project, "yes");
    assert_has(&skips(&shop.check()), "printed more than 64 MiB");
    shop.project.set_env("PATH", "/nonexistent");
    assert_has(&skips(&shop.check()), "`helm` is not on PATH: install it");
}

#[test]
fn a_template_that_never_ends_is_killed_at_the_deadline() {
    let Some(shop) = Shop::new() else { return };
    let loops = "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}";
    shop.project.write("shop/templates/loop.yaml", loops);
    shop.write("");
    assert_has(&skips(&shop.check()), "`helm` gave no answer in 20 s");
}

#[test]
fn a_link_out_of_an_untrusted_folder_is_not_followed() {
    let Some(shop) = Shop::new() else { return };
    let outside = shop.project.home().join("outside.yaml");
    shop.project.write(&outside, "outside: true");
    std::os::unix::fs::symlink(outside, shop.project.path("shop/linked.yaml")).unwrap();
    shop.write("");
    assert_has(&skips(&shop.project.check(&[])), "linked.yaml cannot be read");
    assert_quiet(&shop.check());
}

const BRINGS: &str = "apiVersion: v1
kind: Namespace
metadata: {name: {{ .Release.Namespace }}-jobs}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: carts.shop.example.com}
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Cart, plural: carts}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties: {spec: {type: object, properties: {size: {type: integer}}}}
";

#[test]
fn what_a_chart_brings_counts_for_other_resources_and_nothing_else_does() {
    let Some(shop) = Shop::new() else { return };
    shop.project.write("shop/templates/brings.yaml", BRINGS);
    shop.write("");
    let release = shop.project.read(FILE);
    let check = |kind: &str, namespace: &str, spec: &str| {
        let object = format!(
            r#"resource "kubectl_manifest" "cart" {{
  yaml_body = yamlencode({{
    apiVersion = "shop.example.com/v1", kind = "{kind}"
    metadata   = {{ name = "a", namespace = "{}-{namespace}" }}
    spec       = {{ {spec} }}
  }})
  depends_on = [helm_release.shop]
}}
"#,
            shop.namespace
        );
        shop.project.write(FILE, object + &release);
        codes(&shop.check())
    };
    assert_eq!(check("Cart", "jobs", "size = 1"), [""; 0]);
    assert_eq!(check("Cart", "jobs", "sise = 1"), ["unknown-field 5"]);
    assert_eq!(check("Cart", "job", "size = 1"), ["namespace 4"]);
    assert_eq!(check("Kart", "jobs", "size = 1"), ["unknown-kind 3"]);
}

#[test]
fn a_key_that_the_template_misspells_is_reported_there() {
    let Some(shop) = Shop::new() else { return };
    let template = "shop/templates/deployment.yaml";
    shop.project.write(template, shop.project.read(template).replace("replicas:", "replicaz:"));
    shop.write("values = [yamlencode({ replicaCount = 2 })]");
    let report = shop.check();
    assert_eq!(codes(&report), ["unknown-field 6"]);
    assert_eq!(report.errors_and_warnings()[0]["file"], template);
}
