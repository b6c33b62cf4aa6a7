//! The program that runs a unit, and what kubetf gives up on when that is a wrapper which it cannot
//! read.

use crate::discovery::Wrapper;

#[derive(Clone)]
pub(crate) struct Runner {
    /// The Terraform or OpenTofu program that the settings name.
    pub program: Option<String>,
    /// The Terragrunt program that the settings name.
    pub terragrunt_program: Option<String>,
    /// The unit's environment names a workspace.
    pub names_workspace: bool,
    pub wrapper: Option<Wrapper>,
}

/// What the unit's files do not tell, because the program that runs it supplies that.
#[derive(Clone, Default)]
pub struct Unknowns {
    /// The variables and the workspace are unknown, and the environments cannot be listed. When a
    /// fix is judged, one unit of this name takes the place of them all.
    pub(crate) environments: Option<String>,
    /// Why the `provider` blocks do not say which cluster Terraform uses.
    pub(crate) providers: Option<String>,
    /// Why the state cannot be found.
    pub(crate) state: Option<String>,
    /// Why kubetf cannot run an init, a plan or an apply.
    pub why_no_jobs: Option<String>,
}

impl Runner {
    pub fn unknowns(&self) -> Unknowns {
        let Some(wrapper) = self.wrapper.map(Wrapper::name) else { return Unknowns::default() };
        Unknowns {
            environments: Some(format!("every {wrapper} unit")),
            providers: Some(format!(
                "{wrapper} drives this root, so its provider's settings are not known: choose a \
                 context"
            )),
            state: Some(format!("{wrapper} keeps this root's state")),
            why_no_jobs: Some(format!(
                "{wrapper} drives this root, and supplies variables and a backend that kubetf \
                 cannot see: run {wrapper} itself"
            )),
        }
    }
}
