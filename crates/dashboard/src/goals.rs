//! The workspace's OSpec goals.

use camino::Utf8Path;
use loopgate_core::Timestamp;

use crate::{Findings, Goal};

pub(crate) fn survey(_root: &Utf8Path, _now: Timestamp) -> Findings<Goal> {
    Findings::default()
}
