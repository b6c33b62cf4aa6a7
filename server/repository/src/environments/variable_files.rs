//! Sorts a root module's variable files into environments. Nothing records which files go together,
//! so their names and folders decide.

use std::path::{Path, PathBuf};

use super::evidence::has_shared_name;

/// A file with one of these words in its name is not for `-var-file`, or is only a pattern.
const IGNORED_WORDS: [&str; 7] =
    ["backend", "dist", "example", "examples", "sample", "skeleton", "template"];

/// The files of one environment.
#[derive(Debug, PartialEq)]
pub(super) struct FileGroup {
    /// The environment is named after this file.
    pub main: PathBuf,
    /// All files in the order in which they are loaded. `main` is among them.
    pub files: Vec<PathBuf>,
}

/// The paths are relative to the root module.
pub(super) fn group(mut files: Vec<PathBuf>) -> Vec<FileGroup> {
    files.retain(|file| !is_ignored(file));
    files.sort();
    let (shared, specific): (Vec<_>, Vec<_>) = files.iter().partition(|file| is_shared(file));

    let mut groups = Vec::new();
    for main in &specific {
        if specific.iter().any(|other| supplements(main, other)) {
            continue;
        }
        let reaches_main = |file: &&&PathBuf| main.starts_with(folder_of(file));
        let mut loaded: Vec<_> = shared.iter().filter(reaches_main).collect();
        loaded.sort_by_key(|file| file.components().count());
        loaded.push(main);
        loaded.extend(specific.iter().filter(|file| supplements(file, main)));
        let files = loaded.into_iter().map(|file| file.to_path_buf()).collect();
        groups.push(FileGroup { main: main.to_path_buf(), files });
    }
    groups
}

fn is_ignored(file: &Path) -> bool {
    let path = file.to_string_lossy();
    path.split(['/', '\\', '.', '-', '_']).any(|word| IGNORED_WORDS.contains(&word))
}

/// `default.tfvars` is most often the file of the workspace `default`.
fn is_shared(file: &Path) -> bool {
    has_shared_name(file) && stem(file) != "default"
}

/// `prod.secrets.tfvars` and `prod-secrets.tfvars` go with `prod.tfvars`, and any file in
/// `env/prod` goes with `env/prod/terraform.tfvars`.
fn supplements(file: &Path, main: &Path) -> bool {
    if file == main || folder_of(file) != folder_of(main) {
        return false;
    }
    let (own, main) = (stem(file), stem(main));
    if main == "terraform" {
        return own != main;
    }
    let rest = own.strip_prefix(&main).and_then(|rest| rest.strip_prefix(['.', '-', '_']));
    rest.is_some_and(|rest| has_shared_name(Path::new(rest)))
}

fn stem(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(".json").trim_end_matches(".tfvars").to_owned()
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(files: &str) -> Vec<String> {
        let paths = files.split(' ').map(|name| PathBuf::from(format!("{name}.tfvars")));
        let describe = |group: FileGroup| {
            let names: Vec<_> = group.files.iter().map(|file| file.display().to_string()).collect();
            names.join(" ").replace(".tfvars", "")
        };
        group(paths.collect()).into_iter().map(describe).collect()
    }

    #[test]
    fn a_shared_file_comes_first_in_each_environment_below_it() {
        assert_eq!(groups("prod common dev"), ["common dev", "common prod"]);
        assert_eq!(
            groups("eu/prod eu/base us/prod global"),
            ["global eu/base eu/prod", "global us/prod"]
        );
        assert_eq!(groups("default prod"), ["default", "prod"]);
        assert_eq!(groups("secrets"), [""; 0]);
    }

    #[test]
    fn a_file_that_adds_to_another_is_no_environment() {
        assert_eq!(groups("prod prod.secrets prod-eu"), ["prod-eu", "prod prod.secrets"]);
        assert_eq!(groups("dev/terraform dev/images"), ["dev/terraform dev/images"]);
    }

    #[test]
    fn examples_and_backend_settings_are_left_out() {
        assert_eq!(groups("prod prod.backend backend/dev example terraform.sample"), ["prod"]);
    }
}
