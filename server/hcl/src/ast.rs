//! The syntax tree of native and JSON Terraform files. Operators are grouped as in Terraform.

mod items;

use std::sync::Arc;

use bigdecimal::BigDecimal;
use smol_str::SmolStr;

pub use self::items::Items;
use crate::span::{SourceFile, Span};

#[derive(Debug)]
pub struct File {
    pub source: Arc<SourceFile>,
    /// A top-level block whose text has not changed keeps its `Arc` and its anchor from one parse
    /// to the next.
    pub body: Body,
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    /// The text may be valid, but it exceeds one of the limits in [`crate::syntax`].
    pub exceeds_limit: bool,
}

/// A template file. If it has errors, its only part is an invalid interpolation.
#[derive(Debug)]
pub struct Template {
    pub parts: Vec<TemplatePart>,
    pub span: Span,
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Arc<Block>>,
    /// A syntax error may hide more items.
    pub has_syntax_errors: bool,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name.text == name)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Block>> {
        self.blocks.iter().filter(move |block| block.kind.text == kind)
    }

    /// Returns the first nested block of a type.
    pub fn block(&self, kind: &str) -> Option<&Arc<Block>> {
        self.blocks.iter().find(|block| block.kind.text == kind)
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Name,
    pub labels: Vec<Name>,
    pub body: Body,
    /// The span from the block's type to its last label.
    pub header: Span,
    /// The span from the block's type to its closing brace.
    pub span: Span,
}

impl Block {
    /// Returns the `port` of `dynamic "port"`, or `None` for any other kind of block.
    pub fn dynamic_label(&self) -> Option<&Name> {
        if self.kind.text == "dynamic" { self.labels.first() } else { None }
    }

    /// Returns the type of the blocks that a `dynamic` block generates, or else the block's own.
    pub fn generated_type(&self) -> &SmolStr {
        &self.dynamic_label().unwrap_or(&self.kind).text
    }
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub text: SmolStr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// The expression has a syntax error, and evaluates to unknown.
    Invalid,
    Null,
    Bool(bool),
    Number(Arc<BigDecimal>),
    /// A quoted string with no interpolation, or a bare object key.
    String(SmolStr),
    Template(Vec<TemplatePart>),
    Tuple(Items<Expr>),
    /// An item with a syntax error has an invalid key.
    Object(Items<ObjectItem>),
    Variable(SmolStr),
    Attribute(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    /// The list, and the traversal that is applied to each element. That traversal starts at
    /// [`ExprKind::SplatItem`].
    Splat(Box<Expr>, Box<Expr>),
    SplatItem,
    Call(Box<Call>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    For(Box<For>),
    Parens(Box<Expr>),
}

#[derive(Clone, Debug)]
pub struct ObjectItem {
    pub key: Expr,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// The name includes the namespace, as in `provider::kubernetes::manifest_decode`.
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub expands_last_argument: bool,
}

impl Call {
    /// A built-in function may be called with or without the namespace `core`.
    pub fn plain_name(&self) -> &str {
        self.name.text.strip_prefix("core::").unwrap_or(&self.name.text)
    }
}

#[derive(Clone, Debug)]
pub struct For {
    pub key_name: Option<Name>,
    pub value_name: Name,
    pub collection: Expr,
    /// Only a `for` that builds an object has a key.
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    /// The value is followed by `...`, which groups the values of equal keys.
    pub is_grouped: bool,
}

#[derive(Clone, Debug)]
pub enum TemplatePart {
    /// Escapes, `~` and heredoc indentation are already applied. A literal holds at most one source
    /// line.
    Literal(SmolStr, Span),
    Interpolation(Expr),
    If {
        condition: Box<Expr>,
        then: Vec<TemplatePart>,
        otherwise: Vec<TemplatePart>,
    },
    For {
        key_name: Option<Name>,
        value_name: Name,
        collection: Box<Expr>,
        body: Vec<TemplatePart>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Not,
    Negate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}
