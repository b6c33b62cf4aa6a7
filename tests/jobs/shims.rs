//! A cancel interrupts Terraform exactly once, even if a shim script starts Terraform.

use kubetf_testkit::{tools, wait_until};

use super::*;

/// Each shim runs `$real`. A shim that traps an interrupt creates the file `signalled`.
const SHIMS: [(&str, &str); 5] = [
    ("drops", "trap 'touch signalled' INT\n\"$real\" \"$@\""),
    (
        "forwards",
        "\"$real\" \"$@\" &\ntrap 'touch signalled; kill -INT $!' INT\n\
         while kill -0 $! 2>/dev/null; do wait $!; status=$?; done\nexit $status",
    ),
    ("execs", "exec \"$real\" \"$@\""),
    ("nests", "trap 'touch signalled' INT\nsh -c 'trap : INT; \"$0\" \"$@\"' \"$real\" \"$@\""),
    (
        "pipes",
        "exec 3>&1\nexit $({ { \"$real\" \"$@\"; echo $? >&4; } | while read -r line; do printf \
         '%s\\n' \"$line\"; done >&3; } 4>&1)",
    ),
];

/// The provisioner of the first resource runs until it is interrupted or the project is deleted.
const ENDLESS: &str = r#"resource "terraform_data" "first" {
  provisioner "local-exec" {
    command = "touch waiting; while [ -e main.tf ]; do sleep 0.1; done"
  }
}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
}
"#;

fn open_through(project: &Project, program: &str, shim: &str) -> LspClient {
    let real = tools::cluster().unwrap().join("bin").join(program);
    let shim = project
        .write_script(project.home().join(program), &format!("real='{}'\n{shim}", real.display()));
    open_with(project, Editor::Helix, json!({ "terraform": shim }))
}

#[test]
fn a_cancel_goes_to_terraform_and_not_to_its_shim() {
    for ((name, shim), program) in SHIMS.into_iter().zip(["terraform", "tofu"].into_iter().cycle())
    {
        let Some(project) = local_project(ENDLESS) else { return };
        let mut client = open_through(&project, program, shim);
        let planned = plan(&mut client);
        client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
        wait_until("the first step", || project.path("waiting").exists());

        client.execute("kubetf.cancel", Value::Null).unwrap();
        client.wait_for_message("apply was cancelled");
        assert!(!project.path("signalled").exists(), "{name}");
        assert_eq!(
            project.terraform(&["state", "list"]).ok().trim(),
            "terraform_data.first",
            "{name}"
        );
    }
}

#[test]
fn a_cancel_waits_for_a_shim_that_has_not_started_terraform_yet() {
    let Some(project) = local_project(ENDLESS) else { return };
    let slow = "trap : INT\n[ $1 = apply ] && touch starting && while [ ! -e go ] && \
         [ -e main.tf ]; do sleep 0.1; done\n\"$real\" \"$@\"";
    let mut client = open_through(&project, "terraform", slow);
    let planned = plan(&mut client);
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    wait_until("the shim", || project.path("starting").exists());
    client.execute("kubetf.cancel", Value::Null).unwrap();
    client.wait_for_message("stopping the apply");

    project.write("go", "");
    client.wait_for_message("apply was cancelled");
    assert!(!project.terraform(&["state", "list"]).text().contains("second"));
}
