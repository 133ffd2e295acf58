//! Notices a loop whose breaker has tripped.

use loopgate_check::BreakerReport;
use loopgate_core::{Name, RelPath, Timestamp, loops_folder};
use serde::Deserialize;

use crate::reading::Reading;
use crate::{Need, NeedKind, Subject};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LoopState {
    paused: bool,
    updated_at: Option<Timestamp>,
    last_run_path: Option<RelPath>,
    last_breaker: Option<BreakerReport>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LastRun {
    spec_path: Option<String>,
}

pub(crate) fn survey(reading: &mut Reading<'_>, name: &Name) {
    let home = loops_folder().join(name);
    let Some(view) = reading.view(&home) else { return };
    let state: LoopState = reading.get(&view, &home.json("state")).unwrap_or_default();
    // Whoever paused it has seen it.
    let Some(breaker) = state.last_breaker.filter(|breaker| breaker.escalated && !state.paused)
    else {
        return;
    };
    let spec = state.last_run_path.and_then(|path| reading.get::<LastRun>(&view, &path)?.spec_path);
    let mut commands =
        vec![reading.command("See what to repair", &["repair-plan", "--id", name.as_str()])];
    commands.extend(spec.map(|spec| reading.command("Run it again", &["run", "--config", &spec])));
    reading.needs.push(Need {
        kind: NeedKind::Stalled,
        subject: Subject::Loop { id: name.to_string() },
        title: format!("The breaker of {name} has tripped"),
        detail: breaker.reason,
        since: state.updated_at,
        commands,
    });
}
