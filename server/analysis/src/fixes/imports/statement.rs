//! The text of one `import` block.

use kubetf_hcl::{Address, InstanceKey, write};
use kubetf_kubernetes::{Catalog, FieldPath, Json, ObjectRef};
use kubetf_provider::Family;

use super::expression::{Part, RootScope, template};
use super::{ImportNeed, ImportReason, ImportedBlock, condition, keys};
use crate::unit::AnalysedUnit;
use crate::{Analysis, CheckedObject};

pub(super) struct ImportStatement<'a> {
    /// The root module's analysis with no inputs.
    pub general: &'a Analysis,
    /// The instance there. One of its keys may be unknown, and then it stands for many.
    pub pattern: &'a CheckedObject,
    pub block: &'a ImportedBlock,
    pub units: &'a [&'a dyn AnalysedUnit],
    /// The instances that the pattern stands for, each with the index of its unit.
    pub instances: Vec<(usize, &'a CheckedObject, ImportNeed)>,
}

impl ImportStatement<'_> {
    /// `None` where no block can be written that is right in every environment.
    pub fn text(&self) -> Option<String> {
        let address = self.pattern.address();
        let scope = RootScope::new(&self.general.input.evaluation, address);
        let condition = self.condition()?;
        let mut open_levels =
            keys(address).enumerate().filter(|(_, key)| **key == InstanceKey::Unknown);
        let (for_each, key) = match (open_levels.next(), open_levels.next()) {
            (None, _) => (condition.map(|condition| format!("{condition} ? [1] : []")), ""),
            (Some((level, _)), None) => {
                let (collection, key) = self.collection(&scope, level, condition)?;
                (Some(collection), key)
            }
            // One `for_each` cannot give the keys of two blocks.
            (Some(_), Some(_)) => return None,
        };
        let mut lines = Vec::new();
        lines.extend(for_each.map(|collection| format!("for_each = {collection}")));
        lines.push(format!("to = {}", self.destination(key)));
        lines.push(format!("id = {}", self.id(&scope)?));
        Some(write::bracketed("import {", lines, "}"))
    }

    /// What keeps the block out of the units that have nothing to import. The outer `None` is a
    /// refusal.
    fn condition(&self) -> Option<Option<String>> {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for (index, unit) in self.units.iter().enumerate() {
            let has =
                |wanted| self.instances.iter().any(|(of, _, need)| *of == index && *need == wanted);
            if has(ImportNeed::Required) {
                included.push(*unit);
            } else if has(ImportNeed::Forbidden) || has(ImportNeed::Undesirable) {
                excluded.push((*unit, has(ImportNeed::Forbidden)));
            }
        }
        let mut tests = Vec::new();
        for (unit, is_required) in excluded {
            match condition::separating(&included, unit) {
                Some(test) if !tests.contains(&test) => tests.push(test),
                None if is_required => return None,
                _ => {}
            }
        }
        Some((!tests.is_empty()).then(|| tests.join(" && ")))
    }

    /// The import's `for_each` for a block whose instances depend on the inputs, and the expression
    /// for a key.
    fn collection(
        &self,
        scope: &RootScope<'_>,
        level: usize,
        condition: Option<String>,
    ) -> Option<(String, &str)> {
        let (is_counted, value) = scope.repetition(level)?;
        let mut code = scope.code(&value)?;
        // An unknown value keeps its origin through a conversion, so only a unit's own value shows
        // that it is a set.
        let (unit, object, _) =
            self.instances.iter().find(|(_, _, need)| *need == ImportNeed::Required)?;
        let own = RootScope::new(&self.units[*unit].analysis().input.evaluation, object.address());
        if own.repetition(level)?.1.as_items().is_some() && !code.starts_with("toset(") {
            code = format!("toset({code})");
        }
        let name = if is_counted { "index" } else { "key" };
        let mut tests: Vec<String> = condition.into_iter().collect();
        if let Some(wanted) = self.keys_to_list(level) {
            tests.push(format!("contains([{}], {name})", wanted.join(", ")));
        }
        let test = tests.join(" && ");
        Some(match (is_counted, test.is_empty()) {
            (true, true) => (format!("range({code})"), "each.value"),
            (true, false) => {
                (format!("[for index in range({code}) : index if {test}]"), "each.value")
            }
            (false, true) => (code, "each.key"),
            (false, false) => {
                (format!("{{ for key, value in {code} : key => value if {test} }}"), "each.key")
            }
        })
    }

    /// The keys to import, unless that is every instance there is or will be.
    fn keys_to_list(&self, level: usize) -> Option<Vec<String>> {
        let importing: Vec<usize> = self
            .instances
            .iter()
            .filter(|it| it.2 == ImportNeed::Required)
            .map(|it| it.0)
            .collect();
        let leaves_some = self
            .instances
            .iter()
            .any(|(of, _, need)| *need == ImportNeed::Forbidden && importing.contains(of));
        if !leaves_some && self.block.cause != ImportReason::Unmanaged {
            return None;
        }
        let mut wanted = Vec::new();
        for (_, object, _) in self.instances.iter().filter(|it| it.2 == ImportNeed::Required) {
            let key = match keys(object.address()).nth(level) {
                Some(InstanceKey::Index(index)) => index.to_string(),
                Some(InstanceKey::Name(name)) => write::quote(name),
                _ => continue,
            };
            if !wanted.contains(&key) {
                wanted.push(key);
            }
        }
        Some(wanted)
    }

    /// The address to import to, with `open_key` in place of the unknown key.
    fn destination(&self, open_key: &str) -> String {
        let Address { module, name, key, .. } = self.pattern.address();
        let spell = |key: &InstanceKey| match key {
            InstanceKey::Unknown => format!("[{open_key}]"),
            known => known.to_string(),
        };
        let mut text = String::new();
        for step in &module.0 {
            text += &format!("module.{}{}.", step.name, spell(&step.key));
        }
        format!(
            "{text}{}.{name}{}",
            self.block.successor.instance.address.resource_type,
            spell(key)
        )
    }

    fn id(&self, scope: &RootScope<'_>) -> Option<String> {
        // No kind or API version can hold these.
        const NAME: &str = "<name>";
        const NAMESPACE: &str = "<namespace>";
        let successor = &self.block.successor;
        let is_typed = successor.family == Family::Typed;
        let gvk = if is_typed { successor.gvk.as_ref().ok()? } else { self.pattern.gvk()? };
        let mut kinds =
            self.instances.iter().filter_map(|(_, object, _)| object.api_resource.as_ref());
        let kind = kinds
            .find(|kind| kind.gvk == *gvk)
            .cloned()
            .or_else(|| Catalog::builtin().api_resource(gvk))?;
        let namespace = kind.namespaced.then(|| NAMESPACE.into());
        let form =
            successor.import_id(&ObjectRef { gvk: gvk.clone(), namespace, name: NAME.into() })?;

        let mut parts = Vec::new();
        for piece in form.split_inclusive('>') {
            let (text, field) = piece.split_once('<').unwrap_or((piece, ""));
            parts.push(Part::Text(text.into()));
            if let Some(field) = field.strip_suffix('>') {
                parts.extend(self.metadata(scope, field)?);
            }
        }
        Some(template(&parts)).filter(|id| !id.contains('\n'))
    }

    fn metadata(&self, scope: &RootScope<'_>, field: &str) -> Option<Vec<Part>> {
        let path = FieldPath::from_dotted("metadata").key(field);
        if self.pattern.desired.is_sensitive(&path) {
            return None;
        }
        match self.pattern.prepared.object.at(&path) {
            Some(Json::String(text)) => Some(vec![Part::Text(text.to_string())]),
            Some(_) => scope.parts(self.pattern.desired.written.get("metadata")?.get(field)?),
            // `kubectl_manifest` has a default namespace, which shows only once the kind's scope is
            // known.
            None if field == "namespace"
                && !self.pattern.prepared.object.get("metadata")?.is_open() =>
            {
                Some(vec![Part::Text("default".into())])
            }
            None => None,
        }
    }
}
