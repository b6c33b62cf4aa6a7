//! What an editor wants of the clusters beyond what the checks do: names to complete, and events to show.

use std::collections::{BTreeMap, VecDeque};

use kubetf_analysis::{Analysis, ide};
use kubetf_kubernetes::Wants;

/// Each may hold a watch open.
const REMEMBERED: usize = 24;

/// What recent completions asked of each server. It outlasts the analysis, since a half-typed object wants nothing.
#[derive(Default)]
pub struct Browsing(VecDeque<(String, Wants)>);

impl Browsing {
    /// Gives whether it is new.
    pub fn note(&mut self, server: String, wants: Wants) -> bool {
        let (asked, count) = ((server, wants), self.0.len());
        self.0.retain(|earlier| *earlier != asked);
        let is_new = self.0.len() == count;
        self.0.push_front(asked);
        self.0.truncate(REMEMBERED);
        is_new
    }

    /// With those of the analysis.
    pub fn wants(&self, analysis: &Analysis) -> BTreeMap<String, Wants> {
        let mut by_server = analysis.wants.clone();
        ide::wants(analysis, &mut by_server);
        for (server, asked) in &self.0 {
            if let Some(wants) = by_server.get_mut(server) {
                wants.kinds.extend(asked.kinds.iter().cloned());
                wants.names.extend(asked.names.iter().cloned());
                wants.objects.extend(asked.objects.iter().cloned());
            }
        }
        by_server
    }
}
