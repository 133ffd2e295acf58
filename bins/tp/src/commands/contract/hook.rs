//! The hook's process. Hosts run a call whose hook fails, so every failure here is an answer.

use std::io::{self, Read};
use std::sync::{Arc, mpsc};
use std::{thread, time::Duration};

use camino::Utf8PathBuf;
use loopgate_agent::hook::{Event, refusal};
use loopgate_contract::{Strictness, Surroundings, is_governed};
use loopgate_core::{json, text::MAX_INPUT_BYTES};
use loopgate_plane::Home;

use super::settings::{slot, span, strictness};
use crate::context::{answer, home};
use crate::failure::Result;

/// Well inside the time after which a host stops waiting.
const DEADLINE: Duration = Duration::from_secs(5);

fn input() -> Vec<u8> {
    let mut bytes = Vec::new();
    // What is cut short does not parse, and is treated as any bad event is.
    let _ = io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes);
    bytes
}

/// The event on standard input. One that cannot be read has no members.
pub(crate) fn hook_event() -> Event {
    json::parse(&input()).unwrap_or_default()
}

pub(super) fn screen() -> Result<u8> {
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
    let job = Arc::new((input(), around));
    let unchecked =
        |why: &str| is_governed(&job.0, &job.1).then(|| format!("Refused by tp: {why}."));
    if let Some(reason) =
        (!is_slot_valid).then(|| unchecked("TASKPLANE_TASK is not a valid slot")).flatten()
    {
        return answer(&refusal(&reason));
    }
    // On a thread of its own, a panic and a hang both end as a missing verdict.
    let (sender, verdict) = mpsc::channel();
    let shared = Arc::clone(&job);
    let _ = thread::Builder::new()
        .spawn(move || sender.send(loopgate_contract::screen(&shared.0, &shared.1)));
    let reason = verdict
        .recv_timeout(DEADLINE)
        .unwrap_or_else(|_| unchecked("the hook failed to check this call; try a simpler one"));
    reason.map_or(Ok(0), |reason| answer(&refusal(&reason)))
}
