//! What was made of a file's text, kept for as long as the text is the same.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

pub struct ParseCache<T>(Mutex<FxHashMap<PathBuf, (Arc<str>, T)>>);

impl<T> Default for ParseCache<T> {
    fn default() -> ParseCache<T> {
        ParseCache(Mutex::default())
    }
}

impl<T: Clone> ParseCache<T> {
    /// The lock is held over `make`, so that roots that start together parse a file once.
    pub fn get(&self, path: &Path, text: Arc<str>, make: impl FnOnce(Arc<str>) -> T) -> T {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match known.get(path) {
            Some((same, made)) if Arc::ptr_eq(same, &text) || *same == text => made.clone(),
            _ => known.entry(path.into()).insert_entry((text.clone(), make(text))).get().1.clone(),
        }
    }
}
