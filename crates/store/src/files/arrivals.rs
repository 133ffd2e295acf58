//! Hearing from the kernel of files that arrive in a folder.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use camino::Utf8Path;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::{Bell, LockGuard};

/// Removing the watch is itself an event, and that ends the thread.
struct Watch(Arc<OwnedFd>, i32);

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = inotify::remove_watch(&self.0, self.1);
    }
}

pub(super) fn watch(folder: &Utf8Path, bell: Bell) -> io::Result<LockGuard> {
    let events = Arc::new(inotify::init(CreateFlags::CLOEXEC)?);
    let arrivals = WatchFlags::MOVED_TO | WatchFlags::CLOSE_WRITE;
    let watch = Watch(events.clone(), inotify::add_watch(&events, folder.as_str(), arrivals)?);
    std::thread::Builder::new().spawn(move || {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&events, &mut buffer);
        loop {
            let is_over = match reader.next() {
                Ok(event) => event.events().contains(ReadFlags::IGNORED),
                Err(error) => error != Errno::INTR,
            };
            bell();
            if is_over {
                break;
            }
        }
    })?;
    Ok(Box::new(watch))
}
