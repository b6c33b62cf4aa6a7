//! Downloads a chart with `helm pull`. Credentials reach Helm in private files, since anyone on the
//! machine can read a command line.

use std::path::Path;
use std::time::Duration;
use std::{fmt, fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_chart::requests::{Credentials, RemoteChart};
use kubetf_chart::{Chart, MAX_CHART_BYTES};
use serde_json::json;
use tokio::process::Command;
use url::{Host, Url};

use crate::program::{self, Helm, RunError};

const DEADLINE: Duration = Duration::from_secs(120);
/// The name of the repository that is made up to hold the credentials.
const REPOSITORY: &str = "kubetf";
const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DownloadError {
    /// The repository has answered, and has no such chart or version.
    NotFound,
    /// The text holds no credentials.
    Failed(String),
}

/// Puts the chart's archive at `file`, whole or not at all.
pub async fn download(
    helm: &Helm,
    chart: &RemoteChart,
    credentials: &Credentials,
    file: &Path,
) -> Result<(), DownloadError> {
    let cache = file.parent().unwrap_or(file);
    kubetf_platform::create_private_folder(cache)?;
    let scratch = tempfile::tempdir_in(cache)?;
    let pull = Pull { helm, chart, credentials, scratch: scratch.path() };
    pull.run().await?;

    let archive = fs::read_dir(scratch.path().join("archive"))?.next();
    let archive =
        archive.ok_or(DownloadError::Failed("`helm pull` has saved nothing".into()))??;
    if archive.metadata()?.len() > MAX_CHART_BYTES as u64 {
        return Err(DownloadError::Failed(format!(
            "it is larger than {} MiB",
            MAX_CHART_BYTES >> 20
        )));
    }
    // A broken archive in the cache would never be downloaded again.
    Chart::from_archive(&fs::read(archive.path())?)
        .map_err(|error| DownloadError::Failed(error.to_string()))?;
    Ok(fs::rename(archive.path(), file)?)
}

struct Pull<'a> {
    helm: &'a Helm,
    chart: &'a RemoteChart,
    credentials: &'a Credentials,
    scratch: &'a Path,
}

impl Pull<'_> {
    async fn run(&self) -> Result<(), DownloadError> {
        fs::create_dir(self.scratch.join("archive"))?;
        let RemoteChart { repository, chart, .. } = self.chart;
        match repository {
            Some(url) => self.pull_from_repository(url).await,
            None if chart.starts_with("oci://") => self.pull_from_registry().await,
            None if self.chart.is_archive_url() => self.pull_from_url().await,
            // The user has added this repository to Helm, with whatever credentials it needs.
            None => self.finish(self.pull_command(), chart).await,
        }
    }

    async fn pull_from_repository(&self, url: &str) -> Result<(), DownloadError> {
        self.write_repository(url)?;
        let mut update = self.helm.command(&["repo", "update"]);
        self.use_repository(&mut update);
        program::run(update, b"", DEADLINE).await.map_err(|error| self.failure(error))?;
        self.pull_from_index(&self.chart.chart).await
    }

    /// Helm has no other place for the credentials of a plain URL than a repository that lists it.
    async fn pull_from_url(&self) -> Result<(), DownloadError> {
        let url = self.chart.chart.as_str();
        self.write_repository(url)?;
        let entry =
            json!({ "apiVersion": "v2", "name": "chart", "version": "0.0.0", "urls": [url] });
        let index = json!({ "apiVersion": "v1", "entries": { "chart": [entry] } });
        fs::write(self.scratch.join(format!("{REPOSITORY}-index.yaml")), index.to_string())?;
        self.pull_from_index("chart").await
    }

    async fn pull_from_index(&self, name: &str) -> Result<(), DownloadError> {
        let mut command = self.pull_command();
        self.use_repository(&mut command);
        self.finish(command, &format!("{REPOSITORY}/{name}")).await
    }

    async fn pull_from_registry(&self) -> Result<(), DownloadError> {
        let reference = self.chart.chart.as_str();
        let registry = reference.trim_start_matches("oci://").split('/').next().unwrap_or_default();
        let result = self.finish(self.registry_command(registry)?, reference).await;
        // As with Docker, a registry on this machine may do without TLS.
        match result {
            Err(DownloadError::Failed(why))
                if why.contains("HTTP response") && is_loopback(registry) =>
            {
                let mut command = self.registry_command(registry)?;
                command.arg("--plain-http");
                self.finish(command, reference).await
            }
            result => result,
        }
    }

    fn registry_command(&self, registry: &str) -> io::Result<Command> {
        let Credentials { username_and_password, ca_file, cert_file, key_file, .. } =
            self.credentials;
        let mut command = self.pull_command();
        if let Some((username, password)) = username_and_password {
            let auth = BASE64_STANDARD.encode(format!("{username}:{password}"));
            let file = self.scratch.join("registry.json");
            fs::write(&file, json!({ "auths": { registry: { "auth": auth } } }).to_string())?;
            command.arg("--registry-config").arg(file);
        }
        for (flag, file) in
            [("--ca-file", ca_file), ("--cert-file", cert_file), ("--key-file", key_file)]
        {
            if let Some(file) = file {
                command.arg(flag).arg(file);
            }
        }
        Ok(command)
    }

    fn write_repository(&self, url: &str) -> io::Result<()> {
        let (username, password) = self.credentials.username_and_password.clone().unzip();
        let repository = json!({
            "name": REPOSITORY,
            "url": url,
            "username": username,
            "password": password,
            "pass_credentials_all": self.credentials.passes_to_all_hosts,
            "caFile": self.credentials.ca_file,
            "certFile": self.credentials.cert_file,
            "keyFile": self.credentials.key_file,
        });
        fs::write(
            self.scratch.join("repositories.yaml"),
            json!({ "repositories": [repository] }).to_string(),
        )
    }

    fn use_repository(&self, command: &mut Command) {
        command.arg("--repository-config").arg(self.scratch.join("repositories.yaml"));
        command.arg("--repository-cache").arg(self.scratch);
    }

    fn pull_command(&self) -> Command {
        let mut command = self.helm.command(&["pull"]);
        command.arg("--destination").arg(self.scratch.join("archive"));
        command.args(self.chart.version.iter().map(|version| format!("--version={version}")));
        command
    }

    async fn finish(&self, mut command: Command, reference: &str) -> Result<(), DownloadError> {
        command.arg("--").arg(reference);
        match program::run(command, b"", DEADLINE).await {
            Ok(_) => Ok(()),
            Err(RunError::Failed { message, .. }) if self.is_not_found(&message) => {
                Err(DownloadError::NotFound)
            }
            Err(error) => Err(self.failure(error)),
        }
    }

    /// The index of a repository that the user has added may only be out of date.
    fn is_not_found(&self, message: &str) -> bool {
        match self.chart.repository {
            Some(_) => message.contains(&format!("not found in {REPOSITORY} index")),
            None => self.chart.chart.starts_with("oci://") && message.ends_with(": not found"),
        }
    }

    /// Helm quotes URLs, which may have a token in them.
    fn failure(&self, error: RunError) -> DownloadError {
        let mut message = match error {
            // `helm repo update` gives the cause on a line of its own, which starts with a tab.
            RunError::Failed { message, output } => {
                output.lines().find(|line| line.starts_with('\t')).map_or(message, String::from)
            }
            RunError::NoAnswer(why) => why,
        };
        if let Some((_, password)) = &self.credentials.username_and_password {
            message = message.replace(password, "(sensitive)");
        }
        let words = message.split_whitespace().map(|word| match word.split_once("://") {
            Some((_, rest)) => {
                let authority = rest.split(['/', '?']).next().unwrap_or_default();
                authority.rsplit('@').next().unwrap_or_default()
            }
            None => word,
        });
        DownloadError::Failed(
            words.collect::<Vec<_>>().join(" ").chars().take(MAX_MESSAGE_CHARS).collect(),
        )
    }
}

fn is_loopback(registry: &str) -> bool {
    let Ok(url) = Url::parse(&format!("http://{registry}")) else { return false };
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl From<io::Error> for DownloadError {
    fn from(error: io::Error) -> DownloadError {
        DownloadError::Failed(format!("it cannot be saved: {error}"))
    }
}

impl fmt::Display for DownloadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DownloadError::NotFound => f.write_str("its repository does not have it"),
            DownloadError::Failed(why) => f.write_str(why),
        }
    }
}
