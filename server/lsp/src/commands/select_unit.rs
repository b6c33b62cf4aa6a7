//! `kubetf.selectUnit`, which chooses among the units that share a file.

use anyhow::{Context, Result};
use kubetf_repository::wording::unknown_name;
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::select::ask;
use crate::handle::{ServerHandle, UNIT_QUESTION};
use crate::session::NamedUnit;
use crate::uri::unit_uri;

/// With no name, this asks the user.
pub(super) async fn run(
    server: ServerHandle,
    uri: Option<Url>,
    name: Option<String>,
) -> Result<Value> {
    let (mut units, chosen) = server
        .in_session(move |session| {
            session.candidate_units(uri.as_ref())?;
            Ok(session.unit_choices(uri.as_ref()))
        })
        .await?;

    let names: Vec<_> = units.iter().map(|unit| unit.name.clone()).collect();
    let current = units.iter().find(|unit| Some(&unit.id) == chosen.as_ref());
    let current = current.map(|unit| unit.name.as_str());
    let name = match name {
        Some(name) => name,
        None => match ask(&server.client, "unit", UNIT_QUESTION, &names, current).await? {
            Some(name) => name,
            None => return Ok(Value::Null),
        },
    };
    let index = names.iter().position(|known| *known == name);
    let index =
        index.with_context(|| unknown_name("unit", &name, names.iter().map(String::as_str)))?;

    let NamedUnit { id, name } = units.swap_remove(index);
    let root = unit_uri(&id);
    server
        .in_session(move |session| {
            session.choose_unit(&id);
            Ok(())
        })
        .await?;
    server.client.show_info(&format!("using the unit {name}"));
    Ok(json!({ "unit": name, "root": root }))
}
