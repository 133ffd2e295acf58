//! Copies a workspace's records from one store to another, and proves the copy.

use std::collections::BTreeSet;

use loopgate_core::{Digest, RelPath, loops_folder, text};
use loopgate_queue::Folder;
use loopgate_store::{Store, Tree, View};
use serde::Serialize;

use crate::{Questions, Result, RunnerError, Workspace};

/// One transaction's share, so that memory and the wait for its lock stay small.
const BATCH_DOCUMENTS: usize = 500;
const BATCH_BYTES: usize = 16 << 20;

/// The folders of a queue that hold one machine's reports. They are copied where they are missing.
const REPORTS: [&str; 5] = ["closeouts", "finishes", "patches", "reviews", "revision-plans"];

/// A copy that has been read back and found whole.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Copied {
    /// How many documents each store now has.
    pub documents: usize,
    /// Their size.
    pub bytes: u64,
    /// How many of them were written. The others were there already.
    pub written: usize,
    /// How many others were in the way, and are kept in `.replaced` folders.
    pub replaced: usize,
    /// Of every path and content.
    pub digest: Option<Digest>,
}

/// The records in one store, in the order in which they are copied.
struct Records<'a> {
    store: &'a Store,
    /// Each queue's or loop's own folder, with what is in it.
    scopes: Vec<(RelPath, Tree)>,
}

impl<'a> Records<'a> {
    fn of(store: &'a Store) -> Result<Self> {
        let (top, mut scopes) = (loops_folder(), Vec::new());
        let view = store.view(&top)?;
        // Projects change together with configs, and so stay on their machine.
        let names =
            BTreeSet::from_iter(view.entries(&top)?.into_iter().filter(|it| it != "projects"));
        for scope in names.iter().map(|name| top.join(name)) {
            if view.is_folder(&scope)? {
                let view = store.view(&scope)?;
                let mut tree = view.tree(&scope, &|path| is_local(&view, &scope, path))?;
                // Nothing can be run before all that belongs to it is there.
                tree.documents.sort_by_key(|path| path.parent() == Some(scope.join(Folder::Inbox)));
                scopes.push((scope, tree));
            }
        }
        Ok(Self { store, scopes })
    }

    fn fingerprint(&self) -> Result<Copied> {
        let mut sum = Copied::default();
        for (scope, tree) in &self.scopes {
            let view = self.store.view(scope)?;
            for path in without_reports(scope, tree) {
                let bytes = view.log(path)?;
                let parts =
                    [format!("{:?}", sum.digest), path.to_string(), Digest::of(&bytes).to_string()];
                sum.digest = Some(Digest::of_parts(parts.iter().map(String::as_str)));
                (sum.documents, sum.bytes) = (sum.documents + 1, sum.bytes + bytes.len() as u64);
            }
        }
        Ok(sum)
    }

    /// Its documents that `source` lacks, or has otherwise, by scope.
    fn at_odds_with(&self, source: &Store) -> Result<Vec<(&RelPath, &RelPath)>> {
        let mut odd = Vec::new();
        for (scope, tree) in &self.scopes {
            let (ours, theirs) = (self.store.view(scope)?, source.view(scope)?);
            for path in without_reports(scope, tree) {
                if !theirs.exists(path)? || theirs.log(path)? != ours.log(path)? {
                    odd.push((scope, path));
                }
            }
        }
        Ok(odd)
    }
}

fn without_reports<'a>(
    scope: &RelPath,
    tree: &'a Tree,
) -> impl Iterator<Item = &'a RelPath> + use<'a> {
    let reports = REPORTS.map(|name| scope.join(name));
    tree.documents.iter().filter(move |path| !path.ancestors().any(|it| reports.contains(&it)))
}

/// Worktrees and other programs' locks belong to one machine.
fn is_local(view: &View, scope: &RelPath, path: &RelPath) -> bool {
    let is_worktree = || view.exists(&path.join(".git")).unwrap_or(false);
    *path == scope.join("worktrees")
        || path.file_name().ends_with(".lock") && path.parent().as_ref() == Some(scope)
        || is_worktree()
}

impl Workspace {
    /// Refuses a workspace whose records are about to change, or cannot go into `other`.
    fn require_rest(&self, other: &Store) -> Result<()> {
        for queue in self.recorded_names()?.into_iter().map(|name| self.queue(name)) {
            let (name, secrets) = (queue.name(), Questions::of(queue.layout()).secrets());
            if queue.next_expiry()?.is_some() || queue.status()?.locked {
                let reason = format!("a runner is at work on the queue {name}");
                return Err(RunnerError::refused_unless(
                    reason,
                    "Stop the runners, and then copy.",
                ));
            }
            if other.is_shared() && !queue.view()?.entries(&secrets)?.is_empty() {
                let reason = format!("{secrets} holds a secret answer, and none enters a database");
                return Err(RunnerError::refused_unless(reason, "Run or cancel its task first."));
            }
        }
        Ok(())
    }

    /// Copies its records to those of `target`, and leaves its own as they are.
    ///
    /// A copy that was cut short goes on where it stopped. Other records in `target` are refused,
    /// or with `replace` are moved out of the way.
    pub fn copy_records(&self, target: &Self, replace: bool) -> Result<Copied> {
        let source = Records::of(&self.store)?;
        if source.scopes.is_empty() {
            return Err(RunnerError::refused("there are no records to copy"));
        }
        self.require_rest(&target.store)?;
        target.require_rest(&self.store)?;
        let present = Records::of(&target.store)?;
        let odd = present.at_odds_with(&self.store)?;
        if !odd.is_empty() && !replace {
            let listed = text::listed(odd.iter().map(|(_, path)| path));
            return Err(RunnerError::refused_unless(
                format!("the target has other records: {listed}"),
                "Name an empty target, or add --replace, which keeps them in .replaced folders.",
            ));
        }
        let stamp = target.store.now().stamp();
        for batch in odd.chunk_by(|a, b| a.0 == b.0).flat_map(|it| it.chunks(BATCH_DOCUMENTS)) {
            let mut change = target.store.begin(batch[0].0)?;
            for (scope, path) in batch {
                let within = &path.as_str()[scope.as_str().len() + 1..];
                let bytes = change.log(path)?;
                change.put_bytes(scope.join(format_args!(".replaced/{stamp}/{within}")), bytes);
                change.delete((*path).clone());
            }
            change.commit()?;
        }
        let mut written = 0;
        for (scope, tree) in &source.scopes {
            written += copy_scope(&self.store.view(scope)?, &target.store, scope, tree)?;
        }
        let [ours, theirs] = [self, target].map(|it| Records::of(&it.store)?.fingerprint());
        let (ours, theirs) = (ours?, theirs?);
        if ours.digest != theirs.digest {
            return Err(RunnerError::refused_unless(
                "the two stores differ, so one of them has changed during the copy",
                "Stop whatever writes to them, and copy again with --replace.",
            ));
        }
        Ok(Copied { written, replaced: odd.len(), ..theirs })
    }
}

/// Writes the documents of `tree` that `target` lacks, and tells how many those were.
fn copy_scope(source: &View, target: &Store, scope: &RelPath, tree: &Tree) -> Result<usize> {
    let (mut change, mut written) = (target.begin(scope)?, 0);
    tree.folders.iter().try_for_each(|folder| change.create_folder(folder.clone()))?;
    let (mut count, mut size) = (0, 0);
    for path in &tree.documents {
        if count == BATCH_DOCUMENTS || size >= BATCH_BYTES {
            change.commit()?;
            (change, count, size) = (target.begin(scope)?, 0, 0);
        }
        if !change.exists(path)? {
            let bytes = source.log(path)?;
            (written, count, size) = (written + 1, count + 1, size + bytes.len());
            change.put_bytes(path.clone(), bytes);
        }
    }
    Ok(change.commit().map(|()| written)?)
}
