//! Stops an evaluation or an analysis whose result is no longer wanted.
//!
//! The work unwinds as in a panic, so that no function on the way needs an error type. Whatever it
//! was changing is left half made, and so it must work on copies.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

thread_local! {
    static CURRENT: RefCell<Cancellation> = RefCell::default();
}

/// Says when some work should stop. The default never does.
#[derive(Clone, Default)]
pub struct Cancellation(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl Cancellation {
    /// `condition` is asked very often, and from any thread.
    pub fn when(condition: impl Fn() -> bool + Send + Sync + 'static) -> Cancellation {
        Cancellation(Some(Arc::new(condition)))
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.as_ref().is_some_and(|condition| condition())
    }

    /// Runs `work` until it ends, or until it calls [`check`] while the condition holds.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T, Cancelled> {
        let outer = CURRENT.replace(self.clone());
        let result = catch_unwind(AssertUnwindSafe(work));
        CURRENT.set(outer);
        match result {
            Ok(value) => Ok(value),
            Err(payload) if payload.is::<Cancelled>() => Err(Cancelled),
            Err(payload) => resume_unwind(payload),
        }
    }

    /// Returns what this thread runs under, for the threads that it starts.
    pub(crate) fn current() -> Cancellation {
        CURRENT.with_borrow(Cancellation::clone)
    }

    /// Puts a new thread under this cancellation for the rest of its life.
    pub(crate) fn adopt(&self) {
        CURRENT.set(self.clone());
    }
}

/// Unwinds to [`Cancellation::run`] if the work has been cancelled.
pub fn check() {
    if CURRENT.with_borrow(Cancellation::is_cancelled) {
        resume_unwind(Box::new(Cancelled));
    }
}

/// Returns `None` if the task panics. A cancellation passes through.
pub fn catch_panic<T>(task: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(task)) {
        Ok(value) => Some(value),
        Err(payload) if payload.is::<Cancelled>() => resume_unwind(payload),
        Err(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::parallel;

    #[test]
    fn cancelling_stops_every_thread_and_is_no_panic() {
        let done = Arc::new(AtomicUsize::new(0));
        let seen = done.clone();
        let cancellation = Cancellation::when(move || seen.load(Ordering::SeqCst) >= 10);
        let result = cancellation.run(|| {
            parallel::map(3, 0..1000, |_| {
                catch_panic(check).expect("a cancellation is not caught as a panic");
                done.fetch_add(1, Ordering::SeqCst);
            })
        });
        assert_eq!(result, Err(Cancelled));
        assert!(done.load(Ordering::SeqCst) < 13);
        check();
    }
}
