//! Compares the desired objects field by field: with the live ones, or with those of a base.

mod base;
mod fields;
mod live;
mod sides;

use kubetf_hcl::Address;
use kubetf_kubernetes::Json;

pub use self::base::{against_base, of_removed_unit};
pub use self::live::against_live;
pub use self::sides::live_and_desired_yaml;
use crate::render::to_yaml;

#[derive(Debug, Default)]
pub struct Diff {
    pub hunks: Vec<Hunk>,
    /// The number of objects with no difference.
    pub same: usize,
    pub not_compared: usize,
    /// The number of objects with unknown values, of which only the expressions were compared.
    pub partly_known: usize,
}

/// What there is to say about one object, or about something that was not compared.
#[derive(Clone, Debug)]
pub struct Hunk {
    pub outcome: Outcome,
    pub address: Option<Address>,
    pub heading: String,
    /// These have the syntax of a unified diff: `+` is desired.
    pub lines: String,
}

/// The most dangerous comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    LosesData,
    /// kubetf cannot tell whether apply deletes the object, which holds data.
    MayLoseData,
    /// The API server refuses the update.
    Fails,
    Deleted,
    Replaced,
    Changed,
    Added,
    /// The object stays in the cluster, and is no longer managed.
    Abandoned,
    NotCompared,
}

impl Outcome {
    pub fn is_dangerous(self) -> bool {
        self <= Outcome::Replaced
    }
}

impl Diff {
    pub fn differing(&self) -> usize {
        self.hunks.iter().filter(|hunk| hunk.outcome != Outcome::NotCompared).count()
    }

    /// The hunks of a comparison with the cluster, and then a line that counts them.
    pub fn text_against_live(&self) -> String {
        let (same, differing, not_compared) = (self.same, self.differing(), self.not_compared);
        self.text()
            + &format!("{same} in sync, {differing} differing, {not_compared} not compared\n")
    }

    pub fn text(&self) -> String {
        self.hunks.iter().map(Hunk::text).collect()
    }

    fn add(&mut self, outcome: Outcome, address: &Address, summary: &str, lines: String) {
        self.not_compared += usize::from(outcome == Outcome::NotCompared);
        let (heading, address) = (format!("{address}: {summary}"), Some(address.clone()));
        self.hunks.push(Hunk { outcome, address, heading, lines });
    }

    /// Says that `count` things were not compared.
    fn add_gap(&mut self, count: usize, heading: String) {
        self.not_compared += count;
        let lines = String::new();
        self.hunks.push(Hunk { outcome: Outcome::NotCompared, address: None, heading, lines });
    }
}

impl Hunk {
    pub fn text(&self) -> String {
        format!("@@ {} @@\n{}\n", self.heading, self.lines)
    }
}

fn yaml_lines(sign: char, value: &Json) -> String {
    prefix_lines(sign, &to_yaml(value))
}

fn prefix_lines(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}   {line}\n")).collect()
}
