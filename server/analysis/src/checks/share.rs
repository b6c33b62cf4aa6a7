//! What one object adds to an analysis. It is kept with the object, so that an edit elsewhere need not work it out again.

use std::collections::BTreeMap;
use std::sync::Arc;

use kubetf_kubernetes::snapshot::{DryRun, Unobserved};
use kubetf_kubernetes::{Gvk, Live, ObjectRef, Wants};
use smol_str::SmolStr;

use super::Situation;
use super::obstacle::Obstacle;
use super::verdict::Answer;
use crate::finding::{Code, Finding, Skip};
use crate::object::Object;
use crate::root::Root;

#[derive(Clone, Debug, Default)]
pub(crate) struct Share {
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skip>,
    pub obstacle: Option<Obstacle>,
    /// `None` unless its provider is bound.
    pub needs: Option<Arc<Needs>>,
    pub dry_run: Option<Arc<DryRun>>,
}

/// What an object needs to see of its cluster.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Needs {
    pub server: SmolStr,
    kind: Option<Gvk>,
    objects: Vec<ObjectRef>,
}

/// The needs of all objects, merged again only when one of them differs. Most edits change none.
#[derive(Clone, Debug, Default)]
pub(crate) struct MergedNeeds {
    parts: Vec<Arc<Needs>>,
    by_server: BTreeMap<String, Wants>,
}

impl Share {
    pub fn of(object: &Object, situation: &Situation, answer: Option<&Answer>, root: &Root<'_>) -> Share {
        let unchecked = object.skip.clone().map(|reason| Skip { address: Some(object.address().clone()), reason });
        let unanswered = answer
            .and_then(|answer| answer.skip.as_ref())
            .map(|reason| Skip { address: None, reason: format!("no dry run of `{}`: {reason}", object.address()) });
        let needs = root.server(&object.instance().provider).map(|server| {
            let target = object.target.clone().filter(|_| object.instance().certain);
            let former = situation.former.as_ref().map(|(_, former)| former.clone());
            let objects = target.into_iter().chain(former).collect();
            Arc::new(Needs { server: server.into(), kind: object.gvk().cloned(), objects })
        });
        Share {
            findings: findings(object, answer.map_or(&[], |answer| &answer.findings)),
            skipped: unchecked.into_iter().chain(unanswered).collect(),
            obstacle: answer.and_then(|answer| answer.obstacle.clone()),
            needs,
            dry_run: object.dry_run.clone().filter(|dry_run| !is_early(object, dry_run, root)),
        }
    }
}

fn findings(object: &Object, answered: &[Finding]) -> Vec<Finding> {
    // A value that the server rewrites on every apply is not someone's change, and apply cannot undo a fixed one.
    let is_explained = |finding: &Finding| {
        let mut rewritten =
            answered.iter().filter(|other| matches!(other.code, Code::PerpetualDiff | Code::ImmutableField));
        finding.code == Code::Drift && rewritten.any(|other| other.path == finding.path)
    };
    object.findings.iter().filter(|finding| !is_explained(finding)).chain(answered).cloned().collect()
}

/// The server refuses everything in a namespace that this apply has yet to create. One that may not be read is taken to exist.
fn is_early(object: &Object, dry_run: &DryRun, root: &Root<'_>) -> bool {
    dry_run.target.namespace.as_ref().filter(|_| object.present().is_none()).is_some_and(|name| {
        let namespace = root.site(&object.instance().provider).live(&super::namespace::named(name));
        !matches!(namespace, Live::Present(_) | Live::Unobserved(Unobserved::Refused(_)))
    })
}

impl MergedNeeds {
    pub fn of(&mut self, parts: Vec<Arc<Needs>>) -> &BTreeMap<String, Wants> {
        if parts != self.parts {
            self.by_server.clear();
            for needs in &parts {
                let wants = self.by_server.entry(needs.server.to_string()).or_default();
                wants.kinds.extend(needs.kind.clone());
                wants.objects.extend(needs.objects.iter().cloned());
            }
        }
        self.parts = parts;
        &self.by_server
    }
}
