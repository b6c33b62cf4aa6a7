//! Module instances, and the way from a `module` block to the folder that it calls.

use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use super::frame::Frame;
use super::query::{Answer, Aspect, Input, QueryKind};
use super::run::Run;
use crate::address::{InstanceKey, ModulePath};
use crate::ast::Block;
use crate::evaluation::{EvalError, EvalErrorKind};
use crate::files::relative;
use crate::host::FileError;
use crate::limits::{MAX_MODULE_DEPTH, MAX_MODULE_INSTANCES};
use crate::module::Declarations;
use crate::module::calls::{InstalledModules, local_folder};
use crate::span::Span;
use crate::symbol::Symbol;

/// One instance of a module.
pub(super) struct ModuleInstance {
    pub path: Arc<ModulePath>,
    pub declarations: Arc<Declarations>,
    /// The calling instance and its `module` block.
    pub caller: Option<(Arc<ModuleInstance>, Arc<Block>)>,
    /// Its call does not name it by a relative path.
    is_downloaded: bool,
    /// What was read to find its folder.
    inputs_read: Vec<Input>,
}

/// A module instance as its caller sees it.
#[derive(PartialEq, Eq)]
pub(super) struct ModuleInterface {
    pub outputs: Vec<SmolStr>,
    pub has_syntax_errors: bool,
}

impl ModuleInstance {
    /// This instance, then its callers.
    fn ancestry(&self) -> impl Iterator<Item = &ModuleInstance> {
        std::iter::successors(Some(self), |scope| {
            scope.caller.as_ref().map(|(caller, _)| &**caller)
        })
    }

    pub fn is_remote(&self) -> bool {
        self.ancestry().any(|scope| scope.is_downloaded)
    }
}

impl Frame<'_, '_> {
    pub fn interface(&mut self) -> Result<ModuleInterface, String> {
        let scope = self.run.module_instance(&self.module).inspect_err(|_| self.mark_volatile())?;
        scope.inputs_read.iter().for_each(|input| _ = self.query_input(input.clone()));
        let output = |symbol: &Symbol| {
            if let Symbol::Output(name) = symbol { Some(name.clone()) } else { None }
        };
        let outputs = scope.declarations.providers_and_outputs.iter().filter_map(output).collect();
        Ok(ModuleInterface { outputs, has_syntax_errors: scope.declarations.has_syntax_errors() })
    }

    pub fn called_module(
        &mut self,
        caller: &ModuleInstance,
        name: &str,
        call: &Block,
    ) -> Result<Arc<Declarations>, String> {
        let mut consulted = Vec::new();
        let module = self.run.follow_call(caller, name, call, &mut consulted);
        consulted.into_iter().for_each(|input| _ = self.query_input(input));
        module
    }

    /// Inside a downloaded module: the header of the user's own `module` block that leads to it.
    pub fn remote_call(&mut self, scope: &ModuleInstance) -> Option<Span> {
        let outermost = scope.ancestry().filter(|scope| scope.is_downloaded).last()?;
        let call = QueryKind::Declared(
            Symbol::ModuleCall(outermost.path.0.last()?.name.clone()),
            Aspect::Header,
        );
        match self.query_in(outermost.caller.as_ref()?.0.path.clone(), call)? {
            Answer::Header(header) => Some(header),
            _ => None,
        }
    }
}

impl Run<'_> {
    pub fn block(&mut self, module: &Arc<ModulePath>, symbol: &Symbol) -> Option<Arc<Block>> {
        self.module_instance(module).ok()?.declarations.block(symbol).cloned()
    }

    /// The module instance at `path`, or why it cannot be read.
    pub fn module_instance(
        &mut self,
        path: &Arc<ModulePath>,
    ) -> Result<Arc<ModuleInstance>, String> {
        if let Some(scope) = self.module_instances.get(path) {
            return scope.clone();
        }
        let scope = self.enter(path).map(Arc::new);
        self.module_instances.insert(path.clone(), scope.clone());
        scope
    }

    fn enter(&mut self, path: &Arc<ModulePath>) -> Result<ModuleInstance, String> {
        let Some((last, above)) = path.0.split_last() else {
            let module =
                self.load(self.root).map_err(|why| format!("the folder cannot be read: {why}"))?;
            return Ok(ModuleInstance {
                path: path.clone(),
                declarations: module,
                caller: None,
                is_downloaded: false,
                inputs_read: Vec::new(),
            });
        };
        let caller = self.module_instance(&Arc::new(ModulePath(above.to_vec())))?;
        let call = caller
            .declarations
            .block(&Symbol::ModuleCall(last.name.clone()))
            .ok_or("it is not declared")?
            .clone();
        if self.module_instances.len() > MAX_MODULE_INSTANCES {
            return Err(self.skip_module(
                &call,
                format!("there are more than {MAX_MODULE_INSTANCES} module instances"),
            ));
        }
        let mut consulted = Vec::new();
        let module = self.follow_call(&caller, &last.name, &call, &mut consulted)?;
        let is_downloaded = local_folder(&caller.declarations.folder, &call).is_none();
        Ok(ModuleInstance {
            path: path.clone(),
            declarations: module,
            caller: Some((caller, call)),
            is_downloaded,
            inputs_read: consulted,
        })
    }

    fn follow_call(
        &mut self,
        caller: &ModuleInstance,
        name: &str,
        call: &Block,
        consulted: &mut Vec<Input>,
    ) -> Result<Arc<Declarations>, String> {
        if caller.path.0.len() >= MAX_MODULE_DEPTH {
            return Err(self.skip_module(
                call,
                format!("modules are nested more than {MAX_MODULE_DEPTH} deep"),
            ));
        }
        let local = local_folder(&caller.declarations.folder, call);
        if caller.ancestry().any(|scope| Some(&scope.declarations.folder) == local.as_ref()) {
            return Err(self.skip_module(call, "the module calls itself".into()));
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
        consulted.push(Input::InstalledModules);
        consulted.extend(folder.clone().map(Input::Module));
        folder.and_then(|folder| self.load(&folder).ok()).ok_or(why)
    }

    pub fn skip_module(&mut self, call: &Block, why: String) -> String {
        let message = format!("this module is not checked: {why}");
        self.errors.push(EvalError { kind: EvalErrorKind::Limit, span: call.header, message });
        why
    }

    pub fn installed(&mut self) -> &Arc<InstalledModules> {
        let (root, data_dir) = (self.root, self.inputs.data_dir.as_deref());
        self.installed.get_or_insert_with(|| {
            Arc::new(InstalledModules::read(root, data_dir, &mut self.files))
        })
    }

    pub fn load(&mut self, folder: &Path) -> Result<Arc<Declarations>, FileError> {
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
            self.previous_modules.get(folder),
        )?;
        self.errors.extend(module.errors.iter().cloned());
        self.modules.insert(folder.to_owned(), module.clone());
        Ok(module)
    }
}
