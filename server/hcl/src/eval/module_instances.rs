//! Finds module instances, by following `module` blocks to the folders that they call.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::frame::Frame;
use super::query::{Answer, Aspect, Input, ModuleInterface, QueryKind};
use super::run::{ModuleInstance, Run};
use crate::address::{InstanceKey, ModulePath};
use crate::ast::Block;
use crate::evaluation::{EvalError, EvalErrorKind};
use crate::files::relative;
use crate::host::FileError;
use crate::limits::{MAX_MODULE_DEPTH, MAX_MODULE_INSTANCES};
use crate::module::Declarations;
use crate::module::calls::InstalledModules;
use crate::span::Span;
use crate::symbol::Symbol;

impl Frame<'_, '_> {
    /// Answers [`QueryKind::Interface`].
    pub fn interface(&mut self) -> Result<ModuleInterface, String> {
        let module = match self.run.module_instance(&self.module) {
            Ok(module) => module,
            Err(reason) => {
                self.mark_volatile();
                return Err(reason);
            }
        };
        for input in &module.inputs_read {
            self.query_input(input.clone());
        }

        let mut outputs = Vec::new();
        for symbol in &module.declarations.providers_and_outputs {
            if let Symbol::Output(name) = symbol {
                outputs.push(name.clone());
            }
        }
        Ok(ModuleInterface { outputs, has_syntax_errors: module.declarations.has_syntax_errors() })
    }

    pub fn called_module(
        &mut self,
        caller: &ModuleInstance,
        name: &str,
        call: &Block,
    ) -> Result<Arc<Declarations>, String> {
        let mut inputs_read = Vec::new();
        let local_folder = self.run.local_folder(caller, call);
        let module = self.run.follow_call(caller, name, call, local_folder, &mut inputs_read);
        for input in inputs_read {
            self.query_input(input);
        }
        module
    }

    /// For a downloaded module, returns the header of the user's own `module` block that leads to
    /// it, or the wrapper's `source`.
    pub fn remote_call(&mut self, module: &ModuleInstance) -> Option<Span> {
        let outermost = module.ancestry().filter(|ancestor| ancestor.is_downloaded).last()?;
        let answer = match &outermost.caller {
            Some((caller, _)) => {
                let call = Symbol::ModuleCall(outermost.path.0.last()?.name.clone());
                self.query_in(caller.path.clone(), QueryKind::Declared(call, Aspect::Header))
            }
            None => self.query_input(Input::WrapperSource),
        };
        match answer? {
            Answer::Header(header) => Some(header),
            _ => None,
        }
    }
}

impl Run<'_> {
    pub fn block(&mut self, module: &Arc<ModulePath>, symbol: &Symbol) -> Option<Arc<Block>> {
        self.module_instance(module).ok()?.declarations.block(symbol).cloned()
    }

    /// Returns the module instance at `path`, or the reason why it cannot be read.
    pub fn module_instance(
        &mut self,
        path: &Arc<ModulePath>,
    ) -> Result<Arc<ModuleInstance>, String> {
        if let Some(instance) = self.module_instances.get(path) {
            return instance.clone();
        }
        let instance = self.enter(path).map(Arc::new);
        self.module_instances.insert(path.clone(), instance.clone());
        instance
    }

    fn enter(&mut self, path: &Arc<ModulePath>) -> Result<ModuleInstance, String> {
        let Some((caller_path, step)) = path.split_last() else { return self.enter_root(path) };
        let caller = self.module_instance(&Arc::new(caller_path))?;
        let symbol = Symbol::ModuleCall(step.name.clone());
        let call = caller.declarations.block(&symbol).ok_or("it is not declared")?.clone();
        if self.module_instances.len() > MAX_MODULE_INSTANCES {
            let reason = format!("there are more than {MAX_MODULE_INSTANCES} module instances");
            return Err(self.skip_module(&call, reason));
        }

        let mut inputs_read = Vec::new();
        let local_folder = self.local_folder(&caller, &call);
        let is_downloaded = local_folder.is_none();
        let declarations =
            self.follow_call(&caller, &step.name, &call, local_folder, &mut inputs_read)?;
        Ok(ModuleInstance {
            path: path.clone(),
            declarations,
            is_downloaded,
            caller: Some((caller, call)),
            inputs_read,
        })
    }

    fn enter_root(&mut self, path: &Arc<ModulePath>) -> Result<ModuleInstance, String> {
        let declarations =
            self.load(self.root).map_err(|error| format!("the folder cannot be read: {error}"))?;
        let overlay = self.inputs.overlay.as_ref();
        Ok(ModuleInstance {
            path: path.clone(),
            declarations,
            caller: None,
            is_downloaded: overlay.is_some_and(|overlay| overlay.downloaded_at.is_some()),
            inputs_read: Vec::new(),
        })
    }

    /// Loads the module that `call` names, and adds what it read for that to `inputs_read`.
    fn follow_call(
        &mut self,
        caller: &ModuleInstance,
        name: &str,
        call: &Block,
        local_folder: Option<PathBuf>,
        inputs_read: &mut Vec<Input>,
    ) -> Result<Arc<Declarations>, String> {
        if caller.path.0.len() >= MAX_MODULE_DEPTH {
            let reason = format!("modules are nested more than {MAX_MODULE_DEPTH} deep");
            return Err(self.skip_module(call, reason));
        }

        let reason = match local_folder {
            None if self.inputs.overlay.is_some() => {
                "it is not downloaded; run `terragrunt init`".into()
            }
            None => "it is not downloaded; run `terraform init`".into(),
            Some(folder) => {
                if caller.ancestry().any(|ancestor| ancestor.declarations.folder == folder) {
                    return Err(self.skip_module(call, "the module calls itself".into()));
                }
                inputs_read.push(Input::Module(folder.clone()));
                match self.load(&folder) {
                    Ok(declarations) => return Ok(declarations),
                    Err(error) => {
                        format!("`{}` cannot be read: {error}", relative(self.root, &folder))
                    }
                }
            }
        };

        // `terraform init` follows symlinks, so it may also know a local folder that the path alone
        // does not lead to.
        inputs_read.push(Input::InstalledModules);
        let path = caller.path.child(name.into(), InstanceKey::None);
        let Some(folder) = self.installed().folder(&path) else { return Err(reason) };
        inputs_read.push(Input::Module(folder.clone()));
        self.load(&folder).map_err(|_| reason)
    }

    /// Reports that a limit keeps a module from being checked, and returns the reason.
    pub fn skip_module(&mut self, call: &Block, reason: String) -> String {
        let message = format!("this module is not checked: {reason}");
        self.errors.push(EvalError { kind: EvalErrorKind::Limit, span: call.header, message });
        reason
    }

    pub fn installed(&mut self) -> &Arc<InstalledModules> {
        self.installed.get_or_insert_with(|| {
            let data_dir = self.inputs.data_dir.as_deref();
            let folder = self.inputs.working_folder(self.root);
            Arc::new(InstalledModules::read(folder, data_dir, &mut self.files))
        })
    }

    pub fn load(&mut self, folder: &Path) -> Result<Arc<Declarations>, FileError> {
        if let Some(module) = self.modules.get(folder) {
            return Ok(module.clone());
        }

        let module = Declarations::load(
            folder,
            &mut self.files,
            self.sources,
            &|resource_type, path| self.resources.is_block(resource_type, path),
            self.previous_modules.get(folder),
        )?;
        self.errors.extend(module.errors.iter().cloned());
        self.modules.insert(folder.to_owned(), module.clone());
        Ok(module)
    }
}
