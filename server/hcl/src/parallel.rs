//! Spreads a large batch of independent work over a few cores.

use std::sync::{LazyLock, Mutex};
use std::thread;

use crate::limits::STACK_SIZE;

/// Each has a heap of its own, so more would cost memory for little gain.
const MAX_THREADS: usize = 4;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// The calling thread takes part, and works alone unless there `is_much` to do.
pub fn for_each<T: Send>(items: Vec<T>, is_much: bool, work: impl Fn(T) + Sync) {
    let threads = if is_much { items.len().min(*CORES).min(MAX_THREADS) } else { 1 };
    let items = Mutex::new(items.into_iter());
    let drain = || std::iter::from_fn(|| items.lock().ok()?.next()).for_each(&work);
    thread::scope(|scope| {
        for _ in 1..threads {
            // The others do the share of one that does not start.
            _ = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, drain);
        }
        drain();
    });
}
