//! Evaluates templates. The result remembers its pieces, and has a hole wherever one is unknown.

use super::collections::has_known_elements;
use super::frame::{Frame, unknown_from};
use crate::ast::TemplatePart;
use crate::limits::STEP;
use crate::span::Span;
use crate::value::{TextBuilder, Value, ValueError};

#[derive(Default)]
struct TemplateOutput {
    text: TextBuilder,
    /// A sensitive value decided which parts there are.
    sensitive: bool,
    /// If a limit was reached, this unknown replaces the whole text.
    cut_short: Option<Value>,
}

impl Frame<'_, '_> {
    pub fn template(&mut self, parts: &[TemplatePart], at: Span) -> Value {
        // A single interpolation gives its value unconverted, whatever its type.
        if let [TemplatePart::Interpolation(only)] = parts {
            return self.eval(only);
        }
        let mut output = TemplateOutput::default();
        self.write_parts(parts, &mut output, at);
        let text = output.cut_short.unwrap_or_else(|| output.text.finish(at));
        self.bounded(text.sensitive_if(output.sensitive))
    }

    /// Evaluates a template that sees `variables` and nothing of the module.
    pub fn render(&mut self, parts: &[TemplatePart], variables: Value, at: Span) -> Value {
        let outer_bindings = std::mem::take(&mut self.bindings);
        let outer_variables = self.template_variables.replace(variables);
        let value = self.nested(at, |frame| frame.template(parts, at));
        self.bindings = outer_bindings;
        self.template_variables = outer_variables;
        value
    }

    fn write_parts(&mut self, parts: &[TemplatePart], output: &mut TemplateOutput, at: Span) {
        for part in parts {
            if output.cut_short.is_some() {
                return;
            }
            self.write_part(part, output, at);
        }
    }

    fn write_part(&mut self, part: &TemplatePart, output: &mut TemplateOutput, at: Span) {
        match part {
            TemplatePart::Literal(text, span) => {
                if self.reserve(text.len(), output, at) {
                    output.text.literal(text, *span);
                }
            }
            TemplatePart::Interpolation(expr) => {
                let value = self.eval(expr);
                self.write_value(&value, expr.span, output);
            }
            TemplatePart::If { condition, then, otherwise } => {
                let value = self.eval(condition);
                output.sensitive |= value.sensitive;
                match self.condition_value(&value, condition.span) {
                    Ok(true) => self.write_nested(then, output, at),
                    Ok(false) => self.write_nested(otherwise, output, at),
                    Err(unknown) => {
                        self.write_unknown_directive(part, &unknown, condition.span, output);
                    }
                }
            }
            TemplatePart::For { key_name, value_name, collection: expr, body } => {
                let collection = self.collection(expr);
                let collection = self.guess_elements(collection);
                output.sensitive |= collection.sensitive;
                if !has_known_elements(&collection) {
                    let unknown = unknown_from(&collection, expr.span);
                    self.write_unknown_directive(part, &unknown, expr.span, output);
                    return;
                }
                let outcome =
                    self.iterate(&collection, key_name.as_ref(), value_name, |frame, _| {
                        frame.write_nested(body, output, at);
                    });
                if let Err(unknown) = outcome {
                    output.cut_short = Some(unknown);
                }
            }
        }
    }

    fn write_nested(&mut self, parts: &[TemplatePart], output: &mut TemplateOutput, at: Span) {
        self.run.nesting += 1;
        self.write_parts(parts, output, at);
        self.run.nesting -= 1;
    }

    /// Leaves a hole for a directive whose condition or collection is unknown.
    fn write_unknown_directive(
        &mut self,
        directive: &TemplatePart,
        unknown: &Value,
        at: Span,
        output: &mut TemplateOutput,
    ) {
        if !contains_line_break(directive) {
            self.write_value(unknown, at, output);
        } else if self.reserve(0, output, at) {
            output.text.unknown_lines(unknown, at);
        }
    }

    fn write_value(&mut self, value: &Value, at: Span, output: &mut TemplateOutput) {
        if !self.reserve(value.text_length(), output, at) {
            return;
        }
        if let Err(reason) = output.text.interpolate(value, at) {
            let unknown = self.error(reason, at);
            self.write_value(&unknown, at, output);
        }
    }

    /// Counts the work of writing `bytes` more, and returns whether the limits allow it.
    fn reserve(&mut self, bytes: usize, output: &mut TemplateOutput, at: Span) -> bool {
        let weight = output.text.weight() + bytes;
        if let Err(error) = self.charge(bytes + STEP).and_then(|()| ValueError::check_size(weight))
        {
            output.cut_short = Some(self.fail(error, at));
        }
        output.cut_short.is_none()
    }
}

fn contains_line_break(part: &TemplatePart) -> bool {
    match part {
        TemplatePart::Literal(text, _) => text.contains('\n'),
        TemplatePart::Interpolation(_) => false,
        TemplatePart::If { then, otherwise, .. } => {
            then.iter().chain(otherwise).any(contains_line_break)
        }
        TemplatePart::For { body, .. } => body.iter().any(contains_line_break),
    }
}
