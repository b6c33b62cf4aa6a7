//! The log, which goes to standard error. An editor shows that stream in its own log.
//!
//! It answers two questions: why there are no findings, and what was slow. No event may hold a
//! value of an object, not even its name. Paths, contexts and servers may be logged, unless they
//! are sensitive.

use anyhow::{Result, anyhow};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const VARIABLE: &str = "KUBETF_LOG";

/// Starts the log. `verbose` asks for at least the `debug` level.
pub fn start(verbose: bool) -> Result<()> {
    let mut level = level_from_environment()?;
    if verbose {
        level = level.max(LevelFilter::DEBUG);
    }
    if level == LevelFilter::OFF {
        return Ok(());
    }

    // The libraries' events stay out, since those of an HTTP client can hold credentials.
    let own_events = Targets::new().with_target("kubetf", level);
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_timer(Uptime::default());
    tracing_subscriber::registry().with(lines.with_target(false)).with(own_events).try_init()?;
    Ok(())
}

fn level_from_environment() -> Result<LevelFilter> {
    let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) else {
        return Ok(LevelFilter::OFF);
    };
    let name = name.to_string_lossy();
    name.parse().map_err(|_| {
        anyhow!("{VARIABLE} is `{}`, and takes off, info or debug", name.escape_debug())
    })
}
