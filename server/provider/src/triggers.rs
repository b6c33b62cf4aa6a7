//! Whether a plan changes a resource that exists to be a trigger. Any other may also change through drift.

use kubetf_hcl::Instance;
use kubetf_kubernetes::Node;

use crate::convert::to_node;
use crate::state::Recorded;

/// Of one attribute, or of all. `None` where it cannot be told.
pub(crate) fn changes(instance: &Instance, recorded: &Recorded, attribute: Option<&str>) -> Option<bool> {
    // The arguments that surely change it, and those that may.
    let (sure, possible): (&[&str], &[&str]) = match (instance.address.resource_type.as_str(), attribute) {
        ("null_resource", None | Some("id" | "triggers")) => (&["triggers"], &[]),
        ("terraform_data", None) => (&["input", "triggers_replace"], &[]),
        ("terraform_data", Some("id" | "triggers_replace")) => (&["triggers_replace"], &[]),
        ("terraform_data", Some("input")) => (&["input"], &[]),
        ("terraform_data", Some("output")) => (&["input"], &["triggers_replace"]),
        _ => return None,
    };
    if recorded.tainted && matches!(attribute, None | Some("id")) {
        return Some(true);
    }
    let body = to_node(&instance.body);
    if recorded.tainted || instance.lifecycle.trigger.is_some() || body.as_map().is_none_or(|body| body.open) {
        return None;
    }
    let sides = |name: &&str| [&body, &recorded.attributes].map(|it| it.get(name).unwrap_or(&Node::Null));
    let is_same = |[now, before]: [&Node; 2]| now.is_known() && now == before;
    if sure.iter().map(sides).any(|[now, before]| surely_differ(now, before)) {
        return Some(true);
    }
    sure.iter().chain(possible).map(sides).all(is_same).then_some(false)
}

fn surely_differ(now: &Node, before: &Node) -> bool {
    // The state's reader takes such an object for a value with its type.
    let may_be_unwrapped = now.get("type").is_some() && now.get("value").is_some();
    now.is_known() && before.is_known() && !may_be_unwrapped && roughly(now) != roughly(before)
}

/// Without what a conversion or rounding may change: `1` is `"1"`, and an empty map is none.
fn roughly(node: &Node) -> Node {
    match node {
        Node::Map(map) if !map.entries().is_empty() => {
            Node::Map(map.entries().iter().map(|(key, member)| (key.clone(), roughly(member))).collect())
        }
        Node::List(items) => Node::List(items.iter().map(roughly).collect()),
        Node::Null | Node::Map(_) => Node::Null,
        scalar => {
            let text = scalar.as_str().map_or_else(|| scalar.to_string(), String::from);
            let fraction = text.parse::<f32>().ok().filter(|_| text.contains('.') && text.len() > 15);
            fraction.map_or(text, |number| number.to_string()).as_str().into()
        }
    }
}
