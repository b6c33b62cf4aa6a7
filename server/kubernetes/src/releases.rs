//! Which releases of Kubernetes have each built-in kind, field and enum value.
//!
//! The embedded schemas are those of one release. This table adapts them to the others. Each release
//! is a minor version of Kubernetes 1.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::identity::Gvk;

/// `scripts/list-release-changes.py` writes the file.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table::parse(include_str!("../data/releases.txt")).expect("the table is valid")
});

struct Table {
    known: RangeInclusive<u32>,
    /// The key is a type's name or an API version.
    changes: FxHashMap<&'static str, Vec<(&'static str, Lifetime)>>,
}

/// The releases that have something. An end that is `None` lies outside the known releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    pub first: Option<u32>,
    pub last: Option<u32>,
}

impl Lifetime {
    pub fn includes(self, minor: u32) -> bool {
        self.first.is_none_or(|first| first <= minor) && self.last.is_none_or(|last| minor <= last)
    }

    /// Ends a sentence about something that the release `minor` lacks.
    pub fn describe_absence(self, minor: u32) -> String {
        match (self.first, self.last) {
            (_, Some(last)) if last < minor => format!("it was removed after 1.{last}"),
            (first, _) => format!("it came with 1.{}", first.unwrap_or_default()),
        }
    }
}

pub fn known() -> RangeInclusive<u32> {
    TABLE.known.clone()
}

/// Returns `None` for a kind that all known releases have, or that none has.
pub fn of_kind(gvk: &Gvk) -> Option<Lifetime> {
    let kinds = TABLE.changes.get(gvk.api_version().as_str())?;
    kinds.iter().find(|(kind, _)| gvk.kind == *kind).map(|(_, lifetime)| *lifetime)
}

/// Lists the fields of a type that not every known release has. An enum value is listed as
/// `FIELD=VALUE`.
pub(crate) fn changes_of(schema_name: &str) -> &'static [(&'static str, Lifetime)] {
    TABLE.changes.get(schema_name).map_or(&[], Vec::as_slice)
}

impl Table {
    fn parse(text: &'static str) -> Option<Table> {
        let mut lines = text.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        let ["known", oldest, newest] = lines.next()?[..] else { return None };
        let mut changes = FxHashMap::<_, Vec<_>>::default();
        for line in lines {
            let [owner, name, first, last] = line[..] else { return None };
            let lifetime = Lifetime { first: first.parse().ok(), last: last.parse().ok() };
            changes.entry(owner).or_default().push((name, lifetime));
        }
        Some(Table { known: oldest.parse().ok()?..=newest.parse().ok()?, changes })
    }
}
