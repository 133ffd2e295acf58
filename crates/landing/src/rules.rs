//! What a task needs next, and whether its worktree may go. Nothing here does I/O.

loopgate_core::words! {
    /// What to do about a worktree.
    pub(crate) enum Advice {
        UnsafePath = "unsafe_path",
        Missing = "missing_worktree",
        Inspect = "inspect",
        Export = "export_before_cleanup",
        Rejected = "patch_rejected_review_worktree",
        Review = "review_then_cleanup",
        Remove = "cleanup_candidate",
    }
}

loopgate_core::words! {
    /// How far a task has come.
    pub(crate) enum Progress {
        FinishRefused = "blocked_finish_attention",
        PatchRejected = "blocked_patch_rejected",
        WorktreeKept = "blocked_worktree_kept",
        NeedsExport = "needs_patch_export",
        NeedsReview = "needs_review",
        NeedsCloseout = "needs_closeout",
        ReadyToFinish = "ready_to_finish",
        NeedsCleanup = "needs_cleanup",
        Closed = "closed",
        Landed = "landed",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tree {
    Unsafe,
    Missing,
    Unreadable,
    Clean,
    Changed,
}

/// A file that was made from the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Paper {
    Missing,
    /// It lacks the JSON file beside it.
    Partial,
    /// The work has changed since.
    Stale,
    Current,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Export,
    Review,
    Closeout,
    Finish,
    Cleanup,
    /// Only a person can go on.
    Look,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    pub(crate) tree: Tree,
    /// Whether the worktree holds something that no patch can, or its task may run again.
    pub(crate) is_held: bool,
    /// Whether a person has turned the work down, or a revision carries it on.
    pub(crate) is_declined: bool,
    pub(crate) patch: Paper,
    /// Whether there is a patch, and it does not fit the checkout.
    pub(crate) is_rejected: bool,
    pub(crate) review: Paper,
    pub(crate) has_closeout: bool,
    /// Whether the closeout found nothing left to do.
    pub(crate) is_closed: bool,
    /// Whether the last finish succeeded, if there was one.
    pub(crate) finish: Option<bool>,
}

impl Facts {
    pub(crate) fn advice(&self) -> Advice {
        match self.tree {
            Tree::Unsafe => Advice::UnsafePath,
            Tree::Missing => Advice::Missing,
            Tree::Unreadable => Advice::Inspect,
            Tree::Changed if self.patch != Paper::Current => Advice::Export,
            Tree::Changed if self.is_rejected => Advice::Rejected,
            Tree::Changed | Tree::Clean if self.is_held => Advice::Inspect,
            Tree::Changed => Advice::Review,
            Tree::Clean => Advice::Remove,
        }
    }

    /// Why the worktree must stay, if it must.
    pub(crate) fn reason_to_keep(&self) -> Option<String> {
        match (self.advice(), self.review) {
            (Advice::Remove, _) | (Advice::Review, Paper::Current) => None,
            (Advice::Review, Paper::Missing) => Some("dirty_without_review_bundle".into()),
            (Advice::Review, Paper::Partial) => Some("dirty_without_review_json".into()),
            (Advice::Review, Paper::Stale) => Some("changed_since_review".into()),
            (advice, _) => Some(format!("not_cleanup_candidate:{advice}")),
        }
    }

    fn has_landed(&self) -> bool {
        self.finish == Some(true) && self.tree == Tree::Missing
    }

    fn lacks_review(&self) -> bool {
        self.patch != Paper::Missing && self.review != Paper::Current
    }

    /// What a closeout says, which takes no account of closeouts.
    pub(crate) fn closeout(&self) -> Progress {
        match self.advice() {
            _ if self.has_landed() => Progress::Closed,
            Advice::Export => Progress::NeedsExport,
            _ if self.is_rejected => Progress::PatchRejected,
            _ if self.lacks_review() => Progress::NeedsReview,
            Advice::Rejected => Progress::PatchRejected,
            Advice::UnsafePath | Advice::Inspect => Progress::WorktreeKept,
            Advice::Review | Advice::Remove => Progress::NeedsCleanup,
            Advice::Missing => Progress::Closed,
        }
    }

    /// How far it has come, were it not for a refused finish.
    fn readiness(&self) -> Progress {
        match self.closeout() {
            _ if self.has_landed() => Progress::Landed,
            _ if self.is_closed && self.tree == Tree::Missing => Progress::Closed,
            Progress::Closed => Progress::NeedsCloseout,
            Progress::NeedsCleanup if self.is_declined => Progress::NeedsCleanup,
            Progress::NeedsCleanup if self.has_closeout && self.tree == Tree::Changed => {
                Progress::ReadyToFinish
            }
            other => other,
        }
    }

    pub(crate) fn progress(&self) -> Progress {
        if self.finish == Some(false) && self.readiness() != Progress::Closed {
            Progress::FinishRefused
        } else {
            self.readiness()
        }
    }

    pub(crate) fn actions(&self) -> Vec<Action> {
        let (readiness, advice) = (self.readiness(), self.advice());
        if matches!(readiness, Progress::Landed | Progress::Closed) {
            return Vec::new();
        }
        let is_blocked = matches!(
            self.progress(),
            Progress::FinishRefused | Progress::PatchRejected | Progress::WorktreeKept
        );
        let can_go = matches!(advice, Advice::Review | Advice::Remove);
        let due = [
            (is_blocked, Action::Look),
            (advice == Advice::Export, Action::Export),
            (self.lacks_review(), Action::Review),
            (!self.has_closeout || readiness == Progress::NeedsCloseout, Action::Closeout),
            (readiness == Progress::ReadyToFinish, Action::Finish),
            (can_go && readiness != Progress::ReadyToFinish, Action::Cleanup),
        ];
        due.into_iter().filter_map(|(is_due, action)| is_due.then_some(action)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    fn facts() -> impl Strategy<Value = Facts> {
        let tree =
            select(vec![Tree::Unsafe, Tree::Missing, Tree::Unreadable, Tree::Clean, Tree::Changed]);
        let paper = || select(vec![Paper::Missing, Paper::Partial, Paper::Stale, Paper::Current]);
        (tree, paper(), paper(), any::<[bool; 5]>(), any::<Option<bool>>()).prop_map(
            |(
                tree,
                patch,
                review,
                [is_held, is_declined, is_rejected, has_closeout, is_closed],
                finish,
            )| {
                Facts {
                    tree,
                    is_held,
                    is_declined,
                    patch,
                    is_rejected,
                    review,
                    has_closeout,
                    is_closed,
                    finish,
                }
            },
        )
    }

    proptest! {
        #[test]
        fn a_worktree_goes_only_if_it_is_clean_or_saved_and_reviewed(facts in facts()) {
            let is_saved = facts.tree == Tree::Changed
                && (facts.patch, facts.review) == (Paper::Current, Paper::Current)
                && !facts.is_rejected;
            let may_go = !facts.is_held && (facts.tree == Tree::Clean || is_saved);
            prop_assert_eq!(facts.reason_to_keep().is_none(), may_go);
        }

        #[test]
        fn a_task_has_ended_or_names_its_next_step(facts in facts()) {
            let has_ended = matches!(facts.progress(), Progress::Landed | Progress::Closed);
            prop_assert_eq!(facts.actions().is_empty(), has_ended);
            prop_assert!(!facts.is_declined || !facts.actions().contains(&Action::Finish));
            prop_assert!(!has_ended || facts.tree == Tree::Missing);
        }
    }
}
