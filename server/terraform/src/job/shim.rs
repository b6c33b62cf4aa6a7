//! Finds Terraform's own process below a version manager's shim, or any other wrapper.
//!
//! Some wrappers drop a signal, some forward it at once, and some forward it later. A signal to the
//! wrapper or to its process group may therefore reach Terraform never or twice. One to Terraform's
//! own process reaches it once.

use std::ffi::OsString;

use kubetf_platform::ProcessInfo;

use super::folder::SAVED_PLAN;

/// Finds the innermost process that was given these arguments, or else the top of the tree.
pub(super) fn find_terraform<'a>(
    tree: &'a [ProcessInfo],
    arguments: &[OsString],
) -> Option<&'a ProcessInfo> {
    let identifying = identifying_arguments(arguments);
    let mut found = tree.first()?;
    for process in tree {
        let has_arguments = identifying.iter().all(|argument| process.arguments.contains(argument));
        if has_arguments && !is_subshell(process, tree) {
            found = process;
        }
    }
    Some(found)
}

/// A wrapper may add or rewrite options, but it keeps the command and the saved plan. The plan's
/// path also tells this run from one that a provisioner starts.
fn identifying_arguments(arguments: &[OsString]) -> Vec<&OsString> {
    match arguments.iter().find(|argument| argument.to_string_lossy().ends_with(SAVED_PLAN)) {
        Some(saved_plan) => vec![&arguments[0], saved_plan],
        None => arguments.iter().collect(),
    }
}

/// A shell script's pipeline makes copies of the shell, which keep its command line.
fn is_subshell(process: &ProcessInfo, tree: &[ProcessInfo]) -> bool {
    let Some(parent) = tree.iter().find(|parent| Some(parent.id) == process.parent) else {
        return false;
    };
    parent.program == process.program && parent.arguments == process.arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    /// Each process is given as its parent and its command line. The ids count from 1.
    fn found_among(processes: &[(u32, &str)]) -> u32 {
        let mut tree = Vec::new();
        for (id, (parent, line)) in (1..).zip(processes) {
            tree.push(ProcessInfo {
                id,
                parent: Some(*parent),
                program: None,
                arguments: words(line),
            });
        }
        find_terraform(&tree, &words("apply -json /j/saved.tfplan")).unwrap().id
    }

    #[test]
    fn looks_through_wrappers_and_stops_above_providers_and_provisioners() {
        let processes = [
            (0, "terragrunt run -- apply -json /j/saved.tfplan"),
            (1, "sh /shims/terraform apply -input=false -json /j/saved.tfplan"),
            (2, "/versions/terraform apply -input=false -json /j/saved.tfplan"),
            (2, "sh /shims/terraform apply -input=false -json /j/saved.tfplan"),
            (3, "terraform-provider-helm"),
            (3, "terraform apply -json other.tfplan"),
        ];
        assert_eq!(found_among(&processes), 3);
    }

    #[test]
    fn takes_the_started_process_when_no_command_line_can_be_read() {
        assert_eq!(found_among(&[(0, ""), (1, "")]), 1);
    }
}
