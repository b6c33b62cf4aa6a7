//! Reads a chart's Go templates without running them.
//!
//! The interpreter follows every branch with symbolic values. That tells which values the chart can
//! read ([`Reads`]), and what each line of its output is made from ([`Output`]), with no `helm`
//! program and in a folder that is not trusted.

mod functions;
mod interpreter;
mod lexer;
mod library;
mod outline;
mod output;
mod parser;
mod reads;
mod term;

use std::sync::Arc;

use kubetf_kubernetes::Json;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use self::interpreter::Interpreter;
use self::library::Library;
pub(crate) use self::outline::Key;
pub(crate) use self::output::{Output, OutputLine};
pub(crate) use self::reads::{Coverage, Reads};
pub use self::term::{Inputs, ValuePattern};
use crate::Chart;

/// What the templates of a chart and of its subcharts read and write.
pub(crate) struct Templates {
    library: Library,
    pub reads: Reads,
    /// The key is the name that Helm gives the file, such as `shop/templates/web.yaml`.
    pub outputs: FxHashMap<SmolStr, Arc<Output>>,
    pub uses_lookup: bool,
    pub reads_files: bool,
    /// Whether a template renders values as templates.
    pub uses_tpl: bool,
    /// What the chart's own texts for `tpl` depend on.
    inputs_of_texts: Inputs,
}

impl Templates {
    pub fn of(chart: &Chart) -> Templates {
        let library = Library::of(chart);
        let mut interpreter = Interpreter::new(&library, library.reads_of_dependencies.clone());
        let mut outputs = FxHashMap::default();
        for (name, scope) in &library.rendered_files {
            outputs.insert(name.clone(), interpreter.run_file(name, *scope));
        }
        let uses_tpl = interpreter.has_seen_tpl;
        if uses_tpl {
            for (text, scope) in &library.embedded_templates {
                interpreter.run_text(text, *scope);
            }
        }
        let inputs_of_texts = interpreter.inputs_of_texts.clone();
        let reads = interpreter.finish();
        let Library { uses_lookup, reads_files, .. } = library;
        Templates { library, reads, outputs, uses_lookup, reads_files, uses_tpl, inputs_of_texts }
    }

    /// Adds what the templates inside the user's values read. Returns `None` if there are none.
    pub fn reads_with_values(&self, values: &Json) -> Option<Reads> {
        Some(self.run_values(values)?.finish())
    }

    /// Returns what any text that `tpl` renders may depend on, be it the chart's or the user's.
    pub fn inputs_of_tpl(&self, values: &Json) -> Inputs {
        let mut inputs = self.run_values(values).map(|run| run.inputs_of_texts).unwrap_or_default();
        inputs.add(&self.inputs_of_texts);
        inputs
    }

    fn run_values(&self, values: &Json) -> Option<Interpreter<'_>> {
        let texts = library::templates_in(values);
        if texts.is_empty() || !self.uses_tpl {
            return None;
        }
        let mut interpreter = Interpreter::new(&self.library, self.reads.clone());
        for text in &texts {
            for scope in 0..self.library.scopes.len() {
                interpreter.run_text(text, scope);
            }
        }
        Some(interpreter)
    }
}
