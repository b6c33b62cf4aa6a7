//! Runs the few Git commands that only read objects and the index. None of them runs a hook or a
//! filter, writes a file or contacts a remote.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use smol_str::SmolStr;

/// Terraform and Terragrunt make these. A repository need not ignore them for kubetf to know that.
const GENERATED: [&str; 4] =
    [".terraform", ".terraform.lock.hcl", ".terragrunt-cache", ".terragrunt-stack"];

pub(super) type GitId = SmolStr;

pub(super) struct Git {
    /// The top folder of the work tree.
    pub top: PathBuf,
}

pub(super) enum TreeEntry {
    File(GitId),
    Symlink(GitId),
    Submodule(GitId),
}

pub(super) enum WorkTreeEntry {
    Staged(GitId),
    Untracked,
    /// A sparse checkout leaves the file out.
    Skipped,
}

impl Git {
    pub fn around(folder: &Path) -> Result<Git> {
        let top = Git { top: folder.into() }.run(&["rev-parse", "--show-toplevel"])?;
        Ok(Git { top: String::from_utf8(top)?.trim_end_matches(['\r', '\n']).into() })
    }

    pub fn commit(&self, revision: &str) -> Result<GitId> {
        let peeled = format!("{revision}^{{commit}}");
        if let Ok(id) = self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &peeled])
        {
            return Ok(String::from_utf8_lossy(&id).trim().into());
        }
        let revision = revision.escape_debug().to_string();
        let is_shallow = self.run(&["rev-parse", "--is-shallow-repository"])?.starts_with(b"true");
        let (name, ancestry) =
            revision.split_at(revision.find(['^', '~']).unwrap_or(revision.len()));
        let command = match name.strip_prefix("origin/") {
            _ if is_shallow && !ancestry.is_empty() => "git fetch --unshallow".to_owned(),
            _ if name.len() >= 40 && name.chars().all(|c| c.is_ascii_hexdigit()) => {
                format!("git fetch origin {name}")
            }
            Some(branch) => format!("git fetch origin {branch}:refs/remotes/{name}"),
            None => format!("git fetch origin {name}:{name}"),
        };
        let clone = if is_shallow { "shallow clone" } else { "clone" };
        let command = if is_shallow && !command.ends_with("--unshallow") {
            command.replace("git fetch", "git fetch --depth=1")
        } else {
            command
        };
        bail!("this {clone} has no revision `{revision}`: check the name, or run `{command}`")
    }

    /// Lists the files of a commit.
    pub fn tree(&self, commit: &str) -> Result<Vec<(String, TreeEntry)>> {
        let output = self.run(&["ls-tree", "-r", "-z", "--full-tree", commit])?;
        let entries = records(&output).filter_map(|record| {
            let (fields, path) = record.split_once('\t')?;
            let (mode, id) = (fields.split(' ').next()?, fields.rsplit(' ').next()?.into());
            let entry = match mode {
                "120000" => TreeEntry::Symlink(id),
                "160000" => TreeEntry::Submodule(id),
                _ => TreeEntry::File(id),
            };
            Some((path.to_owned(), entry))
        });
        Ok(entries.collect())
    }

    /// Lists the files of the work tree, apart from those that are ignored. It reads none of them.
    pub fn work_tree(&self) -> Result<Vec<(String, WorkTreeEntry)>> {
        let mut arguments =
            vec!["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"];
        arguments.extend(GENERATED.iter().flat_map(|name| ["--exclude", name]));
        let output = self.run(&arguments)?;
        let entries = records(&output).filter_map(|record| {
            let (tag, rest) = record.split_once(' ')?;
            if tag == "?" {
                return Some((rest.to_owned(), WorkTreeEntry::Untracked));
            }
            let (fields, path) = rest.split_once('\t')?;
            let staged = WorkTreeEntry::Staged(fields.split(' ').nth(1)?.into());
            Some((path.to_owned(), if tag == "S" { WorkTreeEntry::Skipped } else { staged }))
        });
        Ok(entries.collect())
    }

    pub fn blobs(&self) -> Result<Blobs> {
        let mut command = self.command(&["cat-file", "--batch"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().context("cannot run `git`")?;
        let output = BufReader::new(child.stdout.take().context("`git` has no output")?);
        Ok(Blobs { child, output })
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.command(arguments).output().context("cannot run `git`")?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = String::from_utf8_lossy(&output.stderr);
        Err(anyhow!("{}", message.lines().next().unwrap_or_default().trim_start_matches("fatal: ")))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.top);
        command.args(["-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]).args(arguments);
        command.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
        // A hook that runs kubetf sets these for its own working directory.
        for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            command.env_remove(name);
        }
        command
    }
}

/// A name that is not UTF-8 is left out, as it is from a folder's listing.
fn records(output: &[u8]) -> impl Iterator<Item = &str> {
    output.split(|byte| *byte == 0).filter_map(|record| str::from_utf8(record).ok())
}

/// A running `git cat-file`.
pub(super) struct Blobs {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Blobs {
    /// Reads at most one byte more than `limit`. It fails if the clone lacks the blob.
    pub fn read(&mut self, id: &str, limit: u64) -> io::Result<Vec<u8>> {
        let input = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or(io::ErrorKind::NotFound)?;

        // A line break follows the content.
        let mut record = self.output.by_ref().take(size + 1);
        let mut bytes = Vec::new();
        record.by_ref().take(size.min(limit.saturating_add(1))).read_to_end(&mut bytes)?;
        io::copy(&mut record, &mut io::sink())?;
        Ok(bytes)
    }
}

impl Drop for Blobs {
    /// `wait` closes the input first, which ends the process.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}
