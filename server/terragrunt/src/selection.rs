//! Which parts of a variable an expression reads, so that only those are evaluated.

use kubetf_hcl::ast::Expr;
use kubetf_hcl::references;

/// Paths of names. An empty path selects everything.
pub(crate) struct Selection<'a>(Vec<Vec<&'a str>>);

impl<'a> Selection<'a> {
    pub fn everything() -> Selection<'a> {
        Selection(vec![Vec::new()])
    }

    pub fn read_by(expr: &'a Expr) -> Selection<'a> {
        let references = references::in_expr(expr);
        let free = references.iter().filter(|reference| !reference.is_bound);
        Selection(free.map(|reference| reference.names().collect()).collect())
    }

    /// Returns what is selected inside one key, or `None` if nothing is.
    pub fn inside(&self, key: &str) -> Option<Selection<'a>> {
        let mut paths = Vec::new();
        for path in &self.0 {
            match path.split_first() {
                None => return Some(Selection::everything()),
                Some((first, rest)) if *first == key => paths.push(rest.to_vec()),
                Some(_) => {}
            }
        }
        if paths.is_empty() { None } else { Some(Selection(paths)) }
    }
}
