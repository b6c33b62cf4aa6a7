//! How the base is read: through Git, and with no side effect.

use std::os::unix::fs::symlink;

use kubetf_testkit::{CommandOutput, Project, config_map, files_under};

use crate::{check, codes, committed, diff, edit};

const UNCHANGED: &str = "Objects against `HEAD`: 1 unchanged.\n";

fn settings(level: &str) -> String {
    config_map("settings", &format!("data = {{ level = {level} }}"))
}

#[track_caller]
fn assert_refused(output: &CommandOutput, advice: &str) {
    assert!(output.status == Some(2) && output.stderr.contains(advice), "{output:?}");
}

#[test]
fn no_hook_or_filter_runs_and_no_file_changes() {
    let project = committed(&[
        ("main.tf", &settings("\"info\"")),
        (".gitattributes", "* filter=spy diff=spy\n"),
    ]);
    let spy = project.write_script(
        project.home().join("spy"),
        &format!("touch {}\ncat", project.path("ran").display()),
    );
    for key in ["filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv", "core.fsmonitor"] {
        project.git(&["config", key, spy.to_str().unwrap()]);
    }
    for hook in ["post-checkout", "post-index-change", "reference-transaction"] {
        symlink(&spy, project.path(".git/hooks").join(hook)).unwrap();
    }
    edit(&project, "main.tf", "info", "warn");

    let contents = || {
        let files = files_under(project.root()).into_iter();
        Vec::from_iter(files.map(|file| (std::fs::read(project.path(&file)).ok(), file)))
    };
    let before = contents();
    assert!(diff(&project).contains("-   info\n+   warn"));
    check(&project).ok();
    assert!(contents() == before && !project.path("ran").exists());
}

#[test]
fn a_missing_revision_says_what_to_fetch() {
    let origin = committed(&[("main.tf", &settings("\"info\""))]);
    let first = origin.git(&["rev-parse", "HEAD"]).trim().to_owned();
    origin.git(&["switch", "--create", "feature"]);
    origin.write("main.tf", settings("\"warn\"")).commit();

    for revision in [first.as_str(), "origin/main", "main", "HEAD^"] {
        let clone = Project::new();
        clone.git(&["clone", "--depth=1", &format!("file://{}", origin.root().display()), "."]);
        let refused = clone.kubetf(&["diff", "--base", revision]);
        assert_refused(&refused, "this shallow clone has no revision");
        assert_refused(&clone.check(&["--base", revision]), "this shallow clone has no revision");

        let advice = refused.stderr.split('`').nth(3).unwrap();
        clone.git(&advice.split(' ').skip(1).collect::<Vec<_>>());
        assert!(clone.kubetf(&["diff", "--base", revision]).ok().contains("+   warn"), "{advice}");
    }
}

#[test]
fn a_partial_clone_that_lacks_a_file_is_refused() {
    let origin = committed(&[("main.tf", &settings("\"info\""))]);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    origin.write("main.tf", settings("\"warn\"")).commit();
    let clone = Project::new();
    clone.git(&[
        "clone",
        "--filter=blob:none",
        &format!("file://{}", origin.root().display()),
        ".",
    ]);
    assert_refused(&clone.kubetf(&["diff", "--base", "HEAD^"]), "git fetch --refetch --no-filter");
    clone.git(&["fetch", "--refetch", "--no-filter"]);
    assert!(clone.kubetf(&["diff", "--base", "HEAD^"]).ok().contains("+   warn"));
}

#[test]
fn a_bad_revision_or_folder_is_refused() {
    let project = Project::with(&[("main.tf", &settings("1"))]);
    assert_refused(&project.check(&["--base", "HEAD"]), "--base needs a Git repository");
    project.commit();
    for revision in ["--base=--output=ran", "--base=", "--base=HEAD:main.tf"] {
        assert_refused(&project.check(&[revision]), "has no revision");
    }
    assert_refused(&project.check(&["--base", "HEAD", "--require-cluster"]), "cannot be used with");
}

#[test]
fn ignored_files_are_on_both_sides_and_untracked_ones_are_new() {
    let main = settings("var.level") + "variable \"level\" { default = \"info\" }\n";
    let project = committed(&[("main.tf", &main), (".gitignore", "local.auto.tfvars\n")]);
    project.write("local.auto.tfvars", "level = \"debug\"\n");
    assert_eq!(diff(&project), UNCHANGED);
    project.write("new.auto.tfvars", "level = \"warn\"\n");
    assert!(diff(&project).contains("-   debug\n+   warn"));
}

#[test]
fn a_checkout_with_other_line_ends_or_a_key_changes_nothing() {
    let heredoc =
        config_map("settings", "data = {\n text = <<-TEXT\n a\n b\n TEXT\n level = var.level\n}");
    let project = committed(&[
        ("main.tf", &(heredoc + "variable \"level\" {}\n")),
        ("terraform.tfvars", "\0GITCRYPT\0unreadable"),
    ]);
    project.write("main.tf", project.read("main.tf").replace('\n', "\r\n"));
    project.write("terraform.tfvars", "level = \"info\"\n");
    assert_eq!(diff(&project), UNCHANGED);
}

#[test]
fn symlinks_are_those_of_the_base() {
    let project = Project::with(&[
        ("app/main.tf", &settings("file(\"level\")")),
        ("levels/a", "info"),
        ("levels/b", "warn"),
    ]);
    symlink("../levels/a", project.path("app/level")).unwrap();
    project.commit();
    assert_eq!(diff(&project), UNCHANGED);

    std::fs::remove_file(project.path("app/level")).unwrap();
    symlink("../levels/b", project.path("app/level")).unwrap();
    assert!(diff(&project).contains("-   info\n+   warn"));
}

#[test]
fn a_submodule_is_read_at_its_own_revision() {
    let module = committed(&[("main.tf", &settings("\"info\""))]);
    let project = Project::with(&[("main.tf", "module \"it\" { source = \"./vendor\" }\n")]);
    project.commit();
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        module.root().to_str().unwrap(),
        "vendor",
    ]);
    project.commit();
    assert_eq!(diff(&project), UNCHANGED);
    edit(&project, "vendor/main.tf", "info", "warn");
    assert!(diff(&project).contains("-   info\n+   warn"));
}

#[test]
fn a_new_file_in_an_old_root_keeps_the_old_findings_old() {
    let project = committed(&[("app/main.tf", &config_map("old", "imutable = true"))]);
    project.write("modules/new/main.tf", config_map("new", ""));
    project.write("app/new.tf", "module \"new\" { source = \"../modules/new\" }\n");
    assert_eq!(codes(&project.check(&["--base", "HEAD", "modules/new/main.tf"])), [""; 0]);
}
