//! Whether another repair is worth trying, judged by how a review's findings move.

/// The findings that one repair set out to mend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Round {
    /// Their ids, sorted. Empty if they are not on record.
    pub ids: Vec<String>,
    /// A hash of all that they say.
    pub fingerprint: Option<String>,
    /// A hash of the files to be repaired, as they were reviewed. For the current round, these are
    /// the files of the last repair.
    pub scope_hash: Option<String>,
}

/// The answer, with the word that records give for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convergence {
    /// Whether the repair goes ahead.
    pub goes_on: bool,
    /// Why, such as `findings_changed`.
    pub reason: &'static str,
}

/// Judges the repair that would follow `earlier`, which are all the rounds so far, oldest first.
///
/// Past `limit`, only a continuous loop goes on, and only to findings that it has not met before.
pub fn judge(earlier: &[Round], current: &Round, limit: u32, is_continuous: bool) -> Convergence {
    let go = |reason| Convergence { goes_on: true, reason };
    let stop = |reason| Convergence { goes_on: false, reason };
    if earlier.len() < limit as usize {
        return go("below_limit");
    }
    if !is_continuous {
        return stop("limit_reached");
    }
    let Some(last) = earlier.iter().rfind(|round| !round.ids.is_empty()) else {
        // One round is granted to put findings on record, which a round without any cannot do.
        let goes_on = !current.ids.is_empty();
        return Convergence { goes_on, reason: "legacy_context_unavailable" };
    };
    if current.ids != last.ids {
        let is_known = earlier.iter().any(|round| round.ids == current.ids);
        return if is_known { stop("findings_repeated") } else { go("findings_changed") };
    }
    if current.fingerprint.is_none() || last.fingerprint.is_none() {
        return stop("legacy_context_unavailable");
    }
    if current.fingerprint == last.fingerprint {
        return stop("findings_unchanged");
    }
    if earlier.iter().any(|round| round.fingerprint == current.fingerprint) {
        return stop("findings_repeated");
    }
    match (&last.scope_hash, &current.scope_hash) {
        (Some(before), Some(after)) if before == after => stop("reviewed_target_unchanged"),
        (Some(_), Some(_)) => go("findings_refined"),
        (None, _) | (_, None) => stop("legacy_context_unavailable"),
    }
}
