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

#[test]
fn the_source_of_a_terragrunt_unit_is_marked() {
    let (top, discovery) = scan(&[
        ("live/a/terragrunt.hcl", "terraform {\n  source = \"../../modules//a\"\n}\n"),
        (
            "live/b/terragrunt.hcl",
            "terraform {\n  source = \"${get_repo_root()}/modules/b?ref=v1\"\n}\n",
        ),
        ("modules/a/main.tf", ""),
        ("modules/b/main.tf", ""),
        ("modules/c/main.tf", ""),
    ]);
    let marked = discovery.roots().into_iter().filter(|root| root.is_terragrunt_source).collect();
    assert_eq!(names(&top, marked), ["modules/a", "modules/b"]);
}
