//! Measures `--base` on a change to one of 500 applied Deployments.

use kubetf_testkit::ControlPlane;

use crate::headline::OBJECTS;
use crate::measure::{self, Samples, ms, time};
use crate::shop::{FILE, Shop};

pub fn run(plane: &ControlPlane) {
    let project = Shop::applied(plane, OBJECTS).project;
    project.write(".gitignore", "*.tfstate*\n.terraform\n").commit();
    project.write(FILE, project.read(FILE).replacen(":1.4", ":1.5", 1));
    assert!(project.kubetf(&["diff", "--base", "HEAD"]).ok().contains("1 changed, 499 unchanged"));

    let median =
        |arguments: &[&str]| Samples::of(15, |_| time(|| project.kubetf(arguments).ok())).median();
    let live = median(&["check"]);
    // A pull request's checkout has no state.
    std::fs::remove_file(project.path("terraform.tfstate")).unwrap();
    let offline = median(&["check", "--offline"]);

    measure::print_header(&["Command, median of 15", "Time", "Times `check --offline`"]);
    for (name, elapsed) in [
        ("`check`, with the cluster and the state", live),
        ("`check --offline`", offline),
        ("`check --base`", median(&["check", "--base", "HEAD"])),
        ("`diff --base`", median(&["diff", "--base", "HEAD"])),
    ] {
        println!("| {name} | {} | {:.1} |", ms(elapsed), elapsed.div_duration_f64(offline));
    }
}
