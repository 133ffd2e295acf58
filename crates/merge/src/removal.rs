//! Removes a merged task's worktree, if nothing in it would be lost.

use std::io::ErrorKind;
use std::path::Path;

use loopgate_contract::has_contract;
use loopgate_core::{json::Unknown, text::listed};
use loopgate_plane::{Checkout, Plane, RUNTIME_FOLDER};
use loopgate_worktree::{Repo, Standing, Uncommitted};

use crate::{Cleanup, Outcome, Receipt, Registration, Result, registration, seconds};

/// The folders in a worktree that the loop writes for itself.
const OWN_FOLDERS: [&str; 2] = [RUNTIME_FOLDER, ".eval"];

/// Removes the worktree of the receipt's task, unless `keep` or any doubt gives a reason not to.
pub fn clean_up(plane: &Plane, receipt: &Receipt, keep: Option<&str>) -> Cleanup {
    let mut checked = Unknown::default();
    let (outcome, reason) = attempt(plane, receipt, keep, &mut checked)
        .unwrap_or_else(|error| (Outcome::Preserved, error.to_string()));
    Cleanup::new(receipt, outcome, reason, checked, Some(seconds(plane)))
}

fn attempt(
    plane: &Plane,
    receipt: &Receipt,
    keep: Option<&str>,
    checked: &mut Unknown,
) -> Result<(Outcome, String)> {
    if let Some(reason) = keep.or_else(|| flaw(plane, receipt)) {
        return Ok((Outcome::Preserved, reason.to_owned()));
    }
    let folder = registration::folder(plane, &receipt.task_id);
    let is_gone = folder.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    checked.set("derived_path", &folder);
    checked.set("path_exists", &!is_gone);
    if is_gone {
        return Ok((Outcome::AlreadyClean, "the worktree is gone".to_owned()));
    }
    let repo = Repo::discover(plane.root())?;
    let worktree = repo.linked(&folder)?;
    let (litter, work): (Vec<_>, Vec<_>) =
        worktree.uncommitted()?.into_iter().partition(|entry| is_litter(&repo, &worktree, entry));
    let is_merged = match repo.resolve(&receipt.primary_ref)? {
        Some(tip) => repo.is_ancestor(receipt.branch_tip, tip)?,
        None => false,
    };
    checked.set("clean", &work.is_empty());
    checked.set("ancestor", &is_merged);

    let mut reasons = doubts(plane, receipt, &worktree)?;
    if !is_merged {
        reasons.push(format!("{} no longer has {}", receipt.primary_ref, receipt.branch_tip));
    }
    let (ignored, dirty): (Vec<_>, Vec<_>) =
        work.iter().partition(|entry| entry.standing == Standing::Ignored);
    for (entries, what) in
        [(dirty, "uncommitted work"), (ignored, "ignored files that may be work")]
    {
        if !entries.is_empty() {
            let paths = listed(entries.iter().map(|entry| entry.path.display()));
            reasons.push(format!("it holds {what}: {paths}"));
        }
    }
    if !reasons.is_empty() {
        return Ok((Outcome::Preserved, reasons.join("; ")));
    }
    checked.set("force", &false);
    checked.set("branch_deleted", &false);
    let untracked = litter.into_iter().filter(|entry| entry.standing == Standing::Untracked);
    Ok(match repo.remove_linked(&worktree, &Vec::from_iter(untracked.map(|entry| entry.path))) {
        Ok(()) => (Outcome::Removed, format!("all of its work is in {}", receipt.primary_ref)),
        Err(error) => (Outcome::ManualAttention, error.to_string()),
    })
}

/// Why the receipt proves nothing here. A project that was moved keeps its receipts.
fn flaw(plane: &Plane, receipt: &Receipt) -> Option<&'static str> {
    let then = &receipt.primary_checkout;
    let usual = then.join(Checkout::of_task(receipt.task_id.clone()).path().as_str());
    if !receipt.is_intact() {
        Some("the merge receipt was changed after it was made")
    } else if then.canonicalize_utf8().is_ok_and(|then| then != plane.root()) {
        Some("the merge receipt is that of another workspace")
    } else {
        (receipt.managed_path != usual).then_some("the merge receipt is that of another worktree")
    }
}

fn is_litter(repo: &Repo, worktree: &Repo, Uncommitted { path, standing }: &Uncommitted) -> bool {
    let (top, project) = (worktree.top().as_std_path(), Path::new(repo.prefix()));
    *standing != Standing::Changed
        && !top.join(path).join(".git").exists()
        && (OWN_FOLDERS.iter().any(|own| path.starts_with(own))
            || loopgate_proof::is_rebuildable(top, project, path, *standing == Standing::Ignored))
}

/// The reasons to keep a worktree that do not lie in its files.
fn doubts(plane: &Plane, receipt: &Receipt, worktree: &Repo) -> Result<Vec<String>> {
    let Receipt { task_id, branch_ref, branch_tip, .. } = receipt;
    let view = plane.view()?;
    let mut reasons: Vec<_> = worktree.doubts()?.iter().map(ToString::to_string).collect();
    reasons.extend(worktree.unfinished().map(|operation| operation.to_string()));
    let registered = Registration::load(&view, task_id)?.and_then(|found| found.branch_ref);
    if registered.as_ref() != Some(branch_ref) {
        reasons.push(format!("it is not registered with the branch {branch_ref}"));
    }
    if worktree.branch()?.as_ref() != Some(branch_ref) {
        reasons.push(format!("it has left the branch {branch_ref}"));
    } else if worktree.head()? != Some(*branch_tip) {
        reasons.push(format!("its branch has moved since {branch_tip} was merged"));
    }
    if has_contract(&view, &Checkout::of_task(task_id.clone()))? {
        reasons.push("it has an active contract".to_owned());
    }
    Ok(reasons)
}
