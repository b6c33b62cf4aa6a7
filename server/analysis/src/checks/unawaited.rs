//! `unawaited`: an expression reads a key of a manifest's `object` that nothing promises will be
//! there.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::ast::{Block, Body, Expr, ExprKind, File, TemplatePart};
use kubetf_hcl::{Evaluation, Span, diff_by_address};
use kubetf_kubernetes::{FieldPath, Json, Step};
use kubetf_provider::{Family, manifest};
use rpds::RedBlackTreeMapSync;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::Tally;
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};
use crate::root::Root;
use crate::topics::{Topic, Topics};

/// The reads in the user's own modules.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reads {
    files: Vec<Arc<File>>,
    /// By the manifest's name, with the folder of the module.
    by_resource: RedBlackTreeMapSync<(SmolStr, Span), (PathBuf, Read)>,
}

/// `kubernetes_manifest.RESOURCE.object.PATH`
#[derive(Clone, Debug)]
struct Read {
    resource: SmolStr,
    path: FieldPath,
    span: Span,
}

impl Reads {
    /// Looks only into the blocks that have come or gone.
    pub fn update(&mut self, evaluation: &Evaluation, changed: &mut Topics) {
        let mut folders = FxHashSet::default();
        let own = evaluation
            .modules
            .iter()
            .filter(|it| !it.is_remote && folders.insert(it.folder.as_os_str()));
        let files: Vec<_> = own.flat_map(|module| &module.files).cloned().collect();
        let [gone, new] = diff_by_address(&self.files, &files);
        let blocks = |files: Vec<&'_ Arc<File>>| {
            files.into_iter().flat_map(|it| it.body.blocks.clone()).collect::<Vec<_>>()
        };
        let (before, after) = (blocks(gone), blocks(new));
        let [gone, new] = diff_by_address(&before, &after);
        for read in gone.into_iter().flat_map(|block| reads_in(block)) {
            changed.note(Topic::Reads(&read.resource));
            self.by_resource.remove_mut(&(read.resource, read.span));
        }
        for read in new.into_iter().flat_map(|block| reads_in(block)) {
            changed.note(Topic::Reads(&read.resource));
            let folder = folder_of(evaluation, read.span).unwrap_or_default();
            self.by_resource.insert_mut((read.resource.clone(), read.span), (folder, read));
        }
        self.files = files;
    }

    pub fn check(&self, root: &Root<'_>, objects: &[Arc<Object>], tally: &mut Tally) {
        for instances in objects
            .chunk_by(|a, b| a.header() == b.header() && a.address().module == b.address().module)
        {
            let (first, name) = (&instances[0], &instances[0].address().name);
            if first.desired.family != Family::Manifest || first.instance().remote_call.is_some() {
                continue;
            }
            tally.topics.note(Topic::Reads(name));
            let from_name =
                self.by_resource.range((name.clone(), Span::NOWHERE)..).map(|(_, read)| read);
            for (folder, read) in from_name.take_while(|(_, read)| read.resource == *name) {
                if Some(folder) == folder_of(&root.world.evaluation, first.header()).as_ref() {
                    tally
                        .findings
                        .extend(instances.iter().find_map(|object| unawaited(object, read)));
                }
            }
        }
    }
}

fn folder_of(evaluation: &Evaluation, span: Span) -> Option<PathBuf> {
    evaluation.sources.locate(span)?.file.path.parent().map(Path::to_owned)
}

fn unawaited(object: &Object, read: &Read) -> Option<Finding> {
    let (kind, path) = (object.api_resource.as_ref()?, &read.path);
    // A field that the schema declares reads as null when it is unset; an absent key of a map fails
    // the run.
    let is_map_key = matches!(path.0.last()?, Step::Key(_))
        && kind.schema.at(&path.parent()?)?.additional().is_some();
    let is_configured = match object.prepared.object.at(&path.parent()?) {
        Some(Json::Map(map)) => map.open || object.prepared.object.at(path).is_some(),
        other => {
            other == Some(&Json::Unknown) || !object.prepared.object.get("metadata")?.is_known()
        }
    };
    let is_awaited =
        manifest::awaited_fields(object.instance())?.iter().any(|awaited| awaited == path);
    if !is_map_key || is_configured || is_awaited {
        return None;
    }
    let field = manifest::format_path(path, Some(kind));
    let message = format!(
        "`{field}` is neither configured nor waited for, so this fails with \"Invalid index\" if apply ends before something sets it"
    );
    let wait = ProposedFix::new(format!("Wait for `{field}`"), Action::AddWaitField(field));
    Some(
        Finding {
            path: Some(path.clone()),
            ..object.finding_on(Code::Unawaited, read.span, message)
        }
        .with_fixes([wait]),
    )
}

fn reads_in(block: &Block) -> Vec<Read> {
    let mut reads = Vec::new();
    visit_body(&block.body, &mut reads);
    reads
}

fn visit_body(body: &Body, reads: &mut Vec<Read>) {
    body.attributes.iter().for_each(|attribute| visit(&attribute.value, reads));
    body.blocks.iter().for_each(|block| visit_body(&block.body, reads));
}

fn visit(expr: &Expr, reads: &mut Vec<Read>) {
    if let Some(read) = as_read(expr) {
        return reads.push(read);
    }
    let mut each =
        |parts: &mut dyn Iterator<Item = &Expr>| parts.for_each(|part| visit(part, reads));
    match &expr.kind {
        ExprKind::Call(call) if matches!(call.name.text.as_str(), "try" | "can") => {}
        ExprKind::Call(call) => each(&mut call.arguments.iter()),
        ExprKind::Tuple(items) => each(&mut items.iter()),
        ExprKind::Object(items) => each(&mut items.iter().map(|item| &item.value)),
        ExprKind::Template(parts) => each(&mut parts.iter().filter_map(|part| match part {
            TemplatePart::Interpolation(inner) => Some(inner),
            _ => None,
        })),
        ExprKind::Attribute(inner, _) | ExprKind::Unary(_, inner) | ExprKind::Parens(inner) => {
            visit(inner, reads)
        }
        ExprKind::Index(a, b) | ExprKind::Binary(_, a, b) => each(&mut [&**a, &**b].into_iter()),
        ExprKind::For(each_of) => each(&mut [&each_of.collection, &each_of.value].into_iter()),
        // A branch of a conditional may be guarded by its condition.
        ExprKind::Conditional(condition, ..) => visit(condition, reads),
        _ => {}
    }
}

fn as_read(whole: &Expr) -> Option<Read> {
    let (mut expr, mut steps) = (whole, Vec::new());
    loop {
        let (inner, step) = match &expr.kind {
            ExprKind::Variable(name) if name == "kubernetes_manifest" => break,
            ExprKind::Attribute(inner, name) => (inner, Some(Step::Key(name.text.clone()))),
            ExprKind::Index(inner, key) => match &key.kind {
                ExprKind::String(key) => (inner, Some(Step::Key(key.clone()))),
                ExprKind::Number(index) => (inner, index.to_string().parse().ok().map(Step::Index)),
                _ => (inner, None),
            },
            _ => return None,
        };
        steps.push(step);
        expr = inner;
    }
    steps.reverse();
    let Some(Some(Step::Key(resource))) = steps.first() else { return None };
    let object =
        steps.iter().take(3).skip(1).position(|step| *step == Some(Step::Key("object".into())))?;
    let path = steps[object + 2..].iter().cloned().collect::<Option<_>>()?;
    Some(Read { resource: resource.clone(), path: FieldPath(path), span: whole.span })
}
