//! Whether an edit to a local, a variable or a file would change something that kubetf does not analyse.
//!
//! A second analysis shows every Kubernetes field that changes, but not a database's size or a provider's host.
//! So references are followed by name, and any that may lead to such a block counts.

use std::path::Path;

use kubetf_hcl::ast::{Attribute, Block, Expr, ExprKind};
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::{Evaluation, Span};

use super::site;

pub(super) fn escapes(evaluation: &Evaluation, touched: &[Span]) -> bool {
    let mut reach = Reach { evaluation, changed: Vec::new() };
    if touched.iter().any(|span| reach.start_at(*span).is_none()) {
        return true;
    }
    let mut done = 0;
    while let Some((folder, names)) = reach.changed.get(done).cloned() {
        let is_affected =
            |value: &Expr| site::references(value).iter().any(|it| it.iter().zip(&names).all(|(a, b)| a == b));
        if reach.modules().filter(|it| it.folder == folder).any(|module| reach.follow(module, &is_affected).is_none()) {
            return true;
        }
        done += 1;
    }
    false
}

/// Its methods give `None` where the change gets out.
struct Reach<'a> {
    evaluation: &'a Evaluation,
    /// What changes, as a reference in that folder starts.
    changed: Vec<(&'a Path, Vec<&'a str>)>,
}

impl<'a> Reach<'a> {
    fn start_at(&mut self, span: Span) -> Option<()> {
        let sources = &self.evaluation.sources;
        let file = sources.locate(span)?.file;
        if sources.file(&file.path).is_none() {
            let name = file.path.file_name()?.to_str()?;
            let reads_it = |value: &Expr| sources.locate(value.span).is_some_and(|at| at.text().contains(name));
            return self.modules().try_for_each(|module| self.follow(module, &reads_it));
        }
        let (attribute, keys) = (site::attribute_around(sources, span), keys_around(self.evaluation, span));
        let Some(block) = site::blocks_around(sources, span).first().copied() else {
            self.add(&self.evaluation.root, [&["var", &*attribute?.name.text], &keys[..]].concat());
            return Some(());
        };
        let module = self.modules().find(|module| module.files.iter().any(|it| it.source.path == file.path))?;
        self.pass_on(module, block, attribute, &keys)
    }

    fn follow(&mut self, module: &'a Module, is_affected: &dyn Fn(&Expr) -> bool) -> Option<()> {
        for block in module.files.iter().flat_map(|file| &file.body.blocks).filter(|it| it.kind.text != "variable") {
            let arguments = block.body.attributes.iter().filter(|attribute| attribute.name.text != "depends_on");
            for attribute in arguments.filter(|attribute| is_affected(&attribute.value)) {
                self.pass_on(module, block, Some(attribute), &[])?;
            }
            if block.body.blocks.iter().any(|inner| inner.body.values().into_iter().any(is_affected)) {
                self.pass_on(module, block, None, &[])?;
            }
        }
        Some(())
    }

    /// Notes that an argument of a top-level block changes, at `keys` inside its value.
    fn pass_on(
        &mut self,
        module: &'a Module,
        block: &'a Block,
        at: Option<&'a Attribute>,
        keys: &[&'a str],
    ) -> Option<()> {
        let label = block.labels.first().map_or("", |label| &label.text);
        let calls = self.evaluation.calls.iter();
        match (block.kind.text.as_str(), at.map(|attribute| attribute.name.text.as_str())) {
            ("locals", Some(name)) => self.add(&module.folder, [&["local", name], keys].concat()),
            ("variable", Some("default")) => self.add(&module.folder, [&["var", label], keys].concat()),
            ("variable", _) => self.add(&module.folder, vec!["var", label]),
            ("module", Some("count" | "for_each")) => return None,
            ("module", Some(name)) => {
                let call = calls.clone().find(|call| call.block.span == block.span)?;
                self.add(call.folder.as_ref().ok()?, [&["var", name], keys].concat());
            }
            ("output", _) => {
                for call in calls.filter(|call| call.folder.as_ref() == Ok(&module.folder)) {
                    let caller = self.evaluation.modules.iter().find(|caller| caller.path == call.caller)?;
                    self.add(&caller.folder, vec!["module", &call.name, label]);
                }
            }
            ("check" | "import", _) => {}
            ("resource", _) if kubetf_provider::handles(label) => {}
            ("data", _) if label.starts_with("kubectl_") => {
                self.add(&module.folder, vec!["data", label, &block.labels.get(1)?.text]);
            }
            _ => return None,
        }
        Some(())
    }

    fn add(&mut self, folder: &'a Path, names: Vec<&'a str>) {
        let change = (folder, names);
        if !self.changed.contains(&change) {
            self.changed.push(change);
        }
    }

    /// One instance for each folder.
    fn modules(&self) -> impl Iterator<Item = &'a Module> + use<'a> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.evaluation.modules.iter().filter(move |module| seen.insert(&module.folder))
    }
}

/// The keys that lead to the span through the object literals that open an attribute's value.
fn keys_around(evaluation: &Evaluation, span: Span) -> Vec<&str> {
    let key_towards = |outer| -> Option<&str> {
        let &Expr { kind: ExprKind::Object(ref items), .. } = outer else { return None };
        match &items.iter().find(|item| item.key.span.start <= span.start && span.end <= item.value.span.end)?.key.kind
        {
            ExprKind::String(key) => Some(key),
            _ => None,
        }
    };
    site::expressions_around(&evaluation.sources, span).into_iter().map_while(key_towards).collect()
}
