//! Which of a queue's tasks wait for a person, and the commands that deal with them.

use std::collections::BTreeSet;

use camino::Utf8Path;
use loopgate_core::Millis;
use loopgate_gate::{GateId, Parked, Question};
use loopgate_queue::{Folder, Status};
use loopgate_runner::{Questions, TaskFiles, revision};
use loopgate_store::View;

use crate::queues::QueueSurvey;
use crate::reading::{Reading, changed_at, command};
use crate::task::{Job, TaskSummary};
use crate::{Command, Need, NeedKind, State};

/// Nothing records that a patch of `do` was turned down, so it is offered only this long.
const PATCH_OFFER: Millis = Millis::minutes(7 * 24 * 60);
/// The clock that stamps files runs this far behind the one that stamps tasks.
const CLOCK_TICK: Millis = Millis(10);

type Ask = (NeedKind, String, Vec<Command>);

pub(crate) fn of_tasks(reading: &mut Reading<'_>, survey: &QueueSurvey<'_>, view: &View) {
    let live = survey.tasks.iter().filter(|(task, _)| task.folder != Folder::Canceled);
    let revised: BTreeSet<_> = live.filter_map(|(task, _)| task.revision_of.as_ref()).collect();
    for &(task, state) in &survey.tasks {
        let case = Case { root: reading.workspace.root(), survey, task };
        let ask = match task.folder {
            Folder::Done | Folder::Failed if revised.contains(&task.id) => None,
            Folder::Inbox => {
                task.job.as_ref().map(|_| case.stalled("It was stopped before its end."))
            }
            Folder::Active => {
                (state != State::Active).then(|| case.stalled("Its runner has gone."))
            }
            Folder::Waiting => case.waiting(reading, view, state),
            Folder::Done => case.patch(reading),
            Folder::Failed => case.failed(view).filter(|_| !case.is_settled(view)),
            Folder::Canceled => None,
        };
        reading.needs.extend(ask.map(|(kind, detail, commands)| Need {
            kind,
            subject: survey.subject(task),
            title: task.title.clone(),
            detail,
            since: task.updated_at,
            commands,
        }));
    }
}

struct Case<'a> {
    root: &'a Utf8Path,
    survey: &'a QueueSurvey<'a>,
    task: &'a TaskSummary,
}

impl Case<'_> {
    fn on_task(&self, label: &str, name: &str, more: &[&str]) -> Command {
        let which = [
            name,
            "--queue",
            self.survey.queue.name().as_str(),
            "--task-id",
            self.task.id.as_str(),
        ];
        command(self.root, label, &[&which, more].concat())
    }

    fn on_job(&self, label: &str, flag: &str, more: &[&str]) -> Command {
        command(self.root, label, &[&["do", flag, self.task.id.as_str()], more].concat())
    }

    fn ways_on(&self) -> Vec<Command> {
        if self.task.job.is_some() {
            return vec![
                self.on_job("Go on", "--continue", &[]),
                self.on_job("Drop it", "--discard", &[]),
            ];
        }
        vec![self.on_task("Run it again", "queue-requeue", &[]), self.dismissal()]
    }

    /// A task that has failed cannot be canceled, but it can be turned down.
    fn dismissal(&self) -> Command {
        match self.task.folder {
            Folder::Failed => self.on_task(
                "Drop it",
                "queue-human-decision",
                &["--decision", "reject", "--force"],
            ),
            _ => self.on_task("Drop it", "queue-cancel", &["--include-active"]),
        }
    }

    fn is_settled(&self, view: &View) -> bool {
        let layout = self.survey.queue.layout();
        let task = view.get(&layout.task(self.task.folder, &self.task.id)).ok().flatten();
        task.is_some_and(|task| revision::is_settled(view, layout, &task).unwrap_or(false))
    }

    fn stalled(&self, why: &str) -> Ask {
        (NeedKind::Stalled, why.to_owned(), self.ways_on())
    }

    fn waiting(&self, reading: &mut Reading<'_>, view: &View, state: State) -> Option<Ask> {
        let release =
            || vec![self.on_task("Send it back", "queue-requeue", &["--from", "waiting"])];
        if let Some(parked) = &self.task.parked {
            // Until its time is up, an outside condition is for a probe to watch.
            return (state != State::WaitingForExternalCondition).then(|| self.gate(parked));
        }
        let Some(id) = &self.task.question else {
            return Some((
                NeedKind::Gate,
                "It waits, and does not say for what.".into(),
                release(),
            ));
        };
        Some(match reading.get(view, &Questions::of(self.survey.queue.layout()).gate(id)) {
            Some(question) => self.question(id, &question),
            None => (NeedKind::Question, "Its question cannot be read.".into(), release()),
        })
    }

    fn gate(&self, parked: &Parked) -> Ask {
        let resume = self.on_task(
            "Resume it",
            "queue-wait-resume",
            &["--verified", "--recovery-signal", "WHAT_CHANGED"],
        );
        (NeedKind::Gate, parked.reason.clone(), vec![resume])
    }

    fn question(&self, id: &GateId, question: &Question) -> Ask {
        let (label, input): (_, &[_]) = if question.asks_for_secret() {
            ("Answer on standard input", &["--secret-input", "--input-file", "-"])
        } else {
            ("Answer", &["--input", "ANSWER"])
        };
        let (queue, id) = (self.survey.queue.name().as_str(), id.to_string());
        let words =
            [&["queue-human-input-resolve", "--queue", queue, "--gate-id", &id], input].concat();
        (NeedKind::Question, question.text(), vec![command(self.root, label, &words)])
    }

    /// A plain failure is an outcome. These are the ends at which the engine turns to a person.
    fn failed(&self, view: &View) -> Option<Ask> {
        let (status, reasons) = (self.task.status?, &self.task.reasons);
        let why =
            if reasons.is_empty() { format!("It ended as {status}.") } else { reasons.clone() };
        match status {
            Status::NeedsReview | Status::ReadyForHumanReview => {
                let decide = |label, word| {
                    self.on_task(label, "queue-human-decision", &["--decision", word])
                };
                let commands = match self.task.job {
                    Some(_) => [
                        vec![self.on_job(
                            "Accept its test edits",
                            "--continue",
                            &["--accept-test-edits"],
                        )],
                        self.ways_on(),
                    ]
                    .concat(),
                    None => vec![decide("Approve", "approve"), decide("Reject", "reject")],
                };
                Some((NeedKind::Review, why, commands))
            }
            Status::Blocked | Status::NeedsHumanInput => {
                let files = TaskFiles::new(self.survey.queue.layout(), &self.task.id);
                let latest = files.latest_checkpoint(view).ok().flatten();
                let asked = latest.map(|checkpoint| checkpoint.questions()).unwrap_or_default();
                let asked: Vec<_> = asked.iter().map(|question| question.to_text()).collect();
                let detail = if asked.is_empty() { why } else { asked.join("\n") };
                Some((NeedKind::Question, detail, self.ways_on()))
            }
            Status::NeedsRevision if self.task.job.is_none() => {
                let next = self.on_task(
                    "Queue the next round",
                    "queue-revision-next",
                    &["--strategy", "WHAT_TO_CHANGE"],
                );
                Some((NeedKind::Review, why, vec![next, self.dismissal()]))
            }
            Status::ExplorationExhausted | Status::RuntimeBlocked | Status::BlockedPreflight => {
                Some(self.stalled(&why))
            }
            _ => None,
        }
    }

    fn patch(&self, reading: &Reading<'_>) -> Option<Ask> {
        let commands = match (&self.task.job, &self.task.worktree) {
            (Some(job), _) if self.task.verified && self.is_unapplied(job, reading) => {
                vec![self.on_job("Apply it", "--continue", &["--apply"])]
            }
            (None, Some(worktree)) if worktree.exists() => vec![
                self.on_task("Write its review", "code-task-autoflow", &["--until", "closeout"]),
                self.on_task(
                    "Then land it",
                    "code-task-finish",
                    &["--confirm-apply", "--confirm-cleanup"],
                ),
            ],
            _ => return None,
        };
        Some((NeedKind::Review, "Its patch is ready, and is not in your files.".into(), commands))
    }

    /// However a patch is applied, that touches its files.
    fn is_unapplied(&self, job: &Job, reading: &Reading<'_>) -> bool {
        let recent = self.task.updated_at.filter(|at| reading.now.since(*at) < PATCH_OFFER);
        let top = self.root.ancestors().nth(job.origin.folder.components().count());
        let (Some(finished), Some(top), Some(latest)) = (recent, top, &job.latest) else {
            return false;
        };
        latest.diffstat.iter().all(|change| match changed_at(&top.join(&change.path)) {
            Some(at) => at + CLOCK_TICK < finished,
            None => change.removed.unwrap_or(0) == 0,
        })
    }
}
