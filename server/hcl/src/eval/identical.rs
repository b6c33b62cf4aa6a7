//! Decides whether a new answer equals the old one in every respect, origins included. If it does,
//! the answers that read it stay valid.
//!
//! Each struct is destructured without `..`, so that a new field cannot be left out by accident.

use std::sync::Arc;

use super::instance_set::InstanceSet;
use super::module_tree::ResourceBatch;
use super::query::Answer;
use crate::evaluation::{Instance, Provider, ResourceBlock};
use crate::sharing::same_arcs;
use crate::value::{Data, Entry, List, Object, Piece, PieceKind, Text, TextSource, Unknown, Value};

/// Values share their parts, so a small one can stand for a huge tree. Values with more parts than
/// this count as different.
const MAX_COMPARED: usize = 1_000_000;

pub(super) fn identical(a: &Answer, b: &Answer) -> bool {
    let mut comparison = Comparison { remaining: MAX_COMPARED };
    match (a, b) {
        (Answer::Absent, Answer::Absent) => true,
        (Answer::Value(a), Answer::Value(b)) => comparison.values(a, b),
        (Answer::Header(a), Answer::Header(b)) => a == b,
        (Answer::InstanceSet(a), Answer::InstanceSet(b)) => comparison.instance_sets(a, b),
        (Answer::Instance(a), Answer::Instance(b)) => comparison.instances(a, b),
        (Answer::ResourceBatch(a), Answer::ResourceBatch(b)) => identical_batches(a, b),
        (Answer::Interface(a), Answer::Interface(b)) => a == b,
        (Answer::ResourceContext(a), Answer::ResourceContext(b)) => a == b,
        (Answer::Module(a), Answer::Module(b)) => {
            a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr)
        }
        (Answer::InstalledModules(a), Answer::InstalledModules(b)) => a == b,
        (Answer::VariableFiles(a), Answer::VariableFiles(b)) => a.is_identical(b),
        (Answer::GivenVariables(a), Answer::GivenVariables(b)) => a == b,
        (Answer::Workspace(a), Answer::Workspace(b)) => a == b,
        (Answer::EvaluatesEverything(a), Answer::EvaluatesEverything(b)) => a == b,
        (Answer::File(a), Answer::File(b)) => a == b,
        (Answer::Folder(a), Answer::Folder(b)) => a == b,
        (Answer::Location(a), Answer::Location(b)) => a == b,
        (Answer::Pending(a), Answer::Pending(b)) => a == b,
        (Answer::Guess(a), Answer::Guess(b)) => a == b,
        (Answer::Revision(a), Answer::Revision(b)) => a == b,
        // Module trees are never compared. To call two answers different is always safe.
        _ => false,
    }
}

pub(super) fn identical_providers(a: &Provider, b: &Provider) -> bool {
    let Provider { address, header, body } = a;
    *header == b.header
        && *address == b.address
        && Comparison { remaining: MAX_COMPARED }.values(body, &b.body)
}

fn identical_batches(a: &ResourceBatch, b: &ResourceBatch) -> bool {
    // The providers that are used follow from the instances.
    let ResourceBatch { instances, resources, other_resources, used_providers: _ } = a;
    same_arcs(instances, &b.instances)
        && resources.len() == b.resources.len()
        && resources.iter().zip(&b.resources).all(|(a, b)| identical_blocks(a, b))
        && **other_resources == *b.other_resources
}

fn identical_blocks(a: &ResourceBlock, b: &ResourceBlock) -> bool {
    // The address follows from the query and the block.
    let ResourceBlock { address: _, block, expansion, remote_call } = a;
    Arc::ptr_eq(block, &b.block) && *expansion == b.expansion && *remote_call == b.remote_call
}

struct Comparison {
    /// How many more values may be compared.
    remaining: usize,
}

impl Comparison {
    fn instances(&mut self, a: &Instance, b: &Instance) -> bool {
        let Instance {
            // The address is part of the query.
            address: _,
            block,
            body,
            provider,
            lifecycle,
            assumptions,
            existence_known,
            remote_call,
        } = a;
        Arc::ptr_eq(block, &b.block)
            && *provider == b.provider
            && *lifecycle == b.lifecycle
            && *assumptions == b.assumptions
            && *existence_known == b.existence_known
            && *remote_call == b.remote_call
            && self.values(body, &b.body)
    }

    fn instance_sets(&mut self, a: &InstanceSet, b: &InstanceSet) -> bool {
        let InstanceSet { mode, keys, iterators, unknown } = a;
        *mode == b.mode
            && *keys == b.keys
            && self.all(iterators, &b.iterators, Self::values)
            && self.all(unknown.as_slice(), b.unknown.as_slice(), Self::values)
    }

    fn values(&mut self, a: &Value, b: &Value) -> bool {
        let Value { data, origin, sensitive } = a;
        if self.remaining == 0 || *origin != b.origin || *sensitive != b.sensitive {
            return false;
        }
        self.remaining -= 1;

        match (data, &b.data) {
            (Data::Unknown(a), Data::Unknown(b)) => self.unknowns(a, b),
            (Data::Null, Data::Null) => true,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Number(a), Data::Number(b)) => a == b,
            (Data::String(a), Data::String(b)) => self.texts(a, b),
            (Data::List(a), Data::List(b)) => self.lists(a, b),
            (Data::Object(a), Data::Object(b)) => self.objects(a, b),
            _ => false,
        }
    }

    fn unknowns(&mut self, a: &Unknown, b: &Unknown) -> bool {
        let Unknown { reason, partial } = a;
        *reason == b.reason && self.all(partial.as_slice(), b.partial.as_slice(), Self::texts)
    }

    fn lists(&mut self, a: &List, b: &List) -> bool {
        let List { kind, is_kind_unsure, items, summary: _ } = a;
        *kind == b.kind
            && *is_kind_unsure == b.is_kind_unsure
            && self.all(items, &b.items, Self::values)
    }

    fn objects(&mut self, a: &Object, b: &Object) -> bool {
        let Object { entries, is_open, is_map, is_kind_unsure, summary: _ } = a;
        *is_open == b.is_open
            && *is_map == b.is_map
            && *is_kind_unsure == b.is_kind_unsure
            && self.all(entries, b.entries(), Self::entries)
    }

    fn entries(&mut self, a: &Entry, b: &Entry) -> bool {
        let Entry { key, key_span, value_span, value } = a;
        *key == b.key
            && *key_span == b.key_span
            && *value_span == b.value_span
            && self.values(value, &b.value)
    }

    fn texts(&mut self, a: &Text, b: &Text) -> bool {
        let Text { text, source } = a;
        if *text != b.text {
            return false;
        }
        match (source.as_deref(), b.source.as_deref()) {
            (None, None) => true,
            (Some(TextSource::Pieces(a)), Some(TextSource::Pieces(b))) => {
                self.all(a, b, Self::pieces)
            }
            (
                Some(TextSource::Encoded(a, a_encoding)),
                Some(TextSource::Encoded(b, b_encoding)),
            ) => a_encoding == b_encoding && self.values(a, b),
            _ => false,
        }
    }

    fn pieces(&mut self, a: &Piece, b: &Piece) -> bool {
        let Piece { range, span, kind } = a;
        if *range != b.range || *span != b.span {
            return false;
        }
        match (kind, &b.kind) {
            (PieceKind::Literal, PieceKind::Literal) => true,
            (PieceKind::Interpolated(a), PieceKind::Interpolated(b))
            | (PieceKind::UnknownLines(a), PieceKind::UnknownLines(b)) => self.values(a, b),
            _ => false,
        }
    }

    fn all<T>(&mut self, a: &[T], b: &[T], compare: fn(&mut Self, &T, &T) -> bool) -> bool {
        std::ptr::eq(a, b)
            || (a.len() == b.len() && a.iter().zip(b).all(|(a, b)| compare(self, a, b)))
    }
}
