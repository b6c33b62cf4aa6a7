//! Supplies the analysis with the charts of a unit's Helm releases, and with their renders.
//!
//! Finding a chart only reads files, and is a part of every evaluation. Rendering and downloading
//! run `helm`, so they need trust, and happen in the background.

mod archives;
mod found;
mod tasks;

pub(crate) use self::archives::ArchiveCache;
pub(crate) use self::found::FoundCharts;
pub(crate) use self::tasks::{ChartTasks, Finished, HelmRunner, NO_HELM};
pub use self::tasks::{Fetched, PendingFetch};
