//! Slow work holds nothing else up. These tests look at the order of messages, and never at a clock.

use super::*;

const REQUEST_CANCELLED: i64 = -32800;

fn deprecated(count: usize) -> String {
    let block = |index| {
        format!(
            "resource \"kubernetes_config_map\" \"c{index}\" {{\n  metadata {{\n    name = \"c{index}\"\n  }}\n}}\n"
        )
    };
    (0..count).map(block).collect()
}

fn send_on_first_header(client: &mut LspClient, method: &str) -> u64 {
    let range = client.range_of("main.tf", "resource");
    let params = json!({
        "textDocument": { "uri": client.uri("main.tf") },
        "position": range["start"],
        "range": range,
        "context": { "diagnostics": [] },
    });
    client.send_request(&format!("textDocument/{method}"), params)
}

fn order_of_replies(client: &LspClient, ids: [u64; 2]) -> Vec<u64> {
    client.wait("both replies", |received| {
        let replies = received.iter().filter(|message| message.get("method").is_none());
        let seen: Vec<_> = replies
            .filter_map(|reply| reply["id"].as_u64())
            .filter(|id| ids.contains(id))
            .collect();
        (seen.len() == ids.len()).then_some(seen)
    })
}

#[test]
fn a_hover_overtakes_code_actions_and_a_cancel_stops_them() {
    let project = Project::with(&[("main.tf", &deprecated(1000))]);
    let mut client = open_editor(&project, "main.tf");
    client.wait_for_finding("main.tf", "deprecated");

    // On a busy machine, the code actions may be done before the next message has been read. A
    // server that answers in order, or that ignores a cancel, fails every attempt.
    const ATTEMPTS: usize = 5;
    let is_overtaken = (0..ATTEMPTS).any(|_| {
        let actions = send_on_first_header(&mut client, "codeAction");
        let hover = send_on_first_header(&mut client, "hover");
        order_of_replies(&client, [actions, hover]) == [hover, actions]
    });
    assert!(is_overtaken);

    let is_cancelled = (0..ATTEMPTS).any(|_| {
        let actions = send_on_first_header(&mut client, "codeAction");
        client.notify("$/cancelRequest", json!({ "id": actions }));
        client.response(actions).is_err_and(|error| error["code"] == REQUEST_CANCELLED)
    });
    assert!(is_cancelled);
    assert!(!client.code_actions("main.tf", "resource").is_empty());
}

#[test]
fn a_large_refactoring_is_worked_out_when_it_is_taken() {
    let project = Project::with(&[("main.tf", &deprecated(101))]);
    let mut client = open_editor(&project, "main.tf");
    let actions = client.code_actions("main.tf", "resource");
    let is_for_all = |action: &&Value| action["title"].as_str().unwrap().contains("Migrate 101");
    let action = actions.iter().find(is_for_all).unwrap();
    assert!(action["edit"].is_null());

    let command = &action["command"];
    client.execute(command["command"].as_str().unwrap(), command["arguments"][0].clone()).unwrap();
    let asked = client.wait_for("workspace/applyEdit", |_| true);
    client.apply_edit(&asked["edit"]);
    client.wait_for_message("edited the files: Migrate 101");
    assert_eq!(client.text("main.tf").matches("\"kubernetes_config_map_v1\"").count(), 101);
    client.wait_for_no_finding("main.tf", "deprecated");
}

#[test]
fn edits_that_cancel_each_other_end_with_the_right_findings() {
    let each = "for_each = toset([for index in range(300) : \"c${index}\"])\n  manifest";
    let project = Project::with(&[(
        "main.tf",
        &correct("web").replacen("manifest =", &format!("{each} ="), 1),
    )]);
    let mut client = open_editor(&project, "main.tf");
    client.wait_for_no_finding("main.tf", "unknown-field");

    let mut key = "immutable".to_owned();
    for pause in 0..40 {
        let next = format!("{key}x");
        client.replace("main.tf", &key, &next);
        key = next;
        // Each pause lets the analysis get a little further before it is cancelled.
        std::thread::sleep(std::time::Duration::from_millis(pause * 2));
    }
    let finding = client.wait_for_finding("main.tf", "unknown-field");
    let message = finding["message"].as_str().unwrap();
    assert!(message.contains(&key[..40]) && message.contains("299"), "{message}");
    client.replace("main.tf", &key, "immutable");
    client.wait_for_no_finding("main.tf", "unknown-field");
}

#[test]
fn the_unit_in_view_is_published_first_and_the_others_findings_stay() {
    const MODULE: &str = "module/main.tf";
    let project = Project::new();
    let many: String =
        (0..20).map(|index| config_map(&format!("c{index}"), "immutable = local.on")).collect();
    let own = config_map("own", "immutable = var.immutable");
    project
        .write(MODULE, format!("variable \"immutable\" {{}}\nlocals {{ on = true }}\n{own}{many}"));
    for root in 0..12 {
        let value = if root == 11 { "[]" } else { "true" };
        let call =
            format!("module \"m\" {{\n  source = \"../module\"\n  immutable = {value}\n}}\n");
        project.write(format!("root{root:02}/main.tf"), call);
    }
    let mut client = open_editor(&project, MODULE);
    let of_last_root = client.wait_for_finding(MODULE, "wrong-type");
    assert!(of_last_root["message"].as_str().unwrap().ends_with("(in root11)"));

    client.clear_received();
    client.replace(MODULE, "on = true", "on = [1]");
    client.request("kubetf/status", json!({}));
    let published = client.wait("an early and a full list", |received| {
        let lists = received.iter().map(|message| &message["params"]);
        let lists: Vec<_> = lists.filter(|it| it["uri"] == client.uri(MODULE)).collect();
        let [.., early, full] = lists[..] else { return None };
        (early["version"] == full["version"]).then(|| [early.clone(), full.clone()])
    });
    for list in published.map(|mut params| params["diagnostics"].take()) {
        let list = list.as_array().unwrap();
        assert!(list.contains(&of_last_root) && list.len() > 1, "{list:#?}");
    }
}

#[test]
fn an_open_file_is_published_before_the_many_objects_of_closed_files_are_checked() {
    let many: String =
        (0..120).map(|index| config_map(&format!("c{index}"), "immutable = local.on")).collect();
    let own = format!("locals {{ on = true }}\n{}", config_map("own", "immutable = local.on"));
    let project = Project::with(&[("main.tf", &own), ("many.tf", &many)]);
    let mut client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "main.tf", &[]);

    client.clear_received();
    client.replace("main.tf", "on = true", "on = [1]");
    client.wait_for_finding("many.tf", "wrong-type");
    let lists = client.wait("the lists of the open file", |received| {
        let lists = received.iter().map(|message| &message["params"]);
        let lists = lists.filter(|it| it["uri"] == client.uri("main.tf") && it["version"] == 2);
        Some(lists.map(|it| it["diagnostics"].clone()).collect::<Vec<_>>())
    });
    let [early, full] = &lists[..] else { panic!("{lists:#?}") };
    assert_eq!(early[0]["code"], "wrong-type");
    assert_eq!(early, full);
}
