//! What a check is, and the context through which it reads and reports. The checks themselves are
//! listed in `checks.rs`.

mod orphans;
mod other_objects;
mod references;

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use kubetf_finding::{Finding, Skip};
use kubetf_kubernetes::Json;
use kubetf_kubernetes::api_status::{self, Rejection};
use kubetf_kubernetes::snapshot::{DryRunOutcome, DryRunResponse};

pub(crate) use self::orphans::Deletion;
use self::orphans::Orphan;
use self::other_objects::Searches;
pub(crate) use self::references::likely_meant;
use crate::context::{Reads, RootContext};
use crate::object::Object;
use crate::object_index::ObjectIndex;
use crate::object_reads::{ObjectRead, ObjectReadIndex};
use crate::root_facts::RootFacts;

#[derive(Debug)]
pub(crate) struct Check {
    /// The table in `precedence.rs` refers to the check by this name.
    pub name: &'static str,
    pub run: CheckFn,
}

/// What a check runs on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CheckFn {
    /// The check runs on each object. Most checks are of this kind.
    Object(fn(&CheckContext<'_>, &Object)),
    /// The check runs on each object whose dry run has been answered.
    DryRun(fn(&CheckContext<'_>, &Object, &DryRun<'_>)),
    /// The check runs on all objects of one `resource` block together.
    Block(fn(&CheckContext<'_>, &[Arc<Object>])),
    /// The check runs once for the root module, in every analysis, so it must be quick.
    Root(fn(&CheckContext<'_>)),
}

pub(crate) struct DryRun<'a> {
    /// The body of the request.
    pub sent: &'a Json,
    pub response: &'a DryRunResponse,
}

impl DryRun<'_> {
    /// Why the server has rejected the request. The server and its webhooks quote values freely, so
    /// the object's secrets are taken out of their words.
    pub fn rejection(&self, object: &Object) -> Option<Rejection> {
        let DryRunOutcome::Rejected(code, status) = &self.response.outcome else { return None };
        let secrets = object.secrets();
        Some(api_status::parse_rejection(*code, status, self.sent, &|text| secrets.redact(text)))
    }
}

/// Everything that a check may read besides its own object. It has the getters of [`RootContext`],
/// and those in the files under `check/`. No getter gives the findings of another check.
pub(crate) struct CheckContext<'a> {
    root: RootContext<'a>,
    inputs: &'a CheckInputs<'a>,
    findings: RefCell<Vec<Finding>>,
    skips: RefCell<Vec<Skip>>,
}

/// What all checks of one analysis share.
pub(crate) struct CheckInputs<'a> {
    facts: &'a RootFacts,
    objects: &'a ObjectIndex,
    object_reads: &'a ObjectReadIndex,
    searches: Searches,
    orphans: OnceLock<Vec<Orphan>>,
}

/// What one run of one check has reported and read.
#[derive(Debug)]
pub(crate) struct CheckOutput {
    pub findings: Vec<Finding>,
    pub skips: Vec<Skip>,
    pub reads: Reads,
}

impl<'a> CheckInputs<'a> {
    pub fn new(
        facts: &'a RootFacts,
        objects: &'a ObjectIndex,
        object_reads: &'a ObjectReadIndex,
    ) -> CheckInputs<'a> {
        CheckInputs {
            facts,
            objects,
            object_reads,
            searches: Searches::default(),
            orphans: OnceLock::new(),
        }
    }

    pub fn facts(&self) -> &'a RootFacts {
        self.facts
    }

    pub fn context(&self) -> CheckContext<'_> {
        CheckContext {
            root: RootContext::new(self.facts),
            inputs: self,
            findings: RefCell::default(),
            skips: RefCell::default(),
        }
    }
}

impl<'a> CheckContext<'a> {
    pub fn report(&self, finding: Finding) {
        self.findings.borrow_mut().push(finding);
    }

    /// Tells the user that something was not checked.
    pub fn skip(&self, skip: Skip) {
        self.skips.borrow_mut().push(skip);
    }

    /// The expressions that read the live object through the block that `object` comes from.
    pub fn reads_of(&self, object: &Object) -> Vec<&'a ObjectRead> {
        self.inputs.object_reads.of(object, &self.root)
    }

    /// Whether anything was reported or read.
    pub fn is_used(&self) -> bool {
        !self.findings.borrow().is_empty()
            || !self.skips.borrow().is_empty()
            || !self.recorder().is_empty()
    }

    pub fn finish(self) -> CheckOutput {
        CheckOutput {
            findings: self.findings.into_inner(),
            skips: self.skips.into_inner(),
            reads: self.root.finish(),
        }
    }
}

impl<'a> Deref for CheckContext<'a> {
    type Target = RootContext<'a>;

    fn deref(&self) -> &RootContext<'a> {
        &self.root
    }
}
