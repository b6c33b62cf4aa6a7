//! The descriptions of built-in kinds and their fields, for use when no cluster provides them.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The keys are the name of a definition, and then that of a field or the empty text.
static DESCRIPTIONS: LazyLock<HashMap<&str, HashMap<&str, String>>> = LazyLock::new(|| {
    serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/descriptions.json")))
        .expect("the build script writes this shape")
});

/// Describes a definition such as `io.k8s.api.apps.v1.DeploymentSpec`, or one of its fields.
pub fn describe(schema_name: &str, field: Option<&str>) -> Option<String> {
    DESCRIPTIONS.get(schema_name)?.get(field.unwrap_or_default()).cloned()
}

#[cfg(test)]
mod tests {
    use super::describe;

    #[test]
    fn describes_kinds_and_the_fields_of_nested_types() {
        assert!(describe("io.k8s.api.apps.v1.Deployment", None).unwrap().contains("Pods"));
        assert!(describe("io.k8s.api.core.v1.Container", Some("image")).unwrap().contains("image"));
        let template = describe("io.k8s.api.apps.v1.DeploymentSpec", Some("template"));
        assert!(template.unwrap().contains("pods"));
        assert_eq!(describe("io.k8s.api.core.v1.Container", Some("imag")), None);
    }
}
