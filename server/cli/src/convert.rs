//! `kubetf convert`.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kubetf_generation::{ConvertOptions, Style, convert};

use crate::import::print_left_out;
use crate::output;

pub fn run(file: Option<&Path>, style: Style) -> Result<()> {
    let (name, bytes) = match file {
        Some(file) if file != Path::new("-") => (file.display().to_string(), std::fs::read(file)),
        None if io::stdin().is_terminal() => bail!("name a YAML file, or pipe one in"),
        _ => ("standard input".into(), io::stdin().lock().bytes().collect()),
    };
    let bytes = bytes.with_context(|| format!("cannot read {name}"))?;

    // A byte order mark overrides UTF-8. Windows PowerShell saves what kubectl prints as UTF-16.
    let (yaml, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "cannot read {name}: it is not {} text", encoding.name());

    let options = ConvertOptions { style, ..ConvertOptions::default() };
    let generated = convert(&yaml, options).map_err(|error| anyhow!("{name}: {error}"))?;
    print_left_out(&generated);
    output::print_data(&generated.hcl)
}
