//! What each subagent reads first. A packet names files, and does not hold the goal.

use std::fmt::Write;

use loopgate_change::Result;
use loopgate_core::{is_bytecode, text};
use loopgate_harness::Finding;
use loopgate_papers::{Snapshot, Task, TaskGraph, quote};

use crate::proofs::answers;
use crate::repair::PlanningRepair;
use crate::work::Trigger;
use crate::{Dispatch, Goal, ReviewDispatch, Scope, files};

const REPORT_FORMAT: &str = r#"{"status": "DONE", "summary": "what you did", "changedPaths": ["src/a.py"],
 "evidence": [{"kind": "command", "ref": "what you ran", "result": "what it showed"}], "concerns": []}"#;

const DECISION_FORMAT: &str = r#"{"decision": "NEEDS_CHANGES", "summary": "what you checked, and what you saw",
 "findings": [{"id": "F-001", "severity": "high", "category": "correctness", "message": "what is wrong",
   "file": "src/a.py", "line": 12, "evidence": "how you know", "requirementRefs": [], "repairScope": ["src/a.py"]}]}"#;

const LONGEST_DIFF: usize = 32 << 10;

/// A Markdown page that leaves out its empty sections.
struct Page(String);

impl Page {
    fn new(title: &str, opening: &str) -> Self {
        Self(format!("# {}\n\n{opening}\n", text::first_line(title)))
    }

    fn section(&mut self, heading: &str, body: &str) -> &mut Self {
        if !body.trim().is_empty() {
            let _ = write!(self.0, "\n## {heading}\n\n{}\n", body.trim_end());
        }
        self
    }

    fn list(
        &mut self,
        heading: &str,
        items: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> &mut Self {
        let lines =
            items.into_iter().map(|item| format!("- {}\n", item.as_ref().replace('\n', "\n  ")));
        self.section(heading, &String::from_iter(lines))
    }
}

pub(crate) fn list_findings(findings: &[Finding]) -> String {
    let item = |it: &Finding| {
        let line = it.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = it.file.as_ref().map(|file| format!(" in {file}{line}")).unwrap_or_default();
        let scope = if it.repair_scope.is_empty() {
            String::new()
        } else {
            format!("\nScope: {}", it.repair_scope.join(", "))
        };
        let whole = format!(
            "**{}** ({}){place}: {}\nEvidence: {}{scope}",
            it.id, it.severity, it.message, it.evidence
        );
        format!("- {}\n", whole.replace('\n', "\n  "))
    };
    findings.iter().map(item).collect()
}

/// Whether a command rebuilds every service of a Compose project, which other tasks may be using.
fn rebuilds_everything(line: &str) -> bool {
    loopgate_scope::shell::commands(line).iter().any(|command| {
        let words: Vec<_> = command.words.iter().map(String::as_str).collect();
        let is_compose =
            words.starts_with(&["docker", "compose"]) || words.starts_with(&["docker-compose"]);
        let after_up = words.iter().position(|word| *word == "up").map(|at| &words[at + 1..]);
        is_compose
            && after_up.is_some_and(|rest| {
                rest.contains(&"--build") && rest.iter().all(|word| word.starts_with('-'))
            })
    })
}

impl Goal {
    pub(crate) fn completion_command(&self, dispatch: &Dispatch) -> String {
        let complete = self.command(&format!("execute complete {}", quote(&dispatch.task_id)));
        format!("{complete} --dispatch {}", quote(&dispatch.id))
    }

    pub(crate) fn worker_packet(
        &self,
        graph: &TaskGraph,
        task: &Task,
        dispatch: &Dispatch,
        last: Option<&Dispatch>,
    ) -> Result<String> {
        let (root, goal) = (self.desk.change.project.root(), self.desk.change.path());
        let mut page = Page::new(
            &format!("{}: {}", task.id, task.title),
            &format!(
                "Dispatch `{}`. Work in {root}. Change only the target files, and do not commit. Open the \
             proposal, design or plan in {goal} only if something here is unclear.",
                dispatch.id
            ),
        );
        let repair = dispatch.repair_context.as_ref();
        let targets = repair.map_or(&task.target_files, |it| &it.repair_scope);
        let earlier = task.depends_on.iter().filter_map(|id| graph.task(id)).map(|it| {
            let (title, targets) = (text::first_line(&it.title), text::listed(&it.target_files));
            let interfaces = String::from_iter(it.interfaces.iter().map(|it| format!("\n- {it}")));
            format!("{} ({}): {title}. Files: {targets}{interfaces}", it.id, it.status)
        });
        page.section("Context", &task.context)
            .list("Tasks that this one depends on", earlier)
            .list("Constraints", graph.global_constraints())
            .list("What the user has decided", answers(&self.desk)?)
            .list("Interfaces", &task.interfaces)
            .list("Target files", targets)
            .list("Documents to update", &task.documentation_updates)
            .section(
                "Findings to repair",
                &repair.map(|it| list_findings(&it.findings)).unwrap_or_default(),
            );
        if let Some(strategy) = repair.and_then(|it| it.repair_strategy.as_ref()) {
            page.section("Change of strategy", &format!(
                "{} of repair left these findings open, and this is the last. Find the root cause afresh, take \
                 a different approach, and add a focused regression test that fails without your fix.",
                text::counted(strategy.prior_rounds, "round")
            ));
        }
        if let Some(unfinished) = last.filter(|it| !it.is_done()) {
            let ending = unfinished.summary.as_deref().unwrap_or_default();
            let dirty = self.dirty_among(targets)?.into_iter().map(|it| &it.file);
            page.section("How the last attempt ended", ending).section(
                "Files that it may have left half done; read them before you write",
                &text::listed(dirty.filter(|file| !is_bytecode(file))),
            );
        }
        let wide = task.verification_commands.iter().filter(|line| rebuilds_everything(line));
        let retry =
            last.map(|_| self.retries_of(&task.id)).transpose()?.and_then(|mut all| all.pop());
        let reopened =
            retry.filter(|it| it.trigger == Some(Trigger::Manual)).and_then(|it| it.summary);
        page.section("Why it is tried again", &reopened.unwrap_or_default())
            .list("Verification commands", task.verification_commands.iter().map(|line| format!("`{line}`")))
            .list("Warnings", wide.map(|line| format!("Warning: `{line}` names no service, so it rebuilds them all. Name the one that you changed.")))
            .section("Expected result", &task.expected_result)
            .section("When you are finished", &format!(
                "Give this command your report on standard input:\n\n```sh\n{} --report-file - <<'EOF'\n{REPORT_FORMAT}\nEOF\n```\n\n\
                 The status is DONE, DONE_WITH_CONCERNS, NEEDS_CONTEXT or BLOCKED. Say DONE only if the \
                 verification commands passed. A concern is `{{\"severity\": \"low\", \"message\": \"…\"}}`.",
                self.completion_command(dispatch) ));
        Ok(page.0)
    }

    pub(crate) fn review_packet(
        &self,
        scope: Scope,
        graph: &TaskGraph,
        record: &ReviewDispatch,
    ) -> Result<String> {
        let opening = |what: &str| {
            let root = self.desk.change.project.root();
            format!(
                "Review `{}`. You have not seen this work before, and you change nothing. Paths start at {root}.\n\n{what}",
                record.id
            )
        };
        let mut page = match scope {
            Scope::Planning => Page::new(
                "Planning review",
                &opening(
                    "Check that the requirements are covered, the architecture is sound, the tasks have clear \
                 boundaries and the right dependencies, and their commands would prove them. A finding's \
                 `repairScope` names files from the list below. The repair may change only the files that the \
                 findings name, or all if they name none.",
                ),
            ),
            Scope::Task(at) => {
                let task = &graph.tasks()[at];
                let mut page = Page::new(
                    &format!("Review of {}: {}", task.id, task.title),
                    &opening(
                        "Check that the task does what was asked, and that it is well made. Do not take the \
                     worker's report on trust. A finding's `repairScope` names this task's files, or \
                     those of another task that is done. For the repair, the findings' scopes together \
                     replace the task's target files, so name every file that must change, tests included. \
                     If no finding names any, the targets stay.",
                    ),
                );
                let last = self.last_dispatch(&task.id)?;
                let repaired = last.and_then(|it| it.repair_context.as_ref());
                page.section("Context", &task.context)
                    .list("Constraints", graph.global_constraints())
                    .list("Interfaces", &task.interfaces)
                    .section(
                        "Its worker's summary",
                        last.and_then(|it| it.summary.as_deref()).unwrap_or_default(),
                    )
                    .list(
                        "Documents that it was to update, and has not",
                        self.untouched_documents(&task.id)?,
                    )
                    .section("Expected result", &task.expected_result)
                    .list(
                        "Verification commands",
                        task.verification_commands.iter().map(|line| format!("`{line}`")),
                    )
                    .list(
                        "Earlier tasks in the same files, which must still hold",
                        record.regression_task_ids.iter().flatten(),
                    )
                    .section(
                        "What the last repair was to mend; keep the id of any that is still open",
                        &repaired.map(|it| list_findings(&it.findings)).unwrap_or_default(),
                    );
                page
            }
            Scope::Final => {
                let proposal = self.desk.absolute("proposal.md");
                let mut page = Page::new(
                    "Final review",
                    &opening(&format!(
                        "Check the tasks together, as one change, against {proposal}. One repair takes all your \
                         findings, and may change any task's files."
                    )),
                );
                if let Some((failed, is_current)) = self.unexplained_failure()? {
                    let heading = if is_current {
                        "Verification has failed; find the cause"
                    } else {
                        "Verification has failed, and the files have changed since; check that it is mended"
                    };
                    let summary = failed.summary.unwrap_or_default();
                    page.section(heading, &format!("`{}`: {summary}", failed.command));
                }
                page
            }
        };
        if let Some((first, diff)) = self.planning_delta()?.filter(|_| scope == Scope::Planning) {
            page.section("This is the second and last review", "Judge only whether the repair has mended these findings, and whether it broke anything. If you ask for changes, the loop stops for a person.")
                .section("Findings of the first review", &list_findings(&first))
                .section("The repair", &format!("````diff\n{}````", text::excerpt(&diff, LONGEST_DIFF)));
        }
        let review = self.desk.absolute(&record.review_artifact_path);
        let state = |it: &Snapshot| {
            format!("{}{}", it.path, if it.exists { "" } else { " (does not exist)" })
        };
        page.list("What the user has decided", answers(&self.desk)?).list("Files", record.target_snapshots.iter().map(state))
            .list("Diff", record.review_package_path.iter().map(|package| self.desk.absolute(package)))
            .section("When you have decided", &format!(
                "Give this command your decision on standard input. It writes {review}.\n\n```sh\n{} --dispatch {} --review {} --decision-file - <<'EOF'\n{DECISION_FORMAT}\nEOF\n```\n\n\
                 The decision is APPROVED, APPROVED_WITH_CONCERNS, NEEDS_CHANGES or BLOCKED. A severity is critical, \
                 high, medium, low or info. With no findings, give `\"findings\": []`.",
                self.command("execute review-decision"),
                quote(&record.id),
                quote(&record.review_artifact_path),
            ));
        Ok(page.0)
    }

    pub(crate) fn planning_repair_packet(&self, repair: &PlanningRepair) -> String {
        let root = self.desk.change.project.root();
        let preflight = self.command("execute preflight");
        let mut page = Page::new(
            "Planning repair",
            &format!(
                "Mend every finding in one go; there is no second repair. Change only these files under {root}, \
             and keep {} in step with the graph. Write no code, and do not commit.",
                files::TASKS
            ),
        );
        page.list("Files", &repair.target_files)
            .section("Findings", &list_findings(&repair.findings))
            .section(
                "When you are finished",
                &format!(
                    "```sh\n{preflight} --stage design\n{preflight} --stage plan\n{}\n```",
                    self.command("execute sync")
                ),
            );
        page.0
    }
}
