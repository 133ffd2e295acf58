//! Turning work into the items of a batch.

use loopgate_change::Result;
use loopgate_core::{Millis, Timestamp, json::Unknown, text};
use loopgate_harness::Config;
use loopgate_papers::{TaskStatus, quote};
use serde::Serialize;

use super::Diagnostics;
use super::decide::Work;
use crate::reviews::Binding;
use crate::{Dispatch, Goal, Item, ItemState, Kind, LoopState, Pending, Phase, Scope, files};

/// What all the items of a batch have in common.
pub(super) struct Issue<'a> {
    pub(super) config: &'a Config,
    pub(super) action: String,
    pub(super) number: u64,
    adapter: Unknown,
}

/// What the prompts of a batch say after they have named the packet.
pub(super) struct Orders {
    /// How to finish, which is never cut.
    pub(super) ending: String,
    /// What follows that, as far as there is room.
    pub(super) details: String,
}

impl Orders {
    fn in_packet() -> Self {
        let ending = "Finish only as the packet's last section says.".to_owned();
        Self { ending, details: String::new() }
    }
}

/// What a pending batch repeats of its first item.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Heading<'a> {
    attempt: u32,
    expires_at: Option<Timestamp>,
    packet_path: &'a str,
    launch_plan_path: (),
    instruction_path: &'a str,
    completion_command: &'a str,
    expected_evidence_path: &'a str,
    progress_fingerprint: &'a Option<String>,
}

impl Goal {
    /// Issues as much of `work` as the limits allow. Nothing, if the budget cannot fund one item.
    pub(super) fn issue(
        &mut self,
        work: Work,
        config: &Config,
        state: &mut LoopState,
    ) -> Result<Option<Vec<Item>>> {
        let (now, tokens_left) = (self.now(), state.tokens_left(config));
        let profile = match &work {
            Work::Reviews(scopes, _) if scopes == &[Scope::Final] => "final_review",
            Work::Reviews(..) => "review",
            _ => "standard",
        };
        let adapter = config.adapter(now, self.desk.change.project.model(profile, &config.target));
        let mut diagnostics = Diagnostics::size(&work, config, &adapter, tokens_left);
        let count = diagnostics.effective_emitted;
        if count == 0 {
            return Ok(None);
        }
        diagnostics.serial_bottleneck = self.is_bottleneck(&work)?;
        state.iteration += 1;
        let action = format!("loop-action-{}-{}", state.iteration, now.as_millis());
        let issue =
            Issue { config, action, number: state.iteration, adapter: Unknown::of(&adapter) };
        let (phase, mut items, orders) = self.items(work, count, &issue, state)?;

        let kind = items.first().map(|item| item.kind).unwrap_or_default();
        let limits = &config.efficiency;
        let minutes = match kind {
            Kind::Implementation | Kind::PlanningRepair => {
                limits.implementation_max_runtime_minutes
            }
            Kind::Verification => limits.verification_max_runtime_minutes,
            Kind::PlanningReview | Kind::TaskReview | Kind::FinalReview => {
                limits.review_max_runtime_minutes
            }
        };
        let mut item_states = Vec::new();
        for (at, item) in (0_u64..).zip(&mut items) {
            let share =
                tokens_left.map(|left| left / count as u64 + u64::from(at < left % count as u64));
            let lease = ItemState::issue(&item.id, now, Millis::minutes(minutes.into()), share);
            (item.token_allowance, item.heartbeat_due_at, item.absolute_expires_at) =
                (share, lease.heartbeat_due_at, lease.absolute_expires_at);
            self.address(item, &issue, &orders);
            item_states.push(lease);
        }
        let details = items.first().map(|first| {
            Unknown::of(&Heading {
                attempt: state.no_progress_count + 1,
                expires_at: first.absolute_expires_at,
                packet_path: &first.packet_path,
                launch_plan_path: (),
                instruction_path: &first.packet_path,
                completion_command: &first.completion_command,
                expected_evidence_path: &first.expected_evidence_path,
                progress_fingerprint: &state.progress_fingerprint,
            })
        });
        state.pending_controller_action = Some(Pending {
            action_id: issue.action,
            kind,
            status: "awaiting-evidence".to_owned(),
            issued_at: now,
            items: items.clone(),
            item_states,
            details: details.unwrap_or_default(),
            ..Pending::default()
        });
        state.comprehension_debt_counter += 1;
        (state.current_step, state.last_batch_diagnostics) = (phase, Some(diagnostics));
        Ok(Some(items))
    }

    /// Whether the work is one task on which every other pending task waits.
    fn is_bottleneck(&self, work: &Work) -> Result<bool> {
        let Work::Attempts { attempts, .. } = work else { return Ok(false) };
        let [only] = &attempts[..] else { return Ok(false) };
        let graph = self.tasks()?;
        let is_other_pending =
            |at: &usize| *at != only.task && graph.tasks()[*at].status == TaskStatus::Pending;
        let waiting = graph.dependents(only.task).into_iter().filter(is_other_pending).count();
        Ok(waiting > 0 && waiting == (0..graph.tasks().len()).filter(is_other_pending).count())
    }

    fn items(
        &mut self,
        work: Work,
        count: usize,
        issue: &Issue,
        state: &mut LoopState,
    ) -> Result<(Phase, Vec<Item>, Orders)> {
        let (phase, items) = match work {
            Work::Reviews(scopes, _) => {
                let phase = if scopes == [Scope::Planning] { Phase::Plan } else { Phase::Act };
                (
                    phase,
                    scopes
                        .into_iter()
                        .take(count)
                        .map(|scope| self.review_item(scope, issue))
                        .collect::<Result<_>>()?,
                )
            }
            Work::Attempts { attempts, .. } => {
                let phase = if attempts.iter().any(|it| it.retry.is_some()) {
                    Phase::Repair
                } else {
                    Phase::Act
                };
                let mut starts = Vec::new();
                for attempt in attempts.into_iter().take(count) {
                    let noted = attempt.retry.map(|(trigger, why, repair)| {
                        self.note_retry(attempt.task, trigger, &why, repair)
                    });
                    starts.push((attempt.task, noted.transpose()?.flatten()));
                }
                (
                    phase,
                    self.start_attempts(starts)?
                        .iter()
                        .map(|it| self.worker_item(it, issue))
                        .collect(),
                )
            }
            Work::Wave(context) => {
                let dispatch = self.start_wave(*context)?;
                // A new task is no progress, so the count of failures goes on.
                state.progress_fingerprint =
                    Some(crate::reconcile::progress_fingerprint(&*self.tasks()?));
                (Phase::Repair, vec![self.worker_item(&dispatch, issue)])
            }
            Work::PlanningRepair => {
                let id = format!("planning-repair-{}", issue.number);
                let repair = self.start_planning_repair(&issue.action, &id)?;
                let item = Item {
                    id,
                    kind: Kind::PlanningRepair,
                    role: "planning_repairer".to_owned(),
                    usage_key: repair.id,
                    ..self.item(&repair.packet_path, files::PLANNING_REPAIR)
                };
                (Phase::Repair, vec![item])
            }
            Work::Verification(failing) => {
                state.last_feedback = Some(failing);
                let (item, orders) = self.verification_item(issue)?;
                return Ok((Phase::Verify, vec![item], orders));
            }
        };
        Ok((phase, items, Orders::in_packet()))
    }

    pub(super) fn item(&self, packet: &str, evidence: &str) -> Item {
        Item {
            packet_path: self.desk.absolute(packet).into_string(),
            expected_evidence_path: self.desk.absolute(evidence).into_string(),
            completion_command: self.command("execute sync"),
            ..Item::default()
        }
    }

    fn worker_item(&self, dispatch: &Dispatch, issue: &Issue) -> Item {
        Item {
            id: format!("worker-{}-{}", issue.number, dispatch.task_id),
            kind: Kind::Implementation,
            task_id: Some(dispatch.task_id.clone()),
            role: dispatch.worker_role.clone(),
            usage_key: dispatch.id.clone(),
            completion_command: format!(
                "{} --status DONE --summary \"...\"",
                self.completion_command(dispatch)
            ),
            ..self.item(&dispatch.packet_path, &dispatch.record_path)
        }
    }

    fn review_item(&mut self, scope: Scope, issue: &Issue) -> Result<Item> {
        let task_id = scope.task_id(&*self.tasks()?).map(str::to_owned);
        let id = format!("review-{}-{}", issue.number, task_id.as_deref().unwrap_or("final"));
        let binding = Binding {
            action: &issue.action,
            item: &id,
            adapter: issue.adapter.clone(),
            session: issue.config.session(),
        };
        let record = self.request_review(scope, Some(binding))?;
        let kind = match scope {
            Scope::Planning => Kind::PlanningReview,
            Scope::Task(_) => Kind::TaskReview,
            Scope::Final => Kind::FinalReview,
        };
        let paths = self.item(&record.packet_path, &record.review_artifact_path);
        Ok(Item { id, kind, task_id, role: scope.role().to_owned(), usage_key: record.id, ..paths })
    }

    /// Gives an item its commands and its prompt. The commands are never cut.
    fn address(&self, item: &mut Item, issue: &Issue, Orders { ending, details }: &Orders) {
        let (config, own) =
            (issue.config, format!("--action-item {} --executor <child-id>", quote(&item.id)));
        item.heartbeat_command = format!("{} {own}", self.command("loop heartbeat"));
        item.result_command =
            format!("{} {own} --exit-code <code> --summary \"...\"", self.command("loop finalize"));
        (item.target, item.native_session_reported_at) = (config.target.clone(), config.session());
        item.details.set("instructionPath", &item.packet_path);
        item.details.set("runtimeAdapter", &issue.adapter);
        item.details.set("controllerProvenanceRequired", &true);
        item.details.set("nativeSessionTarget", &item.target);

        let stance = match item.kind {
            kind if kind.is_review() => "a fresh, independent and read-only context",
            Kind::Verification => "a fresh context, and edit no reviewed file",
            _ if config.efficiency.fresh_context => "a fresh, isolated context",
            _ => "this or a fresh context",
        };
        let orders = format!("\nPacket: {}\n{ending}", item.packet_path);
        let allowance = item
            .token_allowance
            .map(|tokens| format!(" Use at most {tokens} tokens."))
            .unwrap_or_default();
        let advice = format!(
            "You are the {}. Work in {stance}. Read the packet first.{allowance}",
            item.role
        );
        // Controllers may look for these in the prompt, so they stay, apart from the child's orders.
        let record = format!(
            "\n\nRun nothing below; it is the controller's record.\nEvidence: {}\nClaim: {}\nResult: {}\n\
             Every 60 seconds: {} --json",
            item.completion_command,
            item.heartbeat_command,
            item.result_command,
            self.command("loop poll")
        );
        let room = (config.efficiency.prompt_max_chars as usize)
            .saturating_sub(orders.chars().count() + record.chars().count());
        let advice = text::head(&advice, room);
        let details = text::head(details, room - advice.chars().count());
        item.prompt = format!("{advice}{orders}{details}{record}");
    }
}
