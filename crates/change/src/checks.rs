//! What `verify` checks in documents, and what the archive asks of every change.

use std::fmt;

use loopgate_core::text::{counted, listed};
use loopgate_papers::{Document, checklist};
use loopgate_worktree::Repo;

use crate::{Desk, Result};

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// It holds.
    Pass,
    /// It needs a look, but fails nothing.
    Warn,
    /// It does not hold.
    Fail,
}

/// One line of `ospec verify`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// Such as `tasks.md.checklist`.
    pub name: String,
    /// How it came out.
    pub level: Level,
    /// What was found.
    pub message: String,
}

impl Check {
    /// A check that came out as `level`.
    pub fn new(name: impl Into<String>, level: Level, message: impl Into<String>) -> Self {
        Self { name: name.into(), level, message: message.into() }
    }

    /// A check that fails if there is a `problem`, and otherwise says `fine`.
    pub fn unless(name: impl Into<String>, problem: Option<String>, fine: &str) -> Self {
        let level = if problem.is_some() { Level::Fail } else { Level::Pass };
        Self::new(name, level, problem.unwrap_or_else(|| fine.to_owned()))
    }

    /// Whether it failed.
    pub fn has_failed(&self) -> bool {
        self.level == Level::Fail
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.level {
            Level::Pass => "PASS",
            Level::Warn => "WARN",
            Level::Fail => "FAIL",
        };
        write!(f, "{level} {}: {}", self.name, self.message)
    }
}

/// Those of `steps` that the list `key` lacks, as words.
fn unlisted(document: &Document, key: &str, steps: &[String]) -> Option<String> {
    let list = document.list(key).unwrap_or_default();
    let missing: Vec<_> = steps.iter().filter(|step| !list.contains(step)).collect();
    (!missing.is_empty()).then(|| listed(missing))
}

fn unticked(file: &str, body: &str) -> Option<String> {
    let open: Vec<_> = checklist::items(body).into_iter().filter(|item| !item.is_ticked).collect();
    let first = &open.first()?.text;
    Some(format!("{file} has {}, beginning with {first:?}", counted(open.len(), "unchecked item")))
}

/// The checks of a checklist document's form.
fn form_checks(file: &str, document: &Document, fields: &[&str], steps: &[String]) -> Vec<Check> {
    let name = |part| format!("{file}.{part}");
    let is_missing = |field: &&&str| match field.ends_with("optional_steps") {
        true => document.list(field).is_none(),
        false => document.get(field).is_none_or(|value| value.trim().is_empty()),
    };
    let missing: Vec<_> = fields.iter().filter(is_missing).collect();
    let missing = (!missing.is_empty())
        .then(|| format!("add to the front matter of {file}: {}", listed(missing)));
    let bare = (!document.has_front_matter())
        .then(|| format!("{file} must begin with front matter between two `---` lines"));
    let steps = unlisted(document, "optional_steps", steps);
    let steps = steps.map(|steps| format!("add to optional_steps in {file}: {steps}"));
    let (level, boxes) = match unticked(file, document.body()) {
        Some(open) => (Level::Warn, open),
        None if checklist::items(document.body()).is_empty() => {
            (Level::Fail, format!("{file} needs at least one checklist item"))
        }
        None => (Level::Pass, "every item is ticked".to_owned()),
    };
    vec![
        Check::unless(name("frontmatter"), bare, "it can be read"),
        Check::unless(name("required_fields"), missing, "none is missing"),
        Check::unless(name("optional_steps"), steps, "every activated step is listed"),
        Check::new(name("checklist"), level, boxes),
    ]
}

impl Desk {
    /// That `file` exists.
    pub fn presence_check(&self, file: &str) -> Result<Check> {
        let problem = (!self.exists(file)?).then(|| format!("{file} is missing"));
        Ok(Check::unless(file, problem, "it exists"))
    }

    /// `<file>.frontmatter`, `.required_fields`, `.optional_steps` and `.checklist`, if it exists.
    pub fn document_checks(&self, file: &str, fields: &[&str], steps: &[String]) -> Vec<Check> {
        match self.document(file) {
            Ok(Some(document)) => form_checks(file, &document, fields, steps),
            Ok(None) => Vec::new(),
            Err(error) => {
                vec![Check::new(format!("{file}.frontmatter"), Level::Fail, error.to_string())]
            }
        }
    }

    /// The checks of `proposal.md`, `tasks.md`, `verification.md` and the state. Goals share them.
    pub fn classic_checks(&self) -> Result<Vec<Check>> {
        let files = ["proposal.md", "tasks.md", "verification.md"];
        let mut checks =
            files.iter().map(|file| self.presence_check(file)).collect::<Result<Vec<_>>>()?;
        let steps = self.activated_steps();
        let activated = match &steps {
            Ok(steps) if !steps.is_empty() => format!("they activate {}", listed(steps)),
            _ => "they activate no optional step".to_owned(),
        };
        checks.push(Check::unless(
            "proposal.flags",
            steps.as_ref().err().map(ToString::to_string),
            &activated,
        ));
        let steps = steps.unwrap_or_default();
        let fields = ["feature", "created", "optional_steps", "status", "passed_optional_steps"];
        checks.extend(self.document_checks("tasks.md", &fields[..3], &steps));
        checks.extend(self.document_checks("verification.md", &fields, &steps));
        let state = self.state()?;
        let standing = format!("the status is {}, at {}", state.status, state.current_step);
        checks.push(Check::new("state.json", Level::Pass, standing));
        Ok(checks)
    }

    /// The unticked boxes of `file`, as words. One that is missing or unreadable is for `verify` to name.
    pub fn unticked_in(&self, file: &str) -> Option<String> {
        unticked(file, self.document(file).ok().flatten()?.body())
    }

    fn box_obstacle(&self, file: &str) -> Option<String> {
        self.unticked_in(file).map(|open| format!("{open}; tick each once it is done"))
    }

    /// What the archive gate holds against `state.json` and `tasks.md`, which a goal's sync keeps.
    pub fn progress_obstacles(&self) -> Result<Vec<String>> {
        let (state, gate, is_goal) =
            (self.state()?, self.change.project.archive_gate(), self.is_goal()?);
        let mut obstacles = Vec::new();
        if state.status != "ready_to_archive" {
            let way =
                if is_goal { "finish the goal's loop" } else { "set it once the work is done" };
            obstacles.push(format!(
                "the status in state.json is {:?}, not ready_to_archive; {way}",
                state.status
            ));
        }
        let steps = [
            ("proposal_complete", true),
            ("tasks_complete", true),
            ("implementation_complete", true),
            ("verification_passed", gate.require_verification || !is_goal),
            // A goal must not wait for commands that this program does not have.
            ("skill_updated", gate.require_skill_update && !is_goal),
            ("index_regenerated", gate.require_index_regenerated && !is_goal),
        ];
        let open: Vec<_> = steps
            .iter()
            .filter(|(step, is_asked)| *is_asked && !state.has_completed(step))
            .collect();
        if !open.is_empty() {
            let open = listed(open.iter().map(|(step, _)| step));
            obstacles.push(format!(
                "`completed` in state.json lacks {open}; add each step once it is done"
            ));
        }
        obstacles.extend(self.box_obstacle("tasks.md"));
        Ok(obstacles)
    }

    /// What else the archive gate holds against a change or a goal, apart from the checks of `verify`.
    pub fn gate_obstacles(&self) -> Result<Vec<String>> {
        let mut obstacles = Vec::from_iter(self.misplacement());
        obstacles.extend(self.box_obstacle("verification.md"));
        if self.is_goal()? {
            obstacles.extend(self.box_obstacle("proposal.md"));
        }
        let is_asked = self.change.project.archive_gate().require_optional_steps_passed;
        if let Some(verification) =
            self.document("verification.md").ok().flatten().filter(|_| is_asked)
        {
            let open = unlisted(
                &verification,
                "passed_optional_steps",
                &self.activated_steps().unwrap_or_default(),
            );
            obstacles.extend(open.map(|open| format!("passed_optional_steps in verification.md lacks {open}; add each step once it has passed")));
        }
        obstacles.extend(self.ignored_evidence()?);
        Ok(obstacles)
    }

    /// What a classic change's documents and state hold against the archive. Decisions are not read.
    pub fn classic_obstacles(&self) -> Result<Vec<String>> {
        let failed = self.classic_checks()?.into_iter().filter(Check::has_failed);
        let messages = failed.map(|check| check.message);
        Ok(messages.chain(self.progress_obstacles()?).chain(self.gate_obstacles()?).collect())
    }

    /// Why its folder is not one that can be archived.
    pub(crate) fn misplacement(&self) -> Option<String> {
        let (folder, active) = (&self.change.folder, self.change.project.managed("changes/active"));
        (!self.change.is_active())
            .then(|| format!("{folder} is not directly in {active}, so it cannot be archived"))
    }

    /// A commit of the archive would hold the documents and silently lack their evidence.
    pub(crate) fn ignored_evidence(&self) -> Result<Option<String>> {
        if !self.exists("artifacts")? {
            return Ok(None);
        }
        let Ok(repo) = Repo::discover(self.change.project.root()) else { return Ok(None) };
        let folder = &self.change.folder;
        let is_ignored = |file: &str| repo.is_ignored(&self.absolute(file));
        let is_lost =
            is_ignored("artifacts/agents/task-graph.json")? && !is_ignored("proposal.md")?;
        Ok(is_lost.then(|| format!("git ignores {folder}/artifacts but not the documents beside it, so the archive would lose its evidence; add the line `!**/changes/**/artifacts/` to .gitignore")))
    }
}
