//! Runs templates on symbolic values, down every branch.
//!
//! Wherever it loses track of a value, it records all of that value as read. So it may take a key
//! for read that is not, but not the reverse.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::library::Library;
use super::outline::{self, HOLE};
use super::output::{Output, Write, Written};
use super::parser::{self, Keyword, Node, Operand, Pipeline, Template};
use super::reads::Reads;
use super::term::{Inputs, Shape, Term, ValuePattern};
use crate::ChartFile;

/// The largest public charts take a tenth of this.
const MAX_STEPS: usize = 2_000_000;
const MAX_INCLUDE_DEPTH: usize = 32;
const MAX_TERM_SIZE: usize = 400;
const MAX_PATTERN_LENGTH: usize = 16;

pub(super) struct Interpreter<'a> {
    pub library: &'a Library,
    pub reads: Reads,
    /// The scope of the file that is being run.
    pub scope: usize,
    pub has_seen_tpl: bool,
    /// What the texts that `tpl` may render depend on.
    pub inputs_of_texts: Inputs,
    outputs: FxHashMap<(SmolStr, Term), Arc<Output>>,
    /// The named templates that are being run.
    active: Vec<SmolStr>,
    steps: usize,
}

/// The state of one run of one template.
pub(super) struct Frame {
    dot: Term,
    variables: Vec<(SmolStr, Term)>,
    conditions: Arc<Inputs>,
    output: Output,
}

impl<'a> Interpreter<'a> {
    pub fn new(library: &'a Library, reads: Reads) -> Interpreter<'a> {
        Interpreter {
            library,
            reads,
            scope: 0,
            has_seen_tpl: false,
            inputs_of_texts: Inputs::default(),
            outputs: FxHashMap::default(),
            active: Vec::new(),
            steps: 0,
        }
    }

    pub fn finish(mut self) -> Reads {
        if self.steps > MAX_STEPS {
            self.reads.add_whole(&ValuePattern::default());
        }
        self.reads
    }

    pub fn run_file(&mut self, name: &SmolStr, scope: usize) -> Arc<Output> {
        self.scope = scope;
        self.run_named(name, &self.library.templates[name], &Term::of(Shape::Root(scope)))
    }

    /// Runs a text that `tpl` may render. One that does not parse is meant for another program.
    pub fn run_text(&mut self, text: &str, scope: usize) {
        self.scope = scope;
        let Some(parsed) = parser::parse(&ChartFile::new("", text.as_bytes())) else { return };
        let defined = parsed.defined.iter().map(|(_, template)| template);
        for template in defined.chain([&parsed.body]) {
            let output = self.run(template, &Term::of(Shape::Root(scope)));
            self.inputs_of_texts.add(&output.inputs);
        }
    }

    /// Runs each template that the name may stand for.
    pub fn include(&mut self, name: &Term, argument: &Term) -> Term {
        let library = self.library;
        let mut result = Term::computed_from(name.all_inputs());
        for pattern in name.texts() {
            let templates: Vec<_> = if pattern.contains(HOLE) {
                library
                    .templates
                    .iter()
                    .filter(|(name, _)| outline::matches(&pattern, name))
                    .collect()
            } else {
                Vec::from_iter(library.templates.get_key_value(&pattern))
            };
            if templates.is_empty() {
                self.lose(argument);
            }

            for (name, template) in templates {
                let is_recursive = self.active.iter().filter(|active| *active == name).count() > 1;
                if is_recursive || self.active.len() > MAX_INCLUDE_DEPTH {
                    self.lose(argument);
                    continue;
                }
                let output = self.run_named(name, template, argument);
                result.inputs.add(&output.inputs);
                if output.is_structured() {
                    result.outputs.push(kubetf_hcl::ByAddress(output));
                }
            }
        }
        result
    }

    fn run_named(&mut self, name: &SmolStr, template: &Template, argument: &Term) -> Arc<Output> {
        let key = (name.clone(), argument.clone());
        if let Some(output) = self.outputs.get(&key) {
            return output.clone();
        }
        self.active.push(name.clone());
        let output = Arc::new(self.run(template, argument));
        self.active.pop();
        self.outputs.insert(key, output.clone());
        output
    }

    fn run(&mut self, template: &Template, argument: &Term) -> Output {
        let source = template.source.clone();
        let mut frame = Frame {
            dot: argument.clone(),
            variables: vec![(SmolStr::default(), argument.clone())],
            conditions: Arc::default(),
            output: Output { source, writes: Vec::new(), inputs: Inputs::default() },
        };
        self.nodes(&template.nodes, &mut frame);
        frame.output
    }

    fn nodes(&mut self, nodes: &[Node], frame: &mut Frame) {
        let variable_count = frame.variables.len();
        for node in nodes {
            self.steps += 1;
            match node {
                _ if self.steps > MAX_STEPS => break,
                Node::Lines(lines) => frame.write(lines.clone(), None),
                Node::Write(pipeline, line) => {
                    let term = self.pipeline(pipeline, frame);
                    self.read_whole(&term);
                    frame.write(*line..line + 1, Some(term));
                }
                Node::Assignment(pipeline) => {
                    let term = self.pipeline(pipeline, frame);
                    self.bind(pipeline, [term], frame);
                }
                Node::Control(keyword, pipeline, body, otherwise) => {
                    self.control(*keyword, pipeline, [body, otherwise], frame);
                }
            }
        }
        frame.variables.truncate(variable_count);
    }

    fn control(
        &mut self,
        keyword: Keyword,
        pipeline: &Pipeline,
        [body, otherwise]: [&[Node]; 2],
        frame: &mut Frame,
    ) {
        let subject = self.pipeline(pipeline, frame);
        let mut conditions = subject.all_inputs();
        frame.output.inputs.add(&conditions);
        conditions.add(&frame.conditions);
        let outer_conditions = std::mem::replace(&mut frame.conditions, Arc::new(conditions));
        let outer_dot = frame.dot.clone();
        let variable_count = frame.variables.len();

        if keyword == Keyword::Range {
            let (key, member) = self.members(&subject);
            frame.dot = member.clone();
            match pipeline.variables.len() {
                2 => self.bind(pipeline, [key, member], frame),
                _ => self.bind(pipeline, [member], frame),
            }
        } else {
            if keyword == Keyword::With {
                frame.dot = subject.clone();
            }
            self.bind(pipeline, [subject], frame);
        }

        let before = (keyword == Keyword::Range).then(|| frame.variables.clone());
        let write_count = frame.output.writes.len();
        self.nodes(body, frame);
        // What one pass of a loop assigns, the next pass reads.
        if before.is_some_and(|before| before != frame.variables) {
            frame.output.writes.truncate(write_count);
            self.nodes(body, frame);
        }

        frame.dot = outer_dot;
        self.nodes(otherwise, frame);
        frame.conditions = outer_conditions;
        frame.variables.truncate(variable_count);
    }

    fn bind<const N: usize>(&mut self, pipeline: &Pipeline, terms: [Term; N], frame: &mut Frame) {
        for (name, term) in pipeline.variables.iter().zip(terms) {
            if pipeline.declares {
                frame.variables.push((name.clone(), term));
            } else {
                self.assign(name, &term, frame);
            }
        }
    }

    /// The assignment may be in a branch that is not taken, so the variable keeps its old shapes.
    pub fn assign(&mut self, name: &str, term: &Term, frame: &mut Frame) {
        let mut variables = frame.variables.iter_mut().rev();
        let Some((_, variable)) = variables.find(|(other, _)| other == name) else { return };
        variable.add(term);
        variable.inputs.add(&frame.conditions);
        *variable = self.limited(std::mem::take(variable));
    }

    fn pipeline(&mut self, pipeline: &Pipeline, frame: &mut Frame) -> Term {
        let mut piped = None;
        for command in &pipeline.commands {
            let Some((first, rest)) = command.split_first() else { continue };
            let mut arguments: Vec<_> = rest.iter().map(|at| self.operand(at, frame)).collect();
            arguments.extend(piped);
            let result = match first {
                Operand::Function(name) => self.call(name, arguments, rest.first(), frame),
                _ if arguments.is_empty() => self.operand(first, frame),
                // This calls a method, such as `.Files.Get`.
                _ => {
                    arguments.push(self.operand(first, frame));
                    self.opaque_result(&arguments)
                }
            };
            piped = Some(self.limited(result));
        }
        piped.unwrap_or_default()
    }

    fn operand(&mut self, operand: &Operand, frame: &mut Frame) -> Term {
        self.steps += 1;
        let (base, fields) = match operand {
            Operand::Function(name) => return self.call(name, Vec::new(), None, frame),
            Operand::Text(text) => return Term::of(Shape::Text(text.clone())),
            Operand::Constant(index) => return Term::of(index.map_or(Shape::Other, Shape::Index)),
            Operand::Fields(fields) => (frame.dot.clone(), fields),
            Operand::Group(pipeline, fields) => (self.pipeline(pipeline, frame), fields),
            Operand::Variable(name, fields) => {
                let found = frame.variables.iter().rev().find(|(other, _)| other == name);
                (found.map(|(_, term)| term.clone()).unwrap_or_default(), fields)
            }
        };
        fields.iter().fold(base, |term, field| self.member(&term, Some(field)))
    }

    /// Returns the member with this key, or with `None` a member whose key is computed.
    pub fn member(&mut self, term: &Term, key: Option<&SmolStr>) -> Term {
        let mut result = Term { inputs: term.inputs.clone(), ..Term::default() };
        for shape in &term.shapes {
            result.add(&self.member_of_shape(shape, key));
        }
        result
    }

    fn member_of_shape(&mut self, shape: &Shape, key: Option<&SmolStr>) -> Term {
        match (shape, key.map(SmolStr::as_str)) {
            (Shape::Root(scope), Some("Values")) => self.values_of(*scope),
            (Shape::Root(scope), Some(name)) => Term::of(Shape::Builtin(name.into(), *scope)),
            (Shape::Builtin(parent, scope), Some(name)) => self.builtin(parent, name, *scope),
            (Shape::Value(_), Some("AsMap")) => Term::of(shape.clone()),
            (Shape::Value(pattern), Some("YAML" | "Table" | "PathValue")) => {
                Term::of(Shape::Encoded(pattern.clone()))
            }
            (Shape::Value(pattern), _) => self.value_member(pattern, key),
            (Shape::Dict(members), Some(name)) if members.contains_key(name) => {
                members[name].clone()
            }
            (Shape::Dict(_) | Shape::List(_) | Shape::Tuple(_), None) => {
                Term::union(shape.members().into_iter().cloned())
            }
            // However the top-level object got here, this reads its values.
            (_, Some("Values")) => self.values_of(self.scope),
            _ => Term::of(Shape::Other),
        }
    }

    fn values_of(&self, scope: usize) -> Term {
        Term::of(Shape::Value(self.library.scopes[scope].values.clone()))
    }

    fn value_member(&mut self, parent: &ValuePattern, key: Option<&SmolStr>) -> Term {
        let is_top_level = self.is_top_level(parent);
        if key.is_none() && is_top_level {
            self.reads.add_doubt(parent);
            return Term::of(Shape::Other);
        }
        if parent.0.len() >= MAX_PATTERN_LENGTH {
            self.reads.add_whole(parent);
            return Term::of(Shape::Value(parent.clone()));
        }

        let mut result = Term::of(Shape::Value(parent.child(key.cloned())));
        self.reads.add(&parent.child(key.cloned()));
        // A subchart also sees the globals of the release.
        if is_top_level && !parent.0.is_empty() && key.is_some_and(|key| key == "global") {
            result.shapes.push(Shape::Value(ValuePattern::default().key("global")));
        }
        result
    }

    fn is_top_level(&self, pattern: &ValuePattern) -> bool {
        self.library.scopes.iter().any(|scope| scope.values == *pattern)
    }

    fn builtin(&mut self, parent: &str, name: &str, scope: usize) -> Term {
        let path = &self.library.scopes[scope].path;
        let mut inputs = Inputs::default();
        match (parent, name) {
            ("Template", "BasePath") => {
                return Term::of(Shape::Text(format_smolstr!("{path}/templates")));
            }
            ("Subcharts", _) => {
                let path = format!("{path}/charts/{name}");
                let scope = self.library.scopes.iter().position(|scope| scope.path == path);
                return Term::of(scope.map_or(Shape::Other, Shape::Root));
            }
            (_, "Values") => return self.values_of(scope),
            ("Release", "Revision" | "Time" | "IsInstall" | "IsUpgrade") => inputs.revision = true,
            ("Capabilities", "APIVersions") => inputs.capabilities = true,
            ("Capabilities", "HelmVersion") => inputs.helm_version = true,
            _ => {}
        }
        Term::computed_from(inputs)
    }

    /// Returns the keys and the members that a `range` goes through.
    fn members(&mut self, term: &Term) -> (Term, Term) {
        let mut keys = Term { inputs: term.all_inputs(), ..Term::default() };
        let mut members = Term { inputs: term.inputs.clone(), ..Term::default() };
        for shape in &term.shapes {
            match shape {
                Shape::Dict(dict) => keys.shapes.extend(dict.keys().cloned().map(Shape::Text)),
                _ => keys.add(&Term::of(Shape::Other)),
            }
            if let Shape::Value(pattern) = shape
                && self.is_top_level(pattern)
            {
                self.reads.add(&pattern.child(None));
                members.shapes.push(Shape::Value(pattern.child(None)));
            } else {
                members.add(&self.member_of_shape(shape, None));
            }
        }
        (keys, members)
    }

    /// Returns the result of a function that may look at all of its arguments.
    pub fn opaque_result(&mut self, arguments: &[Term]) -> Term {
        let mut inputs = Inputs::default();
        for argument in arguments {
            self.read_whole(argument);
            inputs.add(&argument.all_inputs());
        }
        Term::computed_from(inputs)
    }

    /// Records that everything in a term may reach the output.
    pub fn read_whole(&mut self, term: &Term) {
        for shape in &term.shapes {
            match shape {
                Shape::Value(pattern) | Shape::Encoded(pattern) => self.reads.add_whole(pattern),
                Shape::Root(scope) => self.reads.add_whole(&self.library.scopes[*scope].values),
                _ => {}
            }
            for member in shape.members() {
                self.read_whole(member);
            }
        }
    }

    /// Records that a term goes where the interpreter cannot follow it. Most helpers are given the
    /// top-level object and read little of it, so that is only put in doubt.
    pub fn lose(&mut self, term: &Term) {
        for shape in &term.shapes {
            match shape {
                Shape::Root(scope) => self.reads.add_doubt(&self.library.scopes[*scope].values),
                Shape::Value(pattern) if self.is_top_level(pattern) => {
                    self.reads.add_doubt(pattern)
                }
                Shape::Value(pattern) | Shape::Encoded(pattern) => self.reads.add_whole(pattern),
                _ => {}
            }
            for member in shape.members() {
                self.lose(member);
            }
        }
    }

    fn limited(&mut self, term: Term) -> Term {
        let size = term.size(MAX_TERM_SIZE);
        self.steps += size;
        if size <= MAX_TERM_SIZE {
            return term;
        }
        self.lose(&term);
        Term::computed_from(term.all_inputs())
    }
}

impl Frame {
    fn write(&mut self, lines: std::ops::Range<u32>, term: Option<Term>) {
        let action = term.map(|term| {
            let inputs = term.all_inputs();
            self.output.inputs.add(&inputs);
            let copies = term.shapes.iter().filter_map(|shape| match shape {
                Shape::Value(pattern) | Shape::Encoded(pattern) => Some(pattern.clone()),
                _ => None,
            });
            let copies: Vec<_> = copies.collect();
            // An action that may write either a value or a named template is not followed further.
            let included = term.outputs.into_iter().map(|output| output.0);
            let outputs = if copies.is_empty() { included.collect() } else { Vec::new() };
            Box::new(Written { inputs, copies, outputs })
        });
        self.output.writes.push(Write { lines, conditions: self.conditions.clone(), action });
    }
}
