//! How far evaluation goes before it gives up with a `limit` finding. `docs/terraform.md` states
//! the same numbers.

/// The stack that a thread needs for the deepest configuration within these limits. Little of it is
/// ever touched.
pub const STACK_SIZE: usize = 64 << 20;

/// The depth of nested expressions, counted through every reference and template that leads to
/// them.
pub(crate) const MAX_NESTING: usize = 4_000;
pub(crate) const MAX_MODULE_DEPTH: usize = 32;
pub(crate) const MAX_MODULE_INSTANCES: usize = 10_000;
/// The instances of one resource or module call.
pub(crate) const MAX_BLOCK_INSTANCES: usize = 10_000;
/// The instances of all evaluated resources in one root module.
pub(crate) const MAX_INSTANCES: usize = 50_000;

/// Work is counted in bytes handled. Evaluating one expression counts as this many.
pub(crate) const STEP: usize = 64;
/// The steps for one local, variable, output or instance.
pub(crate) const MAX_STEPS: usize = 3_000_000;
/// The steps for one root module.
pub(crate) const MAX_ROOT_STEPS: usize = 6_000_000;
