//! How each family spells its object in the configuration. Fixes and completion need this.

use kubetf_hcl::Value;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Step};

use crate::desired::{DesiredObject, Family};
use crate::flat_path::flat_path;
use crate::{helm, manifest, typed};

impl DesiredObject {
    /// Names a field as the resource's arguments do, if those have names of their own.
    pub fn argument_name(&self, path: &FieldPath) -> Option<String> {
        if self.family != Family::Typed {
            return None;
        }
        typed::argument_name(self, path)
    }

    /// Returns the resource's body, with the decoded object in place of the text in `yaml_body`.
    pub fn argument_tree(&self) -> Value {
        let body = &self.instance.body;
        match self.family {
            Family::Manifest | Family::Typed | Family::Partial | Family::Rendered => body.clone(),
            Family::Kubectl => {
                let Some(arguments) = body.as_object() else { return body.clone() };
                let entries = arguments.entries().iter().map(|entry| match entry.key.as_str() {
                    "yaml_body" => entry.with_value(self.written.clone()),
                    _ => entry.clone(),
                });
                Value::object(entries.collect(), arguments.is_open, body.origin)
            }
            Family::Release => helm::argument_tree(self),
        }
    }

    /// Translates a field of the object to its path in [`Self::argument_tree`], and a value for
    /// that field to the form that it has there. Returns `None` if the family cannot express it.
    pub fn to_argument(
        &self,
        path: &FieldPath,
        value: Option<&Json>,
    ) -> Option<(FieldPath, Option<Json>)> {
        let argument = match self.family {
            Family::Manifest => "manifest",
            Family::Kubectl => "yaml_body",
            Family::Typed | Family::Partial => return typed::to_argument(self, path, value),
            // A release restates a whole edit, since `set` has a key's path in a string.
            Family::Release | Family::Rendered => return None,
        };
        let mut steps = vec![Step::Key(argument.into())];
        steps.extend_from_slice(&path.0);
        Some((FieldPath(steps), value.map(Json::without_nulls)))
    }

    /// Returns the argument that forces conflicts, after the nested block that it is in, if any.
    pub fn force_conflicts_argument(&self) -> (Option<&'static str>, &'static str) {
        match self.family {
            Family::Manifest => (Some("field_manager"), "force_conflicts"),
            Family::Kubectl => (None, "force_conflicts"),
            Family::Typed | Family::Partial | Family::Release | Family::Rendered => (None, "force"),
        }
    }

    /// Returns the field's entry for `ignore_fields`, or `None` if the family has no such argument
    /// and uses `ignore_changes`.
    pub fn ignore_fields_entry(&self, path: &FieldPath) -> Option<String> {
        match self.family {
            Family::Kubectl => Some(flat_path(path)),
            Family::Manifest
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => None,
        }
    }

    /// Whether the provider's schema has a nested block at this path of block types.
    pub fn is_nested_block(&self, names: &[&str]) -> bool {
        typed::is_block(self.resource_type(), names) || helm::is_block(self, names)
    }

    /// Whether the resource has `computed_fields` and `wait.fields`, which hold field paths.
    pub fn takes_field_paths(&self) -> bool {
        match self.family {
            Family::Manifest => true,
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Spells a path as `computed_fields` and `wait.fields` need it.
    pub fn format_field_path(&self, path: &FieldPath, kind: &ApiResource) -> String {
        manifest::format_path(path, Some(kind))
    }

    /// Returns the values that the provider's own schema allows for an argument, if it lists them.
    /// They may be fewer than the API allows, or spelt in another way.
    pub fn allowed_values(&self, argument: &FieldPath) -> Option<Vec<&'static str>> {
        typed::allowed_values(self.resource_type(), argument)
    }
}
