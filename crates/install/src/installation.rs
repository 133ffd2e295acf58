//! Installing, upgrading and uninstalling, which differ only in what is wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{Name, sha256};
use loopgate_setup::write_user_file;
use loopgate_store::{Store, StoreError};

use crate::block::Split;
use crate::{InstallError, Manifest, Part, Place, Programs, Result, Setup, Systemd, part, render};

/// What a workspace should come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The setup is in place, and nothing is left of an earlier one.
    Installed,
    /// Only the queue's records and the preflight spec are left.
    Removed,
}

/// A workspace, compared with what it should come to. Only [`Self::apply`] writes.
#[derive(Debug)]
pub struct Installation<'a> {
    setup: &'a Setup,
    programs: &'a Programs,
    systemd: &'a Systemd,
    goal: Goal,
    earlier_queue: Option<Name>,
    parts: Vec<Part>,
}

impl<'a> Installation<'a> {
    /// Reads every place that is in the manifest or is wanted.
    pub fn survey(
        setup: &'a Setup,
        programs: &'a Programs,
        systemd: &'a Systemd,
        goal: Goal,
    ) -> Result<Self> {
        let manifest = Manifest::find(&setup.root, setup.host)?;
        let mut recorded: BTreeMap<_, _> =
            manifest.iter().flat_map(|manifest| manifest.records(&setup.root)).collect();
        let mut wanted = match goal {
            Goal::Installed => BTreeMap::from_iter(render::contents(setup, programs, systemd)),
            Goal::Removed => BTreeMap::new(),
        };
        let places: BTreeSet<_> = recorded.keys().chain(wanted.keys()).cloned().collect();
        let parts = (places.into_iter())
            .map(|place| {
                let (recorded, wanted) = (recorded.remove(&place), wanted.remove(&place));
                Ok(Part { found: digest(setup, &place)?, place, recorded, wanted })
            })
            .collect::<Result<_>>()?;
        let earlier_queue = manifest.map(|manifest| manifest.queue);
        Ok(Self { setup, programs, systemd, goal, earlier_queue, parts })
    }

    /// All that is installed, or would be.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The files that only `force` would change.
    pub fn edited(&self) -> Vec<Utf8PathBuf> {
        part::edited(&self.parts)
    }

    /// Reaches the goal. If this fails halfway, a repeat finishes it.
    pub fn apply(&self, force: bool) -> Result<()> {
        let Self { setup, programs, systemd, .. } = self;
        if let Some(other) = self.earlier_queue.as_ref().filter(|q| !force && **q != setup.queue) {
            return Err(InstallError::OtherQueue(other.clone()));
        }
        let changes = part::changes(&self.parts, force)?;
        let systemctl = || setup.call(&systemd.program).args(["--user"]);

        // systemd can disable a timer only while its file exists.
        let leaving = changes.iter().filter(|part| part.wanted.is_none());
        for timer in leaving.filter_map(|part| part.place.unit()).filter(|u| u.ends_with(".timer"))
        {
            systemctl().args(["disable", "--now", timer]).text()?;
        }
        changes.iter().try_for_each(|part| change(setup, part))?;
        match self.goal {
            Goal::Installed => {
                Manifest::write(setup, systemd, &self.parts, Store::in_folder(&setup.root).now())?;
                setup.call(&programs.cli).args(["init"]).text()?;
                systemctl().args(["daemon-reload"]).text()?;
                systemctl().args(["enable", "--now", &setup.timer()]).text().map(drop)
            }
            Goal::Removed => {
                systemctl().args(["daemon-reload"]).text()?;
                remove(&setup.root.join(Manifest::path(setup.host)))
            }
        }
    }
}

fn digest(setup: &Setup, place: &Place) -> Result<Option<String>> {
    let path = setup.root.join(place.path());
    match place {
        Place::File(_) | Place::Unit(_) => Ok(if_present(&path, fs::read(&path))?.map(sha256)),
        Place::Block(_) => with_split(setup, &path, |split| split.block().map(sha256)),
    }
}

fn change(setup: &Setup, part: &Part) -> Result<()> {
    let path = setup.root.join(part.place.path());
    match (&part.place, part.wanted.as_deref()) {
        (Place::Block(_), block) => {
            write(&path, &with_split(setup, &path, |split| split.with(block))?)
        }
        (Place::File(_) | Place::Unit(_), Some(content)) => write(&path, content),
        (Place::File(_) | Place::Unit(_), None) => remove(&path),
    }
}

fn with_split<T>(setup: &Setup, path: &Utf8Path, look: impl FnOnce(Split<'_>) -> T) -> Result<T> {
    let text = if_present(path, fs::read_to_string(path))?.unwrap_or_default();
    Split::of(setup.host, &text).map(look).ok_or_else(|| InstallError::OpenBlock(path.into()))
}

fn if_present<T>(path: &Utf8Path, read: io::Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok(Some(read.map_err(StoreError::io("read", path))?)),
    }
}

fn write(path: &Utf8Path, content: &str) -> Result<()> {
    Ok(write_user_file(path, content, content.starts_with("#!").then_some(0o755))?)
}

fn remove(path: &Utf8Path) -> Result<()> {
    Ok(loopgate_store::durable::remove_file(path)?)
}
