//! Where a module's expressions name its resources.

use kubetf_hcl::Span;
use kubetf_hcl::ast::{Body, Expr, ExprKind, Name};
use kubetf_hcl::evaluation::Module;
use rustc_hash::FxHashMap;

/// By the resource's type and name.
pub(super) struct Uses<'a>(FxHashMap<(&'a str, &'a str), Vec<Use<'a>>>);

pub(super) struct Use<'a> {
    pub resource_type: Span,
    /// What is read from the resource or from one of its instances.
    pub attribute: Option<&'a Name>,
    /// The argument that holds the expression.
    pub argument: &'a str,
}

impl<'a> Uses<'a> {
    /// Leaves out the addresses in `moved`, `removed` and `import`, which are not references.
    pub fn in_module(module: &'a Module) -> Uses<'a> {
        let mut uses = Uses(FxHashMap::default());
        for block in super::blocks(module) {
            match block.kind.text.as_str() {
                "moved" | "removed" => {}
                "import" => uses.in_body(&block.body, Some("to")),
                _ => uses.in_body(&block.body, None),
            }
        }
        uses
    }

    pub fn of(&self, resource_type: &'a str, name: &'a str) -> &[Use<'a>] {
        self.0.get(&(resource_type, name)).map_or(&[], Vec::as_slice)
    }

    fn in_body(&mut self, body: &'a Body, except: Option<&str>) {
        for attribute in
            body.attributes.iter().filter(|attribute| Some(attribute.name.text.as_str()) != except)
        {
            self.in_expression(&attribute.value, &attribute.name.text, None);
        }
        body.blocks.iter().for_each(|block| self.in_body(&block.body, None));
    }

    /// `attribute` is what the enclosing expression reads from this one.
    fn in_expression(
        &mut self,
        expression: &'a Expr,
        argument: &'a str,
        attribute: Option<&'a Name>,
    ) {
        match &expression.kind {
            ExprKind::Attribute(base, name) => match &base.kind {
                ExprKind::Variable(resource_type) => {
                    let found = Use { resource_type: base.span, attribute, argument };
                    self.0.entry((resource_type, &name.text)).or_default().push(found);
                }
                _ => self.in_expression(base, argument, Some(name)),
            },
            ExprKind::Index(base, key) => {
                self.in_expression(base, argument, attribute);
                self.in_expression(key, argument, None);
            }
            _ => expression
                .children()
                .into_iter()
                .for_each(|child| self.in_expression(child, argument, None)),
        }
    }
}
