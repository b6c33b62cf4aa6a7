//! A root's status and objects, for commands and for the custom requests behind an editor's own
//! views.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use kubetf_analysis::{Finding, Object, PlanAction, Severity, diff};
use kubetf_kubernetes::Live;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{MessageType, Url};

use super::commands::{Outcome, failure};
use super::diagnostics::folder_uri;
use super::server::{Server, ServerHandle};
use super::session::Session;
use kubetf_repository::folders;
use kubetf_repository::root::LiveUnit;
use kubetf_repository::status::{Status, why_no_cluster};

const DIFF_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Deserialize)]
pub struct RootParams {
    uri: Option<Url>,
}

#[derive(Deserialize)]
pub struct ObjectParams {
    uri: Option<Url>,
    address: String,
}

impl Server {
    /// `null` where there is no root.
    pub async fn status(&self, params: RootParams) -> Result<Value> {
        self.link()
            .worker
            .ask(move |session| json!(status(session, params.uri.as_ref()).ok()))
            .await
    }

    pub async fn objects(&self, params: RootParams) -> Result<Value> {
        let list = move |session: &mut Session| {
            let Ok(roots) = session.roots_for(params.uri.as_ref()) else { return Value::Null };
            json!({ "root": folder_uri(&roots[0]), "objects": objects(session, &session.roots[&roots[0]]) })
        };
        self.link().worker.ask(list).await
    }

    pub async fn object_yaml(&self, ObjectParams { uri, address }: ObjectParams) -> Result<Value> {
        let sides = move |session: &mut Session| {
            let roots = session.roots_for(uri.as_ref())?;
            let mut objects = session.roots[&roots[0]]
                .analysis()
                .into_iter()
                .flat_map(|analysis| &analysis.objects);
            let object = objects.find(|object| object.address().to_string() == address);
            let (live, desired) = diff::live_and_desired_yaml(
                object.ok_or(format!("there is no object at {address}"))?,
            );
            Ok(json!({ "live": live, "desired": desired }))
        };
        self.link().in_session(sides).await.map_err(failure)
    }
}

pub async fn show_status(link: ServerHandle, uri: Option<Url>) -> Outcome {
    let status = link.in_session(move |session| status(session, uri.as_ref())).await?;
    link.editor.message(MessageType::INFO, &status.summary.in_one_line());
    Ok(json!(status))
}

pub async fn show_diff(link: ServerHandle, uri: Option<Url>) -> Outcome {
    let root = link.in_session(move |session| session.root_for(uri.as_ref())).await?;
    link.settle(&root).await?;
    let compare = move |session: &mut Session| {
        let analysis = session
            .roots
            .get(&root)
            .and_then(LiveUnit::analysis)
            .ok_or("the root is no longer open")?;
        let unseen: Vec<_> = analysis.input.bindings.values().map(why_no_cluster).collect();
        match unseen.first() {
            Some(Some(why)) if unseen.iter().all(Option::is_some) => {
                Err(format!("nothing to compare with: {why}"))
            }
            _ => Ok(diff::against_live(analysis)),
        }
    };
    let diff = link.in_session(compare).await?;
    let file =
        write_document(&diff.text).map_err(|error| format!("cannot write the diff: {error:#}"))?;
    let document = link.editor.show_document(&file);
    Ok(
        json!({ "document": document, "inSync": diff.in_sync, "differing": diff.differing, "notCompared": diff.not_compared }),
    )
}

fn status(session: &mut Session, uri: Option<&Url>) -> Outcome<Status> {
    let root = session.roots_for(uri)?.swap_remove(0);
    Ok(Status::of(&session.roots[&root], &session.workspace, folder_uri(&root)))
}

fn objects(session: &Session, root: &LiveUnit) -> Vec<Value> {
    let Some(analysis) = root.analysis() else { return Vec::new() };
    let mut findings = FxHashMap::<_, Vec<&Finding>>::default();
    analysis
        .findings
        .iter()
        .for_each(|finding| findings.entry(finding.address.as_ref()).or_default().push(finding));
    let describe = |object: &Object| {
        let header = object.instance().remote_call.unwrap_or(object.header());
        let location = analysis
            .input
            .evaluation
            .sources
            .locate(header)
            .and_then(|at| session.documents.location(&at));
        let own = findings.get(&Some(object.address())).map_or(&[][..], Vec::as_slice);
        json!({
            "address": object.address().to_string(),
            "kind": object.gvk().map(|gvk| &gvk.kind),
            "label": object.label(),
            "state": state(object),
            "severity": own.iter().map(|finding| finding.severity).max().map(Severity::name),
            "codes": own.iter().map(|finding| finding.code.name()).collect::<Value>(),
            "location": location,
        })
    };
    analysis.objects.iter().map(|object| describe(object)).collect()
}

fn state(object: &Object) -> &'static str {
    match (&object.live, &object.planned_change) {
        (Live::Unobserved(_), _)
            if object.change == PlanAction::Replace && object.object_ref.is_none() =>
        {
            "differs"
        }
        (Live::Unobserved(_), _) => "unknown",
        (Live::Absent, _) if object.state.is_some() => "missing",
        (Live::Absent, _) => "new",
        (Live::Present(_), None) => "live",
        (Live::Present(_), Some(_)) if object.change == PlanAction::NoOp => "in-sync",
        (Live::Present(_), Some(_)) if object.change == PlanAction::Unknown => "live",
        (Live::Present(_), Some(_)) => "differs",
    }
}

/// A private file with a new name each time, since Neovim and Helix would show an old buffer under
/// a used one.
fn write_document(text: &str) -> anyhow::Result<PathBuf> {
    let folder = folders::state().context("there is no home folder")?.join("diffs");
    std::fs::create_dir_all(&folder)?;
    remove_old_files(&folder);
    let mut file =
        tempfile::Builder::new().prefix("kubetf-").suffix(".diff").tempfile_in(&folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file.keep()?.1)
}

fn remove_old_files(folder: &Path) {
    let age = |entry: &std::fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| age(entry) > Some(DIFF_LIFETIME))
        .for_each(|entry| _ = std::fs::remove_file(entry.path()));
}
