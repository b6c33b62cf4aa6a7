//! `kubetf.fetch`: downloads a unit's missing charts, and the missing schemas.

use anyhow::{Context, Result, anyhow, bail};
use kubetf_repository::UnitId;
use kubetf_repository::schemas::{CrdCatalog, SchemaFetch};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::handle::ServerHandle;

pub(super) async fn run(server: ServerHandle, uri: Option<Url>) -> Result<Value> {
    let id = server.in_session(move |session| session.likeliest_unit(uri.as_ref())).await?;
    // The schemas need no trust, so they are fetched even if the charts cannot be.
    let charts = fetch_charts(&server, id.clone()).await;
    server.settle(&id).await?;
    let schemas = fetch_schemas(&server).await?;
    if !schemas.failures.is_empty() {
        bail!(schemas.failures.join("; "));
    }

    let mut downloaded = charts?;
    downloaded.extend(schemas.downloaded);
    let mut message = match downloaded.as_slice() {
        [] if schemas.not_in_catalog.is_empty() => "nothing is missing".to_owned(),
        [] => "nothing was downloaded".to_owned(),
        names => format!("downloaded {}", names.join(", ")),
    };
    if !schemas.not_in_catalog.is_empty() {
        message += &format!("; the CRD catalogue lacks {}", schemas.not_in_catalog.join(", "));
    }
    server.client.show_info(&message);
    Ok(json!({ "downloaded": downloaded }))
}

async fn fetch_charts(server: &ServerHandle, id: UnitId) -> Result<Vec<String>> {
    let pending = server
        .in_session(move |session| {
            let unit = session.units.get_mut(&id).context("the root is no longer open")?;
            let pending = unit.fetch_charts(&session.repository);
            pending.map_err(|why| anyhow!("the charts cannot be downloaded: {why}"))
        })
        .await?;
    pending.finish().await.into_iter().map(|chart| chart.map_err(|why| anyhow!(why))).collect()
}

async fn fetch_schemas(server: &ServerHandle) -> Result<SchemaFetch> {
    // A library remembers each kind that was ever typed, so a new one is asked.
    let forget = server.in_session(|session| {
        session.read_schemas_again();
        Ok((session.repository.schemas.missing(), session.repository.settings.offline))
    });
    let (missing, is_offline) = forget.await?;
    let fetch = move || CrdCatalog::chosen()?.fetch(&missing, is_offline);
    let fetched = tokio::task::spawn_blocking(fetch).await??;
    server
        .in_session(|session| {
            session.read_schemas_again();
            Ok(fetched)
        })
        .await
}
