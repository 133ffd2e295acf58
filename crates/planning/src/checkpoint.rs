//! What a worker says about its own work. Workers are careless, so a member of the wrong type
//! counts as missing, unless that would hide bad news.

use std::fmt;

use loopgate_core::json::{self, Opaque, Unknown};
use loopgate_core::{Name, TaskId, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnError, Map, serde_as};

use crate::{Decision, Diagnosis, FORMAT};

loopgate_core::words! {
    /// Where a worker says that it stands.
    pub enum CheckpointStatus {
        /// The work can be judged.
        Ready = "ready_for_acceptance",
        /// Something outside the task is in the way.
        Blocked = "blocked",
        /// A person must answer first.
        NeedsHumanInput = "needs_human_input",
    }
}

/// The `n` of a checkpoint called `cp<n>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CheckpointNumber(pub u64);

impl CheckpointNumber {
    /// The number in which `id` ends, or zero.
    pub fn of(id: &str) -> Self {
        let digits = &id[id.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
        Self(digits.parse().unwrap_or(0))
    }

    /// The number that makes a checkpoint newer than all of `ids`.
    pub fn after(ids: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let last = ids.into_iter().map(|id| Self::of(id.as_ref()).0).max();
        Self(last.unwrap_or(0).saturating_add(1))
    }
}

impl fmt::Display for CheckpointNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cp{}", self.0)
    }
}

impl Serialize for CheckpointNumber {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The checkpoint that the engine writes for an agent that has left none.
#[derive(Clone, Debug, Serialize)]
pub struct RelayedCheckpoint<'a> {
    version: u32,
    task_id: &'a TaskId,
    checkpoint_id: CheckpointNumber,
    status: CheckpointStatus,
    /// Says that nobody has checked this.
    source: &'static str,
    summary: &'a str,
    verification: [&'static str; 1],
    blockers: [(); 0],
    risks: [(); 0],
    amendment_version: u32,
}

impl<'a> RelayedCheckpoint<'a> {
    /// Passes on the agent's final `message` as its own word, on the amendments that it was given.
    pub fn new(
        task_id: &'a TaskId,
        checkpoint_id: CheckpointNumber,
        message: &'a str,
        amendment_version: u32,
    ) -> Self {
        Self {
            version: FORMAT,
            task_id,
            checkpoint_id,
            status: CheckpointStatus::Ready,
            source: "worker_final_message",
            summary: message,
            verification: ["Only the worker's word: the engine copied its final message."],
            blockers: [],
            risks: [],
            amendment_version,
        }
    }
}

/// One file in a task's `checkpoints` folder.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "Report")]
pub struct Checkpoint {
    /// The file's name without its extension.
    pub(crate) file: String,
    /// What it says, or why it cannot be read.
    pub(crate) report: Result<Report, String>,
}

impl Checkpoint {
    /// A checkpoint's file without the `secrets`, if it quotes any.
    pub fn conceal(bytes: &[u8], secrets: &[String]) -> Option<Vec<u8>> {
        if secrets.is_empty() {
            return None;
        }
        let written: Unknown = json::parse(bytes).ok()?;
        let mut blanked = written.clone();
        // A short secret can occur in these by chance.
        blanked.blank(secrets, &["status", "task_id", "checkpoint_id", "revises_checkpoint_id"]);
        (blanked != written).then(|| json::render(&blanked))
    }

    /// Reads the file `<file>.json`. One that cannot be read is still a checkpoint, and fails.
    pub fn read(file: &str, bytes: Result<&[u8], String>) -> Self {
        const BAD_NEWS: &[&str] = &["status", "verification", "blockers", "project_completion"];
        let parse = |bytes| json::parse_spelt(bytes, BAD_NEWS).map_err(|error| error.to_string());
        let report = bytes.and_then(parse);
        Self { file: file.to_owned(), report }
    }

    /// The name of its file, without the extension.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// What the worker says that it did.
    pub fn summary(&self) -> &str {
        self.report.as_ref().map_or("", |report| report.summary.trim())
    }

    /// Where the worker says that it stands.
    pub fn status(&self) -> Option<CheckpointStatus> {
        self.report.as_ref().ok()?.status
    }

    /// Whether it is a JSON object at all. One that is still being written is not.
    pub fn is_readable(&self) -> bool {
        self.report.is_ok()
    }

    /// What it asks of a person, or says is in the way.
    pub fn questions(&self) -> Vec<Opaque> {
        self.report.as_ref().map(Report::questions).unwrap_or_default()
    }

    /// Orders checkpoints from the oldest to the newest.
    pub fn age_order(&self) -> impl Ord + use<> {
        // A worker may copy a checkpoint to a new file and leave its id as it was.
        (CheckpointNumber::of(self.id()), CheckpointNumber::of(&self.file))
    }

    /// Its own id if that is safe as a file name, and otherwise the name of its file.
    pub fn id(&self) -> &str {
        let own = self.report.as_ref().ok().and_then(|report| report.checkpoint_id.as_ref());
        own.map_or(&self.file, Name::as_str)
    }
}

#[serde_as]
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a checkpoint object")]
#[schemars(extend("required" = ["status"]))]
pub(crate) struct Report {
    /// Its id. By default the name of its file.
    #[serde_as(as = "DefaultOnError")]
    checkpoint_id: Option<Name>,
    /// The task that it is about.
    pub(crate) task_id: Option<String>,
    /// Where the worker says that it stands.
    #[serde_as(as = "DefaultOnError")]
    pub(crate) status: Option<CheckpointStatus>,
    /// What was done.
    #[serde_as(as = "DefaultOnError")]
    pub(crate) summary: String,
    /// What the worker checked, as texts or objects. The engine runs none of it.
    #[serde_as(deserialize_as = "DefaultOnError")]
    #[schemars(with = "Vec<Opaque>")]
    pub(crate) verification: Vec<Verification>,
    /// What is in the way, or is asked of a person.
    #[schemars(with = "Option<Vec<Opaque>>")]
    blockers: Option<Blockers>,
    /// What could still go wrong.
    #[serde_as(as = "DefaultOnError")]
    pub(crate) risks: Option<Vec<Opaque>>,
    /// The files that the worker says it changed.
    #[serde_as(as = "DefaultOnError")]
    pub(crate) files_changed: Vec<Opaque>,
    /// Whether the project that the task belongs to is finished.
    #[serde_as(as = "DefaultOnError")]
    pub(crate) project_completion: Option<ProjectCompletion>,
    /// Actions that were left for someone with more authority.
    #[serde_as(as = "DefaultOnError<Vec<DefaultOnError>>")]
    pub(crate) deferred_gates: Vec<DeferredGate>,
    /// The latest amendment that the work takes into account.
    #[serde_as(as = "DefaultOnError")]
    pub(crate) amendment_version: u32,
    /// The earlier checkpoint that this one revises.
    #[serde_as(as = "DefaultOnError")]
    pub(crate) revises_checkpoint_id: Option<String>,
    /// Why the run fell short, and what should follow.
    #[serde_as(as = "DefaultOnError")]
    pub(crate) diagnosis: Option<Diagnosis>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Blockers {
    List(Vec<Opaque>),
    One(Opaque),
}

impl Report {
    /// What it asks of a person, or says is in the way.
    pub(crate) fn questions(&self) -> Vec<Opaque> {
        let asks = self
            .diagnosis
            .as_ref()
            .filter(|diagnosis| diagnosis.decision() == Decision::WaitingForHuman);
        self.blockers()
            .into_iter()
            .chain(asks.map(|diagnosis| diagnosis.human_question.as_str().into()))
            .collect()
    }

    pub(crate) fn blockers(&self) -> Vec<Opaque> {
        let blockers = match &self.blockers {
            None => &[][..],
            Some(Blockers::List(list)) => list,
            Some(Blockers::One(one)) => std::slice::from_ref(one),
        };
        blockers.iter().filter(|blocker| !blocker.to_text().trim().is_empty()).cloned().collect()
    }
}

/// One thing that the worker says it checked. The engine runs none of these.
#[serde_as]
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub(crate) enum Verification {
    List(Vec<Verification>),
    /// Every member counts, so bad news is heard even if it is said twice or in two spellings.
    Members(#[serde_as(as = "Map<_, _>")] Vec<(String, Verification)>),
    Word(Opaque),
}

impl Verification {
    /// Whether the entry itself says that the check failed.
    pub(crate) fn admits_failure(&self) -> bool {
        const EXPECTED: [&str; 4] =
            ["expectExitCode", "expect_exit_code", "expectedExitCode", "expected_exit_code"];
        let members = match self {
            Self::List(entries) => return entries.iter().any(Self::admits_failure),
            Self::Word(_) => return self.says_no(),
            Self::Members(members) => members,
        };
        let mut expected = members.iter().filter(|(name, _)| EXPECTED.contains(&name.as_str()));
        let expected = expected.find_map(|(_, value)| value.number()).unwrap_or(0);
        members.iter().any(|(name, value)| match name.as_str() {
            "exitCode" | "exit_code" | "exit" => value.number().is_some_and(|it| it != expected),
            "ok" | "passed" | "success" | "status" => value.says_no(),
            "result" => value.admits_failure(),
            _ => false,
        })
    }

    fn says_no(&self) -> bool {
        let Self::Word(word) = self else { return false };
        let word = text::head(&word.to_text(), 8).to_lowercase();
        matches!(word.as_str(), "false" | "fail" | "failed" | "failure" | "error")
    }

    fn number(&self) -> Option<i64> {
        let Self::Word(word) = self else { return None };
        word.to_text().parse().ok()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ProjectCompletion {
    /// `in_progress` asks for another turn.
    pub(crate) status: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct DeferredGate {
    /// What is left to do.
    action: String,
    /// Whose consent it takes.
    required_authority: String,
}

impl DeferredGate {
    pub(crate) fn is_concrete(&self) -> bool {
        !self.action.trim().is_empty() && !self.required_authority.trim().is_empty()
    }
}
