//! Builds the graph of a checkout.

use std::collections::BTreeSet;
use std::sync::Arc;

use loopgate_core::{Digest, json::Unknown, parallel::at_once};
use loopgate_plane::{Checkout, Plane};
use loopgate_store::Result;
use serde::Serialize;

use crate::graph::{File, Graph, add_node};
use crate::language::{Language, Manifests, Resolver};
use crate::reading::{self, INDEX_NAME, Reading};
use crate::tree::Tree;
use crate::{Edge, compose, listing, mentions};

impl Graph {
    /// The graph of a checkout as it is now, with the recorded edges. It writes and locks nothing.
    pub fn scan(plane: &Plane, checkout: &Checkout) -> Result<Self> {
        let top = plane.folder_of(checkout);
        let read_earlier = || -> Result<_> {
            let view = plane.view()?;
            let bytes = view.bytes(&Self::path(plane)?)?;
            let index = view.index(INDEX_NAME, &[])?.unwrap_or_default();
            Ok((Self::parse(bytes.as_deref(), plane)?, bytes.map(Digest::of), index))
        };
        let (earlier, listing) = at_once(read_earlier, || listing::list(&top));
        let (listing, (stored, digest, index)) = (listing?, earlier?);
        let reading = reading::read(&top, listing.paths, index);
        let mut graph = build(&reading);
        graph.meta.scanned_head = listing.head;
        graph.meta.scanners = coverage(&graph, &listing.excluded, &reading.unreadable);
        let is_same = graph.succeed(&stored, plane.now());
        graph.unsaved.same_as = digest.filter(|_| is_same);
        graph.unsaved.index = reading.index_changed.then(|| Arc::new(reading.index));
        Ok(graph)
    }
}

fn build(Reading { paths, index, .. }: &Reading) -> Graph {
    let declaring = || {
        index.iter().filter_map(|(path, facts)| Some((path.as_str(), facts.manifest.as_deref()?)))
    };
    let is_scanned = |path: &str| Language::of(path).is_some() || mentions::is_artifact(path);
    let scanned = || index.iter().filter(|(path, _)| is_scanned(path));
    let (manifests, names) = Manifests::read(declaring());
    let tree = Tree::new(paths, scanned().map(|(path, _)| path.as_str()), names);
    let mut resolver = Resolver::new(&tree, manifests);

    let mut graph = Graph::default();
    let mut edges = BTreeSet::new();
    for (path, facts) in scanned() {
        let module = tree.names.of_file(path);
        let mut imports = resolver.resolve(path, &facts.imports);
        imports.remove(&module);
        edges.extend(imports.iter().map(|to| (module.clone(), to.clone(), "imports")));
        let refs = mentions::resolve(&facts.mentions, path, &tree);
        for named in &refs {
            let to = tree.names.of_file(named);
            if to != module {
                edges.insert((module.clone(), to, mentions::kind(path, named)));
            }
        }
        add_node(&mut graph.modules, &module).files += 1;
        let file = File {
            hash: facts.hash.clone(),
            imports: imports.into_iter().collect(),
            refs: refs.into_iter().map(str::to_owned).collect(),
            size: Some(facts.stamp.size),
            mtime: Some(facts.stamp.modified.0),
            artifact: mentions::is_artifact(path),
            other: Unknown::default(),
        };
        graph.files.insert(path.clone(), file);
    }
    for (path, text) in declaring().filter(|(path, _)| compose::is_compose_file(path)) {
        let node = |service: &String| format!("svc:{service}");
        for (service, needed) in compose::services(text) {
            edges.extend(needed.iter().map(|other| (node(&service), node(other), "depends_on")));
            edges.insert((node(&service), tree.names.of_file(path), "defined_in"));
        }
    }
    let edge = |(from, to, kind): (_, _, &str)| Edge::found_by("scanner", (from, to, kind.into()));
    graph.edges = edges.into_iter().map(edge).collect();
    graph.meta.module_ids = tree.names.clone();
    graph
}

/// Says what was left out, so that nobody trusts a small impact for the wrong reason.
fn coverage(graph: &Graph, excluded: &[String], unreadable: &[String]) -> Option<Unknown> {
    #[derive(Serialize)]
    struct Kinds {
        extensions: Vec<String>,
        files: usize,
    }
    #[derive(Serialize)]
    struct Excluded<'a> {
        declared_in: &'a str,
        prefixes: &'a [String],
    }
    let kinds = |extensions: &[&str]| {
        let is_one = |path: &&String| extensions.contains(&crate::tree::extension(path));
        let files = graph.files.keys().filter(is_one).count();
        let extensions = extensions.iter().map(|name| format!(".{name}")).collect();
        (files > 0).then_some(Kinds { extensions, files })
    };
    let declared = Excluded { declared_in: listing::SETTINGS_FILE, prefixes: excluded };
    let mut coverage = Unknown::default();
    coverage.set("artifacts", &kinds(&mentions::ARTIFACT_EXTENSIONS));
    coverage.set("imports_not_read", &kinds(&Language::UNPARSED_EXTENSIONS));
    coverage.set("excluded", &(!excluded.is_empty()).then_some(declared));
    coverage.set("unreadable", &(!unreadable.is_empty()).then_some(unreadable));
    (coverage != Unknown::default()).then_some(coverage)
}
