//! Chooses the names of resources and variables.

use rustc_hash::FxHashSet;

/// What a module declares already, each as it is referred to: `var.size` or
/// `kubernetes_manifest.web`.
#[derive(Clone, Debug, Default)]
pub struct TakenNames(FxHashSet<String>);

impl FromIterator<String> for TakenNames {
    fn from_iter<I: IntoIterator<Item = String>>(references: I) -> TakenNames {
        TakenNames(references.into_iter().collect())
    }
}

impl TakenNames {
    /// Takes the first of the wishes that is free after `prefix`, or else the first with a number.
    pub(crate) fn take(&mut self, prefix: &str, wishes: &[String]) -> String {
        let numbered = (2..).map(|number| format!("{}_{number}", wishes[0]));
        let mut candidates = wishes.iter().cloned().chain(numbered).map(|wish| snake_case(&wish));
        let free =
            candidates.find(|name| !name.is_empty() && self.0.insert(format!("{prefix}.{name}")));
        free.expect("the numbers do not run out")
    }
}

/// Makes an identifier of any text.
pub fn snake_case(text: &str) -> String {
    let mut name = String::new();
    let mut previous = ' ';
    for character in text.chars() {
        let starts_word = !previous.is_ascii_alphanumeric()
            || (previous.is_lowercase() && character.is_uppercase());
        if character.is_ascii_alphanumeric() {
            if starts_word && (!name.is_empty() || character.is_ascii_digit()) {
                name.push('_');
            }
            name.push(character.to_ascii_lowercase());
        }
        previous = character;
    }
    name
}
