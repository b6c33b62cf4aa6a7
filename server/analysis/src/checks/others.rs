//! The other objects of the configuration, as the checks of one object may ask for them. Each
//! question is noted.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use kubetf_hcl::{Address, Evaluation, ProviderAddress};
use kubetf_kubernetes::{ObjectRef, nearest};
use rustc_hash::FxHashMap;

use crate::census::{Census, Identity};
use crate::clusters::ClusterId;
use crate::object::Object;
use crate::root::Root;
use crate::topics::{Topic, Topics};

pub(crate) struct Others<'a> {
    pub root: &'a Root<'a>,
    census: &'a Census,
    /// One slip in a local can have every object miss the same name, or take it.
    suggested: RefCell<FxHashMap<Identity, Option<&'a str>>>,
    rivals: RefCell<FxHashMap<(ProviderAddress, Identity, bool), Rivals<'a>>>,
}

type Rivals<'a> = Rc<[&'a Object]>;

impl<'a> Others<'a> {
    pub fn new(root: &'a Root<'a>, census: &'a Census) -> Others<'a> {
        Others { root, census, suggested: RefCell::default(), rivals: RefCell::default() }
    }

    /// The resource that creates an object where `user` would find it. A provider that is not bound
    /// may well be there.
    pub fn creator(
        &self,
        object: &ObjectRef,
        user: &Object,
        asked: &mut Topics,
    ) -> Option<&'a Object> {
        let (identity, own) = (Identity::of(object), self.cluster_of(user));
        asked.note(Topic::Object(&identity));
        let is_elsewhere = |other| self.cluster_of(other) != own;
        let may_be_there = |other| !is_elsewhere(other) || !self.cluster_of(other).is_known();
        let creators =
            self.census.writers(identity).filter(|other| other.is_whole() && may_be_there(other));
        creators.min_by_key(|other| (is_elsewhere(other), other.address()))
    }

    /// Whether a resource whose name is unknown may create it.
    pub fn may_create(&self, object: &ObjectRef, asked: &mut Topics) -> bool {
        asked.note(Topic::Unnamed);
        self.census.unnamed().any(|other| {
            let name =
                other.prepared.object.at_dotted("metadata.name").and_then(|name| name.as_str());
            other.gvk().is_some_and(|gvk| gvk.is(&object.gvk.group, &object.gvk.kind))
                && name.is_none_or(|name| name == object.name)
                || other
                    .desired
                    .unparsable_yaml()
                    .is_some_and(|text| text.contains(object.gvk.kind.as_str()))
        })
    }

    pub fn hidden_supplier(&self, asked: &mut Topics) -> Option<&'a str> {
        asked.note(Topic::Supplier);
        self.root.hidden_supplier()
    }

    /// The name that may have been meant, among those of its kind in its namespace.
    pub fn nearest(&self, missing: &ObjectRef, asked: &mut Topics) -> Option<&'a str> {
        asked.note(Topic::Names(&missing.gvk.kind));
        let search = |identity: &Identity| {
            nearest(&missing.name, self.census.names_beside(identity.clone()))
        };
        *self.suggested.borrow_mut().entry(Identity::of(missing)).or_insert_with_key(search)
    }

    /// All the resources that write the object as this one does, whole or in part, in order. It is
    /// one of them.
    pub fn rivals(&self, object: &Object, target: &ObjectRef, asked: &mut Topics) -> Rivals<'a> {
        let (identity, cluster) = (Identity::of(target), self.cluster_of(object));
        asked.note(Topic::Object(&identity));
        let search = || {
            let is_rival = |other: &&Object| {
                other.is_whole() == object.is_whole() && self.cluster_of(other) == cluster
            };
            let mut rivals: Vec<_> =
                self.census.writers(identity.clone()).filter(is_rival).collect();
            if rivals.len() > 1 {
                rivals.sort_by_cached_key(|rival| self.rank(rival));
            }
            rivals.into()
        };
        let key = (object.instance().provider.clone(), identity.clone(), object.is_whole());
        let rivals = self.rivals.borrow_mut().entry(key).or_insert_with(search).clone();
        if rivals.len() > 1 {
            // Blocks can change places and stay as they are.
            asked.note(Topic::Anything);
        }
        rivals
    }

    fn cluster_of<'o>(&'o self, object: &'o Object) -> ClusterId<'o> {
        self.root.world.cluster_id(&object.instance().provider)
    }

    /// By file and line. Of two parts, that of the calling module comes first.
    fn rank<'o>(
        &self,
        rival: &'o Object,
    ) -> (Option<usize>, Option<(PathBuf, usize)>, &'o Address) {
        let Evaluation { modules, sources, .. } = &*self.root.world.evaluation;
        let (module, span) = match rival.is_whole() {
            true => (None, rival.instance().remote_call.unwrap_or(rival.header())),
            false => (
                modules.iter().position(|module| module.path == rival.address().module),
                rival.header(),
            ),
        };
        (
            module,
            sources.locate(span).map(|at| (at.file.path.clone(), at.range.start)),
            rival.address(),
        )
    }
}
