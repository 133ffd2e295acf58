//! One read-only view across a project's queues, backlog and ledger.

use loopgate_core::json::Opaque;
use loopgate_core::{Name, RelPath, Timestamp};
use loopgate_runner::{Result, RunnerError};
use loopgate_store::View;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::attention::next_actions;
use crate::authority::{Ledger, drift};
use crate::layout::Layout;
use crate::spec::{Item, outline_problem};
use crate::{
    Attention, Completion, Drift, ProjectQueue, ProjectType, Projects, QueueSummary, Totals,
};

const RULE: &str = "The ledger says when the project is finished, the backlog file says what is \
                    left, and the config's own backlog is only compared with that file.";

/// Where a project stands.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    version: u32,
    /// The project.
    pub project: Name,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: ProjectType,
    generated_at: Timestamp,
    project_config: RelPath,
    /// What it is to achieve.
    pub goal: Option<Opaque>,
    /// Its queues.
    pub queues: Vec<QueueSummary>,
    /// Their counts, added up.
    pub totals: Totals,
    /// Its backlog file, if that can be read.
    pub backlog: Option<BacklogSummary>,
    acceptance_ledger: Option<LedgerSummary>,
    authority: Authority,
    /// Whether its files agree.
    pub consistency: Consistency,
    /// Whether it is finished.
    pub project_completion: Completion,
    latest_intake: Option<IntakeSummary>,
    /// Why it needs a look.
    pub needs_attention: Vec<Attention>,
    /// What to do next.
    pub next_actions: Vec<&'static str>,
    /// What is wrong with each file that could not be used.
    pub damage: Vec<String>,
}

/// A backlog file in brief.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BacklogSummary {
    /// The file.
    pub file: RelPath,
    /// How many items it has.
    pub count: usize,
    status: Option<Opaque>,
    updated_at: Option<Opaque>,
}

/// Whether a project's files agree.
#[derive(Clone, Debug, Serialize)]
pub struct Consistency {
    ok: bool,
    /// The items on which they do not.
    pub drift: Vec<Drift>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum LedgerSummary {
    Read {
        file: RelPath,
        #[serde(flatten)]
        ledger: Ledger,
    },
    Unreadable {
        file: RelPath,
        readable: bool,
        error: String,
    },
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Authority {
    terminal_contract: Option<Opaque>,
    backlog: Option<RelPath>,
    acceptance_ledger: Option<RelPath>,
    rule: &'static str,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an intake record object")]
struct IntakeSummary {
    status: Option<Opaque>,
    generated_at: Option<Opaque>,
    #[serde(skip_deserializing)]
    file: RelPath,
}

/// Only what a status needs, so that the rest of a hand-written config may have any shape.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "a project config object")]
#[schemars(description = "The config of a planned project.")]
pub struct Config {
    #[schemars(extend("const" = crate::spec::SCHEMA_VERSION))]
    schema_version: u32,
    #[serde(rename = "type")]
    kind: ProjectType,
    /// What the project is to achieve.
    goal: Option<Opaque>,
    /// The queues that do its work.
    #[schemars(length(min = 1))]
    queues: Vec<ProjectQueue>,
    /// The work as it was planned, which is compared with the backlog file.
    #[schemars(length(min = 1))]
    backlog: Vec<Item>,
    /// The backlog file.
    backlog_source: Option<RelPath>,
    /// The same as `backlogSource`, which wins.
    authoritative_backlog: Option<RelPath>,
    /// The ledger that says when the project is finished.
    acceptance_ledger: Option<RelPath>,
    /// The same as `acceptanceLedger`, which wins.
    ledger: Option<RelPath>,
    terminal_contract: Option<Opaque>,
}

/// What is left of a project.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "a backlog object")]
pub struct BacklogFile {
    /// The pieces of work.
    items: Option<Vec<Item>>,
    /// The same, under another name.
    tasks: Option<Vec<Item>>,
    status: Option<Opaque>,
    updated_at: Option<Opaque>,
    generated_at: Option<Opaque>,
}

impl Projects<'_> {
    /// Adds up the project's queues, and compares its config with its backlog file and ledger.
    pub fn status(&self, name: &Name) -> Result<Status> {
        let (view, layout) = (self.view()?, Layout::new(name));
        let config = read_config(&view, name, &layout.config)?;
        let mut queues = Vec::new();
        for mut entry in config.queues {
            entry.unknown.set("status", &());
            let status = self.workspace.queue(entry.queue.clone()).status()?;
            queues.push(QueueSummary { entry, status });
        }

        let mut damage = Vec::new();
        let source = config.backlog_source.or(config.authoritative_backlog);
        let backlog = compare_backlog(&view, source.unwrap_or(layout.backlog()), &config.backlog);
        let is_backlog_damaged = backlog.is_err();
        let (backlog, drift) = backlog.map_err(|error| damage.push(error)).unwrap_or_default();
        let ledger_file = config.acceptance_ledger.or(config.ledger);
        let ledger = ledger_file.clone().map(|file| read_ledger(&view, file));
        let (completion, ledger_error) = match &ledger {
            Some(LedgerSummary::Read { ledger, .. }) => (ledger.completion(), None),
            Some(LedgerSummary::Unreadable { error, .. }) => (Completion::InProgress, Some(error)),
            None => (Completion::InProgress, None),
        };
        damage.extend(ledger_error.cloned());
        let is_consistent = drift.is_empty() && damage.is_empty();
        let intake = read::<IntakeSummary>(&view, &layout.latest_intake());
        let intake = intake.map_err(|error| damage.push(error)).unwrap_or_default();

        let totals = Totals::of(&queues);
        let applies = |reason: &Attention| match reason {
            Attention::Failed => totals.failed > 0,
            Attention::Waiting => totals.waiting > 0,
            Attention::Active => totals.active > 0,
            Attention::Locked => totals.locked > 0,
            Attention::Drift => !drift.is_empty(),
            Attention::LedgerUnreadable => ledger_error.is_some(),
            Attention::BacklogUnreadable => is_backlog_damaged,
        };
        let needs_attention: Vec<_> = Attention::ALL.iter().copied().filter(applies).collect();
        Ok(Status {
            version: 1,
            project: name.clone(),
            kind: config.kind,
            generated_at: self.files.now(),
            goal: config.goal,
            queues,
            totals,
            authority: Authority {
                terminal_contract: config.terminal_contract,
                backlog: backlog.as_ref().map(|backlog| backlog.file.clone()),
                acceptance_ledger: ledger_file,
                rule: RULE,
            },
            backlog,
            acceptance_ledger: ledger,
            consistency: Consistency { ok: is_consistent, drift },
            project_completion: completion,
            latest_intake: intake
                .map(|read| IntakeSummary { file: layout.latest_intake(), ..read }),
            project_config: layout.config,
            next_actions: next_actions(&needs_attention, completion),
            needs_attention,
            damage,
        })
    }
}

fn read_config(view: &View, name: &Name, path: &RelPath) -> Result<Config> {
    let config: Config = view.get(path)?.ok_or_else(|| {
        RunnerError::refused_unless(
            format!("the project {name} is not planned: there is no {path}"),
            "`loop-engineering project-intake` and then `project-plan` write it.",
        )
    })?;
    match outline_problem(config.schema_version, &config.queues, &config.backlog) {
        Some(problem) => Err(RunnerError::Config { path: path.clone(), problem }),
        None => Ok(config),
    }
}

/// Reads a file whose damage is reported, and does not stop the status.
fn read<T: DeserializeOwned>(view: &View, file: &RelPath) -> Result<Option<T>, String> {
    view.get(file).map_err(|error| error.to_string())
}

fn read_ledger(view: &View, file: RelPath) -> LedgerSummary {
    match read(view, &file).and_then(|found| found.ok_or_else(|| format!("there is no {file}"))) {
        Ok(ledger) => LedgerSummary::Read { file, ledger },
        Err(error) => LedgerSummary::Unreadable { file, readable: false, error },
    }
}

fn compare_backlog(
    view: &View,
    file: RelPath,
    planned: &[Item],
) -> Result<(Option<BacklogSummary>, Vec<Drift>), String> {
    let Some(found) = read::<BacklogFile>(view, &file)? else {
        return Ok((None, drift(planned, &[])));
    };
    let items = found.items.or(found.tasks).unwrap_or_default();
    let updated_at = found.updated_at.or(found.generated_at);
    let summary = BacklogSummary { file, count: items.len(), status: found.status, updated_at };
    Ok((Some(summary), drift(planned, &items)))
}
