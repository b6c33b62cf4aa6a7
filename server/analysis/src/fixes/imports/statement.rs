//! Writes the text of one `import` block.

use kubetf_hcl::{Address, Evaluation, InstanceKey, write};
use kubetf_kubernetes::{Catalog, FieldPath, Gvk, Json, ObjectRef};
use kubetf_provider::DesiredObject;

use super::condition;
use super::expression::{Part, RootScope, template};
use super::need::{ImportNeed, ImportReason};
use crate::CheckedObject;
use crate::fixes::configuration::instance_keys;
use crate::unit::AnalysedUnit;

pub(super) struct ImportStatement<'a> {
    /// The root module's evaluation with no inputs.
    pub evaluation: &'a Evaluation,
    /// The object in that evaluation. If one of its keys is unknown, it covers many instances.
    pub pattern: &'a CheckedObject,
    /// One of the block's objects as it is after the fix.
    pub successor: &'a DesiredObject,
    pub reason: ImportReason,
    pub units: &'a [&'a dyn AnalysedUnit],
    /// The objects that the pattern covers, in all those units.
    pub objects: Vec<UnitObject<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct UnitObject<'a> {
    pub unit_index: usize,
    pub object: &'a CheckedObject,
    pub need: ImportNeed,
}

impl UnitObject<'_> {
    pub fn needs_import(&self) -> bool {
        self.need == ImportNeed::Required
    }
}

impl ImportStatement<'_> {
    /// Returns `None` if no block can be written that is right in every environment.
    pub fn text(&self) -> Option<String> {
        let address = self.pattern.address();
        let scope = RootScope::new(self.evaluation, address);
        let conditions = self.unit_conditions()?;
        let unknown_depths: Vec<usize> = instance_keys(address)
            .enumerate()
            .filter(|(_, key)| **key == InstanceKey::Unknown)
            .map(|(depth, _)| depth)
            .collect();

        let mut lines = Vec::new();
        let mut key_code = "";
        match unknown_depths[..] {
            [] if conditions.is_empty() => {}
            [] => lines.push(format!("for_each = {} ? [1] : []", conditions.join(" && "))),
            [depth] => {
                let for_each = self.for_each(&scope, depth, conditions)?;
                lines.push(format!("for_each = {}", for_each.collection));
                key_code = for_each.key;
            }
            // One `for_each` cannot give the keys of two blocks.
            _ => return None,
        }
        lines.push(format!("to = {}", self.destination(key_code)));
        lines.push(format!("id = {}", self.id(&scope)?));
        Some(write::bracketed("import {", lines, "}"))
    }

    fn unit_has(&self, unit_index: usize, need: ImportNeed) -> bool {
        self.objects.iter().any(|object| object.unit_index == unit_index && object.need == need)
    }

    /// The conditions that keep the block out of the units that have nothing to import. Returns
    /// `None` if it cannot be kept out of a unit where it must not run.
    fn unit_conditions(&self) -> Option<Vec<String>> {
        let (importing, others): (Vec<usize>, Vec<usize>) =
            (0..self.units.len()).partition(|index| self.unit_has(*index, ImportNeed::Required));
        let importing: Vec<_> = importing.into_iter().map(|index| self.units[index]).collect();

        let mut conditions = Vec::new();
        for index in others {
            let is_forbidden = self.unit_has(index, ImportNeed::Forbidden);
            if !is_forbidden && !self.unit_has(index, ImportNeed::Undesirable) {
                continue;
            }
            match condition::separating(&importing, self.units[index]) {
                Some(condition) if !conditions.contains(&condition) => conditions.push(condition),
                None if is_forbidden => return None,
                _ => {}
            }
        }
        Some(conditions)
    }

    /// The import's `for_each`, where the keys at this depth of the address depend on the inputs.
    fn for_each(
        &self,
        scope: &RootScope,
        depth: usize,
        mut conditions: Vec<String>,
    ) -> Option<ForEach> {
        let repetition = scope.repetition(depth)?;
        let mut code = scope.code(&repetition.value)?;
        if self.repeats_over_a_set(depth)? && !code.starts_with("toset(") {
            code = format!("toset({code})");
        }

        if let Some(keys) = self.listed_keys(depth) {
            let variable = if repetition.is_count { "index" } else { "key" };
            conditions.push(format!("contains([{}], {variable})", keys.join(", ")));
        }
        let condition = conditions.join(" && ");

        Some(if repetition.is_count {
            let mut collection = format!("range({code})");
            if !conditions.is_empty() {
                collection = format!("[for index in {collection} : index if {condition}]");
            }
            ForEach { collection, key: "each.value" }
        } else {
            if !conditions.is_empty() {
                code = format!("{{ for key, value in {code} : key => value if {condition} }}");
            }
            ForEach { collection: code, key: "each.key" }
        })
    }

    /// An unknown value keeps its origin through a conversion, so only a unit's own value shows
    /// that it is a set.
    fn repeats_over_a_set(&self, depth: usize) -> Option<bool> {
        let imported = self.objects.iter().find(|object| object.needs_import())?;
        let evaluation = &self.units[imported.unit_index].analysis().input.evaluation;
        let repetition = RootScope::new(evaluation, imported.object.address()).repetition(depth)?;
        Some(repetition.value.as_items().is_some())
    }

    /// The keys to import, or `None` if that is every instance that there is or will be.
    fn listed_keys(&self, depth: usize) -> Option<Vec<String>> {
        let skips_some_instances = (0..self.units.len()).any(|index| {
            self.unit_has(index, ImportNeed::Required)
                && self.unit_has(index, ImportNeed::Forbidden)
        });
        if !skips_some_instances && self.reason != ImportReason::Unmanaged {
            return None;
        }

        let mut keys = Vec::new();
        for imported in self.objects.iter().filter(|object| object.needs_import()) {
            let key = match instance_keys(imported.object.address()).nth(depth) {
                Some(InstanceKey::Index(index)) => index.to_string(),
                Some(InstanceKey::Name(name)) => write::quote(name),
                _ => continue,
            };
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        Some(keys)
    }

    /// The address to import to, with `key_code` in place of the unknown key.
    fn destination(&self, key_code: &str) -> String {
        let Address { module, name, key, .. } = self.pattern.address();
        let mut text = String::new();
        for step in &module.0 {
            text += &format!("module.{}{}.", step.name, index_text(&step.key, key_code));
        }
        let resource_type = &self.successor.instance.address.resource_type;
        format!("{text}{resource_type}.{name}{}", index_text(key, key_code))
    }

    /// The provider formats an ID with placeholders, which are then replaced by expressions.
    fn id(&self, scope: &RootScope) -> Option<String> {
        let gvk = if self.successor.has_fixed_api_version() {
            self.successor.gvk.as_ref().ok()?
        } else {
            self.pattern.gvk()?
        };
        // No kind or API version can hold an angle bracket.
        let namespace = if self.is_namespaced(gvk)? { Some("<namespace>".into()) } else { None };
        let placeholders = ObjectRef { gvk: gvk.clone(), namespace, name: "<name>".into() };
        let format = self.successor.import_id(&placeholders)?;

        let mut parts = Vec::new();
        for piece in format.split_inclusive('>') {
            let (text, placeholder) = piece.split_once('<').unwrap_or((piece, ""));
            parts.push(Part::Text(text.into()));
            if let Some(field) = placeholder.strip_suffix('>') {
                parts.extend(self.metadata_parts(scope, field)?);
            }
        }
        let id = template(parts);
        if id.contains('\n') { None } else { Some(id) }
    }

    fn is_namespaced(&self, gvk: &Gvk) -> Option<bool> {
        let objects = self.objects.iter();
        let mut resources = objects.filter_map(|covered| covered.object.api_resource.as_ref());
        match resources.find(|resource| resource.gvk == *gvk) {
            Some(resource) => Some(resource.namespaced),
            None => Some(Catalog::builtin().api_resource(gvk)?.namespaced),
        }
    }

    /// The template that gives the object's `name` or `namespace`.
    fn metadata_parts(&self, scope: &RootScope, field: &str) -> Option<Vec<Part>> {
        let desired = &self.pattern.desired;
        if desired.is_sensitive(&FieldPath::from_dotted("metadata").key(field)) {
            return None;
        }
        let metadata = self.pattern.prepared.object.get("metadata")?;
        match metadata.get(field) {
            Some(Json::String(text)) => Some(vec![Part::Text(text.to_string())]),
            Some(_) => scope.template_parts(desired.written.get("metadata")?.get(field)?),
            // A provider's default namespace shows only once the kind's scope is known.
            None if field == "namespace" && !metadata.is_open() => {
                Some(vec![Part::Text("default".into())])
            }
            None => None,
        }
    }
}

struct ForEach {
    collection: String,
    /// The expression that gives the instance's key in the `import` block.
    key: &'static str,
}

fn index_text(key: &InstanceKey, code_if_unknown: &str) -> String {
    match key {
        InstanceKey::Unknown => format!("[{code_if_unknown}]"),
        known => known.to_string(),
    }
}
