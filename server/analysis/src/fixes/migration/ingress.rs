//! Rewrites the backends of a `kubernetes_ingress` for `kubernetes_ingress_v1`.

use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::write;

use crate::fixes::configuration::has_first_label;
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::syntax::attribute_span;

pub(super) const OLD_TYPE: &str = "kubernetes_ingress";

pub(super) fn rewrite(builder: &mut EditBuilder, block: &Block) -> Option<()> {
    for nested in &block.body.blocks {
        match nested.kind.text.as_str() {
            "dynamic" if has_first_label(nested, "backend") => return None,
            "backend" => {
                if block.kind.text == "spec" {
                    builder.replace(nested.kind.span, "default_backend")?;
                }
                rewrite_backend(builder, nested)?;
            }
            _ => rewrite(builder, nested)?,
        }
    }
    Some(())
}

fn rewrite_backend(builder: &mut EditBuilder, backend: &Block) -> Option<()> {
    let name = backend.body.attribute("service_name")?;
    let port = backend.body.attribute("service_port")?;
    let name_code = builder.sources().locate(name.value.span)?;
    let port_code = builder.sources().locate(port.value.span)?;

    let port_block = write::bracketed("port {", port_arguments(&port.value, port_code.text()), "}");
    let members = [format!("name = {}", name_code.text()), port_block];
    builder.replace(attribute_span(name), &write::bracketed("service {", members, "}"))?;
    builder.remove(attribute_span(port))
}

/// The old argument takes a port's name or its number, and the new block has an argument for each.
fn port_arguments(port: &Expr, code: &str) -> Vec<String> {
    match &port.kind {
        ExprKind::String(text) if text.parse::<u16>().is_err() => vec![format!("name = {code}")],
        ExprKind::String(_) | ExprKind::Number(_) => vec![format!("number = {code}")],
        _ => vec![
            format!("name = can(tonumber({code})) ? null : {code}"),
            format!("number = try(tonumber({code}), null)"),
        ],
    }
}
