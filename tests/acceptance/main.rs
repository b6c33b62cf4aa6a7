//! Runs `kubetf check` on each folder in `tests/cases`, after its `setup.sh` has prepared a cluster and a state.
//!
//! Errors and warnings must start on exactly the lines marked `# expect: CODE`.
//! `CASES=core-,typos cargo test --test acceptance` picks the cases whose names hold one of those words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kubetf_testkit::{ControlPlane, Project, run, tools};
use serde_json::Value;

/// The file, the line and the code.
type Place = (String, u64, String);

#[test]
fn every_case_gives_exactly_its_marked_findings() {
    let Some(plane) = ControlPlane::shared() else { return };
    let cases = picked_cases();
    assert!(!cases.is_empty(), "CASES picks no case");
    let mut failures = Vec::new();
    for case in &cases {
        let name = case.file_name().unwrap().display();
        failures.extend(faults(plane, case).iter().map(|fault| format!("{name}: {fault}")));
    }
    assert!(failures.is_empty(), "in {} cases:\n{}", cases.len(), failures.join("\n"));
}

fn picked_cases() -> BTreeSet<PathBuf> {
    let words = std::env::var("CASES").unwrap_or_default();
    let cases = tools::repository().join("tests/cases").read_dir().unwrap().map(Result::unwrap);
    let picked = cases.filter(|case| words.split(',').any(|word| case.file_name().to_string_lossy().contains(word)));
    picked.map(|case| case.path()).filter(|case| case.is_dir()).collect()
}

fn faults(plane: &ControlPlane, case: &Path) -> Vec<String> {
    let project = Project::on(plane);
    project.copy_from(case);
    let setup = run(project.command("bash").arg("setup.sh"));
    if setup.status != Some(0) {
        return vec![format!("setup.sh failed: {}", setup.stderr)];
    }
    let check = project.check(&["."]);
    if !matches!(check.status, Some(0 | 1)) {
        return vec![format!("exit status {:?}: {}", check.status, check.stderr)];
    }

    let alarms = check.alarms();
    let mut found = BTreeMap::<Place, Vec<&Value>>::new();
    for finding in &alarms {
        let text = |key: &str| finding[key].as_str().unwrap().to_owned();
        found.entry((text("file"), finding["line"].as_u64().unwrap(), text("code"))).or_default().push(finding);
    }
    let expected = marked_places(case);
    let missed = expected.iter().filter(|place| !found.contains_key(place));
    let mut faults: Vec<_> = missed.map(|(file, line, code)| format!("missed {file}:{line} {code}")).collect();
    for (place @ (file, line, code), findings) in &found {
        if !expected.contains(place) {
            faults.push(format!("false alarm {file}:{line} {code}: {}", findings[0]["message"]));
        }
        let addresses: BTreeSet<_> = findings.iter().map(|finding| finding["address"].as_str()).collect();
        if addresses.len() < findings.len() {
            faults.push(format!("reported twice {file}:{line} {code}"));
        }
    }
    if check.status != Some(i32::from(!found.is_empty())) {
        faults.push(format!("exit status {:?} with {} findings", check.status, found.len()));
    }
    faults
}

fn marked_places(case: &Path) -> BTreeSet<Place> {
    let mut places = BTreeSet::new();
    for path in kubetf_testkit::files_under(case).iter().filter(|path| !path.ends_with("setup.sh")) {
        let file = path.strip_prefix(case).unwrap().display();
        for (line, text) in (1..).zip(std::fs::read_to_string(path).unwrap().lines()) {
            let Some((_, marker)) = text.split_once("# expect: ") else { continue };
            let codes = marker.split(',').filter_map(|code| code.split_whitespace().next());
            places.extend(codes.map(|code| (file.to_string(), line, code.to_owned())));
        }
    }
    places
}
