//! Whether a new answer equals the old one in every respect, origins included, so that what read it
//! can stand.

use std::sync::Arc;

use super::expansion::InstanceSet;
use super::query::Answer;
use super::resource_batch::ResourceBatch;
use crate::evaluation::{Provider, ResourceBlock};
use crate::sharing::same_arcs;
use crate::value::{Data, Entry, Piece, PieceKind, Text, TextSource, Value};

/// Values share their parts, so a small one can spell out a huge tree. Past this many parts they
/// count as different.
const MAX_COMPARED: usize = 1_000_000;

pub(super) fn identical(a: &Answer, b: &Answer) -> bool {
    let mut comparison = Comparison { remaining: MAX_COMPARED };
    match (a, b) {
        (Answer::Absent, Answer::Absent) => true,
        (Answer::Value(a), Answer::Value(b)) => comparison.values(a, b),
        (Answer::Header(a), Answer::Header(b)) => a == b,
        (Answer::InstanceSet(a), Answer::InstanceSet(b)) => comparison.expansions(a, b),
        (Answer::Instance(a), Answer::Instance(b)) => {
            Arc::ptr_eq(&a.block, &b.block)
                && (&a.provider, a.existence_known, a.remote_call)
                    == (&b.provider, b.existence_known, b.remote_call)
                && a.lifecycle.replace_trigger == b.lifecycle.replace_trigger
                && a.assumptions == b.assumptions
                && comparison.values(&a.body, &b.body)
        }
        (Answer::ResourceBatch(a), Answer::ResourceBatch(b)) => identical_batches(a, b),
        (Answer::Interface(a), Answer::Interface(b)) => a == b,
        (Answer::ResourceContext(a), Answer::ResourceContext(b)) => a == b,
        (Answer::Module(a), Answer::Module(b)) => {
            a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr)
        }
        (Answer::InstalledModules(a), Answer::InstalledModules(b)) => a == b,
        (Answer::VariableFiles(a), Answer::VariableFiles(b)) => a.is_same(b),
        (Answer::File(a), Answer::File(b)) => a == b,
        (Answer::Folder(a), Answer::Folder(b)) => a == b,
        (Answer::Pending(a), Answer::Pending(b)) => a == b,
        (Answer::Revision(a), Answer::Revision(b)) => a == b,
        _ => false,
    }
}

pub(super) fn identical_providers(a: &Provider, b: &Provider) -> bool {
    (a.header, &a.address) == (b.header, &b.address)
        && Comparison { remaining: MAX_COMPARED }.values(&a.body, &b.body)
}

fn identical_batches(a: &ResourceBatch, b: &ResourceBatch) -> bool {
    let traits =
        |it: &ResourceBlock| (Arc::as_ptr(&it.block), it.expansion.clone(), it.remote_call);
    same_arcs(&a.instances, &b.instances)
        && a.resources.iter().map(traits).eq(b.resources.iter().map(traits))
        && *a.other_resources == *b.other_resources
}

struct Comparison {
    remaining: usize,
}

impl Comparison {
    fn expansions(&mut self, a: &InstanceSet, b: &InstanceSet) -> bool {
        (a.mode, &a.keys) == (b.mode, &b.keys)
            && self.all(&a.iterators, &b.iterators, Self::values)
            && self.all(a.unknown.as_slice(), b.unknown.as_slice(), Self::values)
    }

    fn values(&mut self, a: &Value, b: &Value) -> bool {
        if self.remaining == 0 || (a.origin, a.sensitive) != (b.origin, b.sensitive) {
            return false;
        }
        self.remaining -= 1;
        match (&a.data, &b.data) {
            (Data::Unknown(a), Data::Unknown(b)) => {
                a.reason == b.reason
                    && self.all(a.partial.as_slice(), b.partial.as_slice(), Self::texts)
            }
            (Data::Null, Data::Null) => true,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Number(a), Data::Number(b)) => a == b,
            (Data::String(a), Data::String(b)) => self.texts(a, b),
            (Data::List(a), Data::List(b)) => {
                (a.kind, a.is_kind_unsure) == (b.kind, b.is_kind_unsure)
                    && self.all(&a.items, &b.items, Self::values)
            }
            (Data::Object(a), Data::Object(b)) => {
                (a.is_open, a.is_map, a.is_kind_unsure) == (b.is_open, b.is_map, b.is_kind_unsure)
                    && self.all(a.entries(), b.entries(), Self::entries)
            }
            _ => false,
        }
    }

    fn entries(&mut self, a: &Entry, b: &Entry) -> bool {
        (&a.key, a.key_span, a.value_span) == (&b.key, b.key_span, b.value_span)
            && self.values(&a.value, &b.value)
    }

    fn texts(&mut self, a: &Text, b: &Text) -> bool {
        a.text == b.text
            && match (a.source.as_deref(), b.source.as_deref()) {
                (None, None) => true,
                (Some(TextSource::Pieces(a)), Some(TextSource::Pieces(b))) => {
                    self.all(a, b, Self::pieces)
                }
                (Some(TextSource::Encoded(a, from)), Some(TextSource::Encoded(b, to))) => {
                    from == to && self.values(a, b)
                }
                _ => false,
            }
    }

    fn pieces(&mut self, a: &Piece, b: &Piece) -> bool {
        (&a.range, a.span) == (&b.range, b.span)
            && match (&a.kind, &b.kind) {
                (PieceKind::Literal, PieceKind::Literal) => true,
                (PieceKind::Interpolated(a), PieceKind::Interpolated(b))
                | (PieceKind::UnknownLines(a), PieceKind::UnknownLines(b)) => self.values(a, b),
                _ => false,
            }
    }

    fn all<T>(&mut self, a: &[T], b: &[T], same: fn(&mut Self, &T, &T) -> bool) -> bool {
        std::ptr::eq(a, b) || (a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(self, a, b)))
    }
}
