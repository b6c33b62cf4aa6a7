//! Keeps the order of keys when YAML is written again as HCL.

use kubetf_conversion::from_json;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Span, Value};
use kubetf_kubernetes::Json;

/// Gives `json` the key spans of `written`, which decide the order in which keys are written. New
/// keys come last.
pub(super) fn in_written_order(json: &Json, written: Option<&Value>) -> Value {
    match json {
        Json::List(items) => {
            let written_items = written.and_then(Value::as_items).unwrap_or_default();
            let items = items
                .iter()
                .enumerate()
                .map(|(index, item)| in_written_order(item, written_items.get(index)));
            Value::list(ListKind::Tuple, items, Span::NOWHERE)
        }
        Json::Map(map) => {
            let origin = written.map_or(Span::NOWHERE, |value| value.origin);
            let after_all_keys = Span { start: u32::MAX, ..origin };
            let mut entries = Vec::new();
            for (key, member) in map.entries() {
                let written_entry = written.and_then(|value| value.entry(key));
                let value = in_written_order(member, written_entry.map(|entry| &entry.value));
                let key_span = written_entry.map_or(after_all_keys, |entry| entry.key_span);
                entries.push(Entry::at(key.clone(), value, key_span));
            }
            Value::object(entries, map.open, Span::NOWHERE)
        }
        scalar => from_json(scalar),
    }
}
