//! What to plan, if not simply everything.

#[derive(Debug, Default)]
pub struct PlanScope {
    pub targets: Vec<String>,
    pub replacements: Vec<String>,
    pub destroy: bool,
}

impl PlanScope {
    pub(crate) fn flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if self.destroy {
            flags.push("-destroy".into());
        }
        flags.extend(self.targets.iter().map(|address| format!("-target={address}")));
        flags.extend(self.replacements.iter().map(|address| format!("-replace={address}")));
        flags
    }
}
