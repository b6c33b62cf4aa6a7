//! Spreads independent work over several threads.
//!
//! The threads last for one call and are not pooled, so an idle server holds no memory for them,
//! and a task may block on the network without starving other calls.

use std::sync::{LazyLock, Mutex};
use std::{panic, thread};

use crate::cancellation::Cancellation;
use crate::limits::STACK_SIZE;

/// Each thread has a heap of its own, so more threads would cost memory for little gain.
const MAX_THREADS: usize = 4;

pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Prepares a thread whose stack is large enough for parsing and evaluation.
pub fn thread_builder(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.into()).stack_size(STACK_SIZE)
}

/// Runs `task` on each item, on a few threads if `is_worth_threads` and otherwise on the caller's.
pub fn for_each<T: Send>(items: Vec<T>, is_worth_threads: bool, task: impl Fn(T) + Sync) {
    map(threads(is_worth_threads), items, task);
}

/// Returns how many threads to give work that only computes.
pub fn threads(is_worth_threads: bool) -> usize {
    if is_worth_threads { cores().min(MAX_THREADS) } else { 1 }
}

/// Runs `task` on each item on up to `threads` threads, of which the caller's is one. The results
/// keep the order of the items. A panic in a task is raised again in the caller.
pub fn map<T, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    task: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = items.into_iter();
    let threads = threads.min(items.len());
    if threads <= 1 {
        return items.map(task).collect();
    }

    let queue = Mutex::new(items.enumerate());
    let drain_queue = || {
        let mut results = Vec::new();
        while let Some((index, item)) = pop(&queue) {
            results.push((index, task(item)));
        }
        results
    };

    let cancellation = Cancellation::current();
    let help = || {
        cancellation.adopt();
        drain_queue()
    };

    let mut results = thread::scope(|scope| {
        // If a thread fails to start, the others take over its share.
        let workers: Vec<_> = (1..threads)
            .filter_map(|_| thread_builder("analysis").spawn_scoped(scope, help).ok())
            .collect();
        let mut results = drain_queue();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Takes the next item, and releases the lock before the item is worked on.
fn pop<T>(queue: &Mutex<impl Iterator<Item = T>>) -> Option<T> {
    queue.lock().ok()?.next()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn results_keep_the_order_of_the_items() {
        let doubled: Vec<_> = (0..100).map(|number| number * 2).collect();
        for threads in [0, 1, 3] {
            assert_eq!(map(threads, 0..100, |number| number * 2), doubled);
        }
    }

    #[test]
    fn tasks_that_block_run_at_the_same_time() {
        let barrier = Barrier::new(3);
        assert_eq!(map(3, 0..3, |_| barrier.wait()).len(), 3);
    }
}
