use kubetf_hcl::files::relative;
use tempfile::TempDir;

use super::*;

fn call(source: &str) -> String {
    format!("module \"m\" {{\n  source = \"{source}\"\n  count = 0\n}}\n")
}

/// Writes the files, and scans them with the folder `examples` excluded.
fn scan(files: &[(&str, &str)]) -> (TempDir, RootDiscovery) {
    let top = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = top.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    let scope = ScanScope {
        folders: &[top.path().into()],
        max_depth: usize::MAX,
        unsaved_files: &[],
        is_excluded: &|file| file.starts_with(top.path().join("examples")),
        access: &|_| Access::Anywhere,
    };
    let mut discovery = RootDiscovery::default();
    discovery.scan(&scope, &FileCache::default());
    (top, discovery)
}

fn names(top: &TempDir, roots: Vec<RootModule>) -> Vec<String> {
    roots.iter().map(|root| relative(top.path(), &root.path)).collect()
}

#[test]
fn roots_are_the_folders_that_no_checked_folder_calls() {
    let (top, discovery) = scan(&[
        ("prod/main.tf", &call("../modules/app")),
        ("test/main.tofu", &call("../modules/app")),
        ("other/main.tf.json", "{}"),
        ("modules/app/main.tf", &call("./inner")),
        ("modules/app/inner/main.tf", ""),
        ("modules/lib/main.tf", ""),
        ("examples/main.tf", &call("../modules/lib")),
        ("prod/.terraform/modules/x/main.tf", ""),
    ]);
    assert_eq!(names(&top, discovery.roots()), ["modules/lib", "other", "prod", "test"]);
    for file in ["modules/app/inner/main.tf", "modules/app/templates/a.yaml"] {
        assert_eq!(names(&top, discovery.roots_using(&top.path().join(file))), ["prod", "test"]);
    }
    assert!(discovery.roots_using(&top.path().join("examples/main.tf")).is_empty());
}

#[test]
fn modules_that_call_themselves_or_each_other_are_still_checked() {
    let (top, discovery) =
        scan(&[("a/m.tf", &call("../b")), ("b/m.tf", &call("../a")), ("c/m.tf", &call("./"))]);
    assert_eq!(names(&top, discovery.roots()), ["a", "c"]);
}

fn unit(source: &str) -> String {
    format!(
        "include {{\n  path = find_in_parent_folders()\n}}\nterraform {{\n  source = {source}\n}}\n"
    )
}

fn kinds(top: &TempDir, discovery: &RootDiscovery) -> Vec<(String, UnitKind)> {
    let mut roots = discovery.roots();
    roots.sort();
    roots.iter().map(|root| (relative(top.path(), &root.path), root.kind)).collect()
}

#[test]
fn a_terragrunt_unit_takes_the_place_of_its_source() {
    let (top, discovery) = scan(&[
        (
            "live/terragrunt.hcl",
            "locals {\n  env = read_terragrunt_config(\"../env.hcl\", {})\n}\n",
        ),
        ("live/prod/env.hcl", ""),
        ("live/prod/a/terragrunt.hcl", &unit("\"../../../modules//a\"")),
        ("live/test/a/terragrunt.hcl", &unit("\"${get_parent_terragrunt_dir()}/../modules/a\"")),
        (
            "live/test/b/terragrunt.hcl",
            &unit("\"git::https://example.com/r.git//modules/b?ref=v1\""),
        ),
        ("modules/a/main.tf", &call("../lib")),
        ("modules/lib/main.tf", ""),
        ("modules/b/main.tf", ""),
        ("modules/c/main.tf", ""),
    ]);
    assert_eq!(
        kinds(&top, &discovery),
        [
            ("live/prod/a".into(), UnitKind::Terragrunt),
            ("live/test/a".into(), UnitKind::Terragrunt),
            ("live/test/b".into(), UnitKind::Terragrunt),
            ("modules/b".into(), UnitKind::TerragruntSource),
            ("modules/c".into(), UnitKind::Terraform),
        ]
    );
    let users = |file: &str| names(&top, discovery.roots_using(&top.path().join(file)));
    assert_eq!(users("modules/lib/main.tf"), ["live/prod/a", "live/test/a"]);
    assert_eq!(users("live/prod/env.hcl"), ["live/prod/a"]);
    assert_eq!(users("live/test/b/terragrunt.hcl"), ["live/test/b"]);
    assert_eq!(users("live/terragrunt.hcl").len(), 3);
}

#[test]
fn an_unknown_source_may_be_any_module_that_has_no_backend() {
    let (top, discovery) = scan(&[
        ("live/terragrunt.hcl", ""),
        ("live/a/terragrunt.hcl", &unit("run_cmd(\"where\")")),
        ("modules/a/main.tf", ""),
        ("plain/main.tf", "terraform {\n  backend \"s3\" {}\n}\n"),
    ]);
    let kinds: Vec<_> = kinds(&top, &discovery).into_iter().map(|(_, kind)| kind).collect();
    assert_eq!(kinds, [UnitKind::Terragrunt, UnitKind::TerragruntSource, UnitKind::Terraform]);
}

#[test]
fn a_stack_has_the_units_that_it_has_generated() {
    let stack = "unit \"a\" {\n  source = \"../units/a\"\n  path = \"a\"\n}\n";
    let (top, discovery) = scan(&[
        ("prod/terragrunt.stack.hcl", stack),
        ("prod/.terragrunt-stack/a/terragrunt.hcl", ""),
        ("prod/.terragrunt-stack/a/.terragrunt-cache/x/y/terragrunt.hcl", ""),
        ("test/terragrunt.stack.hcl", stack),
        ("units/a/terragrunt.hcl", ""),
    ]);
    assert_eq!(
        kinds(&top, &discovery),
        [
            ("prod/.terragrunt-stack/a".into(), UnitKind::Terragrunt),
            ("test".into(), UnitKind::TerragruntStack),
            ("units/a".into(), UnitKind::TerragruntTemplate),
        ]
    );
}
