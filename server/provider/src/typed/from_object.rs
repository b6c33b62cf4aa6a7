//! Writes a whole object as the body of a typed resource, if some type can hold all of it.

mod body;
mod verify;

use kubetf_conversion::items_of;
use kubetf_kubernetes::{FieldPath, Gvk, Json, ObjectRef, decode_base64_text};
use unicode_normalization::is_nfc;

pub use self::body::{Argument, Body};
use super::schema::{self, BlockSchema, Container, FieldFlag, FieldSchema, WireFormat};
use super::{hidden, identity, wire};

/// A change to the `spec` of one of these restarts its pods, or replaces the object.
const WORKLOADS: [&str; 5] = ["DaemonSet", "Deployment", "Job", "Pod", "StatefulSet"];

pub struct TypedResource {
    pub resource_type: &'static str,
    pub body: Body,
    /// The live object leaves these arguments unset, and a plan would set them to the provider's
    /// defaults.
    pub ignore_changes: Vec<FieldPath>,
}

/// The object to write.
pub struct ObjectToWrite<'a> {
    pub gvk: &'a Gvk,
    /// The object with the server's defaults, and without what the cluster assigns.
    pub full: &'a Json,
    /// The fields of `full` that someone has chosen.
    pub chosen: &'a Json,
    /// The object as the server gives it, if the resource is to import it.
    pub live: Option<&'a Json>,
}

/// Why an object cannot be a typed resource.
#[derive(Debug, PartialEq)]
pub enum Untyped {
    NoType,
    NoImporter(&'static str),
    /// The type lacks this field, or would not keep its value.
    Field(&'static str, FieldPath),
}

pub fn from_object(object: &ObjectToWrite<'_>) -> Result<TypedResource, Untyped> {
    let (resource_type, resource) = schema::resource_for(object.gvk).ok_or(Untyped::NoType)?;
    let any_object = ObjectRef { gvk: object.gvk.clone(), namespace: None, name: "".into() };
    if object.live.is_some() && identity::import_id(resource_type, &any_object).is_none() {
        return Err(Untyped::NoImporter(resource_type));
    }

    let mut builder = BodyBuilder {
        is_import: object.live.is_some(),
        is_workload: WORKLOADS.contains(&object.gvk.kind.as_str()),
        ignore_changes: Vec::new(),
    };
    let root = Place { full: object.full, chosen: object.chosen, ..Place::default() };
    let unsupported = |path| Untyped::Field(resource_type, path);
    let body = builder.block(resource.block(), &root).map_err(unsupported)?;
    let typed = TypedResource { resource_type, body, ignore_changes: builder.ignore_changes };
    match verify::first_bad_field(&typed, resource, object.live, builder.is_workload) {
        Some(path) => Err(unsupported(path)),
        None => Ok(typed),
    }
}

/// One field of the object. A value is null where the object lacks the field.
#[derive(Clone)]
struct Place<'a> {
    full: &'a Json,
    chosen: &'a Json,
    path: FieldPath,
    /// The same field in the resource's body.
    argument: FieldPath,
    /// `ignore_changes` cannot reach into a set.
    is_in_set: bool,
}

impl Default for Place<'_> {
    fn default() -> Self {
        let (path, argument) = Default::default();
        Place { full: &Json::Null, chosen: &Json::Null, path, argument, is_in_set: false }
    }
}

impl<'a> Place<'a> {
    fn field(&self, field: &FieldSchema) -> Place<'a> {
        Place {
            full: field.value_in(self.full).unwrap_or(&Json::Null),
            chosen: field.value_in(self.chosen).unwrap_or(&Json::Null),
            path: field.api.map_or(self.path.clone(), |api| self.path.key(api)),
            argument: self.argument.key(field.name),
            is_in_set: self.is_in_set || field.container == Some(Container::Set),
        }
    }
}

/// A method's error is the field that the type cannot hold.
struct BodyBuilder {
    is_import: bool,
    is_workload: bool,
    ignore_changes: Vec<FieldPath>,
}

impl BodyBuilder {
    fn block(&mut self, schema: &BlockSchema, place: &Place<'_>) -> Result<Body, FieldPath> {
        for (key, _) in place.chosen.entries() {
            let is_implied =
                place.path.0.is_empty() && matches!(key.as_str(), "apiVersion" | "kind");
            if !is_implied && !holds(schema, key) {
                return Err(place.path.key(key.clone()));
            }
        }
        self.fields(schema, place)
    }

    fn fields(&mut self, schema: &BlockSchema, parent: &Place<'_>) -> Result<Body, FieldPath> {
        let mut body = Body::default();
        for field in schema.fields.iter().filter(|field| is_writable(field)) {
            let place = parent.field(field);
            match field.nested() {
                Some(nested) if field.is_block() => {
                    let blocks = self.blocks(field, nested, &place)?;
                    body.blocks.extend(blocks.into_iter().map(|block| (field.name, block)));
                }
                _ => {
                    let value = self.argument(field, &place, parent.full)?;
                    let path = place.path;
                    body.arguments.extend(value.map(|value| Argument {
                        name: field.name,
                        value,
                        path,
                    }));
                }
            }
        }
        Ok(body)
    }

    fn blocks(
        &mut self,
        field: &FieldSchema,
        schema: &BlockSchema,
        place: &Place<'_>,
    ) -> Result<Vec<Body>, FieldPath> {
        if field.has(FieldFlag::Inline) {
            let inner = Place { argument: place.argument.index(0), ..place.clone() };
            return Ok(vec![self.fields(schema, &inner)?]);
        }
        let may_be_left_out = field.has(FieldFlag::Computed) || field.has(FieldFlag::ReadIfWritten);
        if place.chosen.is_null() && may_be_left_out {
            return Ok(Vec::new());
        }

        let mut blocks = Vec::new();
        for (index, full) in items_of(Some(place.full)).iter().enumerate() {
            let is_empty = field.has(FieldFlag::EmptyIsAbsent) && full.entries().is_empty();
            if is_empty || (self.is_import && hidden::is_hidden_item(field, full)) {
                continue;
            }
            let is_list = field.has(FieldFlag::ApiList);
            let item = Place {
                full,
                chosen: items_of(Some(place.chosen)).get(index).unwrap_or(&Json::Null),
                path: if is_list { place.path.index(index) } else { place.path.clone() },
                argument: place.argument.index(blocks.len()),
                is_in_set: place.is_in_set,
            };
            blocks.push(self.block(schema, &item)?);
        }
        let is_needed = field.has(FieldFlag::Required) || field.has(FieldFlag::NeverAbsent);
        if blocks.is_empty() && is_needed && !field.has(FieldFlag::ApiList) {
            blocks.push(Body::default());
        }
        Ok(blocks)
    }

    fn argument(
        &mut self,
        field: &FieldSchema,
        place: &Place<'_>,
        parent: &Json,
    ) -> Result<Option<Json>, FieldPath> {
        if place.full.is_null() {
            return self.absent_argument(field, place, parent);
        }
        let is_implied = match wire::default_in_api(field) {
            Some(default) => default == *place.full,
            None => field.has(FieldFlag::Computed) || wire::is_zero(field, place.full),
        };
        if place.chosen.is_null() && is_implied && !field.has(FieldFlag::Required) {
            return Ok(None);
        }
        if field.nested().is_some() {
            return Err(place.path.clone());
        }
        let Json::Map(map) = place.full else { return Ok(wire::from_api(field, place.full)) };

        let own = map.entries().iter().filter(|(_, member)| takes_member(field, member));
        let members =
            own.filter_map(|(key, member)| Some((key.clone(), wire::from_api(field, member)?)));
        Ok(Some(Json::Map(members.collect())).filter(|map| !map.entries().is_empty()))
    }

    /// The provider sends its own default for some fields that the object leaves out.
    fn absent_argument(
        &mut self,
        field: &FieldSchema,
        place: &Place<'_>,
        parent: &Json,
    ) -> Result<Option<Json>, FieldPath> {
        if field.default.is_none() || field.has(FieldFlag::AbsentIsDefault) {
            return Ok(None);
        }
        let takes_empty_string = field.default.as_ref().and_then(Json::as_str).is_some()
            && field.one_of.is_empty()
            && field.wire.is_none()
            && !field.has(FieldFlag::NotEmpty);
        // An ignored flag would be sent as false, and could then be put right only by a replacement.
        let is_flag = field.default == Some(Json::Bool(true));
        let must_be_ignored = self.is_workload || (field.has(FieldFlag::Replaces) && !is_flag);
        match field.name {
            // For these two, the provider's default means something else than no value.
            "allow_volume_expansion" => return Ok(Some(Json::Bool(false))),
            "completions" if parent.get("parallelism").is_some() => return Err(place.path.clone()),
            _ if !self.is_import => {}
            _ if takes_empty_string => return Ok(Some("".into())),
            _ if must_be_ignored && place.is_in_set => return Err(place.path.clone()),
            _ if must_be_ignored => self.ignore_changes.push(place.argument.clone()),
            _ => {}
        }
        Ok(None)
    }
}

/// Whether a block has a field that sends the API's property, and reads it back.
fn holds(block: &BlockSchema, property: &str) -> bool {
    block.fields.iter().filter(|field| is_writable(field)).any(|field| match field.nested() {
        Some(inner) if field.has(FieldFlag::Inline) => holds(inner, property),
        _ => field.api == Some(property),
    })
}

fn is_writable(field: &FieldSchema) -> bool {
    let is_write_only = field.has(FieldFlag::Sensitive) && field.sent_if.is_some();
    let is_one_way = [
        FieldFlag::ReadOnly,
        FieldFlag::NeverSent,
        FieldFlag::NeverRead,
        FieldFlag::NeverRefreshed,
    ]
    .into_iter()
    .any(|flag| field.has(flag));
    field.is_in_api() && !is_write_only && !is_one_way
}

/// A Secret's `data` takes the values that are text, and its `binary_data` takes the rest.
fn takes_member(field: &FieldSchema, member: &Json) -> bool {
    match field.wire {
        Some(WireFormat::Bytes) => is_text(member),
        _ => !field.has(FieldFlag::OwnKeys) || !is_text(member),
    }
}

/// Whether a value in base64 is text that a Terraform string holds exactly.
pub fn is_text(encoded: &Json) -> bool {
    encoded.as_str().and_then(decode_base64_text).is_some_and(|text| is_nfc(&text))
}
