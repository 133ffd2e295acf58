//! The hook's process. Hosts run a call whose hook fails, so every failure here is an answer.

use std::panic::catch_unwind;
use std::sync::{Arc, Mutex, PoisonError};
use std::{thread, time::Duration};

use camino::Utf8PathBuf;
use loopgate_agent::hook::{Event, refusal};
use loopgate_contract::{Strictness, Surroundings, is_governed};
use loopgate_core::json;
use loopgate_plane::Home;
use loopgate_store::local;

use super::settings::{slot, span, strictness};
use crate::context::{answer, home};
use crate::failure::Result;

/// Well inside the time after which a host stops waiting.
const DEADLINE: Duration = Duration::from_secs(5);
const FAILED: &str = "the hook failed to check this call; try a simpler one";

/// The event on standard input. One that cannot be read has no members.
pub(crate) fn hook_event() -> Event {
    local::read_standard_input().ok().and_then(|it| json::parse(&it).ok()).unwrap_or_default()
}

pub(crate) fn screen() -> Result<u8> {
    let slot = slot();
    let is_slot_valid = slot.is_ok();
    let around = Surroundings {
        home: home().unwrap_or(Home::InWorkspace),
        folder: camino::absolute_utf8(".").unwrap_or_else(|_| "/".into()),
        user_home: etcetera::home_dir().ok().and_then(|home| home.try_into().ok()),
        temp: Utf8PathBuf::try_from(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into()),
        slot: slot.unwrap_or_default(),
        idle_limit: span("ORPHAN_TTL", 3600.0),
        must_be_seen: strictness() != Strictness::Off,
    };
    let input = local::read_standard_input();
    let unread = input.as_ref().err().map(ToString::to_string);
    let job =
        Arc::new(Job { event: input.unwrap_or_default(), around, is_answered: Mutex::default() });
    if let Some(cause) = unread {
        return job.answer(job.unchecked(&cause));
    }
    if !is_slot_valid {
        return job.answer(job.unchecked("TASKPLANE_TASK is not a valid slot"));
    }
    let watched = Arc::clone(&job);
    let _ = thread::Builder::new().spawn(move || {
        thread::sleep(DEADLINE);
        std::process::exit(watched.answer(watched.unchecked(FAILED)).map_or(1, i32::from));
    });
    let verdict = catch_unwind(|| loopgate_contract::screen(&job.event, &job.around));
    job.answer(verdict.unwrap_or_else(|_| job.unchecked(FAILED)))
}

/// One call to check, on which the check and its watchdog race.
struct Job {
    event: Vec<u8>,
    around: Surroundings,
    is_answered: Mutex<bool>,
}

impl Job {
    fn unchecked(&self, why: &str) -> Option<String> {
        is_governed(&self.event, &self.around).then(|| format!("Refused by tp: {why}."))
    }

    /// Prints a refusal, unless an answer has been given.
    fn answer(&self, reason: Option<String>) -> Result<u8> {
        let mut is_answered = self.is_answered.lock().unwrap_or_else(PoisonError::into_inner);
        let is_first = !std::mem::replace(&mut *is_answered, true);
        reason.filter(|_| is_first).map_or(Ok(0), |reason| answer(&refusal(&reason)))
    }
}
