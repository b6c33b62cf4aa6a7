//! Lets an editor show the findings of its open files before a long analysis has ended.

use std::path::Path;

use kubetf_analysis::AnalysisInput;
use kubetf_hcl::cancellation::{Cancellation, Cancelled};

use super::LiveUnit;

pub struct OpenFiles<'a> {
    pub contains: &'a dyn Fn(&Path) -> bool,
    /// Shows the unit's findings in these files. Those in its other files are still out of date.
    pub show_early: &'a mut dyn FnMut(&LiveUnit),
}

impl LiveUnit {
    pub(super) fn analyse_early(
        &mut self,
        input: &AnalysisInput,
        open: OpenFiles<'_>,
        cancellation: &Cancellation,
    ) -> Result<(), Cancelled> {
        if let Some(early) =
            cancellation.run(|| self.unit.with_early_analysis(input, open.contains))?
        {
            let unit = std::mem::replace(&mut self.unit, early);
            (open.show_early)(self);
            self.unit = unit;
        }
        Ok(())
    }
}
