//! What a schema asks of values that have the right type.

use regex::RegexBuilder;
use rustc_hash::FxHashMap;

use super::{Correlated, ErrorList, FieldEdit, FieldErrorKind, formats};
use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::json::Json;
use crate::schema::{Constraints, LazySchema, ListType, Schema, SchemaType};
use crate::stored_form::omits_zero;

pub(super) fn check(
    root: &Field<'_>,
    kind: &ApiResource,
    old: Option<&Json>,
    report: &mut ErrorList<'_>,
) {
    visit(
        &Correlated::root(root, &kind.schema, old.filter(|_| kind.is_custom)),
        !kind.is_custom,
        report,
    );
}

/// `is_go` says that a Go type stands behind the schema, and the server's own code enforces it,
/// more loosely.
fn visit(pair: &Correlated<'_>, is_go: bool, report: &mut ErrorList<'_>) {
    let Correlated { field, schema, .. } = pair;
    if matches!(field.value, Json::Unknown | Json::Null) {
        return;
    }
    let is_go = is_go || schema.short_name() == "ObjectMeta";
    let before = report.items.len();
    if is_go {
        go_value(field, schema, report);
    } else {
        custom_value(field, schema, report);
    }
    if report.items.len() > before && pair.is_unchanged() {
        report.items.truncate(before);
    }
    pair.children().for_each(|child| visit(&child, is_go, report));
}

/// Required as published, yet the server defaults them or accepts their zero.
const NOT_ENFORCED: &[(&str, &str)] = &[
    ("CSIDriver", "spec"),
    ("CSINode", "spec"),
    ("CSINodeSpec", "drivers"),
    ("ControllerRevision", "revision"),
    ("CustomResourceDefinitionVersion", "served"),
    ("CustomResourceDefinitionVersion", "storage"),
    ("EndpointSlice", "endpoints"),
    ("Event", "involvedObject"),
    ("HTTPHeader", "value"),
    ("ISCSIPersistentVolumeSource", "lun"),
    ("ISCSIVolumeSource", "lun"),
    ("LimitRangeSpec", "limits"),
    ("PodFailurePolicy", "rules"),
    ("PodFailurePolicyOnPodConditionsPattern", "status"),
    ("PreferredSchedulingTerm", "preference"),
    ("PriorityClass", "value"),
    ("RoleRef", "apiGroup"),
    ("SleepAction", "seconds"),
    ("StatefulSetSpec", "serviceName"),
    ("Sysctl", "value"),
    ("TokenRequest", "audience"),
];

fn go_value(field: &Field<'_>, schema: &Schema, report: &mut ErrorList<'_>) {
    for name in schema.required.iter().filter(|name| is_enforced(schema, name)) {
        report.require(&field.key(name), "");
    }
    for (key, member) in field.entries() {
        // An empty string is the field's zero, unless the field is a pointer.
        let allowed = schema.property(key).map_or(&[][..], |property| &property.enum_values);
        if member.is("")
            && !allowed.is_empty()
            && !allowed.contains(member.value)
            && is_pointer(schema, key)
        {
            report.not_supported(&member, allowed);
        }
    }
    if let Some(item_schema) = schema.items() {
        for item in field.items().filter(Field::is_unset) {
            if !item_schema.enum_values.is_empty() {
                report.not_supported(&item, &item_schema.enum_values);
            } else if item_schema.required.iter().any(|name| is_enforced(item_schema, name)) {
                report.invalid(&item, "not be null");
            }
        }
    }
    if field.is_set() && !schema.enum_values.is_empty() && !schema.enum_values.contains(field.value)
    {
        report.not_supported(field, &schema.enum_values);
    }
    formats::check_go(field, schema, report);
    duplicate_items(field, schema, FieldErrorKind::DuplicateKey, report);
}

fn is_enforced(owner: &Schema, required: &str) -> bool {
    !NOT_ENFORCED.contains(&(owner.short_name(), required))
}

fn is_pointer(owner: &Schema, key: &str) -> bool {
    // This one is a pointer, and yet the server lets it be empty.
    key != "reclaimPolicy"
        && !owner.is_required(key)
        && !omits_zero(owner, key)
        && owner.property(key).is_some_and(|it| it.default.is_none())
}

fn custom_value(field: &Field<'_>, schema: &Schema, report: &mut ErrorList<'_>) {
    let embedded = ["apiVersion", "kind"].into_iter().filter(|_| schema.embedded_resource);
    for name in schema.required.iter().map(|name| name.as_str()).chain(embedded) {
        if field.value.as_map().is_some_and(|map| map.get(name).is_none()) {
            report.require(&field.key(name), "");
        }
    }
    let is_allowed = || schema.enum_values.iter().any(|allowed| allowed.equals(field.value));
    if !schema.enum_values.is_empty() && field.value.is_known() && !is_allowed() {
        return report.not_supported(field, &schema.enum_values);
    }
    formats::check_custom(field, schema, report);
    duplicate_items(field, schema, FieldErrorKind::InvalidValue, report);
    if let Some(constraints) = &schema.constraints {
        number(field, constraints, report);
        size(field, constraints, report);
        pattern(field, constraints, report);
        combinators(field, schema, constraints, report);
    }
}

fn duplicate_items(
    list: &Field<'_>,
    schema: &Schema,
    kind: FieldErrorKind,
    report: &mut ErrorList<'_>,
) {
    if schema.list_type == ListType::Atomic || list.value.items().len() < 2 {
        return;
    }
    let mut seen = FxHashMap::default();
    for (index, item) in list.items().enumerate() {
        let keys = schema
            .list_map_keys
            .iter()
            .map(|name| schema.item_key(item.value, name).cloned().unwrap_or_default());
        let identity = if schema.list_type == ListType::Set {
            item.value.clone()
        } else {
            Json::List(keys.collect())
        };
        if !identity.is_known() {
            continue;
        }
        let first = *seen.entry(identity.to_string()).or_insert(index);
        if first != index {
            let key = schema
                .list_map_keys
                .iter()
                .map(|name| item.key(name))
                .find(Field::is_set)
                .unwrap_or(item);
            let names = schema.list_map_keys.join("` and `");
            let same = if names.is_empty() { "value".to_owned() } else { format!("`{names}`") };
            report.push_quoting(
                kind,
                &key,
                format_args!("be unique: item {first} of the list has the same {same}"),
            );
        }
    }
}

fn number(field: &Field<'_>, limits: &Constraints, report: &mut ErrorList<'_>) {
    let Some(number) = field.value.as_number() else { return };
    let bounds = [
        (limits.minimum, limits.exclusive_minimum, -1.0, ["at least", "above"]),
        (limits.maximum, limits.exclusive_maximum, 1.0, ["at most", "below"]),
    ];
    for (bound, is_exclusive, outward, words) in bounds {
        let Some(bound) = bound
            .filter(|bound| (number - bound) * outward > 0.0 || is_exclusive && number == *bound)
        else {
            continue;
        };
        let nearest = Json::Float(bound).as_int().map_or(Json::Float(bound), Json::Int);
        let violation =
            report.invalid(field, format_args!("be {} {bound}", words[usize::from(is_exclusive)]));
        violation.edit = (!is_exclusive).then_some(FieldEdit::Set(nearest));
    }
    let is_multiple = |factor: &f64| (number / factor - (number / factor).round()).abs() < 1e-6;
    if let Some(factor) = limits.multiple_of.filter(|factor| *factor > 0.0 && !is_multiple(factor))
    {
        report.invalid(field, format_args!("be a multiple of {factor}"));
    }
}

fn size(field: &Field<'_>, limits: &Constraints, report: &mut ErrorList<'_>) {
    let (size, unit) = match field.value {
        Json::String(text) => (text.chars().count(), "character"),
        Json::List(items) => (items.len(), "item"),
        // An unknown member may turn out null, and be dropped.
        Json::Map(map) if !map.open && map.entries().iter().all(|(_, it)| *it != Json::Unknown) => {
            (map.entries().len(), "key")
        }
        _ => return,
    };
    let too_few = limits.min_size.filter(|least| size < *least).map(|least| ("least", least));
    if let Some((end, count)) =
        too_few.or(limits.max_size.filter(|most| size > *most).map(|most| ("most", most)))
    {
        report.invalid(
            field,
            format_args!("have at {end} {count} {unit}{}", if count == 1 { "" } else { "s" }),
        );
    }
}

fn pattern(field: &Field<'_>, limits: &Constraints, report: &mut ErrorList<'_>) {
    let (Some(pattern), Some(text)) = (&limits.pattern, field.value.as_str()) else { return };
    // Go's classes such as `\w` are ASCII and Rust's are not: they agree only on ASCII text. The
    // two also read `&&`, `--` and `~~` in a class differently.
    let differs = ["&&", "--", "~~"].iter().any(|operator| pattern.contains(operator))
        || !text.is_ascii()
            && [r"\W", r"\D", r"\S", r"\b", r"\B", "[^"]
                .iter()
                .any(|class| pattern.contains(class));
    let regex =
        limits.regex.get_or_init(|| RegexBuilder::new(pattern).size_limit(1 << 22).build().ok());
    if !differs && regex.as_ref().is_some_and(|regex| !regex.is_match(text)) {
        report.invalid(field, format_args!("match `{}`", pattern.replace('\n', " ")));
    }
}

fn combinators(
    field: &Field<'_>,
    schema: &Schema,
    limits: &Constraints,
    report: &mut ErrorList<'_>,
) {
    for part in &limits.all_of {
        visit(&Correlated::root(field, part.get(), None), false, report);
    }
    // An int-or-string spells its two types as alternatives, and its type is already checked.
    if !field.value.is_known() || schema.ty == SchemaType::IntOrString {
        return;
    }
    let fault = |part: &LazySchema| {
        let mut trial = report.empty_copy();
        visit(&Correlated::root(field, part.get(), None), false, &mut trial);
        trial.items.into_iter().next().map(|violation| violation.masked_message)
    };
    let [any_of, one_of] =
        [&limits.any_of, &limits.one_of].map(|parts| parts.iter().map(fault).collect::<Vec<_>>());
    let is_excluded = limits
        .not
        .as_ref()
        .is_some_and(|part| fault(part).is_none() && is_fully_checked(part.get()));
    for faults in [&any_of, &one_of].into_iter().filter(|faults| !faults.is_empty()) {
        if let Some(faults) = faults.iter().cloned().collect::<Option<Vec<_>>>() {
            report.invalid(
                field,
                format_args!("meet one of its schema's alternatives: {}", faults.join(", or ")),
            );
        }
    }
    let met = limits
        .one_of
        .iter()
        .zip(&one_of)
        .filter(|(part, fault)| fault.is_none() && is_fully_checked(part.get()));
    if met.count() > 1 {
        let keys: Vec<_> = limits
            .one_of
            .iter()
            .flat_map(|part| &part.get().required)
            .map(|key| key.as_str())
            .collect();
        let about =
            if keys.is_empty() { String::new() } else { format!(" (`{}`)", keys.join("`, `")) };
        report.invalid(field, format_args!("meet only one of its schema's alternatives{about}"));
    }
    if is_excluded {
        report.invalid(field, "not have a form that its schema excludes");
    }
}

/// Whether finding no fault proves that a value meets the schema. Formats and patterns are checked
/// only in part.
fn is_fully_checked(schema: &Schema) -> bool {
    let parts = schema
        .constraints
        .iter()
        .flat_map(|it| it.all_of.iter().chain(&it.any_of).chain(&it.one_of).chain(&it.not));
    let below = schema.properties().map(|(_, property)| property).chain(schema.items());
    schema.format.is_empty()
        && schema.pattern().is_none()
        && parts.map(LazySchema::get).chain(below).all(is_fully_checked)
}
