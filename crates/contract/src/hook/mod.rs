//! The pre-tool hook: finds the checkouts that a call touches, judges it, and counts it.

mod call;
mod gemini;
mod origin;
mod own;
mod rules;
mod site;

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_agent::hook::{Action, Event, ToolCall};
use loopgate_core::{Millis, Name, json, text};
use loopgate_plane::{Home, Plane};

use crate::slots::Slot;
use call::{Call, real};
use site::{Site, Visit};

/// A longer shell line is not parsed, and so is refused under a contract.
const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_REASON_BYTES: usize = 4000;

/// What the hook's process knows besides the event.
#[derive(Clone, Debug)]
pub struct Surroundings {
    /// Where stores are kept.
    pub home: Home,
    /// The folder to assume for an event that names none. It is absolute.
    pub folder: Utf8PathBuf,
    /// What `~` stands for.
    pub user_home: Option<Utf8PathBuf>,
    /// The folder for temporary files.
    pub temp: Utf8PathBuf,
    /// The slot that the agent works in.
    pub slot: Option<Name>,
    /// How long a writable contract may go unused, if there is a limit.
    pub idle_limit: Option<Millis>,
    /// Whether the hook must show that it runs even in a repository where `tp` has not written yet.
    pub must_be_seen: bool,
}

impl Surroundings {
    fn folder_of(&self, event: &Event) -> Utf8PathBuf {
        real(&self.folder.join(event.cwd.as_deref().unwrap_or_default()))
    }

    fn plane_of(&self, path: &Utf8Path) -> Option<Plane> {
        Plane::find(nearest_folder(path), self.home.clone()).ok()
    }
}

/// The deepest folder on the way to `path` that exists. `path` is absolute.
fn nearest_folder(path: &Utf8Path) -> &Utf8Path {
    path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path)
}

fn has_contract(plane: &Plane) -> bool {
    let filled =
        plane.view().map_err(Into::into).and_then(|view| Slot::filled(&view, plane.checkout()));
    filled.map_or_else(
        |_| plane.absolute(&plane.checkout().runtime()).is_dir(),
        |slots| !slots.is_empty(),
    )
}

/// Whether a contract is active where `event` comes from, so that a failure must be a refusal.
pub fn is_governed(event: &[u8], around: &Surroundings) -> bool {
    let folder = around.folder_of(&json::parse(event).unwrap_or_default());
    around.origin(&folder).is_some_and(|site| has_contract(&site.plane))
}

/// Why the tool call in `event` is refused, if it is.
pub fn screen(event: &[u8], around: &Surroundings) -> Option<String> {
    let envelope: Event = json::parse(event).unwrap_or_default();
    let cwd = around.folder_of(&envelope);
    let tool =
        ToolCall::parse(event).map_err(|error| error.to_string()).and_then(|tool| {
            match &tool.action {
                Action::Shell(line) if line.len() > MAX_LINE_BYTES => {
                    Err("the command is longer than 1 MiB".to_owned())
                }
                _ => Ok(tool),
            }
        });
    let tool = match tool {
        Ok(tool) => tool,
        Err(reason) => {
            let site = around.origin(&cwd).filter(|site| has_contract(&site.plane))?;
            let reason = format!("{reason}, so it cannot be checked against the contract");
            // The refusal stands even if it cannot be traced.
            let _ = site.trace_refusal(&reason);
            return Some(reason);
        }
    };
    let folder = real(&cwd.join(tool.folder.as_deref().unwrap_or_default()));
    let call = Call::new(&tool, &folder, around);
    let agent_id = envelope.agent_id.as_deref().filter(|id| !id.is_empty());
    let origin = around.origin(&cwd);
    let is_worker = agent_id.is_some() || origin.as_ref().is_some_and(Site::is_claimed);
    let visit = Visit { tool: &tool, whole: &call, folder: &folder, agent_id, is_worker, around };
    let refusal =
        shares(origin, &visit).iter().find_map(|(site, share)| site.judge(share, &visit))?;
    Some(text::excerpt(&refusal, MAX_REASON_BYTES).into_owned())
}

/// Each checkout that has a say, with the part of the call that it judges.
///
/// The one that the call comes from judges all of it, but leaves to a task's worktree what happens
/// in there. Any other that `tp` works in judges what reaches into it.
fn shares(origin: Option<Site>, visit: &Visit) -> Vec<(Site, Call)> {
    let Visit { whole, folder, around, .. } = *visit;
    let empty = || Call { line: whole.line.clone(), ..Call::default() };
    let has_origin = origin.is_some();
    let mut shares = Vec::from_iter(origin.map(|site| (site, empty())));
    let mut judges = |path: &Utf8Path| -> Vec<usize> {
        let mut found = Vec::from_iter(has_origin.then_some(0));
        let Some(site) = around.plane_of(path).map(Site::new).filter(Site::is_in_use) else {
            return found;
        };
        if has_origin && shares[0].0.delegates_to(&site) {
            found.clear();
        }
        let at = shares.iter().position(|(known, _)| known.top == site.top).unwrap_or_else(|| {
            shares.push((site, empty()));
            shares.len() - 1
        });
        found.push(at);
        found.dedup();
        found
    };
    // A long script does most of its work in a few folders.
    let mut known = HashMap::new();
    let mut judges_in = |folder: Utf8PathBuf| {
        known.entry(folder).or_insert_with_key(|it| judges(&real(it))).clone()
    };
    let targets = whole.targets.iter().map(|it| nearest_folder(&it.path).to_owned());
    let targets: Vec<_> = targets.map(&mut judges_in).collect();
    let commands: Vec<_> =
        whole.commands.iter().map(|it| judges_in(folder.join(&it.folder))).collect();
    for (target, judges) in whole.targets.iter().zip(targets) {
        judges.into_iter().for_each(|at| shares[at].1.targets.push(target.clone()));
    }
    for (command, judges) in whole.commands.iter().zip(commands) {
        // A `cd` runs in the folder that it leaves, and does nothing there.
        let judges = judges.into_iter().filter(|_| command.program() != "cd");
        judges.for_each(|at| shares[at].1.commands.push(command.clone()));
    }
    let is_alone = shares.len() == 1;
    let acts = |share: &Call| is_alone || whole.line.is_none() || !share.commands.is_empty();
    for (_, share) in shares.iter_mut().filter(|(_, share)| acts(share)) {
        share.blind.clone_from(&whole.blind);
    }
    shares
        .retain(|(_, share)| is_alone || !(share.commands.is_empty() && share.targets.is_empty()));
    shares
}
