//! Compares evaluated units with `terragrunt render` and `terragrunt info print`.

use kubetf_hcl::host::VariableArgument;
use kubetf_terragrunt::Source;
use kubetf_testkit::{run, tools};
use serde_json::{Map, json};

use super::*;

const ROOT: &str = r#"
locals {
  env   = read_terragrunt_config(find_in_parent_folders("env.hcl"))
  stage = local.env.locals.stage
}
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite_terragrunt" }
  config   = { path = "${get_parent_terragrunt_dir()}/state/${path_relative_to_include()}.tfstate" }
}
terraform {
  extra_arguments "first" {
    commands  = get_terraform_commands_that_need_vars()
    arguments = ["-var", "a=root"]
  }
  extra_arguments "second" {
    commands           = ["plan", "apply"]
    required_var_files = ["${get_repo_root()}/shared.tfvars"]
    optional_var_files = ["${get_repo_root()}/absent.tfvars"]
  }
}
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = templatefile("templates/provider.tftpl", { stage = local.stage })
}
feature "canary" {
  default = false
}
inputs = {
  root_canary   = feature.canary.value
  stage         = local.stage
  labels        = { team = "web", nested = { a = 1 } }
  zones         = ["a"]
  from_root     = [get_terragrunt_dir(), get_original_terragrunt_dir(), path_relative_from_include(), path_relative_to_include()]
  beside_root   = file("note.txt")
  from_env_file = local.env.inputs
}
"#;

const ENV: &str = r#"
locals {
  stage = basename(get_terragrunt_dir())
}
inputs = {
  original = get_original_terragrunt_dir()
  to_root  = get_path_to_repo_root()
  note     = file("note.txt")
}
"#;

const SHALLOW: &str = r#"
include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}
terraform {
  source = "${get_repo_root()}/modules//app"
  extra_arguments "third" {
    commands  = ["plan", "apply"]
    arguments = ["-var=b=${include.root.locals.stage}"]
  }
  extra_arguments "first" {
    commands  = ["plan", "apply"]
    arguments = ["-var", "a=unit"]
  }
}
dependency "base" {
  config_path  = "../base"
  mock_outputs = { name = "mock" }
}
feature "canary" {
  default = true
}
locals {
  late  = "${local.early}!"
  early = get_env("STAGE_SUFFIX", "none")
}
inputs = {
  labels    = { tier = "front" }
  late      = local.late
  absent    = get_env("NOT_SET", "fallback")
  tried     = try(find_in_parent_folders("absent.hcl"), read_terragrunt_config("absent.hcl", "default"))
  fallback  = find_in_parent_folders("absent.hcl", "none")
  inherited = include.root.inputs.labels
  name      = dependency.base.outputs.name
  tfvars    = jsondecode(read_tfvars_file("../../../shared.tfvars"))
  paths     = [get_path_from_repo_root(), get_parent_terragrunt_dir(), mark_as_read("x"), get_platform()]
  commands  = [get_terraform_commands_that_need_locking(), get_terraform_commands_that_need_input(), get_terraform_commands_that_need_parallelism(), get_terraform_commands_that_need_vars()]
  canary    = feature.canary.value
  nothing   = null
}
"#;

const SEVERAL: &str = r#"
include "root" {
  path           = find_in_parent_folders("root.hcl")
  merge_strategy = "deep"
}
include "common" {
  path           = "../../common/app.hcl"
  merge_strategy = "deep"
}
include "env" {
  path           = "../env.hcl"
  merge_strategy = "no_merge"
  expose         = true
}
generate "extra" {
  path      = "extra.tf"
  if_exists = "skip"
  contents  = <<-EOT
    locals {
      stage = "${include.env.locals.stage}"
    }
  EOT
}
inputs = {
  labels = { nested = { b = 2 } }
  zones  = ["c"]
  common = path_relative_to_include("common")
}
"#;

const COMMON: &str = r#"
terraform {
  source = "${path_relative_from_include()}/../../modules/app"
}
dependency "base" {
  config_path = "../base"
}
inputs = {
  zones = ["b"]
  name  = dependency.base.outputs.name
}
"#;

const BARE: &str = r#"
include {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}
inputs = merge({ own = include.locals.stage }, { set = toset(["b", "a"]) })
"#;

fn project() -> Option<Project> {
    tools::terragrunt()?;
    let mut project = Project::with(&[
        ("live/root.hcl", ROOT),
        ("live/note.txt", "beside the root"),
        ("live/templates/provider.tftpl", "locals {\n  provider = \"${stage}\"\n}\n"),
        ("live/common/app.hcl", COMMON),
        ("live/prod/env.hcl", ENV),
        ("live/prod/note.txt", "beside the environment"),
        ("live/prod/shallow/terragrunt.hcl", SHALLOW),
        ("live/prod/with space/terragrunt.hcl", SEVERAL),
        ("live/prod/base/terragrunt.hcl", BARE),
        ("live/prod/base/main.tf", "variable \"a\" {}\noutput \"name\" {\n  value = \"base\"\n}\n"),
        ("modules/app/main.tf", ""),
        ("shared.tfvars", "sizes = { small = 1 }\n"),
    ]);
    project.set_env("STAGE_SUFFIX", "eu");
    run(project.command("git").args(["init", "-q"])).ok();
    Some(project)
}

fn rendered(project: &Project, unit: &str) -> serde_json::Value {
    project.terragrunt(unit, &["render", "--format", "json"]).json()
}

/// Lists the variable flags of a plan, from the rendered `extra_arguments` in the given order.
fn variable_words(rendered: &serde_json::Value, order: &[&str]) -> Vec<String> {
    let mut words = Vec::new();
    for name in order {
        let block = &rendered["terraform"]["extra_arguments"][name];
        for key in ["arguments", "required_var_files"] {
            let texts =
                block[key].as_array().into_iter().flatten().map(|word| word.as_str().unwrap());
            words.extend(
                texts
                    .filter(|word| *word != "-var")
                    .map(|word| word.trim_start_matches("-var=").into()),
            );
        }
    }
    words
}

#[test]
fn a_unit_is_what_terragrunt_renders() {
    let Some(project) = project() else { return };
    project.terragrunt("live/prod/base", &["apply", "-auto-approve"]).ok();
    let mut machine = Machine::of(&project);
    machine.outputs.insert("live/prod/base", json!({ "name": "base" }));

    for folder in ["live/prod/base", "live/prod/shallow", "live/prod/with space"] {
        let unit = machine.evaluate(folder);
        let real = rendered(&project, folder);
        assert_eq!(unit.overlay.errors, [], "{folder}");
        assert_eq!(json(&unit.overlay.inputs), real["inputs"], "{folder}");

        let source = real["terraform"]["source"].as_str().unwrap_or(".");
        let module = project.path(folder).join(source).canonicalize().unwrap();
        assert_eq!(unit.source, Source::Local(module), "{folder}");

        let mut texts: BTreeMap<_, _> = unit
            .overlay
            .generated
            .iter()
            .map(|file| (file.name.to_str().unwrap(), &*file.text))
            .collect();
        let path = real["remote_state"]["config"]["path"].to_string();
        assert!(texts.remove("backend.tf").unwrap().contains(&path), "{folder}");
        let blocks = real["generate"].as_object().unwrap().values();
        let real_texts = blocks
            .map(|block| (block["path"].as_str().unwrap(), block["contents"].as_str().unwrap()));
        assert_eq!(texts, real_texts.collect(), "{folder}");

        let words = unit.extra_arguments.variables.iter().map(|argument| match argument {
            VariableArgument::Value { name, text } => format!("{name}={text}"),
            VariableArgument::File(path) => path.display().to_string(),
        });
        assert_eq!(Vec::from_iter(words), variable_words(&real, &["first", "second", "third"]));

        let info = project.terragrunt(folder, &["info", "print"]).json();
        assert_eq!(json!(unit.overlay.working_copy.folder), info["working_dir"], "{folder}");
    }
}

fn random_value(random: &mut fastrand::Rng, shape: &str) -> serde_json::Value {
    // The first letter of a key gives its type, since Terragrunt refuses to merge a list with a map.
    match &shape[..1] {
        "m" if shape.len() < 5 => {
            let keys =
                ["m", "l", "s", "t"].map(|kind| format!("{kind}{}", "x".repeat(shape.len())));
            let chosen: Vec<_> = keys.into_iter().filter(|_| random.u8(..3) > 0).collect();
            let entries = chosen.into_iter().map(|key| (key.clone(), random_value(random, &key)));
            serde_json::Value::Object(entries.collect::<Map<_, _>>())
        }
        "l" => (0..random.u8(..3)).map(|_| json!(random.u8(..9))).collect(),
        _ => random
            .choice([
                json!(""),
                json!("a"),
                json!(0),
                json!(7),
                json!(false),
                json!(true),
                json!(null),
            ])
            .unwrap(),
    }
}

#[test]
fn generated_inputs_merge_as_in_terragrunt() {
    let Some(_) = tools::terragrunt() else { return };
    let mut random = fastrand::Rng::with_seed(16);
    let project = Project::new();
    for strategies in
        [["deep", "deep"], ["shallow", "deep"], ["deep", "shallow"], ["no_merge", "shallow"]]
    {
        let mut inputs = || {
            let entries =
                (0..24).map(|index| (format!("m{index}"), random_value(&mut random, "m")));
            format!("inputs = {}\n", serde_json::Value::Object(entries.collect()))
        };
        let mut own = inputs();
        for (name, strategy) in ["a", "b"].into_iter().zip(strategies) {
            project.write(format!("{name}.hcl"), inputs());
            own += &format!(
                "include \"{name}\" {{\n path = \"../{name}.hcl\"\n merge_strategy = \"{strategy}\"\n}}\n"
            );
        }
        project.write("unit/terragrunt.hcl", own);

        let unit = Machine::of(&project).evaluate("unit");
        let real = rendered(&project, "unit");
        for (name, value) in json(&unit.overlay.inputs).as_object().unwrap() {
            assert_eq!(*value, real["inputs"][name], "{strategies:?} {name}");
        }
    }
}

#[test]
fn a_remote_source_is_read_from_the_download_of_its_own_version() {
    let Some(_) = tools::terragrunt() else { return };
    let project = Project::with(&[("upstream/modules/app/main.tf", "")]);
    let git = "cd upstream && git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a && git tag app/v1";
    run(project.command("sh").args(["-c", git])).ok();
    let write_unit = |tag: &str| {
        let source = format!(
            "git::file://{}//modules/app?ref={tag}&depth=1",
            project.path("upstream").display()
        );
        project
            .write("unit/terragrunt.hcl", format!("terraform {{\n  source = \"{source}\"\n}}\n"));
        Machine::of(&project).evaluate("unit")
    };
    let remote = |is_downloaded| Source::Remote { subfolder: "modules/app".into(), is_downloaded };

    assert_eq!(write_unit("app/v1").source, remote(false));
    project.terragrunt("unit", &["init"]).ok();
    let unit = write_unit("app/v1");
    assert_eq!(unit.source, remote(true));
    assert!(unit.module_folder.join("main.tf").is_file());
    assert_eq!(write_unit("app/v2").source, remote(false));
}
