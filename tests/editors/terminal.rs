//! Runs a program in its own tmux server, so that a test can type keys and read the screen.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use kubetf_testkit::{Project, WAIT_TIMEOUT, run};

pub struct Terminal<'a> {
    project: &'a Project,
    tmux: PathBuf,
}

impl<'a> Terminal<'a> {
    pub fn start(project: &'a Project, tools: &Path, command: &[&str]) -> Terminal<'a> {
        let terminal = Terminal { project, tmux: tools.join("bin/tmux") };
        terminal.tmux(
            &[&["-f", "/dev/null", "new-session", "-d", "-x", "190", "-y", "40"], command].concat(),
        );
        terminal
    }

    /// Types the text and presses Enter.
    pub fn type_line(&self, text: &str) {
        self.type_text(text);
        self.press("Enter");
    }

    pub fn type_text(&self, text: &str) {
        self.tmux(&["send-keys", "-l", text]);
    }

    pub fn press(&self, name: &str) {
        self.tmux(&["send-keys", name]);
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_for_absence(&self, text: &str) -> String {
        self.wait_until(&format!("no {text}"), |screen| !screen.contains(text))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, accept: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if accept(&screen) {
                return screen;
            }
            let screen: Vec<_> =
                screen.lines().filter(|line| !matches!(line.trim(), "" | "~")).collect();
            let screen = screen.join("\n");
            assert!(
                start.elapsed() < WAIT_TIMEOUT,
                "gave up waiting for {what:?} on this screen:\n{screen}"
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// The screen with its colours as escape sequences.
    pub fn coloured_screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e"])
    }

    #[track_caller]
    fn tmux(&self, arguments: &[&str]) -> String {
        run(self.command().args(arguments)).ok()
    }

    fn command(&self) -> std::process::Command {
        let mut command = self.project.command(&self.tmux);
        command
            .env("COLORTERM", "truecolor")
            .args(["-u", "-S"])
            .arg(self.project.home().join("tmux"));
        command
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        _ = self.command().arg("kill-server").output();
    }
}
