//! Types a Deployment a character at a time, and asks for everything after each.

use std::path::Path;

use super::Editor;
use crate::cursor::Cursor;

/// `»` stands before each word that completion should offer, from before its first letter to its
/// last.
const HCL: &str = r#"resource "kubernetes_manifest" "wéb" {
  manifest = {
    »apiVersion = "»apps/v1"
    »kind       = "»Deployment"
    »metadata = { »name = "web", »namespace = "shop" }
    »spec = {
      »replicas = 2 # two
      »strategy = { »type = "»Recreate" }
      »template = {
        »spec = {
          »containers = [{
            »image           = "web:${1 + 1}"
            »imagePullPolicy = "»Always"
            »ports           = [{ »containerPort = 80, »protocol = "»TCP" }]
          }]
        }
      }
    }
  }
}
"#;
const YAML: &str = r#"resource "kubectl_manifest" "web" {
  yaml_body = <<-EOT
    »apiVersion: »apps/v1
    »kind: »Deployment
    »metadata: {»name: web, »namespace: shop}
    »spec:
      »template:
        »spec:
          »containers:
            - »image: "web:${1 + 1}"
              »imagePullPolicy: »Always
              »ports:
                - »protocol: "»TCP"
  EOT
}
"#;
const AFTER: &str =
    "\nresource \"kubernetes_namespace_v1\" \"shop\" {\n  metadata { name = \"shop\" }\n}\n";

#[test]
fn in_hcl() {
    type_out(HCL, "");
}

#[test]
fn in_hcl_above_another_block() {
    type_out(HCL, AFTER);
}

#[test]
fn in_a_heredoc_above_another_block() {
    type_out(YAML, AFTER);
}

#[test]
fn any_text_has_a_word_around_the_cursor_or_no_cursor() {
    let pieces: Vec<_> =
        "a|é|\u{feff}| |\t|\n|\r\n|: |:|- |=|,|#|\"|'|\\|[|]|{|}|(|${|%{|<<E\n|\nE\n"
            .split('|')
            .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..4000 {
        let text: String =
            (0..rng.usize(..14)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        for (name, offset) in ["a.tf", "a.yaml"]
            .into_iter()
            .flat_map(|name| (0..=text.len()).map(move |at| (name, at)))
        {
            let Some(Cursor { word, .. }) = Cursor::at(Path::new(name), &text, offset) else {
                continue;
            };
            assert!(
                text.get(word.clone()).is_some() && (word.start..=word.end).contains(&offset),
                "{text:?} {offset}"
            );
        }
    }
}

fn type_out(script: &str, after: &str) {
    let (mut typed, mut expected) = (String::new(), None);
    for (at, character) in script.char_indices() {
        if character == '»' {
            let rest = &script[at + character.len_utf8()..];
            let word = &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '/').unwrap()];
            expected = Some((word, typed.len() + word.len()));
        } else {
            typed.push(character);
        }
        let editor = Editor::new(&format!("{typed}$0{after}"));
        let (context, path, offset, labels) =
            (editor.context(), &editor.path, editor.offset, editor.labels());
        if let Some((word, _)) = expected.filter(|(_, end)| typed.len() <= *end) {
            assert!(
                labels.iter().any(|label| label == word),
                "no `{word}` after:\n{typed}\n{labels:?}"
            );
        }
        crate::hover(context, path, offset);
        crate::hints(context, path, 0..offset, true);
        crate::lenses(context, path, "shop");
        crate::definitions(context.analysis, path, offset);
        crate::references(context.analysis, path, offset);
    }
}
