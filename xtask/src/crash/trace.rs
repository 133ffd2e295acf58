//! What a command and its children did to files, read from their system calls.

use std::collections::HashMap;

use super::strace::{Call, bytes, path_of, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Actor {
    /// One of our programs.
    Engine,
    /// The git that changes the user's files for us.
    Checkout,
    /// Any other git that we started.
    Git,
    /// A worker, a check or a notifier.
    Other,
}

#[derive(Debug, PartialEq)]
pub(super) enum Op {
    /// Opens it for writing. With a mode, it is created if need be.
    Open {
        mode: Option<u32>,
        truncate: bool,
        append: bool,
    },
    Write {
        bytes: Vec<u8>,
        at: Option<usize>,
    },
    Seek(usize),
    Resize(usize),
    SetMode(u32),
    MakeFolder,
    Symlink {
        target: String,
    },
    Link {
        from: String,
    },
    Rename {
        from: String,
    },
    Remove,
    Sync,
}

/// One operation that succeeded. Paths are absolute.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) actor: Actor,
    pub(super) path: String,
    pub(super) op: Op,
    pub(super) call: String,
    /// Where strace can find this call again, unless a child made it.
    pub(super) place: Option<Place>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) in_main_thread: bool,
    /// Its number among that thread's calls of the same name.
    pub(super) number: usize,
}

#[derive(Clone)]
struct Thread {
    actor: Actor,
    folder: String,
    is_child: bool,
    counts: HashMap<String, usize>,
}

/// The steps of a command that began in `folder`. `is_ours` knows our programs by their file names.
pub(super) fn steps(calls: &[Call], folder: &str, is_ours: &dyn Fn(&str) -> bool) -> Vec<Step> {
    // A child's first calls may be logged before the call that made it.
    let births: HashMap<_, _> = (calls.iter())
        .filter(|call| matches!(call.name.as_str(), "fork" | "vfork" | "clone" | "clone3"))
        .filter_map(|call| Some((call.value()? as u32, call)))
        .collect();
    let first =
        Thread { actor: Actor::Engine, folder: folder.into(), is_child: false, counts: [].into() };
    let (mut threads, mut steps) = (HashMap::<u32, Thread>::new(), Vec::new());
    for call in calls {
        let mut thread = threads.remove(&call.thread).unwrap_or_else(|| {
            let Some(birth) = births.get(&call.thread) else { return first.clone() };
            let parent = threads.get(&birth.thread).unwrap_or(&first);
            let is_thread = birth.arguments.iter().any(|it| it.contains("CLONE_THREAD"));
            Thread { is_child: parent.is_child || !is_thread, counts: [].into(), ..parent.clone() }
        });
        let number = *thread.counts.entry(call.name.clone()).and_modify(|n| *n += 1).or_insert(1);
        if let Some(value) = call.value() {
            thread.follow(call, is_ours);
            let place = Place { in_main_thread: !births.contains_key(&call.thread), number };
            steps.extend(operation(call, value, &thread.folder).map(|(path, op)| Step {
                actor: match thread.actor {
                    Actor::Checkout if path.contains("/.git/") => Actor::Git,
                    actor => actor,
                },
                path,
                op,
                call: call.name.clone(),
                place: (!thread.is_child).then_some(place),
            }));
        }
        threads.insert(call.thread, thread);
    }
    steps
}

impl Thread {
    fn follow(&mut self, call: &Call, is_ours: &dyn Fn(&str) -> bool) {
        match call.name.as_str() {
            "chdir" => self.folder = join(&self.folder, call.argument(0)),
            "fchdir" => self.folder = path_of(call.argument(0)).unwrap_or_default(),
            "execve" => {
                let program = text(call.argument(0));
                let mut words = call.argument(1).split(", ").map(text);
                self.actor = match (program.rsplit('/').next().unwrap_or_default(), self.actor) {
                    (name, _) if is_ours(name) => Actor::Engine,
                    ("git", Actor::Engine) if words.any(|it| it == "apply" || it == "merge") => {
                        Actor::Checkout
                    }
                    ("git", Actor::Engine | Actor::Git | Actor::Checkout) => Actor::Git,
                    _ => Actor::Other,
                };
            }
            _ => {}
        }
    }
}

fn join(folder: &str, argument: &str) -> String {
    let path = text(argument);
    if path.starts_with('/') { path } else { format!("{folder}/{path}") }
}

fn operation(call: &Call, value: usize, folder: &str) -> Option<(String, Op)> {
    let file = || path_of(call.argument(0));
    let named = |position| join(folder, call.argument(position));
    let at = |position| Some(join(&path_of(call.argument(position))?, call.argument(position + 1)));
    let mode = |position| u32::from_str_radix(call.argument(position), 8).ok();
    let number = |position| call.argument(position).parse().ok();
    let written = || bytes(call.argument(1)).get(..value).map(<[u8]>::to_vec);
    let open = |flags: &str, mode| {
        let (truncate, append) = (flags.contains("O_TRUNC"), flags.contains("O_APPEND"));
        let writes = !flags.contains("O_RDONLY") || flags.contains("O_CREAT");
        Some((path_of(&call.result).filter(|_| writes)?, Op::Open { mode, truncate, append }))
    };
    Some(match call.name.as_str() {
        "open" => open(call.argument(1), mode(2))?,
        "openat" => open(call.argument(2), mode(3))?,
        "creat" => open("O_TRUNC", mode(1))?,
        "write" | "writev" => (file()?, Op::Write { bytes: written()?, at: None }),
        "pwrite64" => (file()?, Op::Write { bytes: written()?, at: number(3) }),
        "lseek" => (file()?, Op::Seek(value)),
        "ftruncate" => (file()?, Op::Resize(number(1)?)),
        "fsync" | "fdatasync" => (file()?, Op::Sync),
        "fchmod" => (file()?, Op::SetMode(mode(1)?)),
        "chmod" => (named(0), Op::SetMode(mode(1)?)),
        "fchmodat" => (at(0)?, Op::SetMode(mode(2)?)),
        "mkdir" => (named(0), Op::MakeFolder),
        "mkdirat" => (at(0)?, Op::MakeFolder),
        "unlink" | "rmdir" => (named(0), Op::Remove),
        "unlinkat" => (at(0)?, Op::Remove),
        "rename" => (named(1), Op::Rename { from: named(0) }),
        "renameat" | "renameat2" => (at(2)?, Op::Rename { from: at(0)? }),
        "link" => (named(1), Op::Link { from: named(0) }),
        "linkat" => (at(2)?, Op::Link { from: at(0)? }),
        "symlink" => (named(1), Op::Symlink { target: text(call.argument(0)) }),
        "symlinkat" => (at(1)?, Op::Symlink { target: text(call.argument(0)) }),
        _ => return None,
    })
}

/// Whether a call that was cut short would have changed something in the folder `top`.
pub(super) fn is_write_under(call: &Call, top: &str) -> bool {
    let mut arguments = call.arguments.iter();
    !arguments.clone().any(|flags| flags.contains("O_RDONLY"))
        && arguments.any(|path| text(path).starts_with(top))
}
