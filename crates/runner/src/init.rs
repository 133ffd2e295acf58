//! Starter files.

use loopgate_core::json::{self, Unknown};
use loopgate_core::{Name, RelPath, loops_folder};
use loopgate_queue::Layout;
use loopgate_store::local;
use serde::Serialize;

use crate::workspace::{configs_folder, queue_configs_folder};
use crate::{Result, Workspace};

const SPEC: &str = include_str!("../templates/workspace-health.json");
const QUEUE: &str = include_str!("../templates/queue.json");

/// A starter config.
#[derive(Clone, Debug, Serialize)]
pub struct Initialized {
    /// Its file.
    pub config: RelPath,
    /// Whether it was written, and not left as it was found.
    pub written: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorktreeSection {
    enabled: bool,
    base_dir: RelPath,
    branch_prefix: String,
    verify_commands: Vec<String>,
}

impl Workspace {
    /// Writes the starter loop spec. One that exists is replaced only by `force`.
    pub fn init(&self, force: bool) -> Result<Initialized> {
        local::create_folder(&self.path(&loops_folder()))?;
        self.offer(configs_folder().json("workspace-health"), SPEC.as_bytes(), force)
    }

    /// Creates a queue whose tasks run in the workspace.
    pub fn init_queue(&self, name: &Name, force: bool) -> Result<Initialized> {
        self.offer_queue(name, &self.starter_queue_config(name, false), force)
    }

    /// Creates a queue whose tasks each run in a worktree.
    pub fn init_code_queue(&self, name: &Name, force: bool) -> Result<Initialized> {
        self.offer_queue(name, &self.starter_queue_config(name, true), force)
    }

    /// The config that a new queue starts with.
    pub fn starter_queue_config(&self, name: &Name, in_worktrees: bool) -> Unknown {
        let worktree = in_worktrees.then(|| WorktreeSection {
            enabled: true,
            base_dir: Layout::new(name).home().join("worktrees"),
            branch_prefix: format!("loop/{name}"),
            verify_commands: Vec::from_iter(loopgate_proof::usual_check(self.root())),
        });
        let mut config: Unknown = json::parse(QUEUE.as_bytes()).expect("the template is JSON");
        config.set("queue", name);
        config.set("worktree", &worktree);
        config
    }

    fn offer_queue(&self, name: &Name, config: &Unknown, force: bool) -> Result<Initialized> {
        self.init(false)?;
        self.queue(name.clone()).create()?;
        self.offer(queue_configs_folder().json(name), &json::render(config), force)
    }

    fn offer(&self, config: RelPath, content: &[u8], force: bool) -> Result<Initialized> {
        let written = force || !self.path(&config).exists();
        if written {
            local::write(&self.path(&config), content)?;
        }
        Ok(Initialized { config, written })
    }
}
