//! `kubetf.diff`, which opens a unit's differences from its clusters as a document.

use std::fs::{self, DirEntry};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kubetf_analysis::diff::{self, Diff};
use kubetf_repository::binding::why_no_cluster;
use kubetf_repository::{UnitId, folders};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::handle::ServerHandle;
use crate::session::{Session, UnitSelector};

const MAX_DOCUMENT_AGE: Duration = Duration::from_secs(24 * 60 * 60);

/// File systems allow a name of 255 bytes, and a character may take four.
const MAX_NAME_LENGTH: usize = 50;

pub(super) async fn run(server: ServerHandle, uri: Option<Url>) -> Result<Value> {
    let unit = server.select_unit(UnitSelector::Uri(uri)).await?;
    server.settle(&unit).await?;
    let (diff, title) = server.in_session(move |session| compare(session, &unit)).await?;

    let file =
        write_document(&diff.text_against_live(), &title).context("cannot write the diff")?;
    let document = server.client.show_document(&file);
    Ok(json!({
        "document": document,
        "inSync": diff.same,
        "differing": diff.differing(),
        "notCompared": diff.not_compared,
    }))
}

/// Also returns the unit's title.
fn compare(session: &mut Session, unit: &UnitId) -> Result<(Diff, String)> {
    let unit = session.loaded_unit(unit)?;
    let analysis = unit.analysis().context("the root was not checked")?;

    let bindings = &analysis.input.bindings;
    let reasons: Vec<_> = bindings.values().filter_map(why_no_cluster).collect();
    if reasons.len() == bindings.len()
        && let Some(why) = reasons.first()
    {
        bail!("nothing to compare with: {why}");
    }
    Ok((diff::against_live(analysis), unit.spec().title()))
}

/// Writes a private file that is named after the unit. It has a new name each time, since Neovim
/// and Helix would show an old buffer under a name that was used before.
fn write_document(text: &str, title: &str) -> Result<PathBuf> {
    let folder = folders::state().context("there is no home folder")?.join("diffs");
    fs::create_dir_all(&folder)?;
    remove_old_documents(&folder);

    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.collect::<Vec<_>>().join("-").chars().take(MAX_NAME_LENGTH).collect();
    let prefix = format!("kubetf-{name}-");
    let mut file = tempfile::Builder::new().prefix(&prefix).suffix(".diff").tempfile_in(&folder)?;
    file.write_all(text.as_bytes())?;
    let (_, path) = file.keep()?;
    Ok(path)
}

fn remove_old_documents(folder: &Path) {
    let Ok(entries) = fs::read_dir(folder) else { return };
    for entry in entries.flatten() {
        if age(&entry).is_some_and(|age| age > MAX_DOCUMENT_AGE) {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn age(entry: &DirEntry) -> Option<Duration> {
    entry.metadata().ok()?.modified().ok()?.elapsed().ok()
}
