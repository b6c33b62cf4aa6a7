//! References: the places where an expression reads a name, such as `var.size` or
//! `kubernetes_manifest.web.object.status`.
//!
//! [`Target::of`] is the only code that decides what a name means, and the evaluator uses it too.
//! [`in_expr`] and [`in_block`] list references, and a [`ReferenceIndex`] keeps those of many files
//! up to date. All of this reads syntax only, so it does not know whether a target is declared.

mod index;
mod visitor;

#[cfg(test)]
mod tests;

use smol_str::SmolStr;

pub use self::index::ReferenceIndex;
use self::visitor::Visitor;
use crate::address::ResourceMode;
use crate::ast::{Block, Expr, ExprKind, Name};
use crate::span::Span;
use crate::symbol::Symbol;

/// A name with all the attributes and indexes that follow it: `local.ports["http"].number`.
/// Parentheses and splats end a reference.
#[derive(Clone, Debug)]
pub struct Reference<'a> {
    /// The first name, such as `var`, `local` or a resource type.
    pub root: &'a SmolStr,
    pub root_span: Span,
    /// Everything after the root, the rest of the target's name included.
    pub steps: Vec<Step<'a>>,
    /// The root is the variable of an enclosing `for` or the iterator of a `dynamic` block.
    pub is_bound: bool,
    /// The reference is in a place where Terraform may skip it or catch its failure: in `try` or
    /// `can`, a branch of a conditional, a template directive, a splat, a key, or the condition of
    /// a `for`.
    pub may_be_guarded: bool,
    /// The name of the argument that holds the reference. Only [`in_block`] sets it.
    pub argument: Option<&'a Name>,
}

/// One `.name` or `[key]` of a reference.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub accessor: Accessor<'a>,
    /// The span runs from the reference's root to the end of this step.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Accessor<'a> {
    Attribute(&'a Name),
    Index(&'a Expr),
}

/// What the first names of a reference stand for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A variable, local, module call, resource or data source.
    Declared(Symbol),
    EphemeralResource,
    /// An attribute of `each`, `count` or `self`.
    CurrentInstance,
    /// An attribute of `path`, `terraform` or `tofu`.
    Builtin,
}

/// Lists the references in an expression in source order, those inside index keys included.
pub fn in_expr(expr: &Expr) -> Vec<Reference<'_>> {
    let mut references = Vec::new();
    Visitor::new(|reference| references.push(reference)).expr(expr, false);
    references
}

/// Lists the references in a top-level block: those of its arguments, then those of its nested
/// blocks. The addresses in `moved`, `removed` and `import` blocks are not references.
pub fn in_block(block: &Block) -> Vec<Reference<'_>> {
    let mut references = Vec::new();
    Visitor::new(|reference| references.push(reference)).top_level_block(block);
    references
}

impl Target {
    /// Classifies `root` followed by exactly these attributes. Returns `None` if they are too few
    /// or too many to name a target. The caller must know that no loop binds `root`.
    pub fn of(root: &SmolStr, attributes: &[&Name]) -> Option<Target> {
        let symbol = match (root.as_str(), attributes) {
            ("var", [name]) => Symbol::Variable(name.text.clone()),
            ("local", [name]) => Symbol::Local(name.text.clone()),
            ("module", [name]) => Symbol::ModuleCall(name.text.clone()),
            ("data", [resource_type, name]) => {
                resource(ResourceMode::Data, &resource_type.text, name)
            }
            ("resource", [resource_type, name]) => {
                resource(ResourceMode::Managed, &resource_type.text, name)
            }
            ("data" | "resource", _) => return None,
            ("ephemeral", [_]) => return Some(Target::EphemeralResource),
            ("each" | "count" | "self", [_]) => return Some(Target::CurrentInstance),
            ("path" | "terraform" | "tofu", [_]) => return Some(Target::Builtin),
            (_, [name]) => resource(ResourceMode::Managed, root, name),
            _ => return None,
        };
        Some(Target::Declared(symbol))
    }
}

fn resource(mode: ResourceMode, resource_type: &SmolStr, name: &Name) -> Symbol {
    Symbol::Resource(mode, resource_type.clone(), name.text.clone())
}

impl<'a> Reference<'a> {
    /// Reads the whole of `expr` as one reference. It knows nothing of the expression's
    /// surroundings, so the result is neither bound nor guarded.
    pub fn of(mut expr: &'a Expr) -> Option<Reference<'a>> {
        let mut steps = Vec::new();
        let root = loop {
            let (base, accessor) = match &expr.kind {
                ExprKind::Variable(root) => break root,
                ExprKind::Attribute(base, name) => (base, Accessor::Attribute(name)),
                ExprKind::Index(base, key) => (base, Accessor::Index(key)),
                _ => return None,
            };
            steps.push(Step { accessor, span: expr.span });
            expr = base;
        };
        steps.reverse();

        Some(Reference {
            root,
            root_span: expr.span,
            steps,
            is_bound: false,
            may_be_guarded: false,
            argument: None,
        })
    }

    pub fn span(&self) -> Span {
        self.steps.last().map_or(self.root_span, |step| step.span)
    }

    /// Returns what the reference names, and the steps after that name. Returns `None` for a
    /// loop's variable and for an incomplete name such as `data.kubernetes_secret`.
    pub fn target(&self) -> Option<(Target, &[Step<'a>])> {
        if self.is_bound {
            return None;
        }
        let first = self.steps.first()?.attribute()?;
        if let Some(target) = Target::of(self.root, &[first]) {
            return Some((target, &self.steps[1..]));
        }
        let second = self.steps.get(1)?.attribute()?;
        Some((Target::of(self.root, &[first, second])?, &self.steps[2..]))
    }

    /// Returns the declaration that the reference names, if it names one.
    pub fn symbol(&self) -> Option<Symbol> {
        match self.target()? {
            (Target::Declared(symbol), _) => Some(symbol),
            _ => None,
        }
    }

    /// Returns the first attribute that is read from the target or from one of its instances. For
    /// `module.app["a"].url` that is the output `url`.
    pub fn attribute_of_target(&self) -> Option<&'a Name> {
        let (_, steps) = self.target()?;
        steps.iter().find_map(Step::attribute)
    }

    /// Returns the root and the steps as far as they are written out as names.
    /// `local.a["b"][count.index].c` gives `local`, `a` and `b`.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        let steps = self.steps.iter().map_while(Step::name);
        std::iter::once(self.root).chain(steps).map(SmolStr::as_str)
    }
}

impl<'a> Step<'a> {
    /// Returns the `name` of `.name`.
    pub fn attribute(&self) -> Option<&'a Name> {
        match self.accessor {
            Accessor::Attribute(name) => Some(name),
            Accessor::Index(_) => None,
        }
    }

    /// Returns the `name` of `.name` or of `["name"]`.
    pub fn name(&self) -> Option<&'a SmolStr> {
        match self.accessor {
            Accessor::Attribute(name) => Some(&name.text),
            Accessor::Index(Expr { kind: ExprKind::String(key), .. }) => Some(key),
            Accessor::Index(_) => None,
        }
    }
}
