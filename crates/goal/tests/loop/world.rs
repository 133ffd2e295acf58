//! A project with one goal, and the moves of its controller and its subagents.
//!
//! Each move takes a millisecond. The executor of an item is `e-<its id>`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fs, process::Command};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_change::{Change, NewChange, NewProject, Project, Result};
use loopgate_core::Millis;
use loopgate_goal::proofs::{Attempt, LoopClaim, Outcome, Stage, VerificationStatus};
use loopgate_goal::{Completion, Ending, Goal, Item, ItemState, Kind, LoopState, Status, Tick};
use loopgate_harness::{Config, Configure, Facts, Ruling, Support, Target};
use loopgate_papers::TaskStatus;
use loopgate_store::files::SystemDisk;
use serde_json::{Value, json};

use crate::disk::{Dials, TestDisk};

pub(crate) const GRAPH: &str = "artifacts/agents/task-graph.json";
pub(crate) const STATE: &str = "artifacts/loop/state.json";
pub(crate) const LOG: &str = "artifacts/loop/run-log.jsonl";

/// The task `task-<number>`, which waits for the tasks numbered in `after`.
pub(crate) fn task(number: usize, targets: &[&str], after: &[usize]) -> Value {
    let after: Vec<_> = after.iter().map(|number| format!("task-{number}")).collect();
    json!({
        "id": format!("task-{number}"), "title": "Build it", "worker_role": "implementer",
        "status": "PENDING", "depends_on": after, "parallelizable": true, "conflicts_with": [],
        "target_files": targets, "verification_commands": ["true"], "expected_result": "It works",
        "context": "", "interfaces": [], "documentation_updates": [],
    })
}

/// A finding, as a decision file has it.
pub(crate) fn finding(id: &str, scope: &[&str]) -> Value {
    json!({
        "id": id, "severity": "medium", "category": "correctness", "message": format!("{id} is wrong"),
        "evidence": format!("proof of {id}"), "requirementRefs": [], "repairScope": scope,
    })
}

pub(crate) fn executor(item: &Item) -> String {
    format!("e-{}", item.id)
}

pub(crate) fn exit(code: i32) -> Ending {
    Ending { exit_code: Some(code), ..Ending::default() }
}

/// What a controller that can start subagents says of itself.
pub(crate) fn capable() -> Configure {
    let facts = Facts {
        interactive: Some(true),
        native_subagents: Some(Support::Supported),
        ..Facts::default()
    };
    Configure { target: Some(Target::Codex), facts, ..Configure::default() }
}

pub(crate) struct World {
    pub(crate) change: Change,
    pub(crate) dials: Arc<Dials>,
    _folder: tempfile::TempDir,
}

/// Setting up.
impl World {
    /// A goal whose next tick issues the first workers.
    pub(crate) fn planned(tasks: &[Value]) -> Self {
        let world = Self::drafted(tasks);
        world.succeed(&world.one(Kind::PlanningReview));
        world
    }

    /// A goal whose next tick issues the planning review.
    pub(crate) fn drafted(tasks: &[Value]) -> Self {
        Self::drafted_in("", &[], tasks)
    }

    /// The same with `flags`, in a project that lies in the folder `below` of its repository.
    pub(crate) fn drafted_in(below: &str, flags: &[&str], tasks: &[Value]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = Utf8Path::from_path(folder.path()).unwrap();
        fs::create_dir_all(top.join(below)).unwrap();
        let (project, _) = Project::init(&top.join(below), &NewProject::default()).unwrap();
        for line in ["init -q --template=", "add -A", "commit -qm start"] {
            git(top, line);
        }
        let dials = Dials::new();
        let disk = TestDisk(SystemDisk::new(project.root().to_owned()), dials.clone());
        let flags = flags.iter().map(ToString::to_string).collect();
        let new = NewChange { name: "g".into(), is_goal: true, flags, features: Vec::new() };
        let change = Change::create(&project.on_disk(disk), new, |desk| {
            let mut config = Config::new(desk.now());
            config.apply(capable(), desk.now()).unwrap();
            Goal::start_loop(desk, &config)
        });
        let world = Self { change: change.unwrap(), dials, _folder: folder };
        world.edit("proposal.md", |text| text.replace("TBD", "Written"));
        for file in ["design.md", "implementation-plan.md", "verification.md"] {
            world.edit(file, |text| text.replace("TBD", "Written").replace("- [ ]", "- [x]"));
        }
        let line = |task: &Value| format!("- [ ] {} Build it\n", task["id"].as_str().unwrap());
        let lines: String = tasks.iter().map(line).collect();
        world.edit("tasks.md", |text| text.replace("- [ ] task-1 TBD\n", &lines));
        world.edit_json(GRAPH, |graph| graph["tasks"] = tasks.into());
        world.preflights();
        world.on(Goal::inspect_workspace);
        world
    }

    pub(crate) fn preflights(&self) {
        for &stage in Stage::ALL {
            self.on(|goal| goal.preflight(Some(stage), false));
        }
    }

    /// Changes the settings as they are stored.
    pub(crate) fn configure(&self, change: impl FnOnce(&mut Config)) {
        self.on(|goal| {
            let mut config = goal.config()?;
            change(&mut config);
            goal.save_config(&config)
        });
    }
}

/// The controller's moves.
impl World {
    pub(crate) fn advance(&self, by: Millis) {
        self.dials.advance(by);
    }

    pub(crate) fn attempt<T>(&self, command: impl FnOnce(&mut Goal) -> Result<T>) -> Result<T> {
        self.advance(Millis(1));
        Goal::update(&self.change, command)
    }

    #[track_caller]
    pub(crate) fn on<T>(&self, command: impl FnOnce(&mut Goal) -> Result<T>) -> T {
        self.attempt(command).unwrap()
    }

    pub(crate) fn try_tick(&self) -> Result<Tick> {
        self.advance(Millis(1));
        loopgate_goal::tick(&self.change)
    }

    #[track_caller]
    pub(crate) fn tick(&self) -> Tick {
        self.try_tick().unwrap()
    }

    /// Ticks, and gives the batch of `kind` that this must issue.
    #[track_caller]
    pub(crate) fn batch(&self, kind: Kind) -> Vec<Item> {
        let tick = self.tick();
        let issued = tick.actions.first().map(|item| item.kind);
        assert_eq!(issued, Some(kind), "{:?} {:?}", tick.stop_reason, tick.feedback);
        tick.actions
    }

    /// Ticks, and gives the one item of `kind` that this must issue.
    #[track_caller]
    pub(crate) fn one(&self, kind: Kind) -> Item {
        let mut items = self.batch(kind);
        assert_eq!(items.len(), 1, "{:?}", items.iter().map(|it| &it.id).collect::<Vec<_>>());
        items.remove(0)
    }

    /// Ticks, and gives the reason of the gate that this must meet.
    #[track_caller]
    pub(crate) fn gate(&self) -> String {
        let tick = self.tick();
        let issued: Vec<_> = tick.actions.iter().map(|item| &item.id).collect();
        assert_eq!(tick.status, Status::Blocked, "{issued:?} {:?}", tick.stop_reason);
        assert!(tick.stopped && tick.pending.is_none() && issued.is_empty());
        tick.stop_reason.unwrap()
    }

    pub(crate) fn claim(&self, item: &Item) -> Result<()> {
        self.attempt(|goal| goal.heartbeat(&item.id, &executor(item), None)).map(drop)
    }

    /// `ospec loop finalize`.
    pub(crate) fn finalize(&self, item: &Item, ending: &Ending) -> Result<()> {
        self.attempt(|goal| goal.record_result(&item.id, &executor(item), ending, true))
    }

    pub(crate) fn state(&self) -> LoopState {
        Goal::rehearse(&self.change).unwrap().loop_state().unwrap()
    }

    #[track_caller]
    pub(crate) fn lease(&self, item: &Item) -> ItemState {
        let states = self.state().pending_controller_action.unwrap().item_states;
        states.into_iter().find(|it| it.action_item_id == item.id).unwrap()
    }

    /// Lets every action succeed, until a tick issues none or issues one of the kind `until`.
    #[track_caller]
    pub(crate) fn run(&self, until: Option<Kind>) -> Tick {
        for _ in 0..100 {
            let tick = self.tick();
            if tick.actions.first().is_none_or(|item| Some(item.kind) == until) {
                return tick;
            }
            tick.actions.iter().for_each(|item| self.succeed(item));
        }
        panic!("the loop does not end");
    }

    /// Lets every action succeed, which must verify the goal.
    #[track_caller]
    pub(crate) fn finish(&self) {
        let tick = self.run(None);
        assert_eq!(tick.status, Status::Done, "{:?} {:?}", tick.stop_reason, tick.feedback);
    }
}

/// The subagents' moves.
impl World {
    /// Changes each of the task's targets, in a way that no other item does.
    pub(crate) fn build(&self, item: &Item) {
        let task = self.task(item.task_id.as_deref().unwrap());
        for target in task["target_files"].as_array().unwrap() {
            self.write(target.as_str().unwrap(), &item.id);
        }
    }

    /// `ospec execute complete`.
    pub(crate) fn complete(&self, item: &Item, status: TaskStatus) -> Result<()> {
        let (dispatch, summary) = (Some(item.usage_key.clone()), Some(format!("It is {status}")));
        let completion = Completion { dispatch, status, summary, report: None, usage: None };
        self.attempt(|goal| goal.complete(item.task_id.as_deref().unwrap(), completion)).map(drop)
    }

    /// `ospec execute review-decision`.
    pub(crate) fn rule(&self, item: &Item, decision: &str, findings: &[Value]) -> Result<()> {
        let file = json!({"decision": decision, "summary": "Read", "findings": findings});
        let ruling = Ruling::parse(file.to_string().as_bytes()).unwrap();
        let review = Utf8Path::new(&item.expected_evidence_path);
        self.attempt(|goal| goal.record_ruling(review, &ruling)).map(drop)
    }

    /// `ospec execute verify`, for the pending action.
    pub(crate) fn verify(&self, item: &Item, passes: bool) -> Result<()> {
        let action_id = self.state().pending_controller_action.unwrap_or_default().action_id;
        let claim = LoopClaim { action_id, item_id: item.id.clone(), executor_id: executor(item) };
        let command = item.verification_command.clone().unwrap_or_else(|| "true".into());
        let attempt = Attempt { command, claim: Some(claim), ..Attempt::default() };
        let status = if passes { VerificationStatus::Passed } else { VerificationStatus::Failed };
        let outcome = Outcome { exit_code: Some((!passes).into()), ..Outcome::default() };
        self.attempt(|goal| goal.report_verification(attempt, status, outcome)).map(drop)
    }

    /// Leaves the evidence of a job well done.
    #[track_caller]
    pub(crate) fn work(&self, item: &Item) {
        let evidence = match item.kind {
            Kind::Implementation => {
                self.build(item);
                self.complete(item, TaskStatus::Done)
            }
            Kind::PlanningRepair => {
                self.edit("design.md", |text| format!("{text}\nMended by {}.\n", item.id));
                self.preflights();
                self.attempt(Goal::sync).map(drop)
            }
            Kind::Verification => self.verify(item, true),
            _ => self.rule(item, "APPROVED", &[]),
        };
        evidence.unwrap();
    }

    /// Claims the item, runs `job`, and records a success.
    #[track_caller]
    pub(crate) fn serve(&self, item: &Item, job: impl FnOnce()) {
        self.claim(item).unwrap();
        job();
        self.finalize(item, &exit(0)).unwrap();
    }

    #[track_caller]
    pub(crate) fn succeed(&self, item: &Item) {
        self.serve(item, || self.work(item));
    }

    /// A whole review that asks for changes.
    #[track_caller]
    pub(crate) fn reject(&self, item: &Item, findings: &[Value]) {
        self.serve(item, || self.rule(item, "NEEDS_CHANGES", findings).unwrap());
    }
}

/// Files. Only `write` takes a path from the project's root; the others, from the goal's folder.
impl World {
    pub(crate) fn root(&self) -> &Utf8Path {
        self.change.project.root()
    }

    pub(crate) fn at(&self, file: &str) -> Utf8PathBuf {
        self.change.path().join(file)
    }

    pub(crate) fn write(&self, file: &str, text: &str) {
        let path = self.root().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn put(&self, file: &str, text: &str) {
        self.write(self.at(file).as_str(), text);
    }

    #[track_caller]
    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.at(file)).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self, file: &str) -> Value {
        serde_json::from_str(&self.read(file)).unwrap()
    }

    pub(crate) fn edit(&self, file: &str, change: impl FnOnce(String) -> String) {
        self.put(file, &change(self.read(file)));
    }

    pub(crate) fn edit_json(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let mut value = self.json(file);
        change(&mut value);
        self.put(file, &format!("{value:#}"));
    }

    /// The task `id`, as the graph's file has it.
    pub(crate) fn task(&self, id: &str) -> Value {
        let graph = self.json(GRAPH);
        graph["tasks"].as_array().unwrap().iter().find(|task| task["id"] == id).unwrap().clone()
    }

    /// Every file of the project that is not git's.
    pub(crate) fn files(&self) -> BTreeMap<Utf8PathBuf, String> {
        let (mut files, mut paths) = (BTreeMap::new(), vec![self.root().to_owned()]);
        while let Some(path) = paths.pop() {
            if path.is_file() {
                let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
                files.insert(path, text);
            } else if !path.ends_with(".git") {
                paths.extend(path.read_dir_utf8().unwrap().map(|it| it.unwrap().into_path()));
            }
        }
        files
    }

    pub(crate) fn git(&self, line: &str) {
        git(self.root(), line);
    }
}

fn git(folder: &Utf8Path, line: &str) {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "user.name=t", "-c", "user.email=t@t"]);
    assert!(git.args(line.split(' ')).current_dir(folder).status().unwrap().success(), "{line}");
}

#[test]
fn a_goal_whose_every_action_succeeds_is_verified() {
    World::planned(&[task(1, &["a.txt"], &[]), task(2, &["b.txt"], &[1])]).finish();
}
