//! Puts together all that Terragrunt would give Terraform for one unit.

use std::path::{Path, PathBuf};

use kubetf_hcl::evaluation::EvalError;
use kubetf_hcl::files::join;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{ExpressionEvaluator, Overlay, Sources, Span, Value};

use crate::UNIT_FILE;
use crate::config::Config;
use crate::dependency::Dependency;
use crate::environment::{Environment, with_evaluator};
use crate::extra_arguments::ExtraArguments;
use crate::generate::Generator;
use crate::loader::Loader;
use crate::scope::FileScope;
use crate::selection::Selection;
use crate::source::{self, Source};

const HOOKS: [&str; 3] = ["before_hook", "after_hook", "error_hook"];

#[derive(Clone, Debug)]
pub struct Unit {
    pub source: Source,
    /// The folder with the root module's files. If those are not at hand, it is the unit's own.
    pub module_folder: PathBuf,
    pub overlay: Overlay,
    pub extra_arguments: ExtraArguments,
    pub dependencies: Vec<Dependency>,
    /// The files that the unit includes.
    pub included: Vec<PathBuf>,
    /// The `terraform_binary`, if it is set and known.
    pub binary: Option<String>,
    pub has_hooks: bool,
    /// A hook may select the Terraform workspace.
    pub selects_workspace: bool,
    /// The unit is only there to be copied by a stack, as one is that reads `values` and has none.
    pub is_template: bool,
    /// Why the configuration may have any section that kubetf does not know of.
    pub why_incomplete: Option<String>,
    /// Why the root module may have blocks that kubetf cannot see.
    pub why_blocks_are_hidden: Option<String>,
    /// Why the backend of `remote_state` is not known.
    pub why_backend_is_unknown: Option<String>,
}

/// The sections of a unit, merged with those of the files that it includes.
#[derive(Default)]
struct Sections {
    inputs: Option<Value>,
    terraform: Option<Value>,
    remote_state: Option<Value>,
    generate: Option<Value>,
    download_dir: Option<Value>,
    binary: Option<Value>,
    dependencies: Vec<Dependency>,
    included: Vec<PathBuf>,
    why_incomplete: Option<String>,
}

/// Evaluates the unit in a folder. What cannot be evaluated is unknown, and errors are in the
/// overlay.
pub fn evaluate(folder: &Path, environment: &dyn Environment) -> Unit {
    let loader = Loader::new(folder, environment);
    let ((sections, errors), sources) = with_evaluator(environment, |cx| {
        (Sections::read(&loader, cx), std::mem::take(&mut cx.errors))
    });
    let mut unit = Unit::of(folder, &sections, sources, environment);
    unit.overlay.errors = errors;
    if loader.lacks_values.get() {
        unit.mark_as_template();
    }
    unit
}

impl Sections {
    fn read(loader: &Loader<'_>, cx: &mut ExpressionEvaluator<'_>) -> Sections {
        let path = loader.unit.join(UNIT_FILE);
        let config = match loader.parse(&path, cx) {
            Ok(syntax) => Config::load(syntax, loader, cx),
            Err(unread) => {
                let start = cx.sources.add_text(&path, "".into());
                cx.errors.extend(unread.error_at(start));
                return Sections { why_incomplete: Some(unread.message), ..Sections::default() };
            }
        };
        // Terragrunt fails on an error in a local that nothing reads.
        for file in config.files() {
            let scope = FileScope { loader, config: &config, file };
            scope.locals(&Selection::everything(), Span::NOWHERE, cx);
        }

        let mut sections = Sections {
            inputs: config.merged("inputs", loader, cx),
            terraform: config.merged("terraform", loader, cx),
            remote_state: config.merged("remote_state", loader, cx),
            generate: config.merged("generate", loader, cx),
            download_dir: config.merged("download_dir", loader, cx),
            binary: config.merged("terraform_binary", loader, cx),
            dependencies: Dependency::all_of(&config, loader, cx),
            included: config.files().skip(1).map(|file| file.path().into()).collect(),
            why_incomplete: config.why_incomplete.clone(),
        };
        if is_open(&sections.terraform) || is_open(&sections.remote_state) {
            let why = "`terraform` or `remote_state` has a syntax error, or is only partly known";
            sections.why_incomplete.get_or_insert(why.into());
        }
        sections.dependencies.extend(loader.read_dependencies.take());
        sections
    }

    fn blocks(&self, kind: &str) -> &[Value] {
        let blocks = self.terraform.as_ref().and_then(|terraform| terraform.get(kind)?.as_items());
        blocks.unwrap_or_default()
    }

    /// Returns the value for `Overlay::settings`.
    fn settings(&self, at: Span) -> Value {
        let folders = self.dependencies.iter().filter_map(|dependency| dependency.folder.as_ref());
        let folders = folders.map(|folder| Value::string(folder.to_string_lossy(), at));
        let sections = [&self.terraform, &self.remote_state, &self.binary];
        Value::list(ListKind::Tuple, sections.into_iter().flatten().cloned().chain(folders), at)
    }
}

impl Unit {
    /// The files that a template names are found from where it is copied to, so only its syntax
    /// errors are certain.
    pub fn mark_as_template(&mut self) {
        self.is_template = true;
        let own = self.overlay.sources.file(&self.overlay.file);
        self.overlay.errors =
            own.iter().flat_map(|file| &file.errors).map(EvalError::from).collect();
    }

    fn of(
        folder: &Path,
        sections: &Sections,
        sources: Sources,
        environment: &dyn Environment,
    ) -> Unit {
        let file = folder.join(UNIT_FILE);
        let start = sources.span_at(&file, 0).unwrap_or(Span::NOWHERE);
        let written = sections.terraform.as_ref().and_then(|terraform| terraform.entry("source"));
        let source_at = written.map_or(start, |source| source.value_span);
        let (source, working_copy) = source::locate(
            folder,
            written.map(|source| &source.value),
            sections.download_dir.as_ref(),
            environment,
        );
        let is_downloaded = matches!(source, Source::Remote { is_downloaded: true, .. });
        let module_folder = match &source {
            Source::Local(module) => module.clone(),
            _ if is_downloaded => working_copy.folder.clone(),
            _ => folder.to_owned(),
        };

        let generator = generate(folder, &module_folder, sections, &source, source_at, environment);
        let mut overlay = Overlay {
            file,
            working_copy,
            generated: generator.files,
            removed: generator.removed,
            inputs: sections.inputs.clone().unwrap_or(Value::object(Vec::new(), false, start)),
            unknown_flags: Value::null(start),
            settings: sections.settings(start),
            downloaded_at: is_downloaded.then_some(source_at),
            errors: Vec::new(),
            sources,
        };
        let why_blocks_are_hidden = generator.why_blocks_are_hidden;
        let mut why_incomplete = sections.why_incomplete.clone();
        let extra_arguments =
            plan_arguments(sections, &module_folder, &overlay, environment, &mut why_incomplete);
        overlay.unknown_flags = match &why_incomplete {
            Some(why) => Value::unknown(why.as_str(), start),
            None => extra_arguments.unknown_flags(start),
        };

        let hooks: Vec<_> = HOOKS.iter().flat_map(|kind| sections.blocks(kind)).collect();
        Unit {
            source,
            module_folder,
            overlay,
            extra_arguments,
            binary: sections.binary.as_ref().and_then(Value::as_str).map(String::from),
            has_hooks: !hooks.is_empty(),
            selects_workspace: hooks.into_iter().any(selects_workspace),
            is_template: false,
            why_incomplete,
            why_blocks_are_hidden,
            why_backend_is_unknown: sections.remote_state.as_ref().and_then(why_backend_is_unknown),
            dependencies: sections.dependencies.clone(),
            included: sections.included.clone(),
        }
    }
}

fn generate<'a>(
    unit: &'a Path,
    module: &'a Path,
    sections: &Sections,
    source: &Source,
    source_at: Span,
    environment: &'a dyn Environment,
) -> Generator<'a> {
    let mut generator = Generator {
        unit,
        module,
        environment,
        files: Vec::new(),
        removed: Vec::new(),
        why_blocks_are_hidden: None,
    };
    if let Some(why) = &sections.why_incomplete {
        generator.add_unknown(why, source_at);
    }
    if let Some(why) = source.why_unreadable(unit) {
        generator.add_unknown(&why, source_at);
    }
    if let Some(section) = &sections.generate {
        generator.add_section(section);
    }
    if let Some(remote_state) = &sections.remote_state {
        generator.add_backend(remote_state);
    }
    generator
}

/// Someone who only runs `terragrunt apply` may give the variables to that alone. A plan is then
/// not what they would apply, and the configuration counts as incomplete.
fn plan_arguments(
    sections: &Sections,
    module: &Path,
    overlay: &Overlay,
    environment: &dyn Environment,
    why_incomplete: &mut Option<String>,
) -> ExtraArguments {
    let find_file = |path: &Path| {
        let path = overlay.locate(module, &join(module, path), |own| environment.exists(own));
        let exists = overlay.generated_at(&path).is_some() || environment.exists(&path);
        (path, exists)
    };
    let blocks = sections.blocks("extra_arguments");
    let of_plan = ExtraArguments::of("plan", blocks, &find_file);
    let of_apply = ExtraArguments::of("apply", blocks, &find_file);
    if of_apply.sets_variables() && !of_apply.has_same_variables(&of_plan) {
        let why = "`extra_arguments` gives `apply` other variables than `plan`";
        why_incomplete.get_or_insert(why.into());
    }
    of_plan
}

fn is_open(section: &Option<Value>) -> bool {
    section.as_ref().and_then(Value::as_object).is_some_and(|block| block.is_open)
}

fn selects_workspace(hook: &Value) -> bool {
    let words = hook.get("execute").and_then(Value::as_items).unwrap_or_default();
    let mut texts = words.iter().filter_map(Value::as_text);
    texts.any(|word| word.text.split_whitespace().any(|word| word == "workspace"))
}

fn why_backend_is_unknown(remote_state: &Value) -> Option<String> {
    let backend = remote_state.get("backend").unwrap_or(remote_state);
    if backend.as_str().is_some() {
        return None;
    }
    let why = backend.unknown_reason().unwrap_or_else(|| "it is no string".into());
    Some(format!("the `backend` of `remote_state` is not known: {why}"))
}
