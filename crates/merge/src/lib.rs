//! Merging a task's branch with a receipt, and removing its worktree safely.
