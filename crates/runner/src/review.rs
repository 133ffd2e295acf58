//! An independent review of a patch that has passed its checks. It can refuse, and never excuse.

use std::io::Read;

use loopgate_agent::Role;
use loopgate_core::text::excerpt;
use loopgate_planning::{Attempt, Finding};
use loopgate_process::End;
use loopgate_proof::{Approval, Bench, Examination};
use loopgate_store::StoreError;

use crate::attempt::Halt;
use crate::classify::Kind;
use crate::launch::Errand;
use crate::planned::Planned;
use crate::progress::Journal;
use crate::worker::Worker;
use crate::{Runner, prompt};

const MAX_PATCH_READ: u64 = 1 << 20;
const MAX_REMARKS_BYTES: usize = 4000;

impl Runner<'_> {
    /// Adds the reviewer's approval, or its objection, to an examination that found nothing wrong.
    pub(crate) fn review(
        &self,
        planned: &Planned,
        bench: &mut Bench<'_>,
        journal: &Journal<'_>,
        examination: &mut Examination,
    ) -> Result<(), Halt> {
        let assignment = &planned.assignment;
        let Some(reviewer) =
            assignment.worker.reviewer().filter(|_| examination.findings.is_empty())
        else {
            return Ok(());
        };
        let path = self.workspace.path(&planned.files.patch());
        bench.save_patch(&path).map_err(Halt::on(Attempt::Error))?;
        let mut patch = Vec::new();
        let read = std::fs::File::open(&path)
            .and_then(|file| file.take(MAX_PATCH_READ).read_to_end(&mut patch));
        read.map_err(StoreError::io("read", &path)).map_err(Halt::on(Attempt::Error))?;

        // It hears what was asked, and nothing of the earlier rounds.
        let request = assignment.request(&planned.claim.task);
        let call = bench.in_replica(|site, post| {
            let mut shell = post.shell;
            self.set_run_variables(planned, &request, &mut shell.environment);
            self.set_site_variables(site, &mut shell.environment);
            shell.environment.unset("LOOP_PROMPT_FILE");
            shell.environment.set("LOOP_PATCH_FILE", &path);
            let errand = Errand {
                worker: reviewer,
                role: Role::Reviewer,
                label: format!("review: {reviewer}"),
                prompt: prompt::for_reviewer(
                    &request,
                    &assignment.rules,
                    &String::from_utf8_lossy(&patch),
                ),
                shell,
                writable: post.writable,
            };
            let call = self.call(planned, &errand, journal, &mut |_| {})?;
            if call.finished.could_not_start() { Err(errand.missing(&call)) } else { Ok(call) }
        });
        let call = call.map_err(Halt::on(Attempt::Error))??;

        let said = prompt::verdict(&call.message);
        let approves = match reviewer {
            Worker::Command(_) if call.finished.end == End::Exited => {
                Some(call.finished.succeeded() && said != Some(false))
            }
            Worker::Agent(_) if call.classification.kind == Kind::Success => said,
            Worker::Command(_) | Worker::Agent(_) => None,
        };
        let reviewer = reviewer.to_string();
        match approves {
            Some(true) => {
                examination.approval =
                    Some(Approval::new(reviewer, &excerpt(call.message.trim(), MAX_REMARKS_BYTES)))
            }
            Some(false) => {
                examination.findings.push(Finding::ReviewRefused { reviewer, output: call.message })
            }
            None => examination
                .findings
                .push(Finding::ReviewInconclusive { reviewer, cause: call.how_it_ended() }),
        }
        Ok(())
    }
}
