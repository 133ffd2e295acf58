//! The ways to cut a scene short, each at every write in turn.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use loopgate_core::Digest;

use super::disk::{Change, Disk, Loss};
use super::trace::{Actor, Op, Step};
use super::tree::{Content, Tree};
use super::trial::{Moment, Trial, traced};

/// The exit codes of a panic.
const CRASHED: [i32; 3] = [70, 101, 134];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cut {
    /// SIGKILL, just before the write.
    Kill,
    /// This write finds no space, and the next does.
    NoSpaceOnce,
    /// From this write on, none finds space, not even the error message.
    FullDisk,
    /// On the simulated disk.
    Power,
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kill => "kills",
            Self::NoSpaceOnce => "writes without space",
            Self::FullDisk => "full disks",
            Self::Power => "power cuts",
        })
    }
}

/// How many cuts of each kind were judged.
pub(super) type Counts = BTreeMap<Cut, usize>;

/// Takes one in `one_in` of the things that it is asked about, always the same for one seed.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub(super) seed: u64,
    pub(super) one_in: u64,
}

impl Share {
    pub(super) fn rank(self, name: impl fmt::Display) -> u64 {
        let digest = Digest::of(format!("{} {name}", self.seed));
        digest.as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
    }

    pub(super) fn takes(self, name: impl fmt::Display) -> bool {
        self.rank(name).is_multiple_of(self.one_in)
    }
}

impl Trial<'_> {
    /// About how many cuts there are.
    pub(super) fn size(&self) -> u64 {
        let ours = self.recording.steps.iter().filter(|step| step.place.is_some());
        (2 * ours.count() + self.recording.disk.effects.len() + 1) as u64
    }

    /// Makes every cut of the share, and stops at the first fault.
    pub(super) fn cut(&self, share: Share) -> Result<Counts> {
        let mut counts = Counts::from([(Cut::Power, self.cut_power(&self.recording.disk, share)?)]);
        let (mut judged, mut follows_sync) = (HashSet::new(), false);
        for (number, step) in self.recording.steps.iter().enumerate() {
            let Some(path) = step.path.strip_prefix(self.scene.top.as_str()) else { continue };
            let cuts: &[Cut] = match step.op {
                Op::Write { .. } => &[Cut::Kill, Cut::NoSpaceOnce, Cut::FullDisk],
                Op::Seek(_) | Op::Open { mode: None, truncate: false, .. } => &[],
                Op::Remove | Op::Resize(_) | Op::SetMode(_) => &[Cut::Kill],
                _ => &[Cut::Kill, Cut::NoSpaceOnce],
            };
            // A kill leaves the same files just before a sync and just after it.
            let is_known = std::mem::replace(&mut follows_sync, step.op == Op::Sync);
            let cuts = cuts.iter().filter(|cut| !(is_known && **cut == Cut::Kill));
            for cut in cuts.filter(|cut| share.takes(format!("{cut} {number}"))) {
                let has_met = self.cut_for_real(step, *cut, &mut judged);
                let place = || format!("among the {cut}, at the {} of {}", step.call, path);
                *counts.entry(*cut).or_default() += usize::from(has_met.with_context(place)?);
            }
        }
        Ok(counts)
    }

    /// Tells whether the cut met a write, which it may not if threads took another order.
    fn cut_for_real(
        &self,
        step: &Step,
        cut: Cut,
        judged: &mut HashSet<(Moment, bool, Digest)>,
    ) -> Result<bool> {
        let Some(place) = step.place else { return Ok(false) };
        let fault = match cut {
            Cut::Kill | Cut::Power => format!("signal=KILL:when={}", place.number),
            Cut::NoSpaceOnce => format!("error=ENOSPC:when={}", place.number),
            Cut::FullDisk => format!("error=ENOSPC:when={}+", place.number),
        };
        let mut options = vec![format!("--inject={}:{fault}", step.call)];
        if !place.in_main_thread {
            options.extend(["-f", "--detach-on=execve"].map(String::from));
        }
        let (output, calls) = traced(self.scene, 0, &options)?;
        let met = calls.iter().find(|call| call.name == step.call && call.was_cut());
        if !met.is_some_and(|call| super::trace::is_write_under(call, self.scene.top.as_str())) {
            return Ok(false);
        }
        let moment = match (cut, output.exit_code) {
            (Cut::Kill, _) => Moment::Midway,
            _ if self.in_steps.is_some_and(|it| it.records_errors) => Moment::Failed,
            (_, 0) => Moment::Acknowledged,
            _ => Moment::Failed,
        };
        let told =
            || format!("the command exits with {}\n{}", output.exit_code, output.transcript());
        ensure!(
            !CRASHED.contains(&output.exit_code) || output.exit_code == self.usual_exit(),
            told()
        );
        let left = self.scene.read()?;
        let has_litter = self
            .scene
            .before
            .differences(&left)
            .iter()
            .any(|it| self.rules.paths.never_read.has(it));
        if judged.insert((moment, has_litter, self.fingerprint(&left))) {
            self.judge(&left, moment)
                .map_err(|fault| anyhow!("{fault:#}\nbefore that, {}", told()))?;
        }
        Ok(true)
    }

    /// Judges each different state in which a power cut can leave `disk`, and counts them.
    pub(super) fn cut_power(&self, disk: &Disk, share: Share) -> Result<usize> {
        let (end, mut seen) = (disk.effects.len(), HashSet::new());
        // The end comes first, since it is held to the most.
        for count in (1..=end).rev() {
            let last = &disk.effects[count - 1];
            let is_hidden = self.rules.paths.never_read.has(&last.path);
            let losses = match last.actor {
                _ if count < end && !share.takes(format!("power {count}")) => continue,
                Actor::Other if count < end => continue,
                Actor::Git | Actor::Checkout if count < end && is_hidden => continue,
                Actor::Git
                    if count < end
                        && self.in_steps.is_some_and(|it| it.spares_git_in.has(&last.path)) =>
                {
                    continue;
                }
                Actor::Git if count < end => &[Loss::Nothing][..],
                _ if disk.unsafe_effects(count).is_empty() => &[Loss::Nothing],
                _ => &[
                    Loss::Nothing,
                    Loss::Everything,
                    Loss::Bytes,
                    Loss::Names,
                    Loss::Torn,
                    Loss::Zeros,
                    Loss::Some(share.seed),
                ],
            };
            for loss in losses {
                let left = disk.after(count, *loss);
                if seen.insert(self.fingerprint(&left)) {
                    let moment = if count == end { Moment::Acknowledged } else { Moment::Midway };
                    let is_open = left.open_commits().next().is_some() && *loss == Loss::Nothing;
                    let views = || if is_open { self.check_views(&left) } else { Ok(()) };
                    self.judge(&left, moment).and_then(|()| views()).with_context(|| {
                        let (call, path) = (&last.call, &last.path);
                        format!("a power cut ({loss:?} lost) after {count} of {end}, the {call} of {path}")
                    })?;
                }
            }
        }
        Ok(seen.len())
    }

    fn fingerprint(&self, tree: &Tree) -> Digest {
        let mut paths = self.scene.before.differences(tree);
        paths.retain(|path| !self.rules.paths.never_read.has(path));
        Digest::of_parts(paths.into_iter().flat_map(|path| {
            let (kind, bytes): (&[u8], &[u8]) = match tree.content(path) {
                None => (b"gone", b""),
                Some(Content::Folder) => (b"folder", b""),
                Some(Content::Link(target)) => (b"link", target.as_bytes()),
                Some(Content::File(bytes)) => (b"file", bytes),
            };
            [path.as_bytes(), kind, bytes]
        }))
    }

    /// Breaks the commit in the recording in each way, and fails unless the power cuts find it out.
    pub(super) fn check_self(&self) -> Result<Vec<String>> {
        let (disk, all) = (&self.recording.disk, Share { seed: 0, one_in: 1 });
        self.cut_power(disk, all).context("the commit is broken as it is")?;
        let find = |from: usize, is_wanted: fn(&Change) -> bool, end: &str| {
            let mut effects = disk.effects.iter().enumerate().skip(from);
            let found = effects.find(|(_, it)| is_wanted(&it.change) && it.path.ends_with(end));
            found.map(|(position, _)| position).with_context(|| format!("the commit has no {end}"))
        };
        let is_sync = |change: &Change| matches!(change, Change::Sync(_));
        let record = find(0, |it| matches!(it, Change::Write(..)), ".store/intent")?;
        let record_sync = find(record, is_sync, ".store/intent")?;
        let rename = find(record, |it| matches!(it, Change::Names(both) if both.len() == 2), "")?;
        let retirement = find(rename, |it| matches!(it, Change::Resize(_, 0)), ".store/intent")?;

        let folder = disk.effects[rename].path.rsplit_once('/').map_or("", |(folder, _)| folder);

        let breaks = [
            ("no fsync of a new content", find(record, is_sync, ".staged")?, None),
            ("no fsync of the intent record", record_sync, None),
            ("no fsync of a folder", find(rename, is_sync, folder)?, None),
            ("a rename before the intent record", rename, Some(record)),
            (
                "the intent record emptied before the folders are synced",
                retirement,
                Some(rename + 1),
            ),
        ];
        let mut found = Vec::new();
        for (name, from, to) in breaks {
            let mut broken = disk.clone();
            let effect = broken.effects.remove(from);
            to.into_iter().for_each(|to| broken.effects.insert(to, effect.clone()));
            let fault = self.cut_power(&broken, all).err();
            let fault = fault.with_context(|| format!("a commit with {name} was not found out"))?;
            found.push(format!("{name}, by {fault}"));
        }
        Ok(found)
    }
}
