//! Threads for parsing and analysis: their stacks fit the deepest nesting allowed, and a panic ends
//! one task only.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub fn builder(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.into()).stack_size(kubetf_hcl::STACK_SIZE)
}

/// A panic's own message is left out of the error, since it may quote a secret.
pub fn catch_panic<T>(task: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(task))
        .map_err(|_| "kubetf met an internal error; please report it".into())
}

/// Prints where a panic happened but not its message, which may quote a secret.
pub fn quieten_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        anstream::eprintln!("kubetf: internal error at {place}");
    }));
}

/// Runs `task` on each item, on as many threads as there are cores, and keeps the order.
pub fn map<T: Sync, R: Send>(items: &[T], task: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_on(thread::available_parallelism().map_or(1, usize::from), items, task)
}

/// The calling thread is one of the `threads`.
pub fn map_on<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    task: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let work = || {
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        claimed.map_while(|index| Some((index, task(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(items.len()))
            .filter_map(|_| builder("analysis").spawn_scoped(scope, work).ok())
            .collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
