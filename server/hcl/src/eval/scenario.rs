//! Evaluates a module by itself, so that code which is switched off can be checked too.
//!
//! Every variable is unknown in a scenario. Where an unknown value decides what is evaluated, the
//! scenario guesses. Its guesses agree with each other, so it never takes two branches that exclude
//! one another. Two unknown values are one *switch* if they have the same reason.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::collections::elements;
use super::frame::{Frame, unknown_from};
use super::query::{Answer, Input};
use crate::ast::{BinaryOp, Expr, ExprKind};
use crate::types::to_text;
use crate::value::{Data, ListKind, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scenario {
    /// Nothing is guessed, and each block of the module is evaluated even if it is switched off.
    AllBlocks,
    /// An unknown value is true, is not empty, and differs from every literal.
    Set,
    /// An unknown value is false or empty.
    Unset,
    /// Like `Set`, but these switches are false or empty.
    Mixed(BTreeSet<SmolStr>),
    /// Like `Set`, but an unknown value equals this literal.
    Equal(SmolStr),
}

/// What the evaluator asks a scenario. A question is recorded even with no scenario, to show
/// afterwards that some code may be switched off.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Question {
    ForcesBlocks,
    /// This names a switch.
    IsSet(SmolStr),
    Equals(SmolStr),
}

impl Scenario {
    pub(super) fn answer(&self, question: &Question) -> Option<bool> {
        match (self, question) {
            (_, Question::ForcesBlocks) => Some(*self == Scenario::AllBlocks),
            (Scenario::AllBlocks, _) => None,
            (Scenario::Mixed(unset), Question::IsSet(switch)) => Some(!unset.contains(switch)),
            (_, Question::IsSet(_)) => Some(*self != Scenario::Unset),
            (Scenario::Equal(own), Question::Equals(literal)) => Some(own == literal),
            (_, Question::Equals(_)) => Some(false),
        }
    }
}

impl Frame<'_, '_> {
    pub fn in_scenario(&self) -> bool {
        self.run.inputs.scenario.is_some()
    }

    /// Records that some code may not be evaluated with these variables.
    pub fn note_switch(&mut self) {
        if !self.in_scenario() && self.run.scope.is_none() {
            self.ask(Question::ForcesBlocks);
        }
    }

    /// Whether to evaluate a block that has no instances. In a called module it is off because of
    /// the arguments, and with those it may well be invalid.
    pub fn forces_block(&mut self) -> bool {
        self.note_switch();
        self.in_scenario()
            && self.module.is_root()
            && self.ask(Question::ForcesBlocks) == Some(true)
    }

    /// Guesses an unknown condition.
    pub fn guess_condition(&mut self, condition: &Value) -> Option<bool> {
        if !self.in_scenario() {
            return None;
        }
        self.ask(Question::IsSet(condition.unknown_reason()?.text))
    }

    /// In a scenario, each member of an unknown or open object is a switch of its own.
    pub fn as_switch(&self, member: Value, name: &str) -> Value {
        match &member.data {
            Data::Unknown(unknown) if self.in_scenario() && unknown.partial.is_none() => {
                let reason = format!("{} (`{name}`)", unknown.reason);
                Value::unknown(reason, member.origin).sensitive_if(member.sensitive)
            }
            _ => member,
        }
    }

    /// Guesses a comparison whose result is unknown.
    pub fn guess_comparison(
        &mut self,
        operator: BinaryOp,
        left: &Value,
        right: &Value,
    ) -> Option<bool> {
        if !self.in_scenario() {
            return None;
        }
        let is_left_known = left.is_wholly_known();
        let (known, unknown) = if is_left_known { (left, right) } else { (right, left) };
        match operator {
            BinaryOp::Equal => self.guess_equality(unknown, known),
            BinaryOp::NotEqual => self.guess_equality(unknown, known).map(|is_equal| !is_equal),
            BinaryOp::Greater | BinaryOp::GreaterOrEqual => {
                self.guess_condition(unknown).map(|is_set| is_set != is_left_known)
            }
            BinaryOp::Less | BinaryOp::LessOrEqual => {
                self.guess_condition(unknown).map(|is_set| is_set == is_left_known)
            }
            _ => None,
        }
    }

    /// Gives an unknown collection one unknown element, so that what is done with each is evaluated.
    pub fn guess_elements(&mut self, collection: Value) -> Value {
        if !collection.is_unknown() || self.guess_condition(&collection).is_none() {
            return collection;
        }
        let at = collection.origin;
        Value::list(ListKind::Tuple, [unknown_from(&collection, at)], at)
    }

    /// A local that is only a flag or an empty value is a switch, as a variable is.
    pub fn local(&mut self, name: &str, expr: &Expr) -> Value {
        let value = self.eval(expr);
        let is_literal = matches!(
            expr.kind,
            ExprKind::Null
                | ExprKind::Bool(_)
                | ExprKind::Number(_)
                | ExprKind::String(_)
                | ExprKind::Tuple(_)
                | ExprKind::Object(_)
        );
        if self.in_scenario() && is_literal && (value.as_bool().is_some() || is_empty(&value)) {
            return Value::unknown(format!("`local.{name}` may be changed"), expr.span);
        }
        value
    }

    fn guess_equality(&mut self, unknown: &Value, other: &Value) -> Option<bool> {
        let is_set = self.guess_condition(unknown)?;
        if is_empty(other) {
            return Some(!is_set);
        }
        if other.as_bool() == Some(true) {
            return Some(is_set);
        }
        match to_text(other) {
            Ok(Some(literal)) => self.ask(Question::Equals(literal)),
            _ => Some(false),
        }
    }

    fn ask(&mut self, question: Question) -> Option<bool> {
        match self.query_input(Input::Scenario(question))? {
            Answer::Guess(answer) => answer,
            _ => None,
        }
    }
}

fn is_empty(value: &Value) -> bool {
    match &value.data {
        Data::Null | Data::Bool(false) => true,
        Data::List(_) | Data::Object(_) => {
            value.is_wholly_known() && elements(value).next().is_none()
        }
        _ => to_text(value).is_ok_and(|text| matches!(text.as_deref(), Some("" | "0"))),
    }
}
