//! Reads a chart from its folder.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use kubetf_hcl::Host;
use kubetf_hcl::files::strip_bom;
use kubetf_hcl::host::FileError;

use super::{Budget, Chart, ChartError, ChartFile};

/// A symbolic link may lead back to a folder above it.
const MAX_FOLDER_DEPTH: usize = 32;

impl Chart {
    /// Mirrors `LoadDir` in `pkg/chart/loader/directory.go`.
    pub fn from_folder(folder: &Path, host: &dyn Host) -> Result<Chart, ChartError> {
        // Without this test, a mistyped path could have all of a home folder read.
        if host.read_data(&folder.join("Chart.yaml")) == Err(FileError::Missing) {
            return Err(ChartError::Invalid("there is no Chart.yaml".into()));
        }
        let rules = match host.read_data(&folder.join(".helmignore")) {
            Ok(bytes) => parse_ignore_rules(&String::from_utf8_lossy(&bytes))?,
            Err(FileError::Missing) => parse_ignore_rules("")?,
            Err(error) => return Err(unreadable(".helmignore", &error)),
        };
        let mut reader = FolderReader { host, rules, budget: Budget::default(), files: Vec::new() };
        reader.read(folder, "", 0)?;
        Chart::nested(reader.files, 0, &mut reader.budget)
    }
}

struct FolderReader<'a> {
    host: &'a dyn Host,
    rules: Vec<IgnoreRule>,
    budget: Budget,
    files: Vec<ChartFile>,
}

impl FolderReader<'_> {
    /// `prefix` is the folder's path within the chart, and is empty or ends in a slash.
    fn read(&mut self, folder: &Path, prefix: &str, depth: usize) -> Result<(), ChartError> {
        if depth > MAX_FOLDER_DEPTH {
            let why = format!("its folders are nested more than {MAX_FOLDER_DEPTH} deep");
            return Err(ChartError::Unreadable(why));
        }
        let entries = self.host.list_data(folder).map_err(|error| unreadable(prefix, &error))?;
        for entry in entries.iter() {
            let name = format!("{prefix}{}", entry.name);
            if is_tool_file(&entry.name)
                || self.rules.iter().any(|rule| rule.ignores(&name, entry.is_folder))
            {
                continue;
            }

            let path = folder.join(&entry.name);
            if entry.is_folder {
                self.budget.add_file(0)?;
                self.read(&path, &format!("{name}/"), depth + 1)?;
            } else {
                let bytes =
                    self.host.read_data(&path).map_err(|error| unreadable(&name, &error))?;
                self.budget.add_file(bytes.len())?;
                self.files.push(ChartFile::on_disk(&name, bytes, path));
            }
        }
        Ok(())
    }
}

/// A chart may share its folder with a repository or a root module. Helm would pack these too, but
/// no template reads them, and they are large or change all the time.
fn is_tool_file(name: &str) -> bool {
    name == ".git" || name.starts_with(".terraform") || name.contains(".tfstate")
}

fn unreadable(name: &str, error: &FileError) -> ChartError {
    let name = if name.is_empty() { "its folder" } else { name };
    ChartError::Unreadable(format!("{name} cannot be read: {error}"))
}

/// A line of `.helmignore`. Mirrors `Rules` in `pkg/ignore/rules.go`, which differs from Git.
struct IgnoreRule {
    glob: GlobMatcher,
    matches_whole_path: bool,
    needs_folder: bool,
    is_negated: bool,
}

fn parse_ignore_rules(text: &str) -> Result<Vec<IgnoreRule>, ChartError> {
    let lines = strip_bom(text).lines().map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.chain(["templates/.?*"]).map(IgnoreRule::parse).collect()
}

impl IgnoreRule {
    fn parse(line: &str) -> Result<IgnoreRule, ChartError> {
        if line.contains("**") {
            return Err(ChartError::Invalid("Helm does not take `**` in .helmignore".into()));
        }
        let pattern = line.trim_start_matches('!').trim_end_matches('/');
        let glob = GlobBuilder::new(pattern.trim_start_matches('/'))
            .literal_separator(true)
            .backslash_escape(true)
            .build()
            .map_err(|error| ChartError::Unreadable(format!("in .helmignore, {error}")))?;
        Ok(IgnoreRule {
            glob: glob.compile_matcher(),
            matches_whole_path: pattern.contains('/'),
            needs_folder: line.ends_with('/'),
            is_negated: line.starts_with('!'),
        })
    }

    fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let subject = if self.matches_whole_path { path } else { name };
        let matches = (is_folder || !self.needs_folder) && self.glob.is_match(subject);
        matches != self.is_negated
    }
}
