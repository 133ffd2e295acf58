//! Reading a plan, and its Definition of Ready.

use std::collections::BTreeSet;

use loopgate_core::json::{self, JsonError, Unknown};
use loopgate_core::{Name, text};
use loopgate_depgraph::{Graph, Policy};
use loopgate_evidence::design::Design;
use loopgate_knowledge::{Index, Requirement};
use schemars::JsonSchema;
use serde::Deserialize;

use super::spec::holds;
use crate::{ContractRef, EdgeRef, Run, Task, files};

/// Work of these kinds crosses a boundary, which it must name.
const DISTRIBUTED_KINDS: [&str; 4] = ["distributed", "system-design", "service", "migration"];

/// What a plan is checked against.
pub(crate) struct Ground<'a> {
    pub(crate) run: &'a Run,
    pub(crate) index: &'a Index,
    pub(crate) graph: &'a Graph,
    pub(crate) design: Option<&'a Design>,
    /// What the spec wants, where no requirement says it.
    pub(crate) spec_criteria: Vec<String>,
}

/// The plan, as a planner writes it.
#[derive(Deserialize, JsonSchema)]
pub struct PlanFile {
    /// The tasks. Each is read by itself.
    #[schemars(with = "Vec<Task>", length(min = 1))]
    tasks: Vec<Unknown>,
    /// `ab-selection` makes each task a variant, if none has a `variant` of its own.
    mode: Option<String>,
}

impl Ground<'_> {
    /// The tasks in a plan file, with their defaults filled in, or all that is wrong with them.
    pub(crate) fn check(&self, bytes: &[u8]) -> Result<Vec<Task>, Vec<String>> {
        let file = read(bytes).map_err(|error| vec![format!("{}: {error}", files::PLAN)])?;
        if file.tasks.len() > loopgate_taskgraph::MAX_TASKS {
            return Err(vec![loopgate_taskgraph::Flaw::TooMany.to_string()]);
        }
        let are_variants =
            file.mode.is_some_and(|mode| mode.trim().eq_ignore_ascii_case("ab-selection"));
        let (mut tasks, mut problems) = (Vec::new(), Vec::new());
        let ids: Vec<_> =
            file.tasks.iter().map(|row| row.get::<String>("id").ok().flatten()).collect();
        for (at, row) in file.tasks.into_iter().enumerate() {
            let label = ids[at].clone().unwrap_or_else(|| format!("number {}", at + 1));
            let label = text::head(&label, 80).to_owned();
            match read_task(row) {
                Ok(task) => tasks.push(self.completed(task)),
                Err(faults) => {
                    problems.extend(faults.iter().map(|fault| format!("task {label}: {fault}")))
                }
            }
        }
        if are_variants && tasks.iter().all(|task| task.variant.is_none()) {
            tasks.iter_mut().for_each(|task| task.variant = Some(task.id.to_string()));
        }
        let is_whole = problems.is_empty();
        let unread = ids
            .iter()
            .flatten()
            .filter(|id| !is_whole && tasks.iter().all(|task| task.id.as_str() != *id));
        let order = tasks.iter().map(|task| (task.id.as_str(), &task.deps[..]));
        let flaws = loopgate_taskgraph::flaws(order.chain(unread.map(|id| (&**id, &[][..]))));
        problems.extend(flaws.iter().map(ToString::to_string));
        for task in &tasks {
            let faults = self.faults(task, &tasks);
            problems.extend(faults.iter().map(|fault| format!("task {}: {fault}", task.id)));
        }
        if ids.is_empty() {
            problems.push(format!("{} has no tasks", files::PLAN));
        } else if is_whole {
            problems.extend(self.uncovered_criteria(&tasks));
            problems.extend(
                self.design.iter().flat_map(|design| self.uncovered_design(design, &tasks)),
            );
        }
        if problems.is_empty() { Ok(tasks) } else { Err(problems) }
    }

    fn requirement(&self, task: &Task) -> Option<&Requirement> {
        self.index.requirement(self.run.requirement_of(Some(task))?)
    }

    fn completed(&self, mut task: Task) -> Task {
        let inherited = self.requirement(&task).into_iter().flat_map(|found| &found.contracts);
        for contract in inherited {
            if task.contracts.iter().all(|own| own.id() != contract.id) {
                task.contracts.push(ContractRef::Id(contract.id.clone()));
            }
        }
        task
    }

    fn faults(&self, task: &Task, all: &[Task]) -> Vec<String> {
        let mut faults = Vec::new();
        if task.scope.is_empty() {
            faults.push("`scope` must list the paths that it may write, as globs".to_owned());
        }
        for glob in task.scope.as_slice() {
            if glob.is_empty() || glob.starts_with('/') || glob.split('/').any(|part| part == "..")
            {
                faults.push(format!("the scope {glob:?} must be a path inside the workspace"));
            }
        }
        if task.tests.trim().is_empty() {
            faults.push("`tests` must be the one command line that proves it".to_owned());
        } else if shlex::split(&task.tests).is_none() {
            faults.push("`tests` has a quote that is not closed".to_owned());
        }
        faults.extend(self.requirement_faults(task));
        faults.extend(self.graph_faults(task));
        let variants = all.iter().filter(|other| other.variant.is_some() && other.id != task.id);
        for variant in variants {
            if task.deps.contains(&variant.id.to_string()) {
                faults.push(format!("it cannot depend on {}, a variant that may lose", variant.id));
            } else if variant.variant == task.variant {
                faults.push(format!(
                    "it has the same `variant` as {}; make them one task",
                    variant.id
                ));
            }
        }
        faults
    }

    fn requirement_faults(&self, task: &Task) -> Vec<String> {
        let Some(id) = self.run.requirement_of(Some(task)) else { return Vec::new() };
        let Some(requirement) = self.index.requirement(id) else {
            return vec![format!("there is no requirement {id}; see `tp req list`")];
        };
        let lost = requirement.depends_on.iter().filter(|id| self.index.requirement(id).is_none());
        let mut faults: Vec<_> =
            lost.map(|lost| format!("{id} depends on {lost}, which does not exist")).collect();
        let foreign = (task.acceptance_refs.iter().flatten())
            .filter(|own| !holds(&requirement.acceptance, own));
        faults.extend(
            foreign.map(|own| format!("`acceptance_refs` has {own:?}, which {id} has not")),
        );
        if task.high_cost && !requirement.open_questions.is_empty() {
            faults.push(format!("it is of high cost, and {id} has open questions"));
        }
        faults
    }

    fn graph_faults(&self, task: &Task) -> Vec<String> {
        // Every project has a top folder, though the graph knows it only once it holds code.
        let modules =
            self.graph.modules_of_scope(&task.scope).into_iter().filter(|id| id != "(root)");
        let undeclared =
            modules.filter(|id| !self.graph.has_node(id) && !task.new_modules.contains(id));
        let mut faults: Vec<_> = undeclared
            .map(|id| format!("the graph has no module {id:?}; add it to `new_modules`"))
            .collect();
        for id in task.contracts.iter().map(ContractRef::id) {
            if !id.starts_with("contract:") && !id.starts_with("resource:") {
                faults.push(format!(
                    "the contract {id:?} must begin with `contract:` or `resource:`"
                ));
            } else if !self.graph.has_node(id) {
                faults.push(format!("the graph has no {id}; record it with `tp graph contract`"));
            }
        }
        if is_distributed(task) && task.contracts.is_empty() {
            faults.push("work of this `type` must name its `contracts`".to_owned());
        }
        faults
    }

    fn uncovered_criteria(&self, tasks: &[Task]) -> Vec<String> {
        let own = tasks.iter().filter_map(|task| task.req.as_deref());
        let ids: BTreeSet<_> = own.chain(self.run.requirement_id.as_deref()).collect();
        let claimed: Vec<_> = tasks
            .iter()
            .flat_map(|task| task.criteria.iter().chain(task.acceptance_refs.iter().flatten()))
            .cloned()
            .collect();
        let unclaimed = self.spec_criteria.iter().filter(|one| !holds(&claimed, one));
        let mut problems: Vec<_> = unclaimed
            .map(|one| {
                format!(
                    "no task has the spec's criterion {one:?} in `criteria` or `acceptance_refs`"
                )
            })
            .collect();
        for requirement in ids.into_iter().filter_map(|id| self.index.requirement(id)) {
            let serving = || {
                tasks
                    .iter()
                    .filter(|task| self.run.requirement_of(Some(task)) == Some(&requirement.id))
            };
            let is_owned = |criterion: &&String| {
                serving().any(|task| {
                    holds(
                        task.acceptance_refs.as_ref().unwrap_or(&criteria(task, Some(requirement))),
                        criterion,
                    )
                })
            };
            problems.extend(requirement.acceptance.iter().filter(|one| !is_owned(one)).map(
                |one| {
                    format!(
                        "no task has {}'s criterion {one:?} in `criteria` or `acceptance_refs`",
                        requirement.id
                    )
                },
            ));
        }
        problems
    }

    fn uncovered_design(&self, design: &Design, tasks: &[Task]) -> Vec<String> {
        let mut problems = Vec::new();
        let mut require = |member: &str, wanted: Vec<String>, of: &dyn Fn(&Task) -> Vec<String>| {
            let planned: BTreeSet<_> = tasks.iter().flat_map(of).collect();
            let missing = wanted.iter().filter(|one| !planned.contains(*one));
            problems.extend(
                missing
                    .map(|one| format!("the design has {one:?}, which is in no task's {member}")),
            );
        };
        require("`scope` or `new_modules`", design.modules(), &|task| {
            self.graph
                .modules_of_scope(&task.scope)
                .into_iter()
                .chain(task.new_modules.clone())
                .collect()
        });
        require("`contracts`", design.contracts(), &|task| {
            task.contracts.iter().map(|contract| contract.id().to_owned()).collect()
        });
        require("`design_edges`", design.edges(), &|task| {
            task.design_edges.iter().map(EdgeRef::key).collect()
        });
        let designed = json::line(&design.depth_policy());
        let planned = widest_policy(tasks);
        if json::parse(designed.as_bytes())
            .is_ok_and(|designed| planned.widest(designed) != planned)
        {
            problems.push(format!("no `impact_policy` is as wide as the design's, {designed}"));
        }
        problems
    }
}

fn read(bytes: &[u8]) -> Result<PlanFile, JsonError> {
    if text::decode(bytes)?.trim_start().starts_with('[') {
        return Ok(PlanFile { tasks: json::parse(bytes)?, mode: None });
    }
    json::parse_spelt(bytes, &["mode"])
}

/// Each member is read by itself, so that one mistake does not hide the next.
fn read_task(mut row: Unknown) -> Result<Task, Vec<String>> {
    Task::ENGINE_MEMBERS.iter().for_each(|member| row.set(member, &()));
    let lists = ["scope", "criteria", "acceptance_refs", "deps", "new_modules"];
    let mut faults: Vec<_> = (lists.iter().map(|list| row.get::<Option<Vec<String>>>(list).err()))
        .chain([
            row.get::<Option<Vec<ContractRef>>>("contracts").err(),
            row.get::<Option<Vec<EdgeRef>>>("design_edges").err(),
            row.get::<Option<Policy>>("impact_policy").err(),
            row.require_spelling(&lists).err(),
            row.require_spelling(&["tests", "req", "type", "high_cost", "variant"]).err(),
        ])
        .flatten()
        .map(|error| text::excerpt(&error.to_string(), 300).into_owned())
        .collect();
    if row.get::<Option<String>>("tests").is_err() {
        faults
            .push("`tests` must be one command line, such as \"python3 -m pytest -q\"".to_owned());
    }
    if !row.get::<Name>("id").is_ok_and(|id| id.is_some_and(|id| is_usable_id(id.as_str()))) {
        faults.push(
            "`id` names a branch: start it with a letter or digit, and use up to 64 letters, \
             digits, dashes, underscores and single dots"
                .to_owned(),
        );
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    let mut task: Task =
        json::parse(json::line(&row).as_bytes()).map_err(|error| vec![error.to_string()])?;
    let policy: Unknown = row.get("impact_policy").ok().flatten().unwrap_or_default();
    if is_distributed(&task) && !policy.names().any(|name| name == "local_depth") {
        task.impact_policy.local_depth = 2;
    }
    task.scope = task.scope.as_slice().iter().map(|glob| as_meant(glob)).collect();
    task.variant.take_if(|label| label.trim().is_empty());
    task.req.take_if(|id| id.trim().is_empty());
    Ok(task)
}

/// `./src/` can only mean all that is under `src`.
pub(crate) fn as_meant(glob: &str) -> String {
    let glob = glob.trim().trim_start_matches("./");
    if glob.ends_with('/') { format!("{glob}**") } else { glob.to_owned() }
}

fn is_usable_id(id: &str) -> bool {
    id.len() <= 64 && !id.contains("..") && !id.ends_with('.') && !id.ends_with(".lock")
}

fn is_distributed(task: &Task) -> bool {
    task.kind
        .as_deref()
        .is_some_and(|kind| DISTRIBUTED_KINDS.contains(&&*kind.trim().to_lowercase()))
}

/// What an evaluator must find true of `task`.
pub(crate) fn criteria(task: &Task, requirement: Option<&Requirement>) -> Vec<String> {
    let trimmed = |list: &[String]| -> Vec<String> {
        list.iter().map(|one| one.trim().to_owned()).filter(|one| !one.is_empty()).collect()
    };
    let inherited = requirement
        .map(|found| trimmed(task.acceptance_refs.as_ref().unwrap_or(&found.acceptance)));
    [Some(trimmed(&task.criteria)), inherited]
        .into_iter()
        .flatten()
        .find(|list| !list.is_empty())
        .unwrap_or_else(|| vec![format!("test command passes: {}", task.tests)])
}

/// The policy that reaches as far as that of any task.
pub(crate) fn widest_policy(tasks: &[Task]) -> Policy {
    let policies = tasks.iter().map(|task| task.impact_policy);
    policies.reduce(Policy::widest).unwrap_or_default()
}
