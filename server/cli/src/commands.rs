//! The small commands: `convert`, `status`, `explain` and `trust`.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kubetf_analysis::Code;
use kubetf_hcl::files::join;

use super::ExitStatus;
use super::arguments::{self, StatusFormat, working_folder};
use super::output::{self, BOLD, printable};
use super::roots::Roots;
use kubetf_repository::config::unknown_name;
use kubetf_repository::saved::TrustedFolders;
use kubetf_repository::settings::Settings;
use kubetf_repository::status::Status;
use kubetf_repository::store;

pub fn convert(file: Option<&Path>) -> Result<ExitStatus> {
    let (name, bytes) = match file.filter(|file| *file != Path::new("-")) {
        Some(file) => (file.display().to_string(), std::fs::read(file)),
        None if file.is_none() && io::stdin().is_terminal() => {
            bail!("name a YAML file, or pipe one in")
        }
        None => ("standard input".into(), io::stdin().lock().bytes().collect()),
    };
    let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
    // A byte order mark comes first: Windows PowerShell saves what kubectl prints as UTF-16.
    let (yaml, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "cannot read {name}: it is not {} text", encoding.name());
    output::print_data(
        &kubetf_analysis::convert::yaml_to_hcl(&yaml)
            .map_err(|error| anyhow!("{name}: {error}"))?,
    )?;
    Ok(ExitStatus::Clean)
}

pub fn status(arguments: &arguments::Status, settings: Settings) -> Result<ExitStatus> {
    let roots = Roots::find_some(&arguments.path, Settings { dry_run: false, ..settings })?;
    let visited =
        roots.visit(|root, _| Status::of(root, &roots.workspace, roots.name(root.path())));
    match arguments.format {
        StatusFormat::Json => {
            output::print_data(&(serde_json::to_string_pretty(&visited.results)? + "\n"))?
        }
        StatusFormat::Text => {
            output::print(&visited.results.iter().map(table).collect::<Vec<_>>().join("\n"))?
        }
    }
    Ok(visited.finish(ExitStatus::Clean))
}

fn table(status: &Status) -> String {
    status
        .rows()
        .iter()
        .map(|(label, text)| format!("{BOLD}{label:<12}{BOLD:#} {}\n", printable(text)))
        .collect()
}

pub fn explain(name: Option<&str>) -> Result<ExitStatus> {
    let Some(name) = name else {
        let row = |code: &Code| {
            format!(
                "{:<19} {:<8} {}\n",
                code.name(),
                code.default_severity().name(),
                summary(*code)
            )
        };
        return output::print(&Code::ALL.iter().map(row).collect::<String>())
            .map(|()| ExitStatus::Clean);
    };
    let code = Code::from_name(name)
        .with_context(|| unknown_name("code", name, Code::ALL.iter().map(|it| it.name())))?;
    output::print(code.page()).map(|()| ExitStatus::Clean)
}

/// The first sentence of a code's page.
pub fn summary(code: Code) -> String {
    let mut paragraphs = code.page().split("\n\n");
    let opening = paragraphs
        .find(|paragraph| !paragraph.starts_with('#'))
        .unwrap_or_default()
        .replace('\n', " ");
    opening.split_inclusive(". ").next().unwrap_or_default().trim().into()
}

pub fn trust(arguments: &arguments::Trust) -> Result<ExitStatus> {
    let saved = || {
        Ok::<_, anyhow::Error>(
            store::read::<TrustedFolders>(&TrustedFolders::file()?)?.unwrap_or_default(),
        )
    };
    let folder = join(&working_folder()?, &arguments.path);
    let lines = if arguments.list {
        saved()?.folders.iter().map(|folder| folder.display().to_string()).collect()
    } else if arguments.revoke {
        TrustedFolders::revoke(&folder)?;
        if let Some(above) = saved()?.covering(&folder) {
            bail!(
                "{} is still trusted, since {} is: revoke that",
                folder.display(),
                above.display()
            );
        }
        vec![format!("{} is not trusted.", folder.display())]
    } else if folder.is_dir() {
        TrustedFolders::grant(&folder)?;
        vec![format!(
            "{} is trusted: kubetf may now run its Terraform and use its credentials.",
            folder.display()
        )]
    } else {
        bail!("{} is not a folder", arguments.path.display());
    };
    output::print(&lines.iter().map(|line| format!("{}\n", printable(line))).collect::<String>())?;
    Ok(ExitStatus::Clean)
}
