//! Which fixes kubetf must offer in common situations, and which it must not.

use crate::generator::{RepositorySpec, Resource, Source, recreate_claim};
use crate::repository::{Layout, MODULE, Repository, destroyed};

const TAKE: &str = "Take the live value";

#[track_caller]
fn assert_nothing_planned(repository: &Repository) {
    for environment in ["staging", "prod"] {
        assert_eq!(repository.plan(environment).as_deref(), Ok(""), "{environment}");
    }
}

fn titles(repository: &Repository) -> Vec<String> {
    repository.actions("staging").into_iter().map(|action| action.title).collect()
}

#[test]
fn a_live_value_goes_to_the_module_call_of_its_environment() {
    let Some(repository) =
        RepositorySpec::of(Resource::Claim, false, Source::ModuleDefault).build(Layout::Folders)
    else {
        return;
    };
    recreate_claim(&repository);
    assert_eq!(repository.take_action("staging", TAKE), "Take the live value \"ssd\"");
    assert!(repository.project.read("envs/staging/main.tf").contains("= \"ssd\""));
    assert_nothing_planned(&repository);
}

#[test]
fn a_hotfixed_tag_goes_to_the_variable_file_of_its_environment() {
    let spec = RepositorySpec::of(Resource::Deployment, false, Source::RootDefault);
    let Some(repository) = spec.build(Layout::Configured) else { return };
    repository.kubectl("staging", &["set", "image", "deployment/app", "app=app:2"]);
    repository.take_action("staging", TAKE);
    assert_eq!(
        repository.project.read("shop/env/staging.tfvars"),
        "env = \"staging\"\ntag = \"2\"\n"
    );
    assert_nothing_planned(&repository);
}

#[test]
fn a_fix_to_a_shared_value_replaces_nothing_and_names_the_other_environment() {
    let mut spec = RepositorySpec::of(Resource::Claim, false, Source::Local);
    let settings = RepositorySpec::of(Resource::TypedSettings, false, Source::Local);
    spec.resources.extend(settings.resources);
    spec.settings.extend(settings.settings);
    let Some(repository) = spec.build(Layout::Folders) else { return };
    recreate_claim(&repository);
    repository
        .kubectl("staging", &["patch", "configmap/app", "-p", r#"{"data": {"level": "debug"}}"#]);
    let expected = ["Take the live value \"debug\" (also changes envs/prod)"];
    let taking =
        || titles(&repository).into_iter().filter(|title| title.contains(TAKE)).collect::<Vec<_>>();
    assert_eq!(taking(), expected);

    // Prod still counts if kubetf cannot read its state, as with a remote one, and if it is
    // excluded.
    std::fs::remove_file(repository.project.path("envs/prod/terraform.tfstate")).unwrap();
    assert_eq!(taking(), expected);
    repository.write("envs/prod/terraform.tfstate", "");
    repository.write("kubetf.toml", "exclude = [\"envs/prod\"]");
    assert_eq!(taking(), expected);
}

#[test]
fn fixing_staging_keeps_an_argument_that_only_prod_needs() {
    let Some(repository) =
        RepositorySpec::of(Resource::Service, false, Source::PerEnvironment).build(Layout::Folders)
    else {
        return;
    };
    let module = repository.project.read(MODULE);
    assert!(repository.check("staging", &["--fix"]).stdout.contains("perpetual-diff"));
    assert_eq!(repository.project.read(MODULE), module);
    assert_eq!(titles(&repository), [""; 0]);
}

#[test]
fn a_migration_imports_the_right_objects_in_each_environment() {
    for (layout, resource) in [
        (Layout::Workspaces, Resource::Claim),
        (Layout::Folders, Resource::KubectlSettings),
        (Layout::VariableFiles, Resource::Accounts),
    ] {
        let Some(repository) =
            RepositorySpec::of(resource, true, Source::PerEnvironment).build(layout)
        else {
            return;
        };
        let uids = || {
            let listing = [
                "get",
                "pvc,configmaps,serviceaccounts",
                "-o",
                "jsonpath={.items[*].metadata.uid}",
            ];
            ["staging", "prod"].map(|environment| repository.kubectl(environment, &listing))
        };
        let before = uids();
        let title = repository.take_action("staging", "Migrate to");
        assert!(
            title.split_once("also changes").is_some_and(|(_, names)| names.contains("prod")),
            "{title}"
        );
        for environment in ["staging", "prod"] {
            repository.terraform(environment, &["init"]).ok();
            repository.terraform(environment, &["apply", "-auto-approve"]).ok();
        }
        if layout == Layout::Workspaces {
            repository.apply(&["preview"]);
        }
        assert_nothing_planned(&repository);
        assert_eq!(uids(), before, "{layout:?}");
    }
}

#[test]
fn no_migration_promises_to_keep_an_object_that_every_plan_replaces() {
    let Some(repository) =
        RepositorySpec::of(Resource::Service, true, Source::Local).build(Layout::Folders)
    else {
        return;
    };
    assert_eq!(
        destroyed(&repository.plan("prod").unwrap()),
        ["module.app.kubernetes_service.main"]
    );
    assert_eq!(titles(&repository), ["Remove it (also changes envs/prod)"]);
}

#[test]
fn an_import_does_nothing_in_an_environment_that_lacks_the_object() {
    let Some(repository) =
        RepositorySpec::of(Resource::Secret, false, Source::Local).build(Layout::Configured)
    else {
        return;
    };
    repository.kubectl("staging", &["create", "configmap", "extra"]);
    let block = "resource \"kubernetes_config_map_v1\" \"extra\" {\n  metadata {\n    \
         name      = \"extra\"\n    namespace = var.namespace\n  }\n}\n";
    repository.write(MODULE, &(repository.project.read(MODULE) + block));
    let before = repository.plan("prod");
    assert_eq!(repository.take_action("staging", "`import`"), "Add an `import` block");
    assert!(repository.plan("staging").unwrap().contains("will be imported"));
    assert_eq!(repository.plan("prod"), before);
}

#[test]
fn no_removed_block_is_offered_while_another_environment_has_the_instance() {
    let spec = RepositorySpec::of(Resource::Accounts, false, Source::PerEnvironment);
    let Some(repository) = spec.build(Layout::VariableFiles) else { return };
    // Prod has `b` too, and Terraform refuses a move from an address that is still there.
    repository.replace("shop/env/staging.tfvars", "[\"a\", \"b\"]", "[\"a\"]");
    assert_eq!(titles(&repository), [""; 0]);
    repository.replace("shop/env/staging.tfvars", "[\"a\"]", "[\"b\"]");
    repository.take_action("staging", "without destroy");
    assert_eq!(destroyed(&repository.plan("staging").unwrap()), [""; 0]);
    assert_eq!(repository.plan("prod").as_deref(), Ok(""));
}

#[test]
fn a_renamed_module_keeps_its_password() {
    let Some(repository) =
        RepositorySpec::of(Resource::Secret, false, Source::Local).build(Layout::Workspaces)
    else {
        return;
    };
    repository.replace("shop/main.tf", "module \"app\"", "module \"backend\"");
    repository.terraform("staging", &["get"]).ok();
    let findings = repository.check("staging", &["--format", "json"]).errors_and_warnings();
    let places: Vec<_> = findings
        .iter()
        .map(|finding| format!("{}:{} {}", finding["file"], finding["line"], finding["code"]))
        .collect();
    assert_eq!(places, ["\"shop/main.tf\":1 \"renamed\""]);
    assert!(
        repository.take_action("staging", "`moved`").ends_with("(also changes the workspace prod)")
    );
    for environment in ["staging", "prod"] {
        let plan = repository.plan(environment).unwrap();
        assert!(
            plan.contains("random_password.generated has moved") && !plan.contains("will be"),
            "{plan}"
        );
    }
}

#[test]
fn a_reference_is_not_updated_in_a_module_whose_other_caller_keeps_the_old_name() {
    let Some(repository) = Repository::new(Layout::Folders) else { return };
    let metadata =
        |name: &str| format!("metadata {{\n name = {name}\n namespace = var.namespace\n}}");
    let module = format!(
        "variable \"namespace\" {{}}\nvariable \"secret\" {{}}\n\
         resource \"kubernetes_secret_v1\" \"pull\" {{\n{}\n}}\n\
         resource \"kubernetes_service_account_v1\" \"app\" {{\n{}\nimage_pull_secret {{\n name = \"registry\"\n}}\n}}\n",
        metadata("var.secret"),
        metadata("\"app\"")
    );
    repository.write(MODULE, &module);
    for environment in ["staging", "prod"] {
        let call = format!(
            "module \"app\" {{\n source = \"../../modules/app\"\n namespace = \"NS-{environment}\"\n secret = \"registry\"\n}}\n"
        );
        repository.write(&format!("envs/{environment}/main.tf"), &call);
    }
    repository.apply(&["staging"]);
    repository.replace("envs/staging/main.tf", "\"registry\"", "\"mirror\"");
    let report = || repository.check("staging", &[]).stdout;
    assert!(
        report().contains("broken-reference") && !report().contains("Update the reference"),
        "{}",
        report()
    );

    std::fs::remove_file(repository.project.path("envs/prod/main.tf")).unwrap();
    assert!(report().contains("Update the reference"), "{}", report());
}
