//! Finds the references to a module's resources.

use kubetf_hcl::ast::Name;
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::references::{Reference, ReferenceIndex};
use kubetf_hcl::{ResourceMode, Span, Symbol};
use smol_str::SmolStr;

pub(super) struct ResourceUses(ReferenceIndex<Use>);

/// One reference to a resource.
#[derive(Clone)]
pub(super) struct Use {
    /// Where the reference names the resource's type.
    pub resource_type: Span,
    /// The attribute that is read from the resource or from one of its instances.
    pub attribute: Option<Name>,
    /// The name of the argument that holds the reference.
    pub argument: SmolStr,
}

impl ResourceUses {
    pub fn in_module(module: &Module) -> ResourceUses {
        let mut index = ReferenceIndex::new(Use::of);
        index.update(module.files.clone());
        ResourceUses(index)
    }

    pub fn of(&self, resource_type: &Name, name: &Name) -> Vec<Use> {
        let symbol =
            Symbol::Resource(ResourceMode::Managed, resource_type.text.clone(), name.text.clone());
        self.0.get(symbol).map(|(_, found)| found.clone()).collect()
    }
}

impl Use {
    fn of(reference: &Reference<'_>) -> Option<Use> {
        let resource_type = match reference.root.as_str() {
            "var" | "local" | "module" | "data" => return None,
            // `resource.TYPE.NAME` is another spelling of `TYPE.NAME`.
            "resource" => reference.steps.first()?.attribute()?.span,
            _ => reference.root_span,
        };
        Some(Use {
            resource_type,
            attribute: reference.attribute_of_target().cloned(),
            argument: reference.argument?.text.clone(),
        })
    }
}
