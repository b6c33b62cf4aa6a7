//! What people paste or install: an editor's configuration, shell completions and the man page.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::ExitStatus;
use super::arguments::{Arguments, Editor};
use super::output;

pub fn editor(editor: Editor) -> Result<ExitStatus> {
    let text = match editor {
        Editor::Helix => include_str!("../../../editors/helix/languages.toml"),
        Editor::Neovim => include_str!("../../../editors/neovim/minimal.lua"),
    };
    output::print_data(text).map(|()| ExitStatus::Clean)
}

pub fn completions(shell: Shell) -> Result<ExitStatus> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kubetf", &mut script);
    output::print_data(&String::from_utf8(script)?).map(|()| ExitStatus::Clean)
}

/// One page, with a section for each command's options.
pub fn man() -> Result<ExitStatus> {
    let (command, mut page) = (Arguments::command().disable_help_subcommand(true), Vec::new());
    let whole = clap_mangen::Man::new(command.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    let mut page = String::from_utf8(page)?;
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        let (part, mut section) = (clap_mangen::Man::new(subcommand.clone()), Vec::new());
        part.render_description_section(&mut section)?;
        part.render_options_section(&mut section)?;
        let heading = format!(".SH \"kubetf {}\"", subcommand.get_name());
        page += &String::from_utf8(section)?
            .replace(".SH DESCRIPTION", &heading)
            .replace(".SH OPTIONS\n", "");
    }
    output::print_data(&page).map(|()| ExitStatus::Clean)
}
