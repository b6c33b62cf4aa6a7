//! Helpers for the tests of the editor features. In a fixture, `$0` marks the cursor.

mod completion;
mod hover_hints_lenses;
mod navigation;
mod references;
mod releases;
mod typing;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_analysis::fixture::{Fixture, ROOT};
use kubetf_analysis::{Analysis, ClusterBinding};
use kubetf_hcl::Location;
use kubetf_kubernetes::Snapshot;

use crate::{Completions, IdeContext};

const WIDGET_CRD: &str = r#"
#- crd.tf
resource "kubernetes_manifest" "crd" {
  manifest = yamldecode(file("crd.yaml"))
}
#- crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size, parts]
              properties:
                size:
                  type: integer
                  minimum: 1
                  maximum: 9
                  description: "How big. ![x](http://example.com/x.png) <img src=x> `a` snake_case\n# Title"
                  x-kubernetes-validations: [{rule: "self != 4"}]
                mode: {type: string, enum: ["On", "a$b", "${x}"], default: "On"}
                secretName: {type: string}
                parts:
                  type: array
                  items: {type: object, required: [id], properties: {id: {type: string, pattern: "^`a"}}}
"#;

struct Editor {
    fixture: Fixture,
    analysis: Analysis,
    path: PathBuf,
    offset: usize,
}

impl Editor {
    /// With no `$0`, the cursor is at the start of `main.tf`.
    fn new(text: &str) -> Editor {
        let mut fixture = Fixture::new(text);
        let marked = fixture.files.iter_mut().find_map(|(name, text)| {
            let offset = text.find("$0")?;
            text.replace_range(offset..offset + 2, "");
            Some((name.clone(), offset))
        });
        let (name, offset) = marked.unwrap_or(("main.tf".into(), 0));
        Editor { analysis: fixture.analyse(), fixture, path: Path::new(ROOT).join(name), offset }
    }

    fn context(&self) -> IdeContext<'_> {
        let describe = |name: &str, field: Option<&str>| {
            Some(format!("About {} of {name}.", field.unwrap_or("all")))
        };
        IdeContext {
            analysis: &self.analysis,
            builtin_description: describe,
            workspace: Some("default"),
            planned_action: &|_| None,
        }
    }

    fn text(&self) -> &str {
        &self.context().sources().source(&self.path).unwrap().text
    }

    fn observe(&mut self, change: impl Fn(&mut Snapshot)) {
        for binding in self.analysis.input.bindings.values_mut() {
            if let ClusterBinding::Bound { snapshot, .. } = binding {
                change(Arc::make_mut(snapshot));
            }
        }
    }

    fn complete(&self) -> Completions {
        let reevaluate = |path: &Path, text: &str| {
            let mut fixture = self.fixture.clone();
            fixture
                .files
                .insert(path.strip_prefix(ROOT).unwrap().to_str().unwrap().into(), text.into());
            let input = fixture.analyse().input;
            (input.evaluation, input.charts)
        };
        super::complete(self.context(), &self.path, self.offset, &reevaluate).unwrap_or_default()
    }

    fn labels(&self) -> Vec<String> {
        self.complete().items.into_iter().map(|item| item.label).collect()
    }
}

/// The file and the line, with the text that is there.
fn describe_location(at: &Location) -> String {
    let line = at.file.text[..at.range.start].matches('\n').count() + 1;
    format!("{}:{line} {}", at.file.path.strip_prefix(ROOT).unwrap().display(), at.text())
}
