//! Decisions for configurations as users write them. Nothing here connects to anything.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_hcl::{Evaluator, Inputs, MemoryHost};
use kubetf_provider::connection_config::ProcessEnvironment;
use kubetf_provider::{InstanceState, ResourceValues, State};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::decision::{Decision, Selection};
use super::*;

const RESOURCE: &str = r#"resource "kubernetes_manifest" "a" {}"#;
const ALIASED_RESOURCE: &str = r#"resource "kubernetes_manifest" "b" { provider = kubernetes.b }"#;
const DECLARATIONS: &str = r#"
variable "unset" {}
data "aws_eks_cluster" "a" {}
data "aws_eks_cluster_auth" "a" {}
"#;
const OWN_KUBECONFIG: &str = r#"config_path = "~/.kube/config""#;

/// A home whose kubeconfig has the contexts `dev` (current), `stage` and `prod`, and a root module
/// that bundles another kubeconfig.
struct Fixture {
    folder: TempDir,
    environment: UserEnvironment,
    state: Option<Arc<State>>,
    context: Option<&'static str>,
    saved_context: Option<&'static str>,
    kubeconfig: Option<PathBuf>,
    trusted: bool,
}

impl Fixture {
    fn new() -> Fixture {
        let folder = tempfile::tempdir().unwrap();
        let environment = UserEnvironment {
            process: ProcessEnvironment {
                home: Some(folder.path().join("home")),
                ..ProcessEnvironment::default()
            },
            service_account: folder.path().join("account"),
        };
        let fixture = Fixture {
            folder,
            environment,
            state: None,
            context: None,
            saved_context: None,
            kubeconfig: None,
            trusted: false,
        };
        fixture.write_kubeconfig("home/.kube/config", &["dev", "stage", "prod"]);
        fixture.write_kubeconfig("root/bundled", &["bundled"]);
        fixture
    }

    fn trusted() -> Fixture {
        Fixture { trusted: true, ..Fixture::new() }
    }

    fn with_context(name: &'static str) -> Fixture {
        Fixture { context: Some(name), ..Fixture::new() }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    fn write(&self, file: &str, text: &str) -> PathBuf {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn write_kubeconfig(&self, file: &str, names: &[&str]) -> PathBuf {
        let mut clusters = Vec::new();
        let mut users = Vec::new();
        let mut contexts = Vec::new();
        for name in names {
            let server = format!("https://{name}.test");
            let cluster = json!({ "server": server, "certificate-authority": "ca.crt" });
            clusters.push(json!({ "name": name, "cluster": cluster }));
            users.push(json!({ "name": name, "user": { "token": format!("{name}-token") } }));
            contexts.push(json!({ "name": name, "context": { "cluster": name, "user": name } }));
        }
        let kubeconfig = json!({
            "current-context": names[0],
            "clusters": clusters,
            "users": users,
            "contexts": contexts,
        });
        self.write(file, &kubeconfig.to_string())
    }

    fn set_variable(&mut self, name: &str, value: impl AsRef<Path>) {
        let value = value.as_ref().display().to_string();
        self.environment.process.variables.insert(name.into(), value);
    }

    fn set_state(&mut self, data_sources: &[(&str, Value)]) {
        let instances = data_sources.iter().map(|(address, attributes)| {
            let instance = InstanceState {
                provider_alias: None,
                tainted: false,
                attributes: serde_json::from_value(attributes.clone()).unwrap(),
                sensitive: Vec::new(),
                sensitive_paths: Vec::new(),
                identity: Default::default(),
            };
            (address.parse().unwrap(), Arc::new(instance))
        });
        self.state = Some(Arc::new(instances.collect::<State>()));
    }

    fn decide_all(&self, text: &str) -> Vec<Decision> {
        let root = self.path("root");
        let mut host = MemoryHost::default();
        host.write(root.join("main.tf"), text);
        let values = ResourceValues::new(self.state.clone());
        let evaluation = Evaluator::default().evaluate(&root, &Inputs::default(), &host, &values);

        let request = BindingRequest {
            evaluation: &evaluation,
            state: self.state.as_deref(),
            working_folder: &root,
            wrapper: None,
            context: self.context,
            environment_context: None,
            saved_context: self.saved_context,
            kubeconfig: self.kubeconfig.as_deref(),
            offline: false,
            trusted: self.trusted,
            unknown_providers: None,
        };
        let input = SelectionInput::new(&request, &self.environment);
        decision::decide(&input, &mut Kubeconfigs::new(&self.environment, request.kubeconfig))
    }

    /// Decides for a `kubernetes` provider with these arguments.
    fn decide(&self, arguments: &str) -> Decision {
        let provider = provider_block("kubernetes", arguments);
        self.decide_all(&format!("{provider}{RESOURCE}{DECLARATIONS}")).remove(0)
    }

    /// Returns the server and the token that kubetf would use.
    fn selected(&self, arguments: &str) -> String {
        summary(&self.decide(arguments))
    }

    fn selected_for_kubectl(&self, arguments: &str) -> String {
        let provider = provider_block("kubectl", arguments);
        summary(&self.decide_all(&format!("{provider}resource \"kubectl_manifest\" \"a\" {{}}"))[0])
    }
}

fn provider_block(name: &str, arguments: &str) -> String {
    format!("provider \"{name}\" {{\n{arguments}\n}}\n")
}

fn own_kubeconfig_and(argument: &str) -> String {
    format!("{OWN_KUBECONFIG}\n{argument}")
}

fn rest_config(decision: &Decision) -> &RestConfig {
    let Selection::Bound(_, config) = &decision.selection else {
        panic!("unbound: {}", decision.why)
    };
    config
}

fn summary(decision: &Decision) -> String {
    match &decision.selection {
        Selection::Bound(_, config) => {
            let token = config.user.get("token").and_then(Value::as_str).unwrap_or("-");
            format!("{} {token}", config.server().unwrap().trim_start_matches("https://"))
        }
        Selection::Unbound { needs_trust: true } => "untrusted".into(),
        _ => "unbound".into(),
    }
}

#[test]
fn the_current_context_is_never_a_default() {
    let mut fixture = Fixture::trusted();
    fixture.set_variable("KUBECONFIG", fixture.path("home/.kube/config"));
    for arguments in [
        "",
        "config_context = \"dev\"",
        "host = var.unset",
        "config_path = var.unset",
        &own_kubeconfig_and("config_context = var.unset"),
    ] {
        assert_eq!(fixture.selected(arguments), "unbound", "{arguments}");
    }
}

#[test]
fn an_argument_beats_its_variable_even_if_it_is_unknown() {
    let mut fixture = Fixture::new();
    fixture.set_variable("KUBE_CONFIG_PATH", "~/.kube/config");
    assert_eq!(fixture.selected(""), "dev.test dev-token");

    fixture.set_variable("KUBE_CTX", "stage");
    assert_eq!(fixture.selected("config_context = null"), "stage.test stage-token");
    assert_eq!(fixture.selected("config_context = \"prod\""), "prod.test prod-token");
    assert_eq!(fixture.selected("host = var.unset"), "unbound");
}

#[test]
fn the_users_choice_comes_first_and_does_not_move_terraform() {
    let mut fixture = Fixture { saved_context: Some("stage"), ..Fixture::new() };
    assert_eq!(fixture.selected(OWN_KUBECONFIG), "stage.test stage-token");

    fixture.context = Some("prod");
    let decision = fixture.decide(OWN_KUBECONFIG);
    assert_eq!(summary(&decision), "prod.test prod-token");
    assert_eq!(decision.terraform_server.as_deref(), Ok("https://dev.test"));

    fixture.context = Some("prood");
    let decision = fixture.decide(OWN_KUBECONFIG);
    assert_eq!(summary(&decision), "unbound");
    assert!(decision.why.contains("did you mean `prod`"), "{}", decision.why);
}

#[test]
fn a_choice_leaves_an_alias_for_another_cluster_alone() {
    let default = provider_block("kubernetes", &own_kubeconfig_and("config_context = \"dev\""));
    let aliased = provider_block(
        "kubernetes",
        &own_kubeconfig_and("config_context = \"prod\"\nalias = \"b\""),
    );
    let text = format!("{default}{aliased}{RESOURCE}\n{ALIASED_RESOURCE}\n");

    for (context, default) in [(None, "dev"), (Some("prod"), "dev"), (Some("stage"), "stage")] {
        let decisions = Fixture { context, ..Fixture::new() }.decide_all(&text);
        let summaries: Vec<_> = decisions.iter().map(summary).collect();
        assert_eq!(summaries, [&format!("{default}.test {default}-token"), "prod.test prod-token"]);
    }
}

#[test]
fn an_untrusted_folder_only_picks_among_the_users_contexts() {
    let mut fixture = Fixture::new();
    fixture.set_variable("KUBE_TOKEN", "from-the-environment");
    for arguments in [
        "host = \"https://elsewhere.test\"",
        "config_path = \"bundled\"",
        "config_paths = [\"~/.kube/config\", \"bundled\"]",
        &own_kubeconfig_and("host = \"https://elsewhere.test\""),
    ] {
        assert_eq!(fixture.selected(arguments), "untrusted", "{arguments}");
    }

    let own_user = rest_config(&Fixture::with_context("dev").decide("")).user.clone();
    for argument in [
        "exec {\napi_version = \"v1\"\ncommand = \"./run\"\n}",
        "proxy_url = \"http://elsewhere.test\"",
        "insecure = true",
        "config_context_auth_info = \"prod\"",
    ] {
        let decision = fixture.decide(&own_kubeconfig_and(argument));
        let config = rest_config(&decision);
        assert_eq!(config.user, own_user, "{argument}");
        assert!(config.cluster.keys().eq(["certificate-authority", "server"]), "{argument}");
    }

    fixture.set_variable("KUBE_CONFIG_PATH", "bundled");
    assert_eq!(fixture.selected(""), "untrusted");
    assert_eq!(Fixture::with_context("bundled").selected("config_path = \"bundled\""), "unbound");
}

#[cfg(unix)]
#[test]
fn a_link_to_the_users_kubeconfig_does_not_move_its_relative_paths() {
    let fixture = Fixture::new();
    let own = fixture.path("home/.kube");
    std::os::unix::fs::symlink(own.join("config"), fixture.path("root/link")).unwrap();

    let decision = fixture.decide("config_path = \"link\"");
    let authority = &rest_config(&decision).cluster["certificate-authority"];
    assert_eq!(authority, own.join("ca.crt").to_str().unwrap());
}

#[test]
fn a_trusted_folder_brings_its_own_host_kubeconfig_and_plugin() {
    let fixture = Fixture::trusted();
    assert_eq!(fixture.selected("config_path = \"bundled\""), "bundled.test bundled-token");

    let files = "config_paths = [\"missing\", \"bundled\"]\ntoken = \"given\"";
    assert_eq!(fixture.selected(files), "bundled.test given");

    let host = "host = \"10.0.0.1\"\ntoken = \"given\"\ncluster_ca_certificate = \"pem\"";
    assert_eq!(fixture.selected(host), "10.0.0.1 given");

    let exec = "exec {\napi_version = \"v1\"\ncommand = \"bin/run\"\nargs = [1]\n}";
    let decision = fixture.decide(&format!("host = \"https://a.test\"\n{exec}"));
    let plugin = &rest_config(&decision).user["exec"];
    assert_eq!(plugin["command"], fixture.path("root/bin/run").to_str().unwrap());
    assert_eq!(plugin["args"], json!(["1"]));
}

#[test]
fn a_host_from_the_state_is_matched_and_its_stale_token_is_not_used() {
    let eks = "host = data.aws_eks_cluster.a.endpoint\ntoken = data.aws_eks_cluster_auth.a.token";
    for mut fixture in [Fixture::new(), Fixture::trusted()] {
        assert_eq!(fixture.selected(eks), "unbound");
        for (host, expected) in
            [("https://PROD.test:443/", "prod.test prod-token"), ("https://other.test", "unbound")]
        {
            fixture.set_state(&[
                ("data.aws_eks_cluster.a", json!({ "endpoint": host })),
                ("data.aws_eks_cluster_auth.a", json!({ "token": "stale" })),
            ]);
            assert_eq!(fixture.selected(eks), expected);
        }
    }
}

#[test]
fn a_sensitive_host_is_not_shown() {
    for fixture in [Fixture::new(), Fixture::trusted()] {
        let decision =
            fixture.decide("host = sensitive(\"https://hidden.test\")\ntoken = \"given\"");
        let mut shown = format!("{} {:?}", decision.why, decision.terraform_server);
        if let Selection::Bound(selected, _) = &decision.selection {
            assert_eq!(decision.terraform_server.as_ref(), Ok(&selected.server));
            shown += &format!("{selected:?}");
        }
        assert!(!shown.contains("hidden"));
    }
}

#[test]
fn the_kubeconfig_setting_replaces_only_a_file_from_the_users_environment() {
    let mut fixture = Fixture::trusted();
    fixture.kubeconfig = Some(fixture.write_kubeconfig("ci", &["ci", "prod"]));
    fixture.set_variable("KUBE_CONFIG_PATH", "~/.kube/config");
    for (arguments, expected) in [
        ("", "ci.test ci-token"),
        (OWN_KUBECONFIG, "ci.test ci-token"),
        ("config_path = \"missing\"\nconfig_context = \"prod\"", "prod.test prod-token"),
        ("config_path = \"bundled\"", "bundled.test bundled-token"),
        ("config_path = \"missing\"", "unbound"),
        ("host = var.unset", "unbound"),
    ] {
        assert_eq!(fixture.selected(arguments), expected, "{arguments}");
    }
}

#[test]
fn a_pods_account_is_used_only_where_the_provider_has_nothing_else() {
    let mut fixture = Fixture::new();
    fixture.set_variable("KUBERNETES_SERVICE_HOST", "fd00::1");
    fixture.set_variable("KUBERNETES_SERVICE_PORT", "443");
    assert_eq!(fixture.selected(""), "unbound");

    let token = fixture.write("account/token", "mounted");
    assert_eq!(fixture.selected(""), "[fd00::1] -");
    assert_eq!(rest_config(&fixture.decide("")).user["tokenFile"], token.to_str().unwrap());
    assert_eq!(fixture.selected(OWN_KUBECONFIG), "dev.test dev-token");
    assert_eq!(fixture.selected("host = var.unset"), "unbound");
    assert_eq!(fixture.selected("host = \"https://elsewhere.test\""), "untrusted");
}

#[test]
fn the_kubectl_provider_has_rules_of_its_own() {
    let mut fixture = Fixture::new();
    assert_eq!(fixture.selected_for_kubectl(""), "dev.test dev-token");
    assert_eq!(fixture.selected_for_kubectl("load_config_file = false"), "unbound");

    fixture.set_variable("KUBECONFIG", fixture.write_kubeconfig("other", &["other"]));
    assert_eq!(fixture.selected_for_kubectl(""), "other.test other-token");
}

#[test]
fn a_broken_kubeconfig_is_named_and_not_quoted() {
    let fixture = Fixture::new();
    let broken = "users:\n- name: a\n  user:\n    token: hunter2\n   broken: [\n";
    fixture.write("home/.kube/config", broken);

    let why = fixture.decide(OWN_KUBECONFIG).why;
    assert!(why.contains(".kube/config") && why.contains("line"), "{why}");
    assert!(!why.contains("hunter2") && !why.contains('\n'), "{why}");
}

#[test]
fn a_url_alone_does_not_choose_between_the_clusters_of_a_gateway() {
    assert_eq!(selected_behind_gateway("stage", "prod"), "unbound");
    assert_eq!(selected_behind_gateway("prod", "prod"), "gateway.test b");
}

/// The user has the contexts `a` and `b`, for these two clusters of one gateway.
fn selected_behind_gateway(cluster_of_a: &str, cluster_of_b: &str) -> String {
    let server = "https://gateway.test";
    let kubeconfig = json!({
        "current-context": "b",
        "clusters": [
            { "name": "stage", "cluster": { "server": server, "tls-server-name": "stage" } },
            { "name": "prod", "cluster": { "server": server, "tls-server-name": "prod" } },
        ],
        "users": [
            { "name": "a", "user": { "token": "a" } },
            { "name": "b", "user": { "token": "b" } },
        ],
        "contexts": [
            { "name": "a", "context": { "cluster": cluster_of_a, "user": "a" } },
            { "name": "b", "context": { "cluster": cluster_of_b, "user": "b" } },
        ],
    });
    let fixture = Fixture::trusted();
    fixture.write("home/.kube/config", &kubeconfig.to_string());
    fixture.selected(&format!("host = \"{server}\"\ntoken = var.unset"))
}
