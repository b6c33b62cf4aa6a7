//! Parses a Go template to a tree.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;
use std::vec::IntoIter;

use smol_str::SmolStr;

use super::lexer::{self, Action, Token};
use super::outline::{self, Line};
use crate::ChartFile;

/// Each `else if` counts as a level too.
const MAX_DEPTH: usize = 200;

pub(super) struct Parsed {
    pub body: Template,
    pub defined: Vec<(SmolStr, Template)>,
}

#[derive(Clone)]
pub(super) struct Template {
    pub source: Arc<Source>,
    pub nodes: Arc<[Node]>,
}

pub(super) struct Source {
    pub file: ChartFile,
    pub lines: Vec<Line>,
}

pub(super) enum Node {
    /// These lines of the outline start here.
    Lines(Range<u32>),
    /// An action that writes its result into a line of the outline.
    Write(Pipeline, u32),
    Assignment(Pipeline),
    Control(Keyword, Pipeline, Vec<Node>, Vec<Node>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keyword {
    If,
    With,
    Range,
}

#[derive(Default)]
pub(super) struct Pipeline {
    /// The variables before `:=` or `=`.
    pub variables: Vec<SmolStr>,
    pub declares: bool,
    /// Each command is a function with its arguments, or a single operand.
    pub commands: Vec<Vec<Operand>>,
}

pub(super) enum Operand {
    Function(SmolStr),
    Fields(Vec<SmolStr>),
    Variable(SmolStr, Vec<SmolStr>),
    Text(SmolStr),
    /// It has its value if it could be a position in a list.
    Constant(Option<usize>),
    Group(Pipeline, Vec<SmolStr>),
}

/// Returns `None` for a template that does not parse. Helm says why, when it renders.
pub(super) fn parse(file: &ChartFile) -> Option<Parsed> {
    let text = file.text();
    let actions = lexer::actions(&text)?;
    let lines = outline::lines(&text, &actions);
    let mut parser = Parser {
        actions: actions.into_iter(),
        source: Arc::new(Source { file: file.clone(), lines }),
        next_line: 0,
        defined: Vec::new(),
    };
    let (nodes, None) = parser.nodes(0)? else { return None };
    Some(Parsed { body: parser.template(nodes), defined: parser.defined })
}

struct Parser {
    actions: IntoIter<Action>,
    source: Arc<Source>,
    /// The first line of the outline that is in no node yet.
    next_line: u32,
    defined: Vec<(SmolStr, Template)>,
}

type Tokens = Peekable<IntoIter<Token>>;

impl Parser {
    /// Reads up to an `else` or an `end`, and returns that action's tokens too.
    fn nodes(&mut self, depth: usize) -> Option<(Vec<Node>, Option<Tokens>)> {
        if depth > MAX_DEPTH {
            return None;
        }
        let mut nodes = Vec::new();
        while let Some(action) = self.actions.next() {
            nodes.extend(self.lines_before(action.range.start));
            let mut tokens = action.tokens.into_iter().peekable();
            let word = match tokens.peek() {
                None => continue,
                Some(Token::Word(word)) => word.clone(),
                Some(_) => SmolStr::default(),
            };
            match word.as_str() {
                "end" | "else" => return Some((nodes, Some(tokens))),
                "break" | "continue" => {}
                "if" | "with" | "range" => nodes.push(self.control(tokens, depth)?),
                "define" => self.define(&mut tokens, depth)?,
                "block" => {
                    self.define(&mut tokens.clone(), depth)?;
                    nodes.push(self.action(&mut tokens, action.range.start)?);
                }
                _ => nodes.push(self.action(&mut tokens, action.range.start)?),
            }
        }
        nodes.extend(self.lines_before(usize::MAX));
        Some((nodes, None))
    }

    fn lines_before(&mut self, offset: usize) -> Option<Node> {
        let lines = &self.source.lines;
        let end = lines.partition_point(|line| (line.range.start as usize) < offset) as u32;
        let start = std::mem::replace(&mut self.next_line, end);
        (start < end).then_some(Node::Lines(start..end))
    }

    fn control(&mut self, mut tokens: Tokens, depth: usize) -> Option<Node> {
        let keyword = match tokens.next()? {
            Token::Word(word) if word == "if" => Keyword::If,
            Token::Word(word) if word == "with" => Keyword::With,
            Token::Word(word) if word == "range" => Keyword::Range,
            _ => return None,
        };
        let pipeline = pipeline(&mut tokens, 0)?;
        let (body, closing) = self.nodes(depth + 1)?;
        let mut closing = closing?;
        let otherwise = match closing.next()? {
            Token::Word(word) if word == "end" => Vec::new(),
            _ if closing.peek().is_some() => vec![self.control(closing, depth + 1)?],
            _ => self.nodes(depth + 1)?.0,
        };
        Some(Node::Control(keyword, pipeline, body, otherwise))
    }

    fn define(&mut self, tokens: &mut Tokens, depth: usize) -> Option<()> {
        let Token::Text(name) = tokens.nth(1)? else { return None };
        let (nodes, _) = self.nodes(depth + 1)?;
        self.defined.push((name, self.template(nodes)));
        Some(())
    }

    /// `template` and `block` are parsed as calls of functions.
    fn action(&self, tokens: &mut Tokens, offset: usize) -> Option<Node> {
        let pipeline = pipeline(tokens, 0)?;
        let lines = &self.source.lines;
        let line = lines.partition_point(|line| line.range.start as usize <= offset).checked_sub(1);
        match line {
            Some(line) if pipeline.variables.is_empty() => Some(Node::Write(pipeline, line as u32)),
            _ => Some(Node::Assignment(pipeline)),
        }
    }

    fn template(&self, nodes: Vec<Node>) -> Template {
        Template { source: self.source.clone(), nodes: nodes.into() }
    }
}

/// Reads up to the end of the action, or up to a closing parenthesis.
fn pipeline(tokens: &mut Tokens, depth: usize) -> Option<Pipeline> {
    if depth > MAX_DEPTH {
        return None;
    }
    let mut parsed = Pipeline::default();
    let mut command = Vec::new();
    while let Some(token) = tokens.next_if(|token| !matches!(token, Token::Close(_))) {
        match token {
            Token::Declare | Token::Assign => {
                parsed.declares = token == Token::Declare;
                for operand in command.drain(..) {
                    let Operand::Variable(name, _) = operand else { return None };
                    parsed.variables.push(name);
                }
            }
            Token::Comma => {}
            Token::Pipe => parsed.commands.push(std::mem::take(&mut command)),
            Token::Open => {
                let inner = pipeline(tokens, depth + 1)?;
                let Token::Close(fields) = tokens.next()? else { return None };
                command.push(Operand::Group(inner, fields));
            }
            Token::Word(word) if matches!(word.as_str(), "true" | "false" | "nil") => {
                command.push(Operand::Constant(None));
            }
            Token::Word(name) => command.push(Operand::Function(name)),
            Token::Fields(fields) => command.push(Operand::Fields(fields)),
            Token::Variable(name, fields) => command.push(Operand::Variable(name, fields)),
            Token::Text(text) => command.push(Operand::Text(text)),
            Token::Constant(text) => command.push(Operand::Constant(text.parse().ok())),
            Token::Close(_) => command.push(Operand::Constant(None)),
        }
    }
    parsed.commands.push(command);
    Some(parsed)
}
