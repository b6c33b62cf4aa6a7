//! Decisions for configurations as users write them. Nothing here connects to anything.

use std::fs;
use std::sync::Arc;

use kubetf_cluster::RestConfig;
use kubetf_hcl::{Evaluator, Inputs, MemoryHost};
use kubetf_provider::connection_config::ProcessEnvironment;
use kubetf_provider::{InstanceState, ResourceValues};
use serde_json::json;
use tempfile::TempDir;

use super::decision::Decision;
use super::*;

const RESOURCE: &str = r#"resource "kubernetes_manifest" "a" {}"#;
const ALIASED: &str = r#"resource "kubernetes_manifest" "b" { provider = kubernetes.b }"#;

/// A home whose kubeconfig has the contexts `dev` (current), `stage` and `prod`, and a root that
/// bundles another.
struct Fixture {
    folder: TempDir,
    surroundings: UserEnvironment,
    state: Option<Arc<State>>,
    context: Option<&'static str>,
    saved_context: Option<&'static str>,
    kubeconfig: Option<PathBuf>,
    trusted: bool,
}

impl Fixture {
    fn new() -> Fixture {
        let folder = tempfile::tempdir().unwrap();
        let environment = ProcessEnvironment {
            home: Some(folder.path().join("home")),
            ..ProcessEnvironment::default()
        };
        let surroundings =
            UserEnvironment { environment, service_account: folder.path().join("account") };
        let scene = Fixture {
            folder,
            surroundings,
            state: None,
            context: None,
            saved_context: None,
            kubeconfig: None,
            trusted: false,
        };
        scene.write_kubeconfig("home/.kube/config", &["dev", "stage", "prod"]);
        scene.write_kubeconfig("root/bundled", &["bundled"]);
        scene
    }

    fn trusted() -> Fixture {
        Fixture { trusted: true, ..Fixture::new() }
    }

    fn write(&self, file: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn write_kubeconfig(&self, file: &str, names: &[&str]) -> PathBuf {
        let each = |key: &str, value: fn(&str) -> serde_json::Value| -> Vec<_> {
            names.iter().map(|name| json!({ "name": name, key: value(name) })).collect()
        };
        let kubeconfig = json!({
            "current-context": names[0],
            "clusters": each("cluster", |name| json!({ "server": format!("https://{name}.test"), "certificate-authority": "ca.crt" })),
            "users": each("user", |name| json!({ "token": format!("{name}-token") })),
            "contexts": each("context", |name| json!({ "cluster": name, "user": name })),
        });
        self.write(file, &kubeconfig.to_string())
    }

    fn set(&mut self, variable: &str, value: impl AsRef<Path>) {
        self.surroundings
            .environment
            .variables
            .insert(variable.into(), value.as_ref().display().to_string());
    }

    fn record(&mut self, data_sources: &[(&str, serde_json::Value)]) {
        let recorded = |(address, attributes): &(&str, serde_json::Value)| {
            let attributes = serde_json::from_value(attributes.clone()).unwrap();
            let recorded = InstanceState {
                provider_alias: None,
                tainted: false,
                attributes,
                sensitive: Vec::new(),
                sensitive_paths: Vec::new(),
                identity: Default::default(),
            };
            (address.parse().unwrap(), Arc::new(recorded))
        };
        self.state = Some(Arc::new(data_sources.iter().map(recorded).collect::<State>()));
    }

    fn decide_all(&self, text: &str) -> Vec<Decision> {
        let root = self.folder.path().join("root");
        let mut host = MemoryHost::default();
        host.write(root.join("main.tf"), text);
        let evaluation = Evaluator::default().evaluate(
            &root,
            &Inputs::default(),
            &host,
            &ResourceValues::new(self.state.clone()),
        );
        let request = BindingRequest {
            evaluation: &evaluation,
            state: self.state.as_deref(),
            context: self.context,
            environment_context: None,
            saved_context: self.saved_context,
            kubeconfig: self.kubeconfig.as_deref(),
            offline: false,
            trusted: self.trusted,
            driver: None,
        };
        let question = SelectionInput::new(&request, &self.surroundings);
        decision::decide(
            &question,
            &mut Kubeconfigs::new(&self.surroundings, request.kubeconfig, &|_| {}),
        )
    }

    fn decide(&self, arguments: &str) -> Decision {
        let variables = "variable \"unset\" {}\ndata \"aws_eks_cluster\" \"a\" {}\ndata \"aws_eks_cluster_auth\" \"a\" {}";
        self.decide_all(&format!(
            "provider \"kubernetes\" {{\n{arguments}\n}}\n{RESOURCE}\n{variables}\n"
        ))
        .remove(0)
    }

    /// The server and the token that kubetf would use.
    fn reach(&self, arguments: &str) -> String {
        summary(&self.decide(arguments))
    }
}

fn endpoint(decision: &Decision) -> &RestConfig {
    let Selected::Bound(_, endpoint) = &decision.outcome else {
        panic!("unbound: {}", decision.why)
    };
    endpoint
}

fn summary(decision: &Decision) -> String {
    match &decision.outcome {
        Selected::Bound(_, endpoint) => {
            let token = endpoint.user.get("token").and_then(|token| token.as_str());
            format!(
                "{} {}",
                endpoint.server().unwrap().trim_start_matches("https://"),
                token.unwrap_or("-")
            )
        }
        Selected::Unbound { needs_trust: true } => "untrusted".into(),
        _ => "unbound".into(),
    }
}

#[test]
fn the_current_context_is_never_a_default() {
    let mut scene = Fixture::trusted();
    scene.set("KUBECONFIG", scene.folder.path().join("home/.kube/config"));
    for arguments in ["", "config_context = \"dev\"", "host = var.unset", "config_path = var.unset"]
    {
        assert_eq!(scene.reach(arguments), "unbound", "{arguments}");
    }
    assert_eq!(
        scene.reach("config_path = \"~/.kube/config\"\nconfig_context = var.unset"),
        "unbound"
    );
}

#[test]
fn an_argument_beats_its_variable_even_if_it_is_unknown() {
    let mut scene = Fixture::new();
    scene.set("KUBE_CONFIG_PATH", "~/.kube/config");
    assert_eq!(scene.reach(""), "dev.test dev-token");
    scene.set("KUBE_CTX", "stage");
    assert_eq!(scene.reach("config_context = null"), "stage.test stage-token");
    assert_eq!(scene.reach("config_context = \"prod\""), "prod.test prod-token");
    assert_eq!(scene.reach("host = var.unset"), "unbound");
}

#[test]
fn the_users_choice_comes_first_and_does_not_move_terraform() {
    let mut scene = Fixture { saved_context: Some("stage"), ..Fixture::new() };
    assert_eq!(scene.reach("config_path = \"~/.kube/config\""), "stage.test stage-token");
    scene.context = Some("prod");
    let decision = scene.decide("config_path = \"~/.kube/config\"");
    assert_eq!(summary(&decision), "prod.test prod-token");
    assert_eq!(decision.terraform_server.as_deref(), Ok("https://dev.test"));
    scene.context = Some("prood");
    let decision = scene.decide("config_path = \"~/.kube/config\"");
    assert!(
        summary(&decision) == "unbound" && decision.why.contains("did you mean `prod`"),
        "{}",
        decision.why
    );
}

#[test]
fn a_choice_leaves_an_alias_for_another_cluster_alone() {
    let block = |alias, context| {
        format!(
            "provider \"kubernetes\" {{\n{alias}\nconfig_path = \"~/.kube/config\"\nconfig_context = \"{context}\"\n}}\n"
        )
    };
    let text =
        format!("{}{}{RESOURCE}\n{ALIASED}\n", block("", "dev"), block("alias = \"b\"", "prod"));
    for (context, default) in [(None, "dev"), (Some("prod"), "dev"), (Some("stage"), "stage")] {
        let decisions = Fixture { context, ..Fixture::new() }.decide_all(&text);
        let summaries: Vec<_> = decisions.iter().map(summary).collect();
        assert_eq!(summaries, [&format!("{default}.test {default}-token"), "prod.test prod-token"]);
    }
}

#[test]
fn an_untrusted_folder_only_picks_among_the_users_contexts() {
    let mut scene = Fixture::new();
    scene.set("KUBE_TOKEN", "from-the-environment");
    assert_eq!(scene.reach("host = \"https://elsewhere.test\""), "untrusted");
    assert_eq!(scene.reach("config_path = \"bundled\""), "untrusted");
    assert_eq!(scene.reach("config_paths = [\"~/.kube/config\", \"bundled\"]"), "untrusted");
    assert_eq!(
        scene.reach("config_path = \"~/.kube/config\"\nhost = \"https://elsewhere.test\""),
        "untrusted"
    );

    let own = endpoint(&Fixture::decide(&Fixture { context: Some("dev"), ..Fixture::new() }, ""))
        .user
        .clone();
    let exec = "exec {\napi_version = \"v1\"\ncommand = \"./run\"\n}";
    for setting in [
        exec,
        "proxy_url = \"http://elsewhere.test\"",
        "insecure = true",
        "config_context_auth_info = \"prod\"",
    ] {
        let decision = scene.decide(&format!("config_path = \"~/.kube/config\"\n{setting}"));
        assert_eq!(endpoint(&decision).user, own, "{setting}");
        assert!(
            endpoint(&decision).cluster.keys().eq(["certificate-authority", "server"]),
            "{setting}"
        );
    }
    scene.set("KUBE_CONFIG_PATH", "bundled");
    assert_eq!(scene.reach(""), "untrusted");
    assert_eq!(
        summary(
            &Fixture { context: Some("bundled"), ..Fixture::new() }
                .decide("config_path = \"bundled\"")
        ),
        "unbound"
    );
}

#[cfg(unix)]
#[test]
fn a_link_to_the_users_kubeconfig_does_not_move_its_relative_paths() {
    let scene = Fixture::new();
    let own = scene.folder.path().join("home/.kube");
    std::os::unix::fs::symlink(own.join("config"), scene.folder.path().join("root/link")).unwrap();
    let decision = scene.decide("config_path = \"link\"");
    assert_eq!(
        endpoint(&decision).cluster["certificate-authority"],
        own.join("ca.crt").to_str().unwrap()
    );
}

#[test]
fn a_trusted_folder_brings_its_own_host_kubeconfig_and_plugin() {
    let scene = Fixture::trusted();
    assert_eq!(scene.reach("config_path = \"bundled\""), "bundled.test bundled-token");
    assert_eq!(
        scene.reach("config_paths = [\"missing\", \"bundled\"]\ntoken = \"given\""),
        "bundled.test given"
    );
    assert_eq!(
        scene.reach("host = \"10.0.0.1\"\ntoken = \"given\"\ncluster_ca_certificate = \"pem\""),
        "10.0.0.1 given"
    );
    let decision =
        scene.decide("host = \"https://a.test\"\nexec {\napi_version = \"v1\"\ncommand = \"bin/run\"\nargs = [1]\n}");
    let plugin = &endpoint(&decision).user["exec"];
    assert_eq!(plugin["command"], scene.folder.path().join("root/bin/run").to_str().unwrap());
    assert_eq!(plugin["args"], json!(["1"]));
}

#[test]
fn a_host_from_the_state_is_matched_and_its_stale_token_is_not_used() {
    let eks = "host = data.aws_eks_cluster.a.endpoint\ntoken = data.aws_eks_cluster_auth.a.token";
    for mut scene in [Fixture::new(), Fixture::trusted()] {
        assert_eq!(scene.reach(eks), "unbound");
        for (host, expected) in
            [("https://PROD.test:443/", "prod.test prod-token"), ("https://other.test", "unbound")]
        {
            let token = ("data.aws_eks_cluster_auth.a", json!({ "token": "stale" }));
            scene.record(&[("data.aws_eks_cluster.a", json!({ "endpoint": host })), token]);
            assert_eq!(scene.reach(eks), expected);
        }
    }
}

#[test]
fn a_sensitive_host_is_not_shown() {
    for scene in [Fixture::new(), Fixture::trusted()] {
        let decision = scene.decide("host = sensitive(\"https://hidden.test\")\ntoken = \"given\"");
        let chosen =
            if let Selected::Bound(chosen, _) = &decision.outcome { Some(chosen) } else { None };
        assert!(
            chosen.is_none_or(|chosen| decision.terraform_server.as_ref() == Ok(&chosen.server))
        );
        assert!(
            !format!("{chosen:?} {} {:?}", decision.why, decision.terraform_server)
                .contains("hidden")
        );
    }
}

#[test]
fn the_kubeconfig_setting_replaces_only_a_file_from_the_surroundings() {
    let mut scene = Fixture::trusted();
    scene.kubeconfig = Some(scene.write_kubeconfig("ci", &["ci", "prod"]));
    scene.set("KUBE_CONFIG_PATH", "~/.kube/config");
    assert_eq!(scene.reach(""), "ci.test ci-token");
    assert_eq!(scene.reach("config_path = \"~/.kube/config\""), "ci.test ci-token");
    assert_eq!(
        scene.reach("config_path = \"missing\"\nconfig_context = \"prod\""),
        "prod.test prod-token"
    );
    assert_eq!(scene.reach("config_path = \"bundled\""), "bundled.test bundled-token");
    assert_eq!(scene.reach("config_path = \"missing\""), "unbound");
    assert_eq!(scene.reach("host = var.unset"), "unbound");
}

#[test]
fn a_pods_account_is_used_only_where_the_provider_has_nothing_else() {
    let mut scene = Fixture::new();
    scene.set("KUBERNETES_SERVICE_HOST", "fd00::1");
    scene.set("KUBERNETES_SERVICE_PORT", "443");
    assert_eq!(scene.reach(""), "unbound");
    let token = scene.write("account/token", "mounted");
    assert_eq!(scene.reach(""), "[fd00::1] -");
    assert_eq!(endpoint(&scene.decide("")).user["tokenFile"], token.to_str().unwrap());
    assert_eq!(scene.reach("config_path = \"~/.kube/config\""), "dev.test dev-token");
    assert_eq!(scene.reach("host = var.unset"), "unbound");
    assert_eq!(scene.reach("host = \"https://elsewhere.test\""), "untrusted");
}

#[test]
fn the_kubectl_provider_has_rules_of_its_own() {
    let mut scene = Fixture::new();
    let reach = |scene: &Fixture, arguments: &str| {
        summary(
            &scene.decide_all(&format!(
                "provider \"kubectl\" {{\n{arguments}\n}}\nresource \"kubectl_manifest\" \"a\" {{}}\n"
            ))[0],
        )
    };
    assert_eq!(reach(&scene, ""), "dev.test dev-token");
    assert_eq!(reach(&scene, "load_config_file = false"), "unbound");
    scene.set("KUBECONFIG", scene.write_kubeconfig("other", &["other"]));
    assert_eq!(reach(&scene, ""), "other.test other-token");
}

#[test]
fn a_broken_kubeconfig_is_named_and_not_quoted() {
    let scene = Fixture::new();
    scene.write(
        "home/.kube/config",
        "users:\n- name: a\n  user:\n    token: hunter2\n   broken: [\n",
    );
    let why = scene.decide("config_path = \"~/.kube/config\"").why;
    assert!(
        why.contains(".kube/config")
            && why.contains("line")
            && !why.contains("hunter2")
            && !why.contains('\n'),
        "{why}"
    );
}

#[test]
fn a_url_alone_does_not_choose_between_the_clusters_of_a_gateway() {
    let reach = |clusters: [&str; 2]| {
        let scene = Fixture::trusted();
        let cluster = |name| json!({ "name": name, "cluster": { "server": "https://gateway.test", "tls-server-name": name } });
        let context = |user, cluster| json!({ "name": user, "context": { "cluster": cluster, "user": user } });
        let kubeconfig = json!({
            "current-context": "b",
            "clusters": [cluster("stage"), cluster("prod")],
            "users": [{ "name": "a", "user": { "token": "a" } }, { "name": "b", "user": { "token": "b" } }],
            "contexts": [context("a", clusters[0]), context("b", clusters[1])],
        });
        scene.write("home/.kube/config", &kubeconfig.to_string());
        scene.reach("host = \"https://gateway.test\"\ntoken = var.unset")
    };
    assert_eq!(reach(["stage", "prod"]), "unbound");
    assert_eq!(reach(["prod", "prod"]), "gateway.test b");
}
