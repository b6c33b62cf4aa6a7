//! Follows the steps of an apply, and sums up what it has done, even if it stopped half way.

use std::collections::BTreeMap;
use std::fmt;

use super::event::Event;
use super::runner::Runner;
use crate::plan::ShowOutput;
use crate::program::Terraform;

/// A summary names this many instances in each of its lists.
const MAX_NAMED: usize = 3;

#[derive(Default)]
pub(super) struct ApplyProgress {
    /// The number of changes in the plan.
    changes: usize,
    done_by_verb: BTreeMap<String, usize>,
    /// The steps that have begun and not completed, by address.
    unfinished: BTreeMap<String, Step>,
    /// The instances that were created, though their step did not complete.
    tainted: Vec<String>,
}

struct Step {
    verb: String,
    short_address: String,
}

impl ApplyProgress {
    pub fn new(changes: usize) -> ApplyProgress {
        ApplyProgress { changes, ..ApplyProgress::default() }
    }

    pub fn on_event(&mut self, runner: &mut Runner, Event { r#type, hook, .. }: Event) {
        let step = Step { verb: hook.verb().into(), short_address: hook.short_address() };
        match r#type.as_str() {
            "apply_complete" | "action_complete" => {
                runner.record_step(format!("done: {step}"));
                self.unfinished.remove(hook.address());
                self.count(step.verb);
            }
            "apply_errored" | "action_errored" => runner.record_step(format!("FAILED: {step}")),
            "action_start" => runner.report_progress(&step.to_string()),
            "apply_start" | "apply_progress" => {
                let mut message = step.to_string();
                if hook.elapsed_seconds > 0.0 {
                    message += &format!(" ({} s)", hook.elapsed_seconds);
                }
                let done = self.done("create") + self.done("update") + self.done("delete");
                runner.report_progress(&format!("{message}; {done} of {} done", self.changes));
                self.unfinished.insert(hook.address().into(), step);
            }
            _ => {}
        }
    }

    /// A provider creates an object before it waits for it. If the wait fails or is cancelled, only
    /// the state tells whether the object exists.
    pub fn look_for_tainted(&mut self, terraform: &Terraform) {
        if self.unfinished.values().all(|step| step.verb != "create") {
            return;
        }
        let Ok(state) = ShowOutput::read(terraform, None) else { return };
        for address in state.tainted_addresses() {
            if self.unfinished.get(address).is_some_and(|step| step.verb == "create")
                && let Some(step) = self.unfinished.remove(address)
            {
                self.tainted.push(step.short_address);
                self.count(step.verb);
            }
        }
    }

    fn count(&mut self, verb: String) {
        *self.done_by_verb.entry(verb).or_default() += 1;
    }

    fn done(&self, verb: &str) -> usize {
        self.done_by_verb.get(verb).copied().unwrap_or(0)
    }
}

/// Gives the totals, in the words of Terraform's own last line, and then what is left half done.
impl fmt::Display for ApplyProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [added, changed, destroyed, invoked] =
            ["create", "update", "delete", "invoke"].map(|verb| self.done(verb));
        write!(f, "{added} added, {changed} changed, {destroyed} destroyed")?;
        if invoked > 0 {
            write!(f, ", {invoked} invoked")?;
        }
        if !self.tainted.is_empty() {
            let tainted = listed(self.tainted.clone());
            write!(f, ". Created but tainted, so the next apply replaces it: {tainted}")?;
        }
        if !self.unfinished.is_empty() {
            let steps = listed(self.unfinished.values().map(Step::to_string).collect());
            write!(f, ". Begun but not finished: {steps}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.short_address)
    }
}

fn listed(mut names: Vec<String>) -> String {
    if names.len() > MAX_NAMED {
        let more = names.split_off(MAX_NAMED).len();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}
