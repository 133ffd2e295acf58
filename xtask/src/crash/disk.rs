//! A disk that keeps no more than POSIX promises, on which a trace is replayed.
//!
//! A file's bytes are safe once it is synced, and a name once its folder is. Of the rest, any
//! part may be lost, except that the changes to one name keep their order and a rename is whole.
//! What other programs write is not ours to sync, and is safe at once.

use std::collections::{BTreeMap, HashMap, HashSet};

use loopgate_core::Digest;

use super::trace::{Actor, Op, Step};
use super::tree::{Content, Entry, Tree};

type Id = usize;
const TOP: Id = 0;

/// A name in a folder.
type Slot = (Id, String);

#[derive(Clone)]
struct Node {
    entry: Entry,
    names: BTreeMap<String, Id>,
}

#[derive(Clone, Debug)]
pub(super) enum Change {
    /// One atomic change of names. It is safe once the folder of the last is synced.
    Names(Vec<(Slot, Option<Id>)>),
    Write(Id, usize, Vec<u8>),
    Resize(Id, usize),
    Mode(Id, u32),
    Sync(Id),
}

#[derive(Clone, Debug)]
pub(super) struct Effect {
    pub(super) change: Change,
    pub(super) actor: Actor,
    pub(super) call: String,
    /// From the top.
    pub(super) path: String,
}

/// What a power cut does to all that is not yet safe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Loss {
    Nothing,
    Everything,
    Bytes,
    Names,
    /// Only the first half of each write arrives.
    Torn,
    /// Files grow, but hold zeros.
    Zeros,
    /// Each change is kept or lost by this seed.
    Some(u64),
}

#[derive(Clone)]
pub(super) struct Disk {
    /// Every file as it was at the start, or when it was made.
    nodes: Vec<Node>,
    pub(super) effects: Vec<Effect>,
}

impl Disk {
    /// Replays `steps` on `start`, which was the content of the folder `top`.
    pub(super) fn replay(start: &Tree, top: &str, steps: &[Step]) -> Self {
        let mut nodes = vec![Node::new(Content::Folder, 0o755)];
        let mut ids = HashMap::from([("", TOP)]);
        for (path, entry) in &start.0 {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            ids.insert(path, nodes.len());
            nodes[ids[folder]].names.insert(name.into(), ids[path.as_str()]);
            nodes.push(Node { entry: entry.clone(), names: BTreeMap::new() });
        }
        let disk = Self { nodes: nodes.clone(), effects: Vec::new() };
        let mut replay = Replay { disk, live: nodes, top, cursors: HashMap::new() };
        for step in steps {
            if let Some((change, path)) = replay.change(step) {
                apply(&mut replay.live, &change);
                let (actor, call) = (step.actor, step.call.clone());
                replay.disk.effects.push(Effect { change, actor, call, path });
            }
        }
        replay.disk
    }

    /// Which of the first `count` effects are not yet safe, newest first.
    pub(super) fn unsafe_effects(&self, count: usize) -> Vec<usize> {
        let fates = self.survivors(count, |_| false);
        (0..count).rev().filter(|position| fates[*position] == Fate::Lost).collect()
    }

    /// What is on the disk after a power cut that follows the first `count` effects.
    pub(super) fn after(&self, count: usize, loss: Loss) -> Tree {
        let fates = self.survivors(count, |position| {
            let is_name = matches!(self.effects[position].change, Change::Names(_));
            match loss {
                Loss::Nothing | Loss::Torn | Loss::Zeros => true,
                Loss::Everything => false,
                Loss::Bytes => is_name,
                Loss::Names => !is_name,
                Loss::Some(seed) => {
                    Digest::of(format!("{seed} {count} {position}")).as_bytes()[0] < 128
                }
            }
        });
        let mut nodes = self.nodes.clone();
        for (effect, fate) in self.effects.iter().zip(fates) {
            match (fate, &effect.change, loss) {
                (Fate::Lost, ..) => {}
                (Fate::Lucky, Change::Write(id, at, bytes), Loss::Torn) => {
                    apply(&mut nodes, &Change::Write(*id, *at, bytes[..bytes.len() / 2].to_vec()));
                }
                (Fate::Lucky, Change::Write(id, at, bytes), Loss::Zeros) => {
                    apply(&mut nodes, &Change::Write(*id, at + bytes.len(), Vec::new()));
                }
                (Fate::Lucky | Fate::Safe, change, _) => apply(&mut nodes, change),
            }
        }
        let (mut tree, mut folders) = (Tree::default(), vec![(String::new(), TOP)]);
        while let Some((prefix, folder)) = folders.pop() {
            for (name, id) in &nodes[folder].names {
                tree.0.insert(format!("{prefix}{name}"), nodes[*id].entry.clone());
                if !nodes[*id].names.is_empty() {
                    folders.push((format!("{prefix}{name}/"), *id));
                }
            }
        }
        tree
    }

    fn survivors(&self, count: usize, is_lucky: impl Fn(usize) -> bool) -> Vec<Fate> {
        let (mut synced, mut built_on) = (HashSet::new(), HashSet::new());
        let mut fates = vec![Fate::Lost; count];
        for (position, effect) in self.effects[..count].iter().enumerate().rev() {
            let (home, slots) = match &effect.change {
                Change::Sync(id) => {
                    synced.insert(*id);
                    (*id, &[][..])
                }
                Change::Names(slots) => (slots.last().map_or(TOP, |(slot, _)| slot.0), &slots[..]),
                Change::Write(id, ..) | Change::Resize(id, _) | Change::Mode(id, _) => {
                    (*id, &[][..])
                }
            };
            if matches!(effect.actor, Actor::Git | Actor::Other)
                || synced.contains(&home)
                || slots.iter().any(|(slot, _)| built_on.contains(slot))
            {
                fates[position] = Fate::Safe;
            } else if is_lucky(position) {
                fates[position] = Fate::Lucky;
            } else {
                continue;
            }
            built_on.extend(slots.iter().map(|(slot, _)| slot));
        }
        fates
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Safe,
    Lucky,
    Lost,
}

impl Node {
    fn new(content: Content, mode: u32) -> Self {
        Self { entry: Entry { content, mode, modified: None }, names: BTreeMap::new() }
    }
}

fn apply(nodes: &mut [Node], change: &Change) {
    let mut edit = |id: Id, edit: &dyn Fn(&mut Vec<u8>)| {
        nodes[id].entry.modified = None;
        if let Content::File(bytes) = &mut nodes[id].entry.content {
            edit(bytes);
        }
    };
    match change {
        Change::Write(id, at, new) => edit(*id, &|bytes| {
            bytes.resize(bytes.len().max(at + new.len()), 0);
            bytes[*at..at + new.len()].copy_from_slice(new);
        }),
        Change::Resize(id, len) => edit(*id, &|bytes| bytes.resize(*len, 0)),
        Change::Mode(id, mode) => nodes[*id].entry.mode = *mode,
        Change::Names(slots) => {
            for ((folder, name), id) in slots {
                nodes[*folder].entry.modified = None;
                nodes[*folder].names.remove(name);
                nodes[*folder].names.extend(id.map(|id| (name.clone(), id)));
            }
        }
        Change::Sync(_) => {}
    }
}

/// Turns steps, which name paths, into changes, which name files.
struct Replay<'a> {
    disk: Disk,
    live: Vec<Node>,
    top: &'a str,
    /// Where the next write to a file goes; `None` is its end.
    cursors: HashMap<Id, Option<usize>>,
}

impl Replay<'_> {
    /// Nothing for a step that changes nothing, or that lies outside the top folder.
    fn change(&mut self, step: &Step) -> Option<(Change, String)> {
        if step.path == self.top && step.op == Op::Sync {
            return Some((Change::Sync(TOP), String::new()));
        }
        let (slot, path) = self.find(&step.path)?;
        let found = self.at(&slot);
        let name = |id| Change::Names(vec![(slot.clone(), id)]);
        let change = match &step.op {
            Op::Open { mode, truncate, append } => {
                let new = || Some(Node::new(Content::File(Vec::new()), (*mode)? & 0o755));
                let id = found.or_else(|| Some(self.add(new()?)))?;
                self.cursors.insert(id, (!append).then_some(0));
                if found.is_some() {
                    truncate.then_some(Change::Resize(id, 0))?
                } else {
                    name(Some(id))
                }
            }
            Op::Write { bytes, at } => {
                let Content::File(old) = &self.live[found?].entry.content else { return None };
                let cursor = self.cursors.entry(found?).or_default();
                let start = at.or(*cursor).unwrap_or(old.len());
                *cursor = cursor.map(|now| if at.is_some() { now } else { now + bytes.len() });
                Change::Write(found?, start, bytes.clone())
            }
            Op::Seek(to) => {
                *self.cursors.get_mut(&found?)?.as_mut()? = *to;
                return None;
            }
            Op::Resize(len) => Change::Resize(found?, *len),
            Op::SetMode(mode) => Change::Mode(found?, *mode),
            Op::Sync => Change::Sync(found?),
            Op::MakeFolder => name(Some(self.add(Node::new(Content::Folder, 0o755)))),
            Op::Symlink { target } => {
                name(Some(self.add(Node::new(Content::Link(target.clone()), 0o777))))
            }
            Op::Link { from } => name(self.at(&self.find(from)?.0)),
            Op::Remove => name(None),
            Op::Rename { from } => {
                let (from, _) = self.find(from)?;
                let id = self.at(&from);
                Change::Names(vec![(from, None), (slot, id)])
            }
        };
        Some((change, path))
    }

    fn add(&mut self, node: Node) -> Id {
        self.disk.nodes.push(node.clone());
        self.live.push(node);
        self.live.len() - 1
    }

    fn at(&self, (folder, name): &Slot) -> Option<Id> {
        self.live[*folder].names.get(name).copied()
    }

    /// The slot that an absolute path leads to, and its plain path from the top.
    fn find(&self, path: &str) -> Option<(Slot, String)> {
        let inside = path.strip_prefix(self.top)?.strip_prefix('/')?;
        let parts: Vec<_> = inside.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let (name, folders) = parts.split_last()?;
        let (mut ids, mut plain) = (vec![TOP], Vec::new());
        for (position, part) in folders.iter().enumerate() {
            if *part == ".." {
                ids.pop().zip(plain.pop())?;
                continue;
            }
            let id = *self.live[*ids.last()?].names.get(*part)?;
            if let Content::Link(target) = &self.live[id].entry.content {
                let here = format!("{}/{}/", self.top, plain.join("/"));
                let base = if target.starts_with('/') { "" } else { &here };
                return self.find(&format!("{base}{target}/{}", parts[position + 1..].join("/")));
            }
            ids.push(id);
            plain.push(*part);
        }
        plain.push(name);
        Some(((*ids.last()?, (*name).to_owned()), plain.join("/")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `a` holds after each kind of loss, once `new` was written as `b` and `more` was done.
    fn outcomes(more: Vec<(&str, Op)>) -> [String; 6] {
        let old = Entry { content: Content::File(b"old".to_vec()), mode: 0o644, modified: None };
        let begin = [
            ("/top/b", Op::Open { mode: Some(0o644), truncate: false, append: false }),
            ("/top/b", Op::Write { bytes: b"new!".to_vec(), at: None }),
        ];
        let step = |(path, op): (&str, Op)| Step {
            actor: Actor::Engine,
            path: path.into(),
            op,
            call: String::new(),
            place: None,
        };
        let steps: Vec<_> = begin.into_iter().chain(more).map(step).collect();
        let disk = Disk::replay(&Tree([("a".into(), old)].into()), "/top", &steps);
        [Loss::Nothing, Loss::Everything, Loss::Bytes, Loss::Names, Loss::Torn, Loss::Zeros].map(
            |loss| match disk.after(disk.effects.len(), loss).content("a") {
                Some(Content::File(bytes)) => String::from_utf8(bytes.clone()).unwrap(),
                other => panic!("{other:?}"),
            },
        )
    }

    #[test]
    fn only_what_was_synced_is_safe() {
        let rename = || ("/top/./a", Op::Rename { from: "/top/b".into() });
        let (file, folder) = (|| ("/top/b", Op::Sync), ("/top", Op::Sync));
        assert_eq!(outcomes(vec![rename()]), ["new!", "old", "", "old", "ne", "\0\0\0\0"]);
        assert_eq!(
            outcomes(vec![file(), rename()]),
            ["new!", "old", "new!", "old", "new!", "new!"]
        );
        assert_eq!(outcomes(vec![file(), rename(), folder]), ["new!"; 6]);
    }
}
