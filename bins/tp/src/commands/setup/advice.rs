//! What only the user can do.

use loopgate_agent::Host;
use loopgate_core::text::shell_word;
use loopgate_plane::Plane;
use loopgate_setup::{Action, Change, Site};
use loopgate_worktree::Repo;

use super::{KIT, Setup, Sites};

pub(super) fn for_use(
    setup: &Setup,
    sites: &Sites,
    plane: &Plane,
    changes: &[Change],
) -> Vec<String> {
    let mut steps = Vec::new();
    for Change { path, action, .. } in changes {
        if *action == Action::Kept {
            let again = setup.line();
            steps.push(format!("{path} has your edits. For ours, delete it and run `{again}`."));
        } else if *action == Action::Updated && *path == sites.project.settings() {
            steps
                .push(format!("If git tracks {path}, commit it, or a gate will count the change."));
        }
    }
    let is_apart = sites.project.settings() != sites.user.settings();
    if is_apart && has_hooks(&sites.project) && has_hooks(&sites.user) {
        steps.push(format!(
            "The hooks are in this project's settings and in your own, so an action may count \
             twice. Run `tp setup {} --undo` to keep only your own.",
            setup.host
        ));
    }
    match setup.host {
        Host::Claude => {
            steps.push("Start Claude Code anew, and trust the folder if it asks.".into())
        }
        Host::Codex => steps.extend(codex(plane)),
        Host::Gemini => steps.push(
            "Start Gemini CLI anew, and trust the folder. Without a terminal, set \
             GEMINI_CLI_TRUST_WORKSPACE=true: `--skip-trust` skips a project's hooks."
                .into(),
        ),
        Host::OpenCode => {}
    }
    steps
}

fn codex(plane: &Plane) -> [String; 2] {
    let repo = Repo::discover(plane.root());
    let git = repo.map_or_else(|_| plane.root().join(".git"), |repo| repo.common_dir().to_owned());
    let home = plane.absolute(&plane.home());
    let [home, git] = [home.as_str(), git.as_str()].map(shell_word);
    [
        "Start Codex, trust the project, and trust each `tp` hook in `/hooks`. Until then Codex \
         skips them without a word, which this test cannot see."
            .into(),
        format!(
            "Codex's sandbox cannot write tp's store or git's folder. Start it with:\n    \
             mkdir -p {home} && codex --sandbox workspace-write --add-dir {home} --add-dir {git}\n  \
             In a task's worktree, also add: --add-dir {git}/worktrees/TASK"
        ),
    ]
}

pub(super) fn after_undo(setup: &Setup, sites: &Sites, changes: &[Change]) -> Vec<String> {
    let kept = changes.iter().filter(|change| change.action == Action::Kept);
    let mut steps: Vec<_> =
        kept.map(|Change { path, .. }| format!("{path} has your edits, so it stays.")).collect();
    for (site, flag) in [(&sites.project, ""), (&sites.user, " --user")] {
        let path = site.settings();
        if has_hooks(site) {
            steps.push(if path == setup.site(sites).settings() {
                format!("{path} has `tp` hooks that were added or changed by hand. They stay.")
            } else {
                format!("{path} has the hooks too. Run `tp setup {}{flag} --undo`.", setup.host)
            });
        }
    }
    steps
}

/// Settings that cannot be read are the self-test's to report.
fn has_hooks(site: &Site) -> bool {
    site.hooks(&KIT).is_ok_and(|hooks| hooks.iter().any(|(_, is_there)| *is_there))
}
