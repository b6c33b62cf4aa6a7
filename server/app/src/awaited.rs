//! The parts of the analysis crate that are not written yet.

use kubetf_analysis::Code;

pub mod fixes {
    use kubetf_analysis::{Action, Analysis, Finding};

    #[derive(Clone, Debug, PartialEq)]
    pub struct Edit {
        pub path: std::path::PathBuf,
        pub range: std::ops::Range<usize>,
        pub text: String,
    }

    pub struct Fix {
        pub title: String,
        pub safe: bool,
        pub edits: Vec<Edit>,
        pub command: Option<Action>,
    }

    pub fn resolve(_: &Analysis, finding: &Finding, _: &mut dyn FnMut(&[Edit]) -> Option<Analysis>) -> Vec<Fix> {
        let commands = finding.remedies.iter().filter(|remedy| crate::lsp::command_name(&remedy.action).is_some());
        commands
            .map(|it| Fix { title: it.title.clone(), safe: false, edits: Vec::new(), command: Some(it.action.clone()) })
            .collect()
    }
}

pub mod refactor {
    pub fn at(_: &kubetf_analysis::Analysis, _: &std::path::Path, _: std::ops::Range<usize>) -> Vec<super::fixes::Fix> {
        Vec::new()
    }
}

pub mod convert {
    pub fn yaml_to_hcl(_: &str) -> Result<String, String> {
        Err("conversion is not available yet".into())
    }
}

pub fn explain(code: Code) -> &'static str {
    code.name()
}
