//! Tests of parsing, through `Sources`.

use std::path::Path;

use crate::Sources;

#[test]
fn reads_every_kind_of_expression() {
    let text = r#"resource "a" "b" {
  x = !var.a && 1e3 + a.*.b[0] * f(1, [2,3]...) > a[ * ].b.0 ? "${a} %{ if b ~} c %{ else }d%{ endif }" : { for k, v in m : k => v... if v }
  y = {
    a = b
    (c) = provider :: x :: y(1)
    -1 : <<-É
      %{ for a in b }${a}%{ endfor }
    É
  }
  z { a = [for x in y : (x)] }
  w = ""
}
"#;
    let file = Sources::default().parse(Path::new("/main.tf"), text.into());
    assert_eq!(file.errors, []);
    assert!(!format!("{file:?}").contains("Damaged"), "{file:#?}");
    assert_eq!(file.body.blocks[0].body.attributes.len(), 3);
}
