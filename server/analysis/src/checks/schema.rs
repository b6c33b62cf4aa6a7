//! Reports what the kind's schema and the server's rules refuse: `unknown-field`, `missing-field`,
//! `wrong-type` and `invalid-value`. The rules are in `kubetf-kubernetes`.

mod fixes;

use kubetf_finding::{Code, Finding};
use kubetf_kubernetes::{
    ApiResource, FieldError, FieldErrorKind, FieldPath, Json, JsonMap, validate,
};

use crate::check::CheckContext;
use crate::object::{Comparison, Object};
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(kind) = object.api_resource.as_ref().filter(|_| !object.is_release()) else { return };
    let update = object.update_in_place();
    let live = update.map(|update| update.live);
    let body = &object.prepared.object;
    let body = if object.is_whole() { body.clone() } else { with_open_maps(body) };

    let mut errors = validate(&body, kind, live);
    errors.retain(|error| fails_apply(object, update, error));
    keep_one_error_for_each_null(object, &mut errors);
    let has_valid_values = errors.iter().all(|error| error.kind == FieldErrorKind::UnknownField);
    if has_valid_values && let Some(update) = update {
        check_live_values(cx, update, &errors);
    }
    for error in errors {
        cx.report(finding(object, kind, error));
    }
}

/// The code for an error of the server's, or of the rules that mirror the server's.
pub(super) fn code_of(kind: FieldErrorKind) -> Code {
    match kind {
        FieldErrorKind::UnknownField => Code::UnknownField,
        FieldErrorKind::MissingField => Code::MissingField,
        FieldErrorKind::WrongType => Code::WrongType,
        FieldErrorKind::InvalidValue | FieldErrorKind::DuplicateKey => Code::InvalidValue,
        FieldErrorKind::Limit => Code::Limit,
        FieldErrorKind::Immutable => Code::ImmutableField,
        FieldErrorKind::Admission => Code::Rejected,
        FieldErrorKind::Warning => Code::ServerWarning,
    }
}

/// A partial resource says nothing about the keys that it lacks.
fn with_open_maps(value: &Json) -> Json {
    match value {
        Json::List(items) => Json::List(items.iter().map(with_open_maps).collect()),
        Json::Map(map) => {
            let members =
                map.entries().iter().map(|(key, member)| (key.clone(), with_open_maps(member)));
            Json::Map(members.collect::<JsonMap>().with_open(true))
        }
        other => other.clone(),
    }
}

/// Whether the server would get to see the error, given what the provider sends.
pub(super) fn fails_apply(
    object: &Object,
    update: Option<Comparison<'_>>,
    error: &FieldError,
) -> bool {
    let is_in_sync = update.is_some_and(|update| update.planned.request.is_none());
    match error.kind {
        FieldErrorKind::Limit => true,
        FieldErrorKind::UnknownField | FieldErrorKind::WrongType => {
            !object.desired.has_provider_schema()
        }
        _ if is_in_sync => false,
        FieldErrorKind::InvalidValue => !object.prepared.drops_null_at(&error.path),
        FieldErrorKind::DuplicateKey => object.desired.applies_server_side(),
        FieldErrorKind::MissingField => !may_be_supplied(object, update, &error.path),
        FieldErrorKind::Immutable | FieldErrorKind::Admission | FieldErrorKind::Warning => true,
    }
}

/// Whether the live object may supply a required field that the configuration lacks.
fn may_be_supplied(object: &Object, update: Option<Comparison<'_>>, path: &FieldPath) -> bool {
    // With no state this may be an update, which fills a null object with the live values.
    if object.state_match == StateMatch::Unknown
        && object.prepared.null_objects.iter().any(|null| path.starts_with(null))
        && object.live_object().is_some_and(|live| live.body.at(path).is_some())
    {
        return true;
    }
    let Some(update) = update else { return false };
    // A field that a controller or a person has set survives an update that leaves it out.
    if update.live.at(path).is_some() && update.other_manager_at(path).is_some() {
        return true;
    }
    if object.prepared.object.at(path).is_some() {
        return false;
    }

    let sent = update.planned.request.as_ref().and_then(|request| request.body.at(path));
    if object.desired.sends_live_values() && sent.is_some_and(Json::is_known) {
        return true;
    }
    // Once a manager has written in another version of the API, as the autoscaler's controller
    // does, server-side apply can fail to remove a field that it no longer sends. Only a dry run
    // tells.
    object.desired.applies_server_side()
        && update.live.at(path).is_some()
        && has_manager_in_another_version(update.live)
}

fn has_manager_in_another_version(live: &Json) -> bool {
    let entries = live.at_dotted("metadata.managedFields").map_or(&[][..], Json::items);
    let mut versions = entries.iter().filter_map(|entry| entry.get("apiVersion"));
    versions.any(|version| Some(version) != live.get("apiVersion"))
}

/// However many rules a null object breaks, it is one cause.
fn keep_one_error_for_each_null(object: &Object, errors: &mut Vec<FieldError>) {
    let mut reported = Vec::new();
    errors.retain(|error| {
        let mut nulls = object.prepared.null_objects.iter();
        let Some(null) = nulls.find(|null| error.path.starts_with(null)) else { return true };
        let is_first = !reported.contains(&null);
        reported.push(null);
        is_first
    });
}

pub(super) fn finding(object: &Object, kind: &ApiResource, mut error: FieldError) -> Finding {
    if error.quoted_paths.iter().any(|path| object.desired.is_sensitive(path)) {
        error.mask();
    }
    let code = code_of(error.kind);
    let mut message = error.message.clone();
    if code == Code::UnknownField && object.desired.drops_unknown_field(&error.path) {
        message += " (apply drops it silently)";
    }
    object.finding_at(code, &error.path, message).with_fixes(fixes::propose(object, kind, &error))
}

/// An update may also send the live values of unset fields, and an edit can make those invalid.
fn check_live_values(cx: &CheckContext<'_>, update: Comparison<'_>, known: &[FieldError]) {
    let Comparison { object, kind, planned, live } = update;
    let Some(request) = &planned.request else { return };
    if !object.desired.sends_live_values() {
        return;
    }
    for mut error in validate(&request.body, kind, Some(live)) {
        // Where something is wrong with what is written, the live values are not the cause.
        let has_another_cause = known.iter().any(|other| other.path.overlaps(&error.path))
            || object.provider_findings().any(|finding| finding.overlaps(&error.path));
        if error.kind != FieldErrorKind::InvalidValue || has_another_cause {
            continue;
        }
        error.mask();
        let message = format!(
            "{}; the provider sends the live values of unset fields along with this edit, so apply \
             would fail",
            error.message
        );
        let edit = planned.nearest_diff_path(&error.path);
        cx.report(object.finding_at(Code::InvalidValue, edit, message));
    }
}

#[cfg(test)]
mod tests {
    use crate::analyser::Analysis;
    use crate::fixture::{check, listing};

    fn fix_titles(analysis: &Analysis) -> Vec<String> {
        let fixes = analysis.findings.iter().flat_map(|finding| &finding.fixes);
        fixes.map(|fix| format!("{}{}", fix.title, if fix.safe { " (safe)" } else { "" })).collect()
    }

    fn deployment(spec: &str, container: &str) -> String {
        format!(
            r#"
resource "kubernetes_manifest" "web" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = {{ name = "web", namespace = "default" }}
    spec = {{
      {spec}
      selector = {{ matchLabels = {{ app = "web" }} }}
      template = {{
        metadata = {{ labels = {{ app = "web" }} }}
        spec = {{ containers = [{{
          name = "web"
          {container}
        }}] }}
      }}
    }}
  }}
}}"#
        )
    }

    #[test]
    fn a_misspelt_required_key_is_one_finding() {
        let analysis = check(&deployment("", r#"imagee = "web:1" # expect: unknown-field"#));
        let message =
            "`imagee` is not a field of Container; did you mean `image`? (apply drops it silently)";
        assert_eq!(listing(&analysis), [format!("main.tf:13 unknown-field {message}")]);
        assert_eq!(
            fix_titles(&analysis),
            ["Change to `image`", "Remove `spec.template.spec.containers[0].imagee`"]
        );
    }

    #[test]
    fn a_misplaced_key_is_shown_its_place() {
        let spec = r#"serviceAccountName = "web" # expect: unknown-field"#;
        let analysis = check(&deployment(
            spec,
            "image = \"web:1\"\nlimits = { cpu = 1 } # expect: unknown-field",
        ));
        let moves: Vec<_> =
            fix_titles(&analysis).into_iter().filter(|title| title.starts_with("Move")).collect();
        let places = ["serviceAccountName", "containers[0].resources.limits"];
        assert_eq!(moves, places.map(|place| format!("Move to `spec.template.spec.{place}`")));
    }

    #[test]
    fn only_a_change_of_case_is_safe() {
        let spec = r#"strategy = { type = "Recreated" } # expect: invalid-value"#;
        let analysis = check(&deployment(
            spec,
            "image = \"web:1\"\nimagePullPolicy = \"always\" # expect: invalid-value",
        ));
        assert_eq!(
            fix_titles(&analysis),
            [r#"Change to "Recreate""#, r#"Change to "Always" (safe)"#]
        );
    }

    #[test]
    fn a_sensitive_value_is_neither_quoted_nor_hinted_at() {
        let container =
            "image = \"web:1\"\nimagePullPolicy = sensitive(\"alwayz\") # expect: invalid-value";
        let analysis = check(&deployment("", container));
        assert!(
            !analysis.findings[0].message.contains("alwayz")
                && !analysis.findings[0].message.contains("did you mean")
        );
        assert!(fix_titles(&analysis).is_empty());
    }

    #[test]
    fn only_server_side_apply_refuses_a_repeated_variable() {
        let env = r#"env = [{ name = "A", value = "1" }, { name = "A", value = "2" }]"#;
        let manifest = deployment("", &format!("image = \"web:1\"\n{env}"));
        check(&manifest.replace(env, &format!("{env} # expect: invalid-value")));
        let kubectl = manifest
            .replace("kubernetes_manifest", "kubectl_manifest")
            .replace("manifest = {", "yaml_body = yamlencode({");
        check(&kubectl.replace("\n  }\n}", "\n  })\n}"));
    }

    #[test]
    fn an_edit_that_a_live_default_spoils_is_marked() {
        let manifest = deployment(
            r#"strategy = { type = "Recreate" } # expect: invalid-value"#,
            r#"image = "web:1""#,
        );
        let object = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {STRATEGY \
        selector: {matchLabels: {app: web}}, \
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: 'web:1'}]}}}}";
        let live = object.replace(
            "STRATEGY",
            "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}},",
        );
        let applied = object.replace("STRATEGY", "");
        let state = format!("kubernetes_manifest.web: {{manifest: {applied}, object: {live}}}");
        let analysis = check(&format!("{manifest}\n#- live\n{live}\n#- state\n{state}"));
        assert!(analysis.findings[0].message.contains("the provider sends the live values"));
    }

    #[test]
    fn a_part_of_an_object_lacks_nothing() {
        check(
            r#"
resource "kubernetes_annotations" "web" {
  api_version = "apps/v1"
  kind        = "Deployment"
  metadata {
    name = "web"
  }
  template_annotations = { note = "a" }
  annotations          = { "a b" = "c" } # expect: invalid-value
}"#,
        );
    }

    #[test]
    fn an_empty_argument_that_the_provider_leaves_out_is_no_fault() {
        check(
            r#"
resource "kubernetes_service_v1" "web" {
  metadata {
    name = "web"
  }
  spec {
    load_balancer_class = ""
    port {
      port         = 80
      app_protocol = ""
    }
  }
}
resource "kubernetes_ingress_v1" "web" {
  metadata {
    name = "web"
  }
  spec {
    ingress_class_name = ""
    default_backend {
      service {
        name = "web"
        port {
          number = 80
        }
      }
    }
  }
}"#,
        );
    }

    /// An autoscaler has dropped its required target, which `owner` has set. Its controller writes
    /// in `version`.
    fn check_dropped_target(own: &str, owner: &str, version: &str, mark: &str) {
        check(&format!(
            r#"resource "kubectl_manifest" "a" {{
  server_side_apply = true
  field_manager     = "{own}"
  yaml_body = "{{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {{name: a, namespace: shop, labels: {{a: b}}}}, spec: {{maxReplicas: 4}}}}" {mark}
}}
#- live
{{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {{maxReplicas: 4, scaleTargetRef: {{kind: Deployment, name: a}}}},
  metadata: {{name: a, namespace: shop, managedFields: [
    {{manager: {owner}, operation: Apply, apiVersion: autoscaling/v1, fieldsV1: {{"f:spec": {{"f:scaleTargetRef": {{}}}}}}}},
    {{manager: controller, operation: Update, apiVersion: autoscaling/{version}, fieldsV1: {{"f:status": {{}}}}}}]}}}}
#- state
{{}}"#
        ));
    }

    #[test]
    fn a_dropped_field_is_left_to_the_dry_run_where_managers_use_two_versions() {
        check_dropped_target("kubectl", "kubectl", "v1", "# expect: missing-field");
        check_dropped_target("kubectl", "kubectl", "v2", "");
    }

    #[test]
    fn a_dropped_field_is_missing_unless_another_manager_has_set_it() {
        check_dropped_target("platform", "platform", "v1", "# expect: missing-field");
        check_dropped_target("platform", "kubectl", "v1", "");
        check_dropped_target("kubectl", "platform", "v1", "");
    }
}
