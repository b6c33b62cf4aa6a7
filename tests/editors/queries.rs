//! Every Tree-sitter query in `queries/` compiles, and captures the right nodes.

use kubetf_testkit::{Project, tools};
use tree_sitter::{Parser, Query, QueryCursor, StreamingIterator};

use crate::{neovim, terminal_editors};

pub const SAMPLE: &str = r#"resource "kubernetes_manifest" "shop" {
  manifest = {
    apiVersion = "v1"
    "kind"     = "Namespace"
    metadata   = { name = "store", labels = { name = "plain", kind = "other" } }
  }
}
resource "kubectl_manifest" "indented" {
  yaml_body = <<-EOT
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "${var.name}"}
  EOT
}
resource "kubectl_manifest" "flush" {
  yaml_body = <<EOT
flushKey: flushValue
EOT
}
resource "kubernetes_secret_v1" "login" {
  metadata {
    name = "typed"
  }
}
"#;

fn captures(file: &str, name: &str) -> Vec<&'static str> {
    let language = tree_sitter_hcl::LANGUAGE.into();
    let mut parser = Parser::new();
    parser.set_language(&language).unwrap();
    let tree = parser.parse(SAMPLE, None).unwrap();
    let source = std::fs::read_to_string(tools::repository().join("queries").join(file)).unwrap();
    let query = Query::new(&language, &source).unwrap_or_else(|error| panic!("{file}: {error}"));
    let index = query.capture_index_for_name(name).unwrap();

    let mut cursor = QueryCursor::new();
    let mut matches = cursor.matches(&query, tree.root_node(), SAMPLE.as_bytes());
    let mut found = Vec::new();
    while let Some(matched) = matches.next() {
        found.extend(matched.nodes_for_capture_index(index).map(|node| &SAMPLE[node.byte_range()]));
    }
    found
}

#[test]
fn highlights_mark_only_the_api_version_kind_and_name() {
    for (file, version) in [("hcl/highlights.scm", "module"), ("helix/highlights.scm", "namespace")]
    {
        assert_eq!(captures(file, version), ["v1"]);
        assert_eq!(captures(file, "type"), ["Namespace"]);
        assert_eq!(captures(file, "label"), ["store", "typed"]);
    }
}

#[test]
fn text_objects_are_whole_resources() {
    for (file, name) in
        [("hcl/textobjects.scm", "resource.outer"), ("helix/textobjects.scm", "class.around")]
    {
        assert_eq!(captures(file, name).join("\n"), SAMPLE.trim_end());
    }
    assert_eq!(captures("hcl/textobjects.scm", "manifest.outer").len(), 1);
}

#[test]
fn heredocs_are_injected() {
    assert_eq!(captures("hcl/injections.scm", "injection.content").len(), 2);
    assert_eq!(captures("helix/injections.scm", "injection.content"), ["flushKey: flushValue"]);
}

#[test]
fn the_neovim_plugin_loads_the_queries_and_parses_an_indented_heredoc() {
    let Some(editors) = terminal_editors() else { return };
    let lua = format!(
        "
local grammars = [[{}]]
for language, grammar in pairs({{ hcl = 'hcl', terraform = 'hcl', yaml = 'yaml' }}) do
  assert(vim.treesitter.language.add(language, {{ path = grammars .. '/' .. grammar .. '.so', symbol_name = grammar }}))
end
vim.cmd.edit('main.tf')
for _, language in ipairs({{ 'hcl', 'terraform' }}) do
  assert(vim.list_contains(vim.treesitter.query.get(language, 'highlights').captures, 'label'))
  assert(vim.list_contains(vim.treesitter.query.get(language, 'textobjects').captures, 'resource.outer'))
  local parser = vim.treesitter.get_parser(0, language)
  parser:parse(true)
  local keys = {{}}
  for _, tree in pairs(parser:children().yaml:trees()) do
    assert(not tree:root():has_error())
    for _, key in vim.treesitter.query.parse('yaml', '(block_mapping_pair key: (_) @key)'):iter_captures(tree:root(), 0) do
      table.insert(keys, vim.treesitter.get_node_text(key, 0))
    end
  end
  io.write(table.concat(vim.fn.sort(keys), ' '), '\\n')
end",
        editors.join("libexec/helix/runtime/grammars").display()
    );
    let keys = neovim::headless(Project::new().write("main.tf", SAMPLE), &editors, &lua).ok();
    assert_eq!(keys, "apiVersion flushKey kind metadata\n".repeat(2));
}
