//! Module instances, and the way from a `module` block to the folder that it calls.

use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use super::frame::Frame;
use super::query::{Answer, Input, Part, Subject};
use super::run::Run;
use crate::address::{InstanceKey, ModulePath};
use crate::ast::Block;
use crate::evaluation::{Problem, ProblemKind};
use crate::files::relative;
use crate::host::Unreadable;
use crate::limits::{MAX_MODULE_DEPTH, MAX_MODULE_INSTANCES};
use crate::module::calls::{Installed, local_folder};
use crate::module::{Declarations, Symbol};
use crate::span::Span;

/// One instance of a module.
pub(super) struct Scope {
    pub path: Arc<ModulePath>,
    pub module: Arc<Declarations>,
    /// The calling instance and its `module` block.
    pub caller: Option<(Arc<Scope>, Arc<Block>)>,
    /// Its call does not name it by a relative path.
    is_downloaded: bool,
    /// What was read to find its folder.
    consulted: Vec<Input>,
}

/// A module instance as its caller sees it.
#[derive(PartialEq, Eq)]
pub(super) struct Exterior {
    pub outputs: Vec<SmolStr>,
    pub is_damaged: bool,
}

impl Scope {
    /// This instance, then its callers.
    fn ancestry(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| {
            scope.caller.as_ref().map(|(caller, _)| &**caller)
        })
    }

    pub fn is_remote(&self) -> bool {
        self.ancestry().any(|scope| scope.is_downloaded)
    }
}

impl Frame<'_, '_> {
    pub fn exterior(&mut self) -> Result<Exterior, String> {
        let scope = self.run.scope(&self.module).inspect_err(|_| self.mark_volatile())?;
        scope.consulted.iter().for_each(|input| _ = self.ask_input(input.clone()));
        let output = |symbol: &Symbol| {
            if let Symbol::Output(name) = symbol { Some(name.clone()) } else { None }
        };
        let outputs = scope.module.symbols.iter().filter_map(output).collect();
        Ok(Exterior { outputs, is_damaged: scope.module.is_damaged() })
    }

    pub fn called_module(
        &mut self,
        caller: &Scope,
        name: &str,
        call: &Block,
    ) -> Result<Arc<Declarations>, String> {
        let mut consulted = Vec::new();
        let module = self.run.follow(caller, name, call, &mut consulted);
        consulted.into_iter().for_each(|input| _ = self.ask_input(input));
        module
    }

    /// Inside a downloaded module: the header of the user's own `module` block that leads to it.
    pub fn remote_call(&mut self, scope: &Scope) -> Option<Span> {
        let outermost = scope.ancestry().filter(|scope| scope.is_downloaded).last()?;
        let call =
            Subject::Declared(Symbol::Call(outermost.path.0.last()?.name.clone()), Part::Header);
        match self.ask_in(outermost.caller.as_ref()?.0.path.clone(), call)? {
            Answer::Header(header) => Some(header),
            _ => None,
        }
    }
}

impl Run<'_> {
    pub fn block(&mut self, module: &Arc<ModulePath>, symbol: &Symbol) -> Option<Arc<Block>> {
        self.scope(module).ok()?.module.block(symbol).cloned()
    }

    /// The module instance at `path`, or why it cannot be read.
    pub fn scope(&mut self, path: &Arc<ModulePath>) -> Result<Arc<Scope>, String> {
        if let Some(scope) = self.scopes.get(path) {
            return scope.clone();
        }
        let scope = self.enter(path).map(Arc::new);
        self.scopes.insert(path.clone(), scope.clone());
        scope
    }

    fn enter(&mut self, path: &Arc<ModulePath>) -> Result<Scope, String> {
        let Some((last, above)) = path.0.split_last() else {
            let module =
                self.load(self.root).map_err(|why| format!("the folder cannot be read: {why}"))?;
            return Ok(Scope {
                path: path.clone(),
                module,
                caller: None,
                is_downloaded: false,
                consulted: Vec::new(),
            });
        };
        let caller = self.scope(&Arc::new(ModulePath(above.to_vec())))?;
        let call = caller
            .module
            .block(&Symbol::Call(last.name.clone()))
            .ok_or("it is not declared")?
            .clone();
        if self.scopes.len() > MAX_MODULE_INSTANCES {
            return Err(self.refuse(
                &call,
                format!("there are more than {MAX_MODULE_INSTANCES} module instances"),
            ));
        }
        let mut consulted = Vec::new();
        let module = self.follow(&caller, &last.name, &call, &mut consulted)?;
        let is_downloaded = local_folder(&caller.module.folder, &call).is_none();
        Ok(Scope {
            path: path.clone(),
            module,
            caller: Some((caller, call)),
            is_downloaded,
            consulted,
        })
    }

    fn follow(
        &mut self,
        caller: &Scope,
        name: &str,
        call: &Block,
        consulted: &mut Vec<Input>,
    ) -> Result<Arc<Declarations>, String> {
        if caller.path.0.len() >= MAX_MODULE_DEPTH {
            return Err(
                self.refuse(call, format!("modules are nested more than {MAX_MODULE_DEPTH} deep"))
            );
        }
        let local = local_folder(&caller.module.folder, call);
        if caller.ancestry().any(|scope| Some(&scope.module.folder) == local.as_ref()) {
            return Err(self.refuse(call, "the module calls itself".into()));
        }
        consulted.extend(local.clone().map(Input::Module));
        let why = match local.map(|folder| (self.load(&folder), folder)) {
            Some((Ok(module), _)) => return Ok(module),
            Some((Err(why), folder)) => {
                format!("`{}` cannot be read: {why}", relative(self.root, &folder))
            }
            None => "it is not downloaded; run `terraform init`".into(),
        };
        // `init` follows symlinks, so it may also know a local folder that the path alone does not
        // lead to.
        let folder = self.installed().folder(&caller.path.child(name.into(), InstanceKey::None));
        consulted.push(Input::Installed);
        consulted.extend(folder.clone().map(Input::Module));
        folder.and_then(|folder| self.load(&folder).ok()).ok_or(why)
    }

    pub fn refuse(&mut self, call: &Block, why: String) -> String {
        let message = format!("this module is not checked: {why}");
        self.problems.push(Problem { kind: ProblemKind::Limit, span: call.header, message });
        why
    }

    pub fn installed(&mut self) -> &Arc<Installed> {
        let (root, data_dir) = (self.root, self.inputs.data_dir.as_deref());
        self.installed
            .get_or_insert_with(|| Arc::new(Installed::read(root, data_dir, &mut self.files)))
    }

    pub fn load(&mut self, folder: &Path) -> Result<Arc<Declarations>, Unreadable> {
        if let Some(module) = self.modules.get(folder) {
            return Ok(module.clone());
        }
        let is_block =
            |resource_type: &str, path: &[&str]| self.resources.is_block(resource_type, path);
        let module = Declarations::load(
            folder,
            &mut self.files,
            self.sources,
            &is_block,
            self.earlier_modules.get(folder),
        )?;
        self.problems.extend(module.problems.iter().cloned());
        self.modules.insert(folder.to_owned(), module.clone());
        Ok(module)
    }
}
