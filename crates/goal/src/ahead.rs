//! Work that another core does while a tick reads its own files.

use std::cell::Cell;
use std::thread::{self, JoinHandle};

/// An answer that may be under way. Whoever finds none works it out for themselves.
pub(crate) struct Ahead<T>(Cell<Option<JoinHandle<T>>>);

impl<T> Default for Ahead<T> {
    fn default() -> Self {
        Self(Cell::new(None))
    }
}

impl<T: Send + 'static> Ahead<T> {
    pub(crate) fn begin(&self, work: impl FnOnce() -> T + Send + 'static) {
        self.0.set(thread::Builder::new().spawn(work).ok());
    }
}

impl<T> Ahead<T> {
    /// Waits for the answer, which is given once.
    pub(crate) fn answer(&self) -> Option<T> {
        self.0.take()?.join().ok()
    }
}

/// The work does not outlive the command.
impl<T> Drop for Ahead<T> {
    fn drop(&mut self) {
        self.answer();
    }
}
