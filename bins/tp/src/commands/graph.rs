//! `tp graph`: the modules of a project, and what a change to them reaches.

use camino::Utf8PathBuf;
use clap::{Args, Subcommand};
use loopgate_cli::{Failure, Output, Text};
use loopgate_core::text::counted;
use loopgate_depgraph::{
    Boundary, Confidence, Edge, Graph, Impact, LinkKind, Policy, Reached, changed_files,
    contract_node,
};
use loopgate_plane::Plane;
use loopgate_store::Transaction;
use serde::Serialize;

use crate::context::{Context, answer};
use crate::failure::Result;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Find the project's modules, and what a change to them reaches
    #[command(subcommand)]
    Graph(Action),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Action {
    /// Bring the graph up to date with the files
    Scan {
        #[arg(long, hide = true)]
        decompose: bool,
    },
    /// Show what depends on a change
    Impact(ImpactArgs),
    /// Record a dependency that no import shows
    Edge {
        /// The node that depends
        #[arg(value_parser = word)]
        src: String,
        /// The node on which it depends
        #[arg(value_parser = word)]
        dst: String,
        /// How it depends
        #[arg(long, default_value = "runtime", value_parser = word)]
        kind: String,
        /// Why
        #[arg(long)]
        note: Option<String>,
        /// high, medium or low
        #[arg(long, default_value_t)]
        confidence: Confidence,
    },
    /// Record a contract between modules, such as an API or an event
    Contract {
        /// Its name
        #[arg(value_parser = word)]
        name: String,
        /// The module that provides it
        #[arg(long, value_name = "MODULE", value_parser = word)]
        provider: Option<String>,
        /// A module that uses it; may be repeated
        #[arg(long, value_name = "MODULE", value_parser = word)]
        consumer: Vec<String>,
    },
    /// Tie a requirement to the modules of some files
    Link {
        /// The requirement, such as R-0001
        #[arg(long, value_name = "ID", value_parser = word)]
        req: String,
        /// Paths or patterns, separated by commas
        #[arg(long)]
        files: String,
        /// planned or realizes
        #[arg(long, default_value = "realizes")]
        kind: LinkKind,
        /// Keep its earlier links of this kind
        #[arg(long)]
        keep: bool,
    },
    #[command(hide = true)]
    Html {
        #[arg(allow_hyphen_values = true)]
        ignored: Vec<String>,
    },
}

#[derive(Args)]
pub(crate) struct ImpactArgs {
    /// Paths or nodes, separated by commas [default: what differs from --base]
    #[arg(long)]
    files: Option<String>,
    /// The commit to compare with
    #[arg(long, default_value = "HEAD", value_name = "REF")]
    base: String,
    /// The most edges to follow
    #[arg(long, default_value_t = Policy::default().local_depth, value_name = "N")]
    depth: u32,
    /// Which boundaries to cross: stop, contract-only or expand
    #[arg(long, default_value_t, value_name = "MODE")]
    boundary: Boundary,
    /// The most edges to follow at boundaries
    #[arg(long, default_value_t = Policy::default().contract_depth, value_name = "N")]
    contract_depth: u32,
    /// The most edges to follow at requirements
    #[arg(long, default_value_t = Policy::default().requirement_depth, value_name = "N")]
    requirement_depth: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<u8> {
        let Self::Graph(action) = self;
        let plane = &context.plane()?;
        match action {
            Action::Scan { decompose: false } => scan(plane),
            Action::Scan { decompose: true } => not_provided("scan --decompose", "scan"),
            Action::Html { .. } => not_provided("html", "impact"),
            Action::Impact(args) => impact(plane, &args),
            Action::Edge { src, dst, kind, note, confidence } => {
                let edge = Edge::new(src, dst, kind).with_note(note.unwrap_or_default());
                record(plane, &edge.with_confidence(confidence))
            }
            Action::Contract { name, provider, consumer } => {
                contract(plane, contract_node(&name), provider, consumer)
            }
            Action::Link { req, files, kind, keep } => answer(&write(plane, |transaction| {
                Graph::link(transaction, plane, &req, &list(&files), kind, keep)
            })?),
        }
    }
}

fn word(text: &str) -> std::result::Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|word| !word.is_empty()).ok_or("it must not be blank")
}

fn list(items: &str) -> Vec<String> {
    items.split(',').filter_map(|item| word(item).ok()).collect()
}

fn not_provided(asked: &str, instead: &str) -> Result<u8> {
    let failure = Failure::new(format!("`tp graph {asked}` is not provided"));
    Err(failure.hint(format!("Use `tp graph {instead}`.")).into())
}

fn write<T>(
    plane: &Plane,
    change: impl FnOnce(&mut Transaction) -> loopgate_store::Result<T>,
) -> Result<T> {
    let mut transaction = plane.begin()?;
    let result = change(&mut transaction)?;
    transaction.commit()?;
    Ok(result)
}

fn scan(plane: &Plane) -> Result<u8> {
    #[derive(Serialize)]
    struct Report {
        modules: usize,
        edges: usize,
        files: usize,
        stored: Option<Utf8PathBuf>,
    }
    let mut graph = Graph::scan(plane, plane.checkout())?;
    let mut stored = None;
    // The stored graph is the workspace's: a task's unmerged work must not replace it.
    if plane.checkout().task().is_none() {
        graph = write(plane, |transaction| graph.save(transaction, plane))?;
        stored = Some(plane.absolute(&Graph::path(plane)?));
    }
    let (modules, edges) = (graph.module_ids().len(), graph.edges().len());
    answer(&Report { modules, edges, files: graph.file_count(), stored })
}

fn record(plane: &Plane, edge: &Edge) -> Result<u8> {
    #[derive(Serialize)]
    struct Report<'a> {
        recorded: &'a Edge,
    }
    write(plane, |transaction| Graph::record(transaction, plane, [edge.clone()]))?;
    answer(&Report { recorded: edge })
}

fn contract(
    plane: &Plane,
    contract: String,
    provider: Option<String>,
    consumers: Vec<String>,
) -> Result<u8> {
    #[derive(Serialize)]
    struct Report {
        contract: String,
        edges: Vec<Edge>,
        boundary: &'static str,
    }
    if provider.is_none() && consumers.is_empty() {
        let failure = Failure::new(format!("{contract} would join no module"));
        return Err(failure.hint("Give --provider, --consumer or both.").into());
    }
    let provides = provider.map(|module| Edge::new(module, &contract, "provides"));
    let consumes = consumers.into_iter().map(|module| Edge::new(module, &contract, "consumes"));
    let edges = provides.into_iter().chain(consumes);
    let edges = write(plane, |transaction| Graph::record(transaction, plane, edges))?;
    let boundary = "a change to the contract reaches these modules; --boundary sets how far";
    answer(&Report { contract, edges, boundary })
}

fn impact(plane: &Plane, args: &ImpactArgs) -> Result<u8> {
    let changed = match args.files.as_deref().map(list).filter(|files| !files.is_empty()) {
        Some(files) => files,
        None => changed_files(plane, plane.checkout(), &args.base)?,
    };
    let inside = format!("{}/", plane.folder_of(plane.checkout()));
    let relative = |path: &String| path.strip_prefix(&inside).unwrap_or(path).to_owned();
    let policy = Policy {
        local_depth: args.depth,
        boundary_mode: args.boundary,
        contract_depth: args.contract_depth,
        requirement_depth: args.requirement_depth,
    };
    let graph = Graph::load(&plane.view()?, plane)?;
    let impact = graph.impact(&Vec::from_iter(changed.iter().map(relative)), &policy);
    Output { json: args.json }.print(&impact, describe)?;
    Ok(0)
}

fn describe(text: &mut Text, impact: &Impact) {
    if impact.touched.is_empty() {
        text.line("Nothing has changed.");
        return;
    }
    let way = |step: &Reached| format!("{} ({} {})", step.module, step.kind, step.via);
    text.field("Touched", impact.touched.join(", "));
    text.field("Reaches", counted(impact.total_impacted, "node"));
    for (depth, steps) in &impact.impacted {
        for step in steps {
            text.field(&format!("  at {depth}"), way(step));
        }
    }
    for blocked in &impact.policy_blocked {
        text.field("Stopped", format_args!("{}: {}", way(&blocked.step), blocked.reason));
    }
    let lists = [
        ("Affects", &impact.affected_requirements),
        ("Needed by", &impact.dependent_requirements),
        ("Unknown", &impact.unknown),
    ];
    for (label, nodes) in lists.into_iter().filter(|(_, nodes)| !nodes.is_empty()) {
        text.field(label, nodes.join(", "));
    }
    if !impact.unknown.is_empty() {
        text.line("If those exist by now, run `tp graph scan`.");
    }
    if impact.depth_truncated {
        text.line(format_args!("More lies past --depth {}.", impact.depth_limit));
    }
}
