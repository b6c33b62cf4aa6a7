//! What the provider sends to update an object. It sends the live value of every field that the
//! manifest leaves unset, so it conflicts and fails where a bare server-side apply would not.

use kubetf_conversion::non_null;
use kubetf_kubernetes::{FieldPath, Json, JsonMap, Schema, Step};

use super::computed::ComputedFields;
use super::shape::Shape;
use crate::diff::LastApplied;
use crate::untyped::is_server_set;

/// Builds the body of an update from the configured, the last applied and the live object.
///
/// Mirrors `PlanResourceChange` in the provider's `manifest/provider/plan.go`, and
/// `ApplyResourceChange` in the provider's `manifest/provider/apply.go`.
pub(super) fn body(
    computed: &ComputedFields,
    schema: Option<&Schema>,
    configured: &Json,
    applied: LastApplied<'_>,
    live: &Json,
) -> Json {
    let mut builder = RequestBuilder { computed, path: FieldPath::default() };
    builder.field(schema, Some(configured), applied, Some(live)).unwrap_or_default().without_nulls()
}

struct RequestBuilder<'a> {
    computed: &'a ComputedFields,
    path: FieldPath,
}

impl RequestBuilder<'_> {
    /// Returns `None` if the field is not sent.
    fn field(
        &mut self,
        schema: Option<&Schema>,
        configured: Option<&Json>,
        applied: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let configured = non_null(configured);
        if configured.is_some()
            && self.computed.contains(&self.path)
            && applied.may_equal(configured)
        {
            return live.cloned();
        }
        match (Shape::of(schema), configured) {
            (Shape::Struct(schema), None | Some(Json::Map(_))) => {
                self.properties(schema, configured, applied, live)
            }
            (Shape::List(item_schema), Some(Json::List(items))) => {
                // Items pair by index and not by key, so an inserted item inherits what the server
                // gave the one that was in its place.
                let items = items.iter().enumerate().filter_map(|(index, item)| {
                    let live = live.and_then(|live| live.items().get(index));
                    self.child(Step::Index(index), item_schema, Some(item), applied, live)
                });
                Some(Json::List(items.collect()))
            }
            (_, Some(configured)) => Some(configured.clone()),
            // A field that has left the configuration is not sent, so the server removes it.
            (_, None) if matches!(applied, LastApplied::Set(_)) => None,
            (_, None) if is_server_set(&self.path) => None,
            (_, None) => live.cloned(),
        }
    }

    fn properties(
        &mut self,
        schema: &Schema,
        configured: Option<&Json>,
        applied: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let [written, stored] = [configured, live].map(|map| map.map_or(&[][..], Json::entries));
        // With the live keys first, the members are seldom out of order.
        let in_live = stored.iter().map(|(key, live)| (key, Some(live)));
        let only_written =
            written.iter().filter(|(key, _)| live.and_then(|it| it.get(key)).is_none());

        let mut members = Vec::with_capacity(stored.len());
        for (key, live) in in_live.chain(only_written.map(|(key, _)| (key, None))) {
            if self.path.0.is_empty() && key == "status" {
                continue;
            }
            let Some(property) = schema.property(key) else { continue };
            let member = configured.and_then(|map| map.get(key));
            if let Some(sent) = self.child(Step::Key(key.clone()), property, member, applied, live)
            {
                members.push((key.clone(), sent));
            }
        }

        if members.is_empty() && configured.is_none() {
            return None;
        }
        let is_open = configured.and_then(Json::as_map).is_some_and(|map| map.open);
        Some(Json::Map(JsonMap::from_iter(members).with_open(is_open)))
    }

    /// `applied` belongs to the parent, and the other values to the child.
    fn child(
        &mut self,
        step: Step,
        schema: &Schema,
        configured: Option<&Json>,
        applied: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let applied = applied.child(&step);
        self.path.0.push(step);
        let sent = self.field(Some(schema), configured, applied, live);
        self.path.0.pop();
        sent
    }
}
