//! The bound on what reading one line may cost.
//!
//! Nested `eval`s, braces and `find -exec` multiply, so a short line can stand for any amount of
//! work. A hook that ran out of memory on one would let the call through.

/// Parsing a byte costs about as much as copying so many.
pub(super) const PARSING: usize = 64;

/// The bytes that may still be copied. Once a request is turned down, all are.
pub(super) struct Room(Option<usize>);

impl Room {
    /// Enough for `line` inside a few shells.
    pub(super) fn for_line(line: &str) -> Self {
        Self(Some(((1 << 20) + 6 * PARSING * line.len()).min(160 << 20)))
    }

    pub(super) fn take(&mut self, bytes: usize) -> Option<()> {
        self.0 = self.0?.checked_sub(bytes);
        self.0.map(drop)
    }
}
