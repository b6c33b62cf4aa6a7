//! The outputs of one object's checks. A check runs again only when something that it has read
//! changes, or when the object's dry run gets another response.

use std::sync::Arc;

use kubetf_finding::Severity;
use kubetf_hcl::ByAddress;
use kubetf_kubernetes::Live;
use kubetf_kubernetes::snapshot::{DryRunRequest, DryRunResponse, Unobserved};

use super::output::OutputBuilder;
use crate::check::{Check, CheckContext, CheckFn, CheckInputs, CheckOutput, DryRun};
use crate::checked_object::CheckedObject;
use crate::context::{Reads, RootContext};
use crate::dependency::Dependencies;
use crate::object::Object;
use crate::precedence::{self, Group};

#[derive(Clone, Debug)]
pub(super) struct Results {
    pub checked: Arc<CheckedObject>,
    outputs: Outputs,
    dry_run: Option<Box<DryRunResults>>,
}

#[derive(Clone, Debug)]
struct DryRunResults {
    request: Arc<DryRunRequest>,
    /// The request is to be sent, since the server can answer it now.
    is_possible: bool,
    /// What was read to decide that, and to find the response.
    reads: Arc<Reads>,
    response: Option<ByAddress<DryRunResponse>>,
    outputs: Outputs,
}

/// The outputs of some checks, each with the check's position in the list. A check that has neither
/// reported nor read anything is left out, since it would do the same again.
#[derive(Clone, Debug, Default)]
struct Outputs(Vec<(usize, Arc<CheckOutput>)>);

impl Results {
    /// Runs all checks if there are no `previous` results for this object, and else the stale ones.
    pub fn update(
        previous: Option<Results>,
        object: &Arc<Object>,
        inputs: &CheckInputs<'_>,
        checks: &[Check],
        changed: &Dependencies,
    ) -> Results {
        let runner = Runner { inputs, checks, object, dry_run: None };
        let mut results = match previous {
            Some(mut results) => {
                runner.run_stale(&mut results.outputs, changed);
                results
            }
            None => Results::new(&runner),
        };
        if let Some(dry_run) = &mut results.dry_run {
            dry_run.update(&runner, changed);
        }
        results
    }

    pub fn add_to(&self, output: &mut OutputBuilder<'_>, checks: &[Check]) {
        let mut outputs: Vec<_> = self.outputs.0.iter().collect();
        if let Some(dry_run) = &self.dry_run {
            outputs.extend(&dry_run.outputs.0);
            outputs.sort_by_key(|(position, _)| *position);
            output.add_reads(&dry_run.reads);
            if dry_run.is_possible {
                output.add_dry_run(&self.checked, &dry_run.request);
            }
        }

        output.add_object(&self.checked);
        output.add_findings(&self.checked, &groups(outputs.iter().copied(), checks));
        for (_, check_output) in outputs {
            output.add_skips(&check_output.skips);
            output.add_reads(&check_output.reads);
        }
    }

    fn new(runner: &Runner<'_>) -> Results {
        let object = runner.object;
        let outputs = runner.run_all();

        // A check that has read nothing depends on the object alone, so its findings last as long
        // as the object does.
        let own = outputs.0.iter().filter(|(_, output)| output.reads.dependencies.is_empty());
        let findings = precedence::by_default(object, &groups(own, runner.checks));

        // A dry run would only confirm an error that is known already.
        let has_error = findings.iter().any(|finding| finding.severity == Severity::Error);
        let is_dry_run_wanted = runner.inputs.facts().options.dry_run && !has_error;
        let request = if is_dry_run_wanted { object.dry_run_request() } else { None };
        Results {
            checked: Arc::new(CheckedObject::new(object.clone(), findings)),
            outputs,
            dry_run: request.map(|request| Box::new(DryRunResults::new(request))),
        }
    }
}

impl DryRunResults {
    fn new(request: DryRunRequest) -> DryRunResults {
        DryRunResults {
            request: Arc::new(request),
            is_possible: false,
            reads: Arc::default(),
            response: None,
            outputs: Outputs::default(),
        }
    }

    fn update(&mut self, runner: &Runner<'_>, changed: &Dependencies) {
        let cx = RootContext::new(runner.inputs.facts());
        self.is_possible = !lacks_namespace(&cx, runner.object);
        let response = cx.dry_run_response(&runner.object.instance().provider, self.request.id);
        self.reads = Arc::new(cx.finish());

        let previous = self.response.take();
        match response {
            Some(response) if self.is_possible => {
                self.response = Some(ByAddress(response.clone()));
                let dry_run = Some(DryRun { sent: &self.request.body, response });
                let runner = Runner { dry_run, ..*runner };
                if self.response == previous {
                    runner.run_stale(&mut self.outputs, changed);
                } else {
                    self.outputs = runner.run_all();
                }
            }
            _ => self.outputs = Outputs::default(),
        }
    }
}

/// The server refuses everything in a namespace that this apply has yet to create. A namespace that
/// may not be read is taken to exist.
fn lacks_namespace(cx: &RootContext<'_>, object: &Object) -> bool {
    let Some(namespace) = object.required_namespace() else { return false };
    let live = cx.live(&object.instance().provider, &namespace);
    !matches!(live, Live::Present(_) | Live::Unobserved(Unobserved::Refused(_)))
}

/// Runs the checks of an object, or with `dry_run` the checks of its dry run.
struct Runner<'a> {
    inputs: &'a CheckInputs<'a>,
    checks: &'a [Check],
    object: &'a Arc<Object>,
    dry_run: Option<DryRun<'a>>,
}

impl Runner<'_> {
    fn run_all(&self) -> Outputs {
        let mut outputs = Vec::new();
        let mut cx = self.inputs.context();
        for (position, check) in self.checks.iter().enumerate() {
            self.run(check, &cx);
            // Most checks leave the context as it was, so it serves the next one too.
            if cx.is_used() {
                outputs.push((position, self.finish(cx)));
                cx = self.inputs.context();
            }
        }
        outputs.shrink_to_fit();
        Outputs(outputs)
    }

    fn run_stale(&self, outputs: &mut Outputs, changed: &Dependencies) {
        for (position, output) in &mut outputs.0 {
            if output.reads.dependencies.intersects(changed) {
                let cx = self.inputs.context();
                self.run(&self.checks[*position], &cx);
                *output = self.finish(cx);
            }
        }
    }

    fn run(&self, check: &Check, cx: &CheckContext<'_>) {
        match (check.run, &self.dry_run) {
            (CheckFn::Object(run), None) => run(cx, self.object),
            (CheckFn::DryRun(run), Some(dry_run)) => run(cx, self.object, dry_run),
            _ => {}
        }
    }

    fn finish(&self, cx: CheckContext<'_>) -> Arc<CheckOutput> {
        let mut output = cx.finish();
        for finding in &mut output.findings {
            self.object.qualify(finding);
            finding.fixes.shrink_to_fit();
        }
        // Thousands of these are kept, and most hold one finding with one fix.
        output.findings.shrink_to_fit();
        Arc::new(output)
    }
}

fn groups<'a>(
    outputs: impl Iterator<Item = &'a (usize, Arc<CheckOutput>)>,
    checks: &[Check],
) -> Vec<Group<'a>> {
    outputs
        .filter(|(_, output)| !output.findings.is_empty())
        .map(|(position, output)| Group {
            check: checks[*position].name,
            findings: &output.findings,
        })
        .collect()
}
