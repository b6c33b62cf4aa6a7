//! Where a release's chart comes from.

use std::path::Path;

use kubetf_chart::requests::{Credentials, RemoteChart};
use kubetf_hcl::{Instance, ResourceMode, UnknownReason, Value};
use smol_str::{SmolStr, format_smolstr};

use super::{RELEASE, scalar_text};
use crate::arguments;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChartSource {
    /// If something exists at this path from the working directory, that is the chart.
    pub path: Option<SmolStr>,
    /// This is `None` if the chart can only be at the path.
    pub remote: Option<RemoteChart>,
    /// `chart` has all of the path, and `repository` is not set.
    pub is_written_as_path: bool,
}

impl ChartSource {
    /// Returns `None` unless the instance is a release.
    pub fn of_instance(instance: &Instance) -> Option<Result<ChartSource, UnknownReason>> {
        let address = &instance.address;
        let is_release = address.resource_type == RELEASE && address.mode == ResourceMode::Managed;
        is_release.then(|| ChartSource::of(&instance.body))
    }

    /// Mirrors `chartPathOptions`, and `LocateChart` in Helm's `pkg/action/install.go`.
    pub fn of(body: &Value) -> Result<ChartSource, UnknownReason> {
        let chart = text(body, "chart")?.ok_or("`chart` is not set")?;
        let repository = text(body, "repository")?;
        let version = text(body, "version")?.filter(|version| is_exact_version(version));

        let is_written_as_path = repository.is_none();
        let (repository, chart) = match repository {
            Some(url) if url.starts_with("oci://") => {
                (None, format_smolstr!("{}/{chart}", url.trim_end_matches('/')))
            }
            Some(url) if url.contains("://") || url.starts_with('/') => (Some(url), chart),
            Some(name) if !chart.contains('/') => (None, format_smolstr!("{name}/{chart}")),
            _ => (None, chart),
        };
        if chart.contains("://") {
            let version = version.filter(|_| chart.starts_with("oci://"));
            let remote = RemoteChart { repository: None, chart, version };
            return Ok(ChartSource { path: None, remote: Some(remote), is_written_as_path: false });
        }

        let is_plainly_path = chart.starts_with('.') || Path::new(&chart).is_absolute();
        let may_be_remote = repository.is_some() || chart.matches('/').count() == 1;
        let remote = RemoteChart { repository, chart: chart.clone(), version };
        let remote = (may_be_remote && !is_plainly_path).then_some(remote);
        Ok(ChartSource { path: Some(chart), remote, is_written_as_path })
    }
}

/// Paths count from `working_folder`. The error says which argument is not known.
pub fn credentials(body: &Value, working_folder: &Path) -> Result<Credentials, UnknownReason> {
    let file = |name| Ok::<_, UnknownReason>(text(body, name)?.map(|at| working_folder.join(at)));
    let username = text(body, "repository_username")?.map(String::from);
    let password = text(body, "repository_password")?.map(String::from);
    Ok(Credentials {
        username_and_password: username.zip(password),
        passes_to_all_hosts: arguments::flag(body, "pass_credentials") == Some(true),
        ca_file: file("repository_ca_file")?,
        cert_file: file("repository_cert_file")?,
        key_file: file("repository_key_file")?,
    })
}

/// Returns `None` for an argument that is unset or empty.
pub(super) fn text(body: &Value, name: &str) -> Result<Option<SmolStr>, UnknownReason> {
    let Some(value) = body.get(name) else { return Ok(None) };
    if let Some(reason) = value.unknown_reason() {
        return Err(reason);
    }
    Ok(scalar_text(value).map(|text| SmolStr::from(text.trim())).filter(|text| !text.is_empty()))
}

/// Helm takes a version with fewer than three numbers for a range too.
pub(super) fn is_exact_version(version: &str) -> bool {
    let release = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    let numbers: Vec<_> = release.split('.').collect();
    !version.contains(' ')
        && numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u64>().is_ok())
}

/// Whether no chart can have this text as its version.
pub(super) fn is_version_range(version: &str) -> bool {
    version.contains(['~', '^', '<', '>', '=', '*', '|']) || version.ends_with(".x")
}
