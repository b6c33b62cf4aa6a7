//! The backends of a `kubernetes_ingress`, as `kubernetes_ingress_v1` writes them.

use kubetf_hcl::ast::{Attribute, Block, Expr, ExprKind};
use kubetf_hcl::write;

use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::syntax;

pub(super) fn rewrite(draft: &mut EditBuilder<'_>, block: &Block) -> Option<()> {
    for inner in &block.body.blocks {
        match (inner.kind.text.as_str(), inner.labels.first().map(|label| label.text.as_str())) {
            ("dynamic", Some("backend")) => return None,
            ("backend", _) => {
                if block.kind.text == "spec" {
                    draft.replace(inner.kind.span, "default_backend")?;
                }
                backend(draft, inner)?;
            }
            _ => rewrite(draft, inner)?,
        }
    }
    Some(())
}

fn backend(draft: &mut EditBuilder<'_>, block: &Block) -> Option<()> {
    let (name, port) =
        (block.body.attribute("service_name")?, block.body.attribute("service_port")?);
    let text = |attribute: &Attribute| {
        draft.sources().locate(attribute.value.span).map(|at| at.text().to_owned())
    };
    let (service, port_text) = (text(name)?, text(port)?);
    let ports = match is_number(&port.value) {
        Some(true) => vec![format!("number = {port_text}")],
        Some(false) => vec![format!("name = {port_text}")],
        None => vec![
            format!("name = can(tonumber({port_text})) ? null : {port_text}"),
            format!("number = try(tonumber({port_text}), null)"),
        ],
    };
    let service = [format!("name = {service}"), write::bracketed("port {", ports, "}")];
    draft.replace(syntax::attribute_span(name), &write::bracketed("service {", service, "}"))?;
    draft.remove(syntax::attribute_span(port))
}

/// `None` where it takes evaluating to tell.
fn is_number(port: &Expr) -> Option<bool> {
    match &port.kind {
        ExprKind::Number(_) => Some(true),
        ExprKind::String(text) => Some(text.parse::<u16>().is_ok()),
        _ => None,
    }
}
