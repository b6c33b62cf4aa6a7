//! What people paste or install: an editor's configuration, shell completions and the man page.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::arguments::{Arguments, Editor};
use crate::output;

pub fn print_editor_configuration(editor: Editor) -> Result<()> {
    output::print_data(match editor {
        Editor::Helix => include_str!("../../../editors/helix/languages.toml"),
        Editor::Neovim => include_str!("../../../editors/neovim/minimal.lua"),
    })
}

pub fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kubetf", &mut script);
    output::print_data(&String::from_utf8(script)?)
}

/// Prints one page, with a section for each command's options.
pub fn print_man_page() -> Result<()> {
    let command = Arguments::command().disable_help_subcommand(true);
    let man = Man::new(command.clone());
    let mut opening = Vec::new();
    man.render_title(&mut opening)?;
    man.render_name_section(&mut opening)?;
    man.render_synopsis_section(&mut opening)?;
    man.render_options_section(&mut opening)?;

    let mut page = String::from_utf8(opening)?;
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        page += &man_section(subcommand)?;
    }
    output::print_data(&page)
}

fn man_section(subcommand: &clap::Command) -> Result<String> {
    let man = Man::new(subcommand.clone());
    let mut section = Vec::new();
    man.render_description_section(&mut section)?;
    man.render_options_section(&mut section)?;

    let heading = format!(".SH \"kubetf {}\"", subcommand.get_name());
    Ok(String::from_utf8(section)?
        .replace(".SH DESCRIPTION", &heading)
        .replace(".SH OPTIONS\n", ""))
}
