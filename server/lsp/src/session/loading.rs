//! Which roots are loaded, and which one a request is about. A root is loaded while an open
//! document belongs to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_analysis::Analysis;
use kubetf_hcl::diff_by_address;
use kubetf_hcl::evaluation::ModuleCall;
use kubetf_hcl::files::relative;
use tower_lsp::lsp_types::Url;

use super::Session;
use crate::documents::{Document, path_of};
use kubetf_repository::discovery::{RootDiscovery, RootModule, is_module_file};
use kubetf_repository::files::{Access, FileView, real_path};
use kubetf_repository::root::LiveUnit;
use kubetf_repository::{config, folders};

#[derive(Default)]
pub struct Focus {
    /// The documents worked in, the latest last.
    recent: Vec<Url>,
    /// What a command last named that was in no loaded root. It keeps its root loaded until a
    /// document is closed.
    pub named: Option<PathBuf>,
}

impl Focus {
    pub fn work_in(&mut self, uri: &Url) {
        if self.recent.last() != Some(uri) {
            self.recent.retain(|earlier| earlier != uri);
            self.recent.push(uri.clone());
        }
    }
}

impl Session {
    /// The roots that read a document, the one last worked in first, each with the path that it
    /// knows the file by.
    pub fn roots_of<'a>(&'a self, document: &'a Document) -> Vec<(&'a LiveUnit, &'a Path)> {
        let known_as = |root: &'a LiveUnit| {
            let paths = root.analysis()?.input.evaluation.sources.paths();
            let same = paths.filter(|path| self.documents.real(path) == document.real);
            Some((root, same.max_by_key(|path| *path == document.path)?))
        };
        self.by_recency(self.roots.values().filter(|root| root.uses(&document.real)))
            .into_iter()
            .filter_map(known_as)
            .collect()
    }

    /// The root that a command is about: that of a file or folder, or else of the document last
    /// worked in. It is loaded if need be.
    pub fn root_for(&mut self, uri: Option<&Url>) -> Result<PathBuf, String> {
        let mut candidates = self.roots_for(uri)?;
        // A shared module belongs to the root in which the user last worked alone.
        if candidates.len() > 1 && self.recency(&self.roots[&candidates[0]]).is_none() {
            let names: Vec<_> =
                candidates.iter().map(|root| relative(self.roots[root].top(), root)).collect();
            return Err(format!(
                "this could be any of the root modules {}: open a file of one",
                names.join(", ")
            ));
        }
        Ok(candidates.swap_remove(0))
    }

    /// As [`Self::root_for`], but every root that it could be, the likeliest first. Never empty.
    pub fn roots_for(&mut self, uri: Option<&Url>) -> Result<Vec<PathBuf>, String> {
        let has_root =
            |uri: &&Url| path_of(uri).is_some_and(|path| !self.loaded_at(&path).is_empty());
        let path = match uri
            .or_else(|| self.focus.recent.iter().rev().find(has_root).or(self.focus.recent.last()))
        {
            Some(uri) => path_of(uri).ok_or_else(|| format!("{uri} is not a file"))?,
            None => self.folders.first().cloned().ok_or("open a Terraform file first")?,
        };
        if self.loaded_at(&path).is_empty() {
            (self.focus.named, self.due.scan) = (Some(path.clone()), true);
            self.catch_up();
        }
        let found: Vec<_> =
            self.loaded_at(&path).iter().map(|root| root.path().to_owned()).collect();
        if found.is_empty() {
            Err(format!("{} is in no Terraform root module", path.display()))
        } else {
            Ok(found)
        }
    }

    pub(super) fn has_document_without_root(&self) -> bool {
        let is_read =
            |document: &Document| self.roots.values().any(|root| root.uses(&document.real));
        self.documents.all().any(|document| is_module_file(&document.path) && !is_read(document))
    }

    /// Gives whether a root was dropped.
    pub(super) fn load_roots(&mut self) -> bool {
        let must_scan = std::mem::take(&mut self.due.scan);
        self.due.roots = false;
        let wanted = self.wanted_roots(must_scan);
        // Only a root that is loaded can be known to read a YAML file outside its folder.
        let data: Vec<_> =
            self.documents.all().filter(|document| !is_module_file(&document.path)).collect();
        let reads_data = |root: &LiveUnit| data.iter().any(|document| root.reads(&document.real));
        let count = self.roots.len();
        self.roots.retain(|path, root| match wanted.get(path) {
            Some((folder, top)) => root.folder == *folder && root.top() == top,
            None => reads_data(root),
        });
        let has_dropped = self.roots.len() < count;
        for (path, (folder, top)) in wanted {
            self.roots.entry(path).or_insert_with(|| LiveUnit::new(folder, &top, &self.workspace));
        }
        if has_dropped {
            let is_used = |real: &Path| {
                real.ends_with(config::FILE_NAME) || self.roots.values().any(|it| it.uses(real))
            };
            self.workspace.files.retain(is_used);
            // Their files are no longer watched.
            self.workspace.units.clear();
            self.documents.forget_closed();
        }
        // A document with no root, as after a checkout has taken its folder away, may get one
        // again.
        let view = FileView::new(&self.workspace.files, &Access::Anywhere);
        self.documents.all().for_each(|document| _ = view.stamp(&document.path));
        has_dropped
    }

    fn wanted_roots(&mut self, must_scan: bool) -> BTreeMap<PathBuf, (RootModule, PathBuf)> {
        let mut by_top = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
        for path in self.documents.all().map(|document| &document.path).chain(&self.focus.named) {
            let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
            by_top
                .entry(folders::repository_of(folder, self.opened_around(folder)))
                .or_default()
                .push(path.clone());
        }
        self.layouts.retain(|top, _| by_top.contains_key(top));
        let mut wanted = BTreeMap::new();
        for (top, paths) in by_top {
            let is_unread = |path: &PathBuf| {
                !self.roots.values().any(|root| root.uses(&self.documents.real(path)))
            };
            let is_due =
                must_scan || paths.iter().any(|path| is_module_file(path) && is_unread(path));
            let layout = match self.layouts.remove(&top) {
                Some(layout) if !is_due => layout,
                earlier => self.scan(earlier.unwrap_or_default(), &top, &paths),
            };
            let roots = paths.iter().flat_map(|path| {
                if path.is_dir() { layout.root_in(path) } else { layout.roots_using(path) }
            });
            wanted.extend(roots.map(|root| (root.path.clone(), (root, top.clone()))));
            if tracing::enabled!(tracing::Level::INFO) {
                for file in paths
                    .iter()
                    .filter(|path| !path.is_dir() && layout.roots_using(path).is_empty())
                {
                    let is_excluded = self.workspace.excludes(file, &self.workspace.files);
                    tracing::info!(?file, is_excluded, "no root module uses this file");
                }
            }
            self.layouts.insert(top, layout);
        }
        wanted
    }

    fn scan(&self, mut layout: RootDiscovery, top: &Path, open: &[PathBuf]) -> RootDiscovery {
        let (workspace, scratch) = (&self.workspace, self.workspace.files.scratch());
        workspace.files.watcher().inspect(|watcher| watcher.add_workspace(&real_path(top)));
        // Asking has each one's kubetf.toml watched, even if that excludes it.
        let included = open.iter().filter(|path| !workspace.excludes(path, &workspace.files));
        let unsaved: Vec<_> = included
            .filter(|path| workspace.files.is_new(&self.documents.real(path)))
            .cloned()
            .collect();
        let host = || FileView::new(&scratch, &Access::Anywhere);
        // With no folder of the user's choosing, one that holds the home folder would be far too
        // much to look through.
        let depth = if folders::holds_home(top) { 1 } else { usize::MAX };
        layout
            .scan(&[top.into()], depth, &unsaved, host, |file| workspace.excludes(file, &scratch));
        layout
    }

    fn loaded_at(&self, path: &Path) -> Vec<&LiveUnit> {
        let real = self.documents.real(path);
        let first = |is_its: &dyn Fn(&LiveUnit) -> bool| {
            Some(self.by_recency(self.roots.values().filter(|root| is_its(root))))
                .filter(|roots| !roots.is_empty())
        };
        let nearest_above = self
            .roots
            .keys()
            .rfind(|root| path.starts_with(root))
            .filter(|_| !is_module_file(path));
        first(&|root| self.documents.real(root.path()) == real)
            .or_else(|| first(&|root| root.uses(&real)))
            .or_else(|| first(&|root| root.path().starts_with(path)))
            .unwrap_or_else(|| nearest_above.iter().map(|root| &self.roots[*root]).collect())
    }

    fn by_recency<'a>(&self, roots: impl Iterator<Item = &'a LiveUnit>) -> Vec<&'a LiveUnit> {
        let mut roots: Vec<_> = roots.collect();
        roots.sort_by_cached_key(|root| std::cmp::Reverse(self.recency(root)));
        roots
    }

    /// Higher for a root in whose own folder the user has worked more lately.
    fn recency(&self, root: &LiveUnit) -> Option<usize> {
        self.focus
            .recent
            .iter()
            .rposition(|uri| path_of(uri).is_some_and(|path| path.parent() == Some(root.path())))
    }
}

/// If so, a folder may have become a root or ceased to be one.
pub fn calls_differ(before: &Analysis, after: &Analysis) -> bool {
    fn called<'a>(batches: &[&'a Arc<[ModuleCall]>]) -> BTreeSet<&'a OsStr> {
        batches
            .iter()
            .flat_map(|batch| batch.iter())
            .flat_map(|call| &call.folder)
            .map(|it| it.as_os_str())
            .collect()
    }
    let [before, after] =
        [before, after].map(|it| it.input.evaluation.calls.batches().iter().map(|batch| &batch.0));
    let [gone, new] = diff_by_address(before, after);
    called(&gone) != called(&new)
}
