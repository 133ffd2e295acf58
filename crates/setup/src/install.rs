//! Installs a kit and takes it out. Everything is read and judged before anything is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{RelPath, json, sha256};
use loopgate_store::{StoreError, local};
use serde::Serialize;

use crate::exclude::Exclude;
use crate::receipt::Receipt;
use crate::{Kit, Result, SetupError, Site, Standing, disk};

loopgate_core::words! {
    /// What happened to a file.
    pub enum Action {
        /// It is new.
        Created = "created",
        /// It has another text.
        Updated = "updated",
        /// It is gone.
        Removed = "removed",
        /// It was as it should be.
        Unchanged = "unchanged",
        /// A person wrote or changed it, so it was left alone.
        Kept = "kept",
    }
}

/// One file of an install or an undo.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// The file.
    pub path: Utf8PathBuf,
    /// What happened to it.
    pub action: Action,
    #[serde(skip)]
    text: Option<String>,
}

impl Change {
    fn between(path: Utf8PathBuf, old: Option<&str>, text: Option<String>) -> Self {
        let action = match (old, text.as_deref()) {
            (old, new) if old == new => Action::Unchanged,
            (None, _) => Action::Created,
            (_, None) => Action::Removed,
            (Some(_), Some(_)) => Action::Updated,
        };
        Self { path, action, text }
    }

    fn apply(&self) -> Result<()> {
        match self.action {
            Action::Created | Action::Updated | Action::Removed => {
                disk::put(&self.path, self.text.as_deref())
            }
            Action::Unchanged | Action::Kept => Ok(()),
        }
    }
}

impl Site {
    /// Adds the kit's hooks and skill, or brings them up to date. A repeat writes nothing.
    pub fn install(&self, kit: &Kit) -> Result<Vec<Change>> {
        let _lock = disk::lock(&self.root)?;
        let (path, receipt_path) = (self.settings(), self.receipt(kit));
        let earlier = Receipt::read(&receipt_path)?;
        let mut receipt = earlier.clone().unwrap_or_default();

        let old = disk::read(&path)?;
        let merged = receipt.settings.merge(&self.layout, old.as_deref(), kit.hooks);
        let merged = merged.map_err(SetupError::unreadable(&path))?;
        let mut changes = vec![Change::between(path, old.as_deref(), merged)];
        changes.extend(self.skill_changes(kit, kit.files, &mut receipt)?);

        let exclude = self.exclude()?;
        let created = changes.iter().filter(|change| change.action == Action::Created);
        for file in created.map(|change| &change.path).chain([&receipt_path]) {
            let missing = file.ancestors().skip(1).take_while(|folder| !folder.exists());
            receipt.folders.extend(missing.map(|folder| self.relative(folder).to_owned()));
            receipt.excluded.extend(exclude.as_ref().and_then(|list| list.missing_line(file)));
        }
        changes.extend(exclude.and_then(|list| exclusion(list.with(&receipt.excluded), list)));

        if earlier.as_ref() != Some(&receipt) {
            local::write(&receipt_path, &json::render(&receipt))?;
        }
        changes.iter().try_for_each(Change::apply)?;
        Ok(changes)
    }

    /// Takes out what installs of the kit added, but for files that were edited since.
    pub fn undo(&self, kit: &Kit) -> Result<Vec<Change>> {
        let _lock = disk::lock(&self.root)?;
        let (path, receipt_path) = (self.settings(), self.receipt(kit));
        let Some(mut receipt) = Receipt::read(&receipt_path)? else { return Ok(Vec::new()) };

        let mut changes = Vec::new();
        if let Some(old) = disk::read(&path)? {
            let rest = receipt.settings.take_back(&self.layout, &old);
            let rest = rest.map_err(SetupError::unreadable(&path))?;
            changes.push(Change::between(path, Some(&old), rest));
        }
        changes.extend(self.skill_changes(kit, &[], &mut receipt)?);
        let exclude = self.exclude()?;
        changes.extend(exclude.and_then(|list| exclusion(list.without(&receipt.excluded), list)));

        changes.iter().try_for_each(Change::apply)?;
        disk::put(&receipt_path, None)?;
        // Only folders above our own files, whatever the receipt says.
        let skill = receipt.files.keys().map(|name| self.skill(kit).join(name.as_str()));
        let files: Vec<_> = skill.chain([receipt_path]).collect();
        let folders: BTreeSet<_> = files.iter().flat_map(|file| file.ancestors()).collect();
        for folder in folders.into_iter().rev() {
            if receipt.folders.contains(self.relative(folder)) {
                // This fails for a folder that holds something else by now, and so must stay.
                fs::remove_dir(folder).ok();
            }
        }
        Ok(changes)
    }

    /// What gives the skill exactly these files, as far as no edit is lost by it.
    fn skill_changes(
        &self,
        kit: &Kit,
        files: &[(&str, &str)],
        receipt: &mut Receipt,
    ) -> Result<Vec<Change>> {
        let mut wanted: BTreeMap<_, _> = receipt.files.keys().map(|n| (n.clone(), None)).collect();
        wanted
            .extend(files.iter().map(|(name, text)| (RelPath::default().join(name), Some(*text))));

        let mut changes = Vec::new();
        for (name, text) in wanted {
            let path = self.skill(kit).join(name.as_str());
            let (found, digest) = (digest_of(&path)?, text.map(sha256));
            let recorded = receipt.files.get(&name).into_iter().flatten();
            let action = match (Standing::of(found.as_ref(), digest.as_ref(), recorded), text) {
                (Standing::Missing, None) => continue,
                (Standing::Missing, Some(_)) => Action::Created,
                (Standing::Current, _) => Action::Unchanged,
                (Standing::Outdated, Some(_)) => Action::Updated,
                (Standing::Outdated, None) => Action::Removed,
                (Standing::Edited, _) => Action::Kept,
            };
            if matches!(action, Action::Created | Action::Updated) {
                receipt.files.entry(name).or_default().extend(digest);
            }
            changes.push(Change { path, action, text: text.map(str::to_owned) });
        }
        Ok(changes)
    }

    fn exclude(&self) -> Result<Option<Exclude>> {
        if self.is_project { Exclude::around(&self.root) } else { Ok(None) }
    }

    /// So that the receipt holds when the project is moved.
    fn relative<'a>(&self, path: &'a Utf8Path) -> &'a Utf8Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

fn exclusion(text: Option<String>, list: Exclude) -> Option<Change> {
    text.is_some().then_some(Change { path: list.path, action: Action::Updated, text })
}

/// Saving a file with other line endings is no edit. What is not text has a digest that none has.
fn digest_of(path: &Utf8Path) -> Result<Option<String>> {
    match (path.exists() || path.is_symlink()).then(|| local::read_text(path)).transpose() {
        Err(StoreError::Damaged { .. }) => Ok(Some(String::new())),
        text => Ok(text?.map(sha256)),
    }
}
