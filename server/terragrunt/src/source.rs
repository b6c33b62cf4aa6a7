//! Finds a unit's root module, and the folder into which Terragrunt copies it.

use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use kubetf_hcl::Value;
use kubetf_hcl::files::{join, relative};
use kubetf_hcl::overlay::WorkingCopy;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha1::{Digest, Sha1};

use crate::CACHE_FOLDER;
use crate::environment::Environment;

const ESCAPED_IN_QUERIES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const ESCAPED_IN_PATHS: &AsciiSet = &ESCAPED_IN_QUERIES
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

/// A source that starts with one of these is a Git repository.
const GIT_HOSTS: [&str; 3] = ["github.com/", "gitlab.com/", "bitbucket.org/"];

/// With one of these variables, Terragrunt takes another source or another file.
const OVERRIDING_VARIABLES: [&str; 3] = ["TG_SOURCE", "TG_SOURCE_MAP", "TG_CONFIG"];

/// Where a unit's root module comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A folder on this machine. A unit with no `source` has its own.
    Local(PathBuf),
    /// A local folder that does not exist, as when it is in another repository.
    Missing(PathBuf),
    /// `subfolder` is the part after `//`.
    Remote { subfolder: PathBuf, is_downloaded: bool },
    /// `known_end` has the last folders of a source whose start is unknown. It may be empty.
    Unknown { why: String, known_end: PathBuf },
}

impl Source {
    /// Says why the root module's files cannot be read, if they cannot.
    pub fn why_unreadable(&self, unit: &Path) -> Option<String> {
        match self {
            Source::Local(_) | Source::Remote { is_downloaded: true, .. } => None,
            Source::Remote { .. } => {
                Some("its `source` is not downloaded: run `terragrunt init`".into())
            }
            Source::Missing(folder) => Some(format!(
                "its `source` is `{}`, and no folder is there",
                relative(unit, folder)
            )),
            Source::Unknown { why, .. } => Some(format!("its `source` is not known: {why}")),
        }
    }
}

/// A source in the parts that go-getter gives it.
struct Address<'a> {
    /// Such as `git::`.
    getter: &'a str,
    location: &'a str,
    subfolder: &'a str,
    query: &'a str,
}

/// Mirrors `NewSource`. `source` and `download_dir` are the merged arguments.
pub(crate) fn locate(
    unit: &Path,
    source: Option<&Value>,
    download_dir: Option<&Value>,
    environment: &dyn Environment,
) -> (Source, WorkingCopy) {
    let download_dir = environment.variable("TG_DOWNLOAD_DIR").or(download_dir.cloned());
    let downloads =
        join(unit, download_dir.as_ref().and_then(Value::as_str).unwrap_or(CACHE_FOLDER));
    let copies = downloads.join(hash(&unit.to_string_lossy()));
    let nowhere = WorkingCopy { folder: copies.clone(), top: copies.clone() };

    if let Some(name) =
        OVERRIDING_VARIABLES.iter().find(|name| environment.variable(name).is_some())
    {
        let why = format!("{name} may replace it");
        return (Source::Unknown { why, known_end: PathBuf::new() }, nowhere);
    }
    let address = match source.filter(|source| !source.is_null()) {
        None => return own_code(unit, &copies, environment),
        Some(source) => match source.as_str() {
            Some(text) => Address::parse(text),
            None => return (unknown(source), nowhere),
        },
    };

    let Some(url) = address.remote_url() else {
        let top = join(unit, address.location.trim_start_matches("file://"));
        let module = join(&top, address.subfolder);
        let copy = working_copy(&copies, &file_url(&top), address.subfolder);
        let is_folder = environment.files().list(&module).is_ok();
        return (if is_folder { Source::Local(module) } else { Source::Missing(module) }, copy);
    };

    let copy = working_copy(&copies, &url, address.subfolder);
    let version = environment.files().read_data(&copy.top.join(".terragrunt-source-version"));
    let is_downloaded = version.is_ok_and(|version| *version == *address.version().as_bytes());
    (Source::Remote { subfolder: last_folders(address.subfolder), is_downloaded }, copy)
}

/// Before version 1.0, Terragrunt ran a unit with no source in the unit's own folder.
fn own_code(unit: &Path, copies: &Path, environment: &dyn Environment) -> (Source, WorkingCopy) {
    let mut copy = working_copy(copies, &file_url(unit), "");
    let has_run_in_place =
        [".terraform", "terraform.tfstate"].iter().any(|name| environment.exists(&unit.join(name)));
    if !environment.exists(&copy.folder) && has_run_in_place {
        copy = WorkingCopy { folder: unit.into(), top: unit.into() };
    }
    (Source::Local(unit.into()), copy)
}

fn unknown(source: &Value) -> Source {
    let why = source.unknown_reason().map_or("it is no string".into(), |why| why.to_string());
    let known_end = source.known_suffix().split('?').next().unwrap_or_default();
    // The hole may stand for the start of the first name.
    let (_, whole_names) = known_end.split_once('/').unwrap_or_default();
    Source::Unknown { why, known_end: last_folders(whole_names) }
}

impl Address<'_> {
    fn parse(text: &str) -> Address<'_> {
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        let getter_end = text.rfind("::").filter(|at| !text[..*at].contains('/'));
        let (getter, text) = text.split_at(getter_end.map_or(0, |at| at + "::".len()));
        let scheme_end = text.find("://").map_or(0, |at| at + "://".len());
        let location_end = text[scheme_end..].find("//").map_or(text.len(), |at| scheme_end + at);
        let (location, subfolder) = text.split_at(location_end);
        Address { getter, location, subfolder: subfolder.trim_start_matches('/'), query }
    }

    /// Returns the URL that go-getter's detectors make of it, or `None` for a local folder.
    fn remote_url(&self) -> Option<String> {
        let Address { getter, location, .. } = *self;
        let without_scheme = location.trim_start_matches("https://").trim_start_matches("http://");
        let is_on_git_host = GIT_HOSTS.iter().any(|host| without_scheme.starts_with(host));
        if is_on_git_host && (getter.is_empty() || without_scheme == location) {
            return Some(format!("git::https://{}.git", without_scheme.trim_end_matches(".git")));
        }
        if let Some((host, path)) =
            location.strip_prefix("git@").and_then(|rest| rest.split_once(':'))
        {
            return Some(format!("git::ssh://git@{host}/{}", path.trim_start_matches('/')));
        }
        let is_url = location.contains("://") && !location.starts_with("file://");
        (is_url || !getter.is_empty()).then(|| format!("{getter}{location}"))
    }

    /// Mirrors `EncodeSourceVersion`, which hashes the query as Go spells it.
    fn version(&self) -> String {
        let mut pairs: Vec<_> = self
            .query
            .split_terminator('&')
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
            .collect();
        pairs.sort_by_key(|(key, _)| *key);
        let pairs: Vec<_> =
            pairs.iter().map(|(key, value)| format!("{key}={}", as_go_escapes(value))).collect();
        hash(&pairs.join("&"))
    }
}

fn as_go_escapes(value: &str) -> String {
    let spaced = value.replace('+', " ");
    let plain = percent_decode_str(&spaced).decode_utf8_lossy();
    utf8_percent_encode(&plain, ESCAPED_IN_QUERIES).to_string().replace("%20", "+")
}

fn working_copy(copies: &Path, url: &str, subfolder: &str) -> WorkingCopy {
    let top = copies.join(hash(url));
    WorkingCopy { folder: join(&top, subfolder), top }
}

fn file_url(folder: &Path) -> String {
    format!("file://{}", utf8_percent_encode(&folder.to_string_lossy(), ESCAPED_IN_PATHS))
}

fn hash(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha1::digest(text))
}

fn last_folders(path: &str) -> PathBuf {
    Path::new(path).components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

/// Returns the folder that a stack's `source` names, if it is a local one.
pub(crate) fn local_folder(base: &Path, source: &str) -> Option<PathBuf> {
    let address = Address::parse(source);
    address.remote_url().is_none().then(|| join(&join(base, address.location), address.subfolder))
}
