//! The expressions in the user's own modules that read a resource's live object, such as
//! `kubernetes_manifest.web.object.metadata.annotations["ready"]`.

use kubetf_hcl::ast::{Expr, ExprKind};
use kubetf_hcl::references::{self, Accessor, Reference, ReferenceIndex, Target};
use kubetf_hcl::{Evaluation, ResourceMode, Span, Symbol};
use kubetf_kubernetes::{FieldPath, Step};
use rustc_hash::FxHashSet;

use crate::context::RootContext;
use crate::dependency::Dependencies;
use crate::object::Object;

#[derive(Clone, Debug)]
pub(crate) struct ObjectReadIndex(ReferenceIndex<ObjectRead>);

#[derive(Clone, Debug)]
pub(crate) struct ObjectRead {
    /// The field that is read, as far as its keys are written out.
    pub path: FieldPath,
    pub span: Span,
}

impl Default for ObjectReadIndex {
    fn default() -> ObjectReadIndex {
        ObjectReadIndex(ReferenceIndex::new(as_object_read))
    }
}

impl ObjectReadIndex {
    pub fn update(&mut self, evaluation: &Evaluation, changed: &mut Dependencies) {
        let mut folders = FxHashSet::default();
        let mut files = Vec::new();
        for module in &evaluation.modules {
            if !module.is_remote && folders.insert(module.folder.as_os_str()) {
                files.extend_from_slice(&module.files);
            }
        }
        for symbol in self.0.update(files) {
            changed.insert(symbol);
        }
    }

    /// The reads of the object's `resource` block, from the module that has the block.
    pub fn of(&self, object: &Object, cx: &RootContext<'_>) -> Vec<&ObjectRead> {
        let address = object.address();
        let symbol =
            Symbol::Resource(address.mode, address.resource_type.clone(), address.name.clone());
        cx.recorder().record(&symbol);

        let mut reads = Vec::new();
        for (file, read) in self.0.get(symbol) {
            if cx.path_of(object.header()).is_some_and(|own| own.parent() == file.parent()) {
                reads.push(read);
            }
        }
        reads
    }
}

fn as_object_read(reference: &Reference<'_>) -> Option<ObjectRead> {
    let attribute = kubetf_provider::object_attribute(reference.root)?;
    // An error inside `try`, or in a branch that is not taken, does not fail the run.
    if reference.may_be_guarded {
        return None;
    }
    let (Target::Declared(Symbol::Resource(ResourceMode::Managed, ..)), steps) =
        reference.target()?
    else {
        return None;
    };

    // An instance key may come before the attribute.
    let start =
        steps.iter().take(2).position(|step| step.name().is_some_and(|name| name == attribute))?;
    let mut read = ObjectRead { path: FieldPath::default(), span: steps[start].span };
    for step in &steps[start + 1..] {
        let Some(literal) = literal_step(step) else { break };
        read.path.0.push(literal);
        read.span = step.span;
    }
    Some(read)
}

fn literal_step(step: &references::Step<'_>) -> Option<Step> {
    if let Accessor::Index(Expr { kind: ExprKind::Number(index), .. }) = step.accessor {
        return index.to_string().parse().ok().map(Step::Index);
    }
    Some(Step::Key(step.name()?.clone()))
}
