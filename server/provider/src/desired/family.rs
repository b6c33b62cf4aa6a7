//! The resource families. This module is private, so other crates cannot name a family.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Manifest,
    Typed,
    /// The resource manages some fields of an object that something else creates.
    Partial,
    Kubectl,
    /// A `helm_release` itself.
    Release,
    /// An object of a release's chart.
    Rendered,
}
