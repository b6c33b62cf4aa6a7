//! What all files of one unit share while they are evaluated, and how a file is read.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::ast::File;
use kubetf_hcl::evaluation::{EvalError, EvalErrorKind};
use kubetf_hcl::files::relative;
use kubetf_hcl::functions::ValueError;
use kubetf_hcl::host::FileError;
use kubetf_hcl::{ExpressionEvaluator, Span, Value};

use crate::config::Config;
use crate::dependency::Dependency;
use crate::environment::Environment;
use crate::scope::FileScope;
use crate::selection::Selection;
use crate::{STACK_FILE, VALUES_FILE};

/// How many files one unit may read with `read_terragrunt_config`.
const MAX_CONFIGS: usize = 100;
/// How many locals and sections may wait for each other. `docs/terragrunt.md` states both limits.
const MAX_DEPTH: usize = 200;

pub(crate) struct Loader<'a> {
    pub environment: &'a dyn Environment,
    /// The folder of the unit that is evaluated.
    pub unit: &'a Path,
    /// The `dependency` blocks of the files that were read with `read_terragrunt_config`.
    pub read_dependencies: RefCell<Vec<Dependency>>,
    /// An expression has read `values`, and the unit has none.
    pub lacks_values: Cell<bool>,
    /// The value is `None` while the file is being evaluated, which is how a cycle shows.
    configs: RefCell<BTreeMap<PathBuf, Option<Value>>>,
    depth: Cell<usize>,
}

/// Why a file was not read.
pub(crate) struct Unread {
    pub message: String,
    error: FileError,
}

impl<'a> Loader<'a> {
    pub fn new(unit: &'a Path, environment: &'a dyn Environment) -> Loader<'a> {
        Loader {
            environment,
            unit,
            read_dependencies: RefCell::default(),
            lacks_values: Cell::new(false),
            configs: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    /// Reads a file, and reports its syntax errors.
    pub fn parse(
        &self,
        path: &Path,
        cx: &mut ExpressionEvaluator<'_>,
    ) -> Result<Arc<File>, Unread> {
        // The configuration chooses the path, so it is confined like that of any data file.
        let files = self.environment.files();
        let text = files.read_data(path).and_then(|_| files.read_configuration(path));
        let text = text.map_err(|error| Unread {
            message: format!("`{}` cannot be read: {error}", relative(self.unit, path)),
            error,
        })?;
        let file = cx.sources.parse(path, text);
        cx.errors.extend(file.errors.iter().map(EvalError::from));
        Ok(file)
    }

    /// Evaluates a whole file, as `read_terragrunt_config` does.
    pub fn read_config(
        &self,
        path: &Path,
        at: Span,
        cx: &mut ExpressionEvaluator<'_>,
    ) -> Result<Value, ValueError> {
        let name = relative(self.unit, path);
        match self.configs.borrow().get(path) {
            Some(Some(value)) => return Ok(value.clone()),
            Some(None) => {
                let message = format!("reading `{name}` leads back to this line");
                return Err(ValueError::Syntax { span: at, message });
            }
            None => {}
        }
        if self.configs.borrow().len() >= MAX_CONFIGS {
            let message = format!("the unit reads more than {MAX_CONFIGS} configuration files");
            return Err(ValueError::Limit(message));
        }
        let syntax = match self.parse(path, cx) {
            Ok(syntax) => syntax,
            Err(unread) => return unread.into_value(at),
        };

        self.configs.borrow_mut().insert(path.into(), None);
        let value = if path.ends_with(VALUES_FILE) {
            self.attributes(syntax, at, cx)
        } else if path.ends_with(STACK_FILE) {
            Value::unknown("kubetf does not evaluate a stack file as a value", at)
        } else {
            let config = Config::load(syntax, self, cx);
            let dependencies = Dependency::all_of(&config, self, cx);
            self.read_dependencies.borrow_mut().extend(dependencies);
            let scope = FileScope { loader: self, config: &config, file: &config.own };
            scope.as_value(&Selection::everything(), at, cx)
        };
        self.configs.borrow_mut().insert(path.into(), Some(value.clone()));
        Ok(value)
    }

    /// Returns the `values` that a stack has generated for the unit.
    pub fn values(&self, at: Span, cx: &mut ExpressionEvaluator<'_>) -> Value {
        let path = self.unit.join(VALUES_FILE);
        if self.environment.exists(&path)
            && let Ok(values) = self.read_config(&path, at, cx)
        {
            return values;
        }
        self.lacks_values.set(true);
        Value::unknown("`values` are given only to the units that a stack generates", at)
    }

    /// Evaluates a file that has only attributes to an object.
    pub fn attributes(
        &self,
        syntax: Arc<File>,
        at: Span,
        cx: &mut ExpressionEvaluator<'_>,
    ) -> Value {
        let config = Config::without_includes(syntax.clone());
        let scope = FileScope { loader: self, config: &config, file: &config.own };
        Value::object(scope.entries(&syntax.body, cx), syntax.body.has_syntax_errors, at)
    }

    /// Runs `evaluate` one level deeper, if the limit allows.
    pub fn nested(
        &self,
        at: Span,
        cx: &mut ExpressionEvaluator<'_>,
        evaluate: impl FnOnce(&mut ExpressionEvaluator<'_>) -> Option<Value>,
    ) -> Option<Value> {
        if self.depth.get() >= MAX_DEPTH {
            let message = format!("locals refer to each other more than {MAX_DEPTH} deep");
            let unknown = Value::unknown(message.as_str(), at);
            cx.errors.push(EvalError { kind: EvalErrorKind::Limit, span: at, message });
            return Some(unknown);
        }
        self.depth.set(self.depth.get() + 1);
        let value = evaluate(cx);
        self.depth.set(self.depth.get() - 1);
        value
    }
}

impl Unread {
    /// A file that is encrypted, or that kubetf may not read, is fine where Terragrunt runs.
    pub fn error_at(&self, span: Span) -> Option<EvalError> {
        let kind = match self.error {
            FileError::Missing => EvalErrorKind::Unreadable,
            FileError::ExceedsLimit(_) => EvalErrorKind::Limit,
            FileError::Encrypted | FileError::Other(_) => return None,
        };
        Some(EvalError { kind, span, message: self.message.clone() })
    }

    /// Returns the result of a function that reads the file.
    pub fn into_value(self, at: Span) -> Result<Value, ValueError> {
        match self.error {
            FileError::Missing => Err(ValueError::Syntax { span: at, message: self.message }),
            FileError::ExceedsLimit(_) => Err(ValueError::Limit(self.message)),
            FileError::Encrypted | FileError::Other(_) => Ok(Value::unknown(self.message, at)),
        }
    }
}
