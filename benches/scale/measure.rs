//! Measures the time, memory and CPU that real processes use.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use kubetf_testkit::{Editor, LspClient, Project};
use serde_json::json;

/// Durations, shortest first.
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn of(count: usize, sample: impl FnMut(usize) -> Duration) -> Samples {
        let mut samples: Vec<_> = (0..count).map(sample).collect();
        samples.sort();
        Samples(samples)
    }

    pub fn median(&self) -> Duration {
        self.0[self.0.len() / 2]
    }

    pub fn p95(&self) -> Duration {
        self.0[(self.0.len() * 95).div_ceil(100) - 1]
    }
}

pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

pub fn ms(duration: Duration) -> String {
    let milliseconds = duration.as_secs_f64() * 1000.0;
    if milliseconds < 100.0 {
        format!("{milliseconds:.1} ms")
    } else {
        format!("{milliseconds:.0} ms")
    }
}

pub fn print_header(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// Returns the peak resident memory of the process in MB, or `None` once it has ended.
pub fn peak_memory(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024 / 1_000_000)
}

/// Returns the CPU time of all threads of the process.
pub fn cpu_time(pid: u32) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let stats =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    stats.map(|stat| Duration::from_nanos(stat.split(' ').next().unwrap().parse().unwrap())).sum()
}

/// Runs a command to its end, and returns its peak memory as last seen.
pub fn memory_of(command: &mut Command) -> u64 {
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(peak_memory(child.id()).unwrap_or(0));
        std::thread::sleep(Duration::from_millis(1));
    }
    peak
}

/// Times a `check` with empty caches, which must check this many objects and find no error or
/// warning.
pub fn cold_check(project: &Project, objects: usize) -> Duration {
    _ = std::fs::remove_dir_all(project.home().join(".cache/kubetf"));
    let start = Instant::now();
    let output = project.kubetf(&["check", "--format", "json"]);
    let elapsed = start.elapsed();
    assert_eq!(output.json()["checked"], objects);
    output.ok();
    elapsed
}

pub fn start_editor(project: &Project) -> LspClient {
    LspClient::start(project, Editor::Neovim, json!({ "trusted": true }))
}

/// Types `wrong` over `right` and back again, and times each edit until `code` has come or gone.
pub fn edits(
    client: &mut LspClient,
    file: &str,
    typo: (&str, &str),
    code: &str,
    count: usize,
) -> Samples {
    edits_shown_in(client, [file, file], typo, code, count)
}

pub fn edits_shown_in(
    client: &mut LspClient,
    [file, shown_in]: [&str; 2],
    (right, wrong): (&str, &str),
    code: &str,
    count: usize,
) -> Samples {
    Samples::of(count, |round| {
        let has_typo = round % 2 == 0;
        let (old, new) = if has_typo { (right, wrong) } else { (wrong, right) };
        // The pace of a quick typist, so that caches are no warmer than in use.
        std::thread::sleep(Duration::from_millis(30));
        client.replace(file, old, new);
        time(|| {
            client.wait_for_diagnostics(shown_in, |findings| {
                findings.iter().any(|finding| finding["code"] == code) == has_typo
            })
        })
    })
}
