//! A contract as its file holds it, and the paths that it allows.

use loopgate_core::{json::Unknown, spelling::composed, text::listed};
use loopgate_plane::Seconds;
use loopgate_scope::Patterns;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnNull, serde_as, skip_serializing_none};

const BUILD_ACTIONS: u64 = 60;
const READ_ONLY_ACTIONS: u64 = 40;
const DENIED: [&str; 4] = ["git push", "rm -rf /", "pip publish", "npm publish"];
const OUT_OF_SCOPE: [&str; 9] = [
    ".git/**",
    ".github/**",
    "deploy/**",
    "*.lock",
    "**/.env",
    "**/secrets/**",
    ".env",
    "secrets/**",
    "components.yaml",
];

/// What one step may write and run.
#[serde_as]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    // The one member that is required, so that `{}` is damage and not a licence.
    pub(crate) task_id: String,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    task: String,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    pub(crate) allowed_tools: Vec<String>,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    read_only: bool,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    write_allow: Patterns,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    pub(crate) budget: Budget,
    #[serde_as(as = "DefaultOnNull")]
    #[serde(default)]
    pub(crate) coding: Coding,
    submission_contract: Option<Submission>,
    pub(crate) activated_at: Option<Seconds>,
    pub(crate) activated_pid: Option<u32>,
    #[serde(flatten)]
    other: Unknown,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Budget {
    pub(crate) max_actions: Option<u64>,
    pub(crate) max_cost_usd: Option<f64>,
    max_tokens: Option<u64>,
    #[serde(flatten)]
    other: Unknown,
}

#[serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Coding {
    #[serde_as(as = "DefaultOnNull")]
    scope_paths: Patterns,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) out_of_scope_paths: Patterns,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) command_policy: Policy,
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) dod: Dod,
    #[serde_as(as = "DefaultOnNull")]
    plan_minted: bool,
    #[serde(flatten)]
    other: Unknown,
}

#[serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Policy {
    #[serde_as(as = "DefaultOnNull")]
    pub(crate) deny: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    granted: Vec<String>,
    #[serde(flatten)]
    other: Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dod {
    test_command: Option<String>,
    pub(crate) require_clean_scope_diff: Option<bool>,
    #[serde(flatten)]
    other: Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Submission {
    required: Option<bool>,
    stage: String,
    task: Option<String>,
    #[serde(flatten)]
    other: Unknown,
}

/// The submission without which a worker may not stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owed<'a> {
    /// The step of the loop.
    pub stage: &'a str,
    /// The task, if the step has one.
    pub task: Option<&'a str>,
}

/// What a person may ask of a contract.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// The paths that a build may write.
    pub scope: Patterns,
    /// The command that shows that the work is done.
    pub tests: Option<String>,
    /// Whether nothing may be written but `write_allow`.
    pub read_only: bool,
    /// What a read-only step may write.
    pub write_allow: Patterns,
    /// Commands to refuse besides the usual ones.
    pub deny: Vec<String>,
    /// The only tools that may be used, unless it is empty.
    pub tools: Vec<String>,
    /// Another ceiling on tool calls than the usual one.
    pub max_actions: Option<u64>,
    /// A ceiling on tokens, which is only recorded.
    pub max_tokens: Option<u64>,
    /// The ceiling that reported spending is compared with.
    pub max_cost_usd: Option<f64>,
    /// The process with whose end the contract ends.
    pub owner: Option<u32>,
}

impl Contract {
    /// A contract that a person declares.
    pub fn new(task: &str, terms: Terms) -> Self {
        let Terms { read_only, max_tokens, max_cost_usd, .. } = terms;
        let usual = if read_only { READ_ONLY_ACTIONS } else { BUILD_ACTIONS };
        let max_actions = Some(terms.max_actions.unwrap_or(usual));
        let deny = DENIED.map(String::from).into_iter().chain(terms.deny).collect();
        Self {
            task: task.to_owned(),
            allowed_tools: terms.tools,
            read_only,
            write_allow: terms.write_allow,
            budget: Budget { max_actions, max_cost_usd, max_tokens, ..Budget::default() },
            coding: Coding {
                scope_paths: terms.scope,
                out_of_scope_paths: Patterns::from_iter(OUT_OF_SCOPE),
                command_policy: Policy { deny, ..Policy::default() },
                dod: Dod {
                    test_command: terms.tests,
                    require_clean_scope_diff: Some(!read_only),
                    ..Dod::default()
                },
                ..Coding::default()
            },
            activated_pid: terms.owner,
            ..Self::default()
        }
    }

    /// The contract of a planned task, whose scope may name a guarded file exactly.
    pub fn build(task: &str, scope: Patterns, tests: &str) -> Self {
        let mut contract = Self::new(task, Terms { scope, ..Terms::default() }).with_tests(tests);
        contract.coding.plan_minted = true;
        contract
    }

    /// The contract of a step that writes nothing but `write_allow`.
    pub fn read_only(task: &str, write_allow: Patterns) -> Self {
        Self::new(task, Terms { read_only: true, write_allow, ..Terms::default() })
    }

    /// Sets the test command, which the hook always lets through.
    pub fn with_tests(mut self, tests: &str) -> Self {
        self.coding.dod.test_command = Some(tests.to_owned());
        self
    }

    /// Lets these command lines through as well, whatever they write or are denied.
    pub fn granting(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.coding.command_policy.granted.extend(lines);
        self
    }

    /// The command lines that always go through.
    pub(crate) fn exempt_lines(&self) -> impl Iterator<Item = &str> {
        self.tests()
            .into_iter()
            .chain(self.coding.command_policy.granted.iter().map(|it| it.trim()))
    }

    /// Makes the worker owe a submission.
    pub fn owing(self, stage: &str, task: Option<&str>) -> Self {
        let (stage, task) = (stage.to_owned(), task.map(str::to_owned));
        let submission =
            Submission { required: Some(true), stage, task, other: Unknown::default() };
        Self { submission_contract: Some(submission), ..self }
    }

    /// What the work is.
    pub fn task(&self) -> &str {
        &self.task
    }

    /// What a build may write.
    pub fn scope(&self) -> &Patterns {
        &self.coding.scope_paths
    }

    /// What a read-only step may write.
    pub fn write_allow(&self) -> &Patterns {
        &self.write_allow
    }

    /// The test command.
    pub fn tests(&self) -> Option<&str> {
        self.coding.dod.test_command.as_deref().map(str::trim).filter(|tests| !tests.is_empty())
    }

    /// Whether it is read-only.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The submission that the worker owes.
    pub fn owed(&self) -> Option<Owed<'_>> {
        let owed = self.submission_contract.as_ref().filter(|owed| owed.required == Some(true))?;
        Some(Owed { stage: &owed.stage, task: owed.task.as_deref() })
    }

    /// A few lines for the agent that works under it.
    pub fn describe(&self) -> String {
        let kind = if self.read_only { "Read-only" } else { "Build" };
        let lines = [
            Some(format!("{kind} contract: {}", self.task)),
            Some(format!("May write: {}", self.writable_text())),
            Some(format!("May not run: {}", listed(&self.coding.command_policy.deny))),
            self.tests().map(|tests| format!("Tests: {tests}")),
            self.budget.max_actions.map(|most| format!("Tool calls: at most {most}")),
            self.owed().map(|owed| format!("End the {} step with `tp loop submit`.", owed.stage)),
        ];
        Vec::from_iter(lines.into_iter().flatten()).join("\n")
    }

    /// The `changed` paths that it does not allow.
    pub fn strays(&self, changed: &[String]) -> Vec<String> {
        let is_writable = self.writable().matcher();
        let is_guarded = self.coding.out_of_scope_paths.matcher();
        let is_allowed = |path: &str| {
            self.guard_by(path, &is_guarded).is_none() && (self.is_open() || is_writable(path))
        };
        changed.iter().filter(|path| !is_allowed(path.as_str())).cloned().collect()
    }

    /// Whether it is a build with no scope, which may write anything that is not guarded.
    fn is_open(&self) -> bool {
        !self.read_only && self.scope().is_empty()
    }

    pub(crate) fn writable(&self) -> &Patterns {
        if self.read_only { &self.write_allow } else { self.scope() }
    }

    fn writable_text(&self) -> String {
        match self.writable().as_slice() {
            [] if self.read_only => "nothing".to_owned(),
            [] => "anything in the project".to_owned(),
            patterns => listed(patterns),
        }
    }

    /// Why `path`, which starts at the top of the checkout, may not be written.
    pub(crate) fn objection(&self, path: &str) -> Option<String> {
        let is_inside = self.is_open() || self.writable().is_match(path);
        let outside =
            || format!("is outside the contract, which may write {}", self.writable_text());
        self.guard(path).map(str::to_owned).or_else(|| (!is_inside).then(outside))
    }

    /// Why `path` may not be written however wide the scope is.
    pub(crate) fn guard(&self, path: &str) -> Option<&'static str> {
        self.guard_by(path, |path| self.coding.out_of_scope_paths.is_match(path))
    }

    fn guard_by(&self, path: &str, is_guarded: impl Fn(&str) -> bool) -> Option<&'static str> {
        let mut parts = path.split('/');
        let is_named = || {
            self.coding.plan_minted
                && self.scope().as_slice().iter().any(|it| composed(it) == composed(path))
        };
        if path.starts_with('/') || path.split('/').any(|part| part == "..") {
            Some("is outside the project")
        } else if parts.next_back() == Some(".env")
            || parts.any(|part| matches!(part, "secrets" | ".taskplane"))
        {
            Some("may not be written under any contract")
        } else if is_guarded(path) && !is_named() {
            Some("may be written only by a planned task whose scope names that very file")
        } else {
            None
        }
    }
}
