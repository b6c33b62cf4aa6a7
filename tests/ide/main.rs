//! Completion, hover, hints, lenses and navigation through the real binary, against a real API
//! server.

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project, eventually, wait_until};
use serde_json::{Value, json};

const FILE: &str = "main.tf";
const CRD: &str = r#"
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kettles.kitchen.example.com}
spec:
  group: kitchen.example.com
  scope: Namespaced
  names: {kind: Kettle, plural: kettles}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [tea]
              properties:
                litres: {type: integer}
                tea: {type: string, enum: [green, black], description: "What to <b>brew</b>."}
"#;

fn start(plane: &ControlPlane, editor: Editor, text: &str) -> (Project, LspClient) {
    let project = Project::on(plane);
    project.write(FILE, text);
    let mut client = LspClient::start(&project, editor, json!({}));
    client.open(FILE);
    (project, client)
}

fn manifest(name: &str, fields: &str) -> String {
    format!("resource \"kubernetes_manifest\" \"{name}\" {{\n  manifest = {{\n{fields}\n  }}\n}}\n")
}

fn texts(items: &Value, pointer: &str) -> Vec<String> {
    let items = items.as_array().into_iter().flatten();
    items.map(|item| item.pointer(pointer).unwrap().as_str().unwrap().to_owned()).collect()
}

/// Requests completions until one has this label, which may have to come from the cluster.
fn wait_for_completion(client: &mut LspClient, after: &str, label: &str) -> Value {
    eventually(&format!("`{label}` after `{after}`"), || {
        let list = client.request_after("textDocument/completion", FILE, after);
        list["items"].as_array()?.iter().find(|item| item["label"] == label).cloned()
    })
}

fn wait_for_hover(client: &mut LspClient, after: &str, part: &str) -> String {
    eventually(&format!("`{part}` in the hover"), || {
        let hover = client.request_after("textDocument/hover", FILE, after);
        hover["contents"]["value"].as_str().filter(|text| text.contains(part)).map(String::from)
    })
}

#[test]
fn completes_a_crd_installed_a_moment_ago() {
    let Some(plane) = ControlPlane::shared() else { return };
    let (_project, mut client) =
        start(plane, Editor::Neovim, &manifest("a", "    apiVersion = \"kit"));
    wait_for_completion(&mut client, "\"kit", "apps/v1");
    plane.apply("test", CRD);

    client.replace(FILE, "apiVersion = \"kit", "Kett");
    wait_until("the whole skeleton", || {
        let skeleton = wait_for_completion(&mut client, "Kett", "Kettle");
        skeleton["textEdit"]["newText"].as_str().is_some_and(|text| text.contains("tea = "))
    });
    client.replace(FILE, "Kett", "apiVersion = \"kit");

    let version = wait_for_completion(&mut client, "\"kit", "kitchen.example.com/v1");
    assert_eq!(client.text_in(FILE, &version["textEdit"]["range"]), "kit");
    assert_eq!(version["textEdit"]["newText"], "kitchen.example.com/v1\"");
    client.replace(FILE, "\"kit", "\"kitchen.example.com/v1\"\n    kind = ");
    wait_for_completion(&mut client, "kind = ", "Kettle");
    client.replace(FILE, "kind = ", "kind = \"Kettle\"\n    spec = { # 😀\n      ");
    let tea = wait_for_completion(&mut client, "😀\n      ", "tea");
    assert_eq!(
        (&tea["sortText"], &tea["textEdit"]["newText"]),
        (&json!("00000"), &json!("tea = \"$1\""))
    );
    assert_eq!(tea["documentation"]["value"], "What to \\<b>brew\\</b>.");
    client.replace(FILE, "😀\n      ", "😀\n      tea = ");
    assert_eq!(
        texts(&client.request_after("textDocument/completion", FILE, "tea = ")["items"], "/label"),
        ["green", "black"]
    );
}

#[test]
fn completes_live_names_and_keys_and_never_a_value() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("pantry");
    plane
        .kubectl(&[
            "-n",
            &namespace,
            "create",
            "secret",
            "generic",
            "jam",
            "--from-literal=flavour=gooseberry",
        ])
        .ok();
    let pod = concat!(
        "resource \"kubectl_manifest\" \"a\" {\n",
        "  yaml_body = <<-EOT\n",
        "    apiVersion: v1\n",
        "    kind: Pod\n",
        "    metadata:\n",
        "      namespace: \n",
        "    spec:\n",
        "      containers:\n",
        "        - env:\n",
        "            - valueFrom:\n",
        "                secretKeyRef:\n",
        "                  name: \n",
        "                  key: \n",
        "  EOT\n",
        "}\n",
    );
    let provider = "provider \"kubectl\" {\n  config_path = \"~/.kube/config\"\n}\n";
    let (_project, mut client) = start(plane, Editor::VsCode, &format!("{pod}{provider}"));
    wait_for_completion(&mut client, "namespace: ", &namespace);
    client.replace(FILE, "namespace: ", &format!("namespace: {namespace}"));
    wait_for_completion(&mut client, " name: ", "jam");
    client.replace(FILE, " name: ", " name: jam");
    wait_for_completion(&mut client, "key: ", "flavour");
    assert!(
        !client.transcript().contains("gooseberry")
            && !client.transcript().contains("Z29vc2ViZXJyeQ")
    );
}

fn hints(client: &mut LspClient) -> Vec<String> {
    texts(&client.request_all("textDocument/inlayHint", FILE).into(), "/label")
}

#[test]
fn shows_live_values_managers_events_and_the_plan() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("larder");
    let fields = "apiVersion = \"v1\"\nkind = \"ConfigMap\"\n\
         metadata = { name = lower(\"SHELF\"), namespace = \"larder\" }\ndata = { jars = \"2\" }";
    let project = Project::on(plane);
    project.write(FILE, manifest("shelf", &fields.replace("larder", &namespace))).init_and_apply();
    let mut client = LspClient::start(&project, Editor::VsCode, json!({ "trusted": true }));
    client.open(FILE);
    wait_for_hover(&mut client, "resource \"kub", "State: in sync");

    plane
        .kubectl(&[
            "-n",
            &namespace,
            "patch",
            "configmap",
            "shelf",
            "-p",
            r#"{"data":{"jars":"5"}}"#,
        ])
        .ok();
    let uid = plane.get(&namespace, "configmap/shelf").unwrap()["metadata"]["uid"].clone();
    let subject = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "namespace": namespace,
        "name": "shelf",
        "uid": uid,
    });
    let metadata = json!({ "name": "shelf.1", "namespace": namespace });
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": metadata,
        "involvedObject": subject,
        "type": "Warning",
        "reason": "Full",
        "message": "*no* room",
    });
    plane.apply("test", &event.to_string());
    assert!(
        wait_for_hover(&mut client, "ja", "Live: `\"5\"`")
            .contains("Set by `kubectl-patch`, at 20")
    );
    assert!(
        wait_for_hover(&mut client, "resource \"kub", "\\*no\\* room").contains("State: drifted")
    );
    assert_eq!(hints(&mut client), ["= shelf", "live: \"5\""]);

    let lenses = client.request_all("textDocument/codeLens", FILE);
    assert_eq!(
        texts(&lenses.clone().into(), "/command/title")[1..],
        ["cluster admin · workspace default", "drifted", "Diff", "Plan"]
    );
    let command = lenses[4]["command"]["command"].as_str().unwrap();
    let mut argument = lenses[4]["command"]["arguments"][0].clone();
    argument["wait"] = json!(true);
    assert_eq!(client.execute(command, argument).unwrap()["change"], 1);
    assert_eq!(
        client.request_all("textDocument/codeLens", FILE)[2]["command"]["title"],
        "drifted · plan: change"
    );

    let mut helix = LspClient::start(&project, Editor::Helix, json!({}));
    helix.open(FILE);
    wait_for_hover(&mut helix, "ja", "Live: `\"5\"`");
    assert_eq!(hints(&mut helix), ["= shelf"]);
}

#[test]
fn navigates_and_describes_with_no_cluster() {
    let project = Project::new();
    let account = "apiVersion = \"v1\"\nkind = \"ServiceAccount\"\n\
         metadata = { name = \"cook\", namespace = \"shop\" }";
    let pod = "apiVersion = \"v1\"\nkind = \"Pod\"\n\
         metadata = { name = \"web\", namespace = \"shop\" }\n\
         spec = { serviceAccountName = \"cook\" }";
    project.write("my accounts.tf", manifest("cook", account)).write(FILE, manifest("web", pod));
    let mut client = LspClient::start(&project, Editor::Helix, json!({ "offline": true }));
    let symbols = client.request("workspace/symbol", json!({ "query": "shop" }));
    assert_eq!(texts(&symbols, "/name"), ["Pod shop/web", "ServiceAccount shop/cook"]);

    client.open(FILE);
    wait_for_hover(&mut client, "serviceAcc", "name of the ServiceAccount");
    let found = client.request_after("textDocument/definition", FILE, "= \"co");
    assert_eq!(LspClient::path_of(&found[0]["uri"]), project.path("my accounts.tf"));
    client.open("my accounts.tf");
    let params = json!({
        "textDocument": { "uri": client.uri("my accounts.tf") },
        "position": found[0]["range"]["start"],
        "context": { "includeDeclaration": false },
    });
    let references = client.request("textDocument/references", params);
    assert_eq!(client.text_in(FILE, &references[0]["range"]), "serviceAccountName");
}
