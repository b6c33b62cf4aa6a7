//! Says what a unit has checked, and what it has skipped.

use std::collections::BTreeMap;

use kubetf_analysis::coverage::{self, BlockId, Coverage};
use kubetf_analysis::{Skip, SkipCause};
use kubetf_hcl::Batches;
use kubetf_hcl::files::relative;

use super::LiveUnit;

#[derive(Clone, Copy, Debug)]
pub struct CheckedBlock {
    pub coverage: Coverage,
    pub is_on: bool,
}

impl LiveUnit {
    /// Lists the `resource` blocks of the Kubernetes and Helm providers.
    pub fn blocks(&self) -> BTreeMap<BlockId, CheckedBlock> {
        let Some(analysis) = self.analysis() else { return BTreeMap::new() };
        let on = coverage::of(analysis).into_iter().map(|(id, block)| (id, block.level, true));
        let off =
            self.switched_off.blocks.iter().map(|(id, block)| (id.clone(), block.level, false));
        on.chain(off).map(|(id, coverage, is_on)| (id, CheckedBlock { coverage, is_on })).collect()
    }

    /// Lists the skips that come from the spec, then the analysis's, then those of the blocks that
    /// are switched off.
    pub fn skipped(&self) -> Batches<Skip> {
        let Some(analysis) = self.analysis() else { return Batches::default() };
        let spec = self.spec();

        let mut own: Vec<_> = spec.warnings.iter().map(Skip::of_checks).collect();
        own.extend(spec.terragrunt.iter().flat_map(|terragrunt| terragrunt.skips()));

        let files = self.selectable_variable_files();
        if !files.is_empty() && !spec.inputs.var_files_chosen && !analysis.objects.is_empty() {
            let has_environments = !spec.configured_environments().is_empty();
            let flag = if has_environments { "--env" } else { "--var-file" };
            let reason = format!(
                "the variables set in {} are unknown until one is chosen, with {flag} or in the \
                 editor",
                files.join(", ")
            );
            own.push(Skip::of_checks(reason).because(SkipCause::NoVariableFileChosen));
        }
        for file in &analysis.input.evaluation.encrypted_var_files {
            let name = relative(self.folder(), file);
            let reason =
                format!("{name} is encrypted, so the variables that it may set are unknown");
            own.push(Skip::of_checks(reason).because(SkipCause::EncryptedVariableFile));
        }

        let own = own.into_iter().collect();
        let off =
            self.switched_off.blocks.values().filter_map(|block| block.skip.clone()).collect();
        [&own].into_iter().chain(analysis.skipped.batches()).chain([&off]).collect()
    }

    /// Whether `kubetf fetch` may bring the schema of one of the unit's objects.
    pub fn has_missing_schemas(&self) -> bool {
        self.skipped().iter().any(|skip| skip.cause == SkipCause::NoSchema)
    }
}
