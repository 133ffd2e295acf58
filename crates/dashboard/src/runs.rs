//! The workspace's taskplane runs.

use camino::Utf8Path;
use loopgate_core::Timestamp;
use loopgate_plane::Home;

use crate::{Findings, Run};

pub(crate) fn survey(_root: &Utf8Path, _home: Option<&Home>, _now: Timestamp) -> Findings<Run> {
    Findings::default()
}
