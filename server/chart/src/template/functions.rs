//! What the functions of Go templates, Sprig and Helm do to symbolic values. A function that is not
//! listed here is taken to read all of its arguments.

use std::collections::BTreeMap;
use std::sync::Arc;

use smol_str::SmolStr;

use super::interpreter::{Frame, Interpreter};
use super::outline::HOLE;
use super::parser::Operand;
use super::term::{Inputs, Shape, Term};

const MAX_TEXTS: usize = 64;
const MAX_TEXT_LENGTH: usize = 300;

impl Interpreter<'_> {
    /// `first` is the first argument as it is written, which some functions change in place.
    pub fn call(
        &mut self,
        name: &str,
        arguments: Vec<Term>,
        first: Option<&Operand>,
        frame: &mut Frame,
    ) -> Term {
        let name = name.strip_prefix("must").map_or(name.into(), lower_first);
        match (name.as_str(), arguments.as_slice()) {
            ("include" | "template" | "block", [name]) => self.include(name, &Term::default()),
            ("include" | "template" | "block", [name, argument, ..]) => {
                self.include(name, argument)
            }
            ("tpl", [text, context]) => self.tpl(text, context),

            ("index" | "get", [base, keys @ ..]) => self.index(base, keys),
            ("dig", [keys @ .., fallback, base]) => {
                Term::union([self.index(base, keys), fallback.clone()])
            }
            ("pluck", [key, maps @ ..]) => {
                let keys = std::slice::from_ref(key);
                list(maps.iter().map(|map| self.index(map, keys)).collect())
            }
            ("hasKey", [base, key]) => {
                Term::computed_from(self.index(base, std::slice::from_ref(key)).all_inputs())
            }
            ("first" | "last", [items]) => self.member(items, None),

            ("dict", _) => self.dict(&arguments),
            ("list" | "tuple", _) => Term::of(Shape::Tuple(arguments.into())),
            ("append" | "push" | "prepend", [items, item]) => {
                Term::union([unordered(items.clone()), list(vec![item.clone()])])
            }
            ("set", [_, entry @ ..]) => {
                let changes = self.dict(entry);
                self.change_in_place(&arguments[0], changes, first, frame)
            }
            ("merge" | "mergeOverwrite", [target, sources @ ..]) => {
                self.change_in_place(target, Term::union(sources.iter().cloned()), first, frame)
            }

            // The result is one of the arguments, or a part of one.
            ("default" | "coalesce" | "and" | "or", _) => Term::union(arguments),
            ("concat", _) => unordered(Term::union(arguments)),
            ("ternary", [yes, no, condition]) => {
                let mut result = Term::union([yes.clone(), no.clone()]);
                result.inputs.add(&condition.all_inputs());
                result
            }
            ("omit" | "pick" | "unset" | "without" | "slice", [kept, ..])
            | ("required", [_, kept])
            | ("deepCopy" | "compact" | "uniq" | "reverse" | "rest" | "initial", [kept]) => {
                unordered(kept.clone())
            }

            ("toYaml" | "toYamlPretty" | "toJson" | "toPrettyJson" | "toRawJson", [value]) => {
                self.encode(value)
            }
            ("fromYaml" | "fromYamlArray" | "fromJson" | "fromJsonArray", [text]) => decode(text),
            ("indent" | "nindent", [_, text]) | ("trim", [text]) => text.clone(),
            ("print", _) => self.join(&arguments, &arguments),
            ("printf", [format, rest @ ..]) => self.join(&format_parts(format, rest), &arguments),

            // The result tells something about the arguments, but does not hold their members.
            (
                "not" | "empty" | "eq" | "ne" | "len" | "kindIs" | "kindOf" | "typeIs" | "typeOf"
                | "typeIsLike" | "all" | "any" | "sha1sum" | "sha256sum" | "sha512sum"
                | "adler32sum",
                _,
            ) => Term::computed_from(Term::union(arguments).all_inputs()),

            _ => {
                let mut result = self.opaque_result(&arguments);
                result.inputs.add(&hidden_inputs(&name));
                result
            }
        }
    }

    /// The texts that `tpl` may render are run apart, each with the top-level object.
    fn tpl(&mut self, text: &Term, context: &Term) -> Term {
        self.has_seen_tpl = true;
        self.read_beside_root(context);
        for literal in text.texts().iter().filter(|literal| literal.contains("{{")) {
            if literal.contains(HOLE) {
                self.lose(context);
            } else {
                self.run_text(literal, self.scope);
            }
        }
        let mut result = text.clone();
        result.inputs.tpl = true;
        result.shapes.retain(|shape| !matches!(shape, Shape::Text(_)));
        result.add(&Term::of(Shape::Other));
        result
    }

    /// A text may read whatever its context has in place of the top-level object, or beside it.
    fn read_beside_root(&mut self, context: &Term) {
        for shape in &context.shapes {
            let values = self.library.scopes.iter().map(|scope| &scope.values);
            match shape {
                Shape::Value(pattern) if values.clone().all(|values| values != pattern) => {
                    self.reads.add_whole(pattern);
                }
                _ => {
                    for member in shape.members() {
                        self.read_beside_root(member);
                    }
                }
            }
        }
    }

    fn index(&mut self, base: &Term, keys: &[Term]) -> Term {
        let mut current = base.clone();
        for key in keys {
            if let ([Shape::Tuple(items)], [Shape::Index(index)]) =
                (current.shapes.as_slice(), key.shapes.as_slice())
            {
                current = items.get(*index).cloned().unwrap_or_default();
                continue;
            }
            let mut next = Term { inputs: key.all_inputs(), ..Term::default() };
            for text in key.texts() {
                let known = Some(&text).filter(|text| !text.contains(HOLE));
                next.add(&self.member(&current, known));
            }
            current = next;
        }
        current
    }

    fn dict(&mut self, arguments: &[Term]) -> Term {
        let mut result = Term::default();
        let mut members = BTreeMap::<SmolStr, Term>::new();
        for pair in arguments.chunks_exact(2) {
            for key in pair[0].texts() {
                if key.contains(HOLE) {
                    self.lose(&pair[1]);
                    result.add(&Term::computed_from(Term::union(pair.to_vec()).all_inputs()));
                } else {
                    members.entry(key).or_default().add(&pair[1]);
                }
            }
        }
        result.shapes.push(Shape::Dict(Arc::new(members)));
        result
    }

    /// Adds members to a map. They can then be read through every other name for that map, which
    /// the interpreter does not track.
    fn change_in_place(
        &mut self,
        target: &Term,
        changes: Term,
        written: Option<&Operand>,
        frame: &mut Frame,
    ) -> Term {
        match written {
            Some(Operand::Group(..) | Operand::Function(_)) => {}
            Some(Operand::Variable(name, fields)) if fields.is_empty() => {
                self.assign(name, &changes, frame);
                if !target.shapes.iter().all(|shape| matches!(shape, Shape::Dict(_))) {
                    self.read_beside_root(&changes);
                }
            }
            _ => self.read_beside_root(&changes),
        }
        Term::union([target.clone(), changes])
    }

    /// A value counts as read only once its text is written, since a checksum reads no key.
    fn encode(&mut self, value: &Term) -> Term {
        let mut result = Term { shapes: Vec::new(), ..value.clone() };
        for shape in &value.shapes {
            match shape {
                Shape::Value(pattern) => result.shapes.push(Shape::Encoded(pattern.clone())),
                _ => result.add(&self.opaque_result(&[Term::of(shape.clone())])),
            }
        }
        result
    }

    /// Joins strings, so that a computed name or key is known as far as it can be.
    fn join(&mut self, parts: &[Term], arguments: &[Term]) -> Term {
        let mut result = self.opaque_result(arguments);
        let mut texts = vec![String::new()];
        for part in parts {
            let endings = part.texts();
            let pairs = texts.iter().flat_map(|text| endings.iter().map(move |end| (text, end)));
            texts = pairs.map(|(text, end)| format!("{text}{end}")).collect();
            if texts.len() > MAX_TEXTS || texts.iter().any(|text| text.len() > MAX_TEXT_LENGTH) {
                return result;
            }
        }
        if !texts.is_empty() {
            result.shapes = texts.into_iter().map(|text| Shape::Text(text.into())).collect();
        }
        result
    }
}

fn lower_first(name: &str) -> String {
    let mut characters = name.chars();
    characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
}

fn list(items: Vec<Term>) -> Term {
    Term::of(Shape::List(items.into()))
}

fn unordered(mut term: Term) -> Term {
    for shape in &mut term.shapes {
        if let Shape::Tuple(items) = shape {
            *shape = Shape::List(items.clone());
        }
    }
    term
}

fn decode(text: &Term) -> Term {
    let shapes = text.shapes.iter().map(|shape| match shape {
        Shape::Encoded(pattern) | Shape::Value(pattern) => Shape::Value(pattern.clone()),
        _ => Shape::Other,
    });
    // The lines of a named template say little once the result has been taken apart.
    Term { shapes: shapes.collect(), inputs: text.inputs.clone(), outputs: Vec::new() }
}

/// Cuts a format at its verbs, and puts the arguments between the pieces.
fn format_parts(format: &Term, arguments: &[Term]) -> Vec<Term> {
    let unknown = Term::of(Shape::Other);
    let [Shape::Text(format)] = format.shapes.as_slice() else { return vec![unknown] };
    let mut arguments = arguments.iter();
    let mut pieces = format.split('%');
    let mut parts = vec![Term::of(Shape::Text(pieces.next().unwrap_or_default().into()))];
    for piece in pieces {
        let Some(rest) = piece.strip_prefix(['s', 'v', 'd']) else { return vec![unknown] };
        parts.push(arguments.next().unwrap_or(&unknown).clone());
        parts.push(Term::of(Shape::Text(rest.into())));
    }
    parts
}

/// Returns what a function's result depends on besides its arguments.
fn hidden_inputs(function: &str) -> Inputs {
    let is_generated = function.starts_with("rand")
        || function.starts_with("gen")
        || matches!(function, "uuidv4" | "htpasswd" | "bcrypt" | "encryptAES" | "shuffle");
    Inputs {
        lookup: function == "lookup",
        random: is_generated,
        revision: matches!(function, "now" | "ago" | "getHostByName"),
        ..Inputs::default()
    }
}
