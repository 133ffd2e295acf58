//! The move to the archive.
//!
//! First the plan is committed. Then the folders are renamed, and one transaction rewrites their
//! files and drops the plan. Whoever opens the project for writing and finds a plan finishes it.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use loopgate_core::json::Unknown;
use loopgate_core::{RelPath, Timestamp, sha256};
use loopgate_papers::{Document, locale_order};
use loopgate_store::{StoreError, Transaction, View, durable, local};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::desk::render;
use crate::project::CACHE_FOLDER;
use crate::state::STATE;
use crate::{ChangeState, Desk, Error, Project, Result, links, refuse};

const FORCED_RECORD: &str = "artifacts/agents/force-archive.json";
const BRAINSTORMS: &str = ".ospec/brainstorms";

/// A user's decision to archive a change that is not ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Forced {
    /// Why, in their words.
    pub reason: String,
    /// What stood in the way.
    pub obstacles: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ForcedRecord<'a> {
    version: &'a str,
    feature: &'a str,
    archived_at: Timestamp,
    previous_status: &'a str,
    #[serde(flatten)]
    forced: &'a Forced,
}

/// An archive that has been decided.
#[derive(Serialize, Deserialize)]
pub(crate) struct Move {
    from: RelPath,
    to: RelPath,
    /// The names of the brainstorms that go along.
    brainstorms: BTreeSet<String>,
    /// The hash of the state that was judged.
    state_hash: Option<String>,
    forced: Option<Forced>,
}

fn plan_path() -> RelPath {
    RelPath::default().join(CACHE_FOLDER).json("archiving")
}

/// The Markdown files below `folder`, each with its path from there. Links to files are left alone.
fn pages(project: &Project, folder: &RelPath) -> Result<Vec<(RelPath, String)>> {
    let (top, mut pages) = (project.root().join(folder.as_str()), Vec::new());
    for entry in WalkDir::new(&top) {
        let entry = entry.map_err(|error| StoreError::io("list", folder)(error.into()))?;
        let inside =
            entry.path().strip_prefix(&top).ok().and_then(|path| path.to_str()?.parse().ok());
        if entry.file_type().is_file() && entry.path().extension().is_some_and(|it| it == "md") {
            let bytes = std::fs::read(entry.path())
                .map_err(StoreError::io("read", entry.path().display()))?;
            pages.extend(inside.zip(String::from_utf8(bytes).ok()));
        }
    }
    Ok(pages)
}

impl Desk {
    /// Commits, and moves the change to the archive. The caller has applied the gates.
    pub fn archive(mut self, forced: Option<Forced>) -> Result<Utf8PathBuf> {
        if let Some(misplacement) = self.misplacement() {
            refuse!("{misplacement}");
        }
        let (project, from) = (self.change.project.clone(), self.change.folder.clone());
        if self.transaction.committed().bytes(&from.join(STATE))? != self.first_state {
            return Err(Error::Disturbed);
        }
        let (to, brainstorms) = (self.free_place()?, self.brainstorms()?);
        let state_hash = self.bytes(STATE)?.map(sha256);
        self.transaction
            .put(plan_path(), &Move { from, to: to.clone(), brainstorms, state_hash, forced });
        self.commit()?;
        // Another writer may have come between, and finished it.
        project.finish_archive()?;
        if project.root().join(to.as_str()).exists() {
            Ok(to.as_str().into())
        } else {
            Err(Error::Disturbed)
        }
    }

    fn free_place(&self) -> Result<RelPath> {
        let (project, name, day) = (&self.change.project, self.change.name(), self.today());
        let leaf = match project.archives_by_day() {
            true => format!("{}/{day}/{name}", &day[..day.len() - 3]),
            false => format!("{day}-{name}"),
        };
        let archive = project.managed("changes/archived");
        let (mut place, mut copy) = (archive.join(&leaf), 1);
        while project.root().join(place.as_str()).symlink_metadata().is_ok() {
            copy += 1;
            place = archive.join(format_args!("{leaf}-{copy}"));
        }
        Ok(place)
    }

    /// Those that name this change, and those that name none but bear its name or are linked from it.
    fn brainstorms(&self) -> Result<BTreeSet<String>> {
        let (all, change) = (RelPath::default().join(BRAINSTORMS), &self.change);
        let pages = pages(&change.project, &change.folder)?;
        let folder_of = |page: &RelPath| change.folder.join(page).parent().unwrap_or_default();
        let linked: Vec<_> =
            pages.iter().flat_map(|(page, text)| links::targets(text, &folder_of(page))).collect();
        let mut ours = BTreeSet::new();
        for name in self.transaction.entries(&all)? {
            let path = all.join(&name);
            let record = self.transaction.get::<Unknown>(&path.json("brainstorm")).ok().flatten();
            let owner = record.and_then(|record| record.get::<String>("changeName").ok().flatten());
            let is_linked = || {
                linked.iter().any(|target| camino::Utf8Path::new(target).starts_with(path.as_str()))
            };
            let is_ours = owner.map_or_else(
                || name == change.name() || is_linked(),
                |owner| owner == change.name(),
            );
            let is_folder = change.project.root().join(path.as_str()).is_dir();
            if is_ours && is_folder && !self.exists(&format!("artifacts/brainstorm/{name}"))? {
                ours.insert(name);
            }
        }
        Ok(ours)
    }
}

impl Project {
    /// The folder of the change whose archive was cut short, if there is one.
    pub fn unfinished_archive(&self) -> Result<Option<RelPath>> {
        Ok(Move::recorded(&*self.rehearse()?)?.map(|moving| moving.from))
    }

    /// Finishes that archive, and tells where the change went.
    pub fn finish_archive(&self) -> Result<Option<RelPath>> {
        let transaction = self.lock()?;
        let Some(moving) = Move::recorded(&transaction)? else { return Ok(None) };
        moving.finish(self, transaction).map(|()| Some(moving.to))
    }
}

impl Move {
    pub(crate) fn recorded(view: &View) -> Result<Option<Self>> {
        Ok(view.get(&plan_path())?)
    }

    fn moves(&self) -> Vec<(RelPath, RelPath)> {
        let (all, kept) =
            (RelPath::default().join(BRAINSTORMS), self.to.join("artifacts/brainstorm"));
        let brainstorms = self.brainstorms.iter().map(|name| (all.join(name), kept.join(name)));
        std::iter::once((self.from.clone(), self.to.clone())).chain(brainstorms).collect()
    }

    /// Carries it out, or else moves everything back. Either way the plan is dropped.
    pub(crate) fn finish(&self, project: &Project, mut transaction: Transaction) -> Result<()> {
        let moves = self.moves();
        let Err(error) = self.stage(project, &mut transaction, &moves) else {
            transaction.delete(plan_path());
            return Ok(transaction.commit()?);
        };
        for (from, to) in moves.iter().rev() {
            if matches!(transaction.modified(to), Ok(Some(_)))
                && !transaction.committed().exists(from)?
            {
                transaction.rename_at_once(to, from)?;
            }
        }
        // Removed while the lock is held, so that no other writer takes it up.
        durable::remove_file(project.root().join(plan_path().as_str()))?;
        Err(error)
    }

    fn stage(
        &self,
        project: &Project,
        transaction: &mut Transaction,
        moves: &[(RelPath, RelPath)],
    ) -> Result<()> {
        let is_unmoved = !transaction.exists(&self.to)?;
        if is_unmoved && transaction.bytes(&self.from.join(STATE))?.map(sha256) != self.state_hash {
            return Err(Error::Disturbed);
        }
        if !is_unmoved && transaction.exists(&self.from)? {
            refuse!(
                "{} was taken meanwhile, so {} was not archived; run the command again",
                self.to,
                self.from
            );
        }
        let mut all_pages = Vec::new();
        for (from, to) in moves {
            if !transaction.exists(to)? && transaction.exists(from)? {
                local::create_folder(
                    &project.root().join(to.parent().unwrap_or_default().as_str()),
                )?;
                transaction.rename_at_once(from, to)?;
            }
        }
        let back: Vec<_> =
            moves.iter().rev().map(|(from, to)| (to.clone(), from.clone())).collect();
        for (page, text) in pages(project, &self.to)? {
            let path = self.to.join(&page);
            let old_path: RelPath =
                links::moved(path.as_str(), &back).parse().map_err(Error::refused)?;
            let mut new = links::rebase(&text, &old_path.parent().unwrap_or_default(), moves);
            if page.as_str() == "proposal.md" {
                new = marked_archived(&new).unwrap_or(new);
            }
            all_pages.extend((new != text).then_some((path, new)));
        }
        all_pages
            .into_iter()
            .for_each(|(path, text)| transaction.put_bytes(path, text.into_bytes()));
        self.close_state(transaction)?;
        project.drop_from_index(transaction, self.from.file_name());
        if transaction.exists(&RelPath::default().join(".ospec/session-brief.json"))? {
            project.write_brief(transaction)?;
        }
        Ok(())
    }

    fn close_state(&self, transaction: &mut Transaction) -> Result<()> {
        let (path, now) = (self.to.join(STATE), transaction.now());
        let mut state: ChangeState = transaction.get(&path)?.unwrap_or_default();
        let mut stored: Unknown = transaction.get(&path)?.unwrap_or_default();
        if let Some(forced) = &self.forced {
            let (feature, previous_status) = (self.from.file_name(), &state.status);
            let record =
                ForcedRecord { version: "1.0", feature, archived_at: now, previous_status, forced };
            transaction.put_bytes(self.to.join(FORCED_RECORD), render(&record));
            stored.set("archive_disposition", &"forced");
            stored.set("completion_status", &"incomplete");
            stored.set("accepted_risk", &true);
            stored.set("force_archive_record", &FORCED_RECORD);
            stored.set("archived_at", &now);
        }
        (state.status, state.current_step) = ("archived".into(), "archived".into());
        state.complete("archived");
        state.completed.sort_by(|a, b| locale_order(a, b));
        state.blocked_by.clear();
        stored.extend(Unknown::of(&state));
        stored.set("last_updated", &now);
        transaction.put_bytes(path, render(&stored));
        Ok(())
    }
}

fn marked_archived(proposal: &str) -> Option<String> {
    let text = proposal.trim_start_matches('\u{feff}');
    let mut document = Document::parse(text).ok()?;
    document.set("status", "archived");
    Some(format!("{}{document}", &proposal[..proposal.len() - text.len()]))
}

impl Project {
    /// The index belongs to other tools, so only its list of active changes is touched.
    fn drop_from_index(&self, transaction: &mut Transaction, name: &str) {
        let path = self.managed("SKILL.index.json");
        let Ok(Some(mut index)) = transaction.get::<Unknown>(&path) else { return };
        let mut active: Vec<String> =
            index.get("active_changes").ok().flatten().unwrap_or_default();
        if let Some(position) = active.iter().position(|it| it == name) {
            active.remove(position);
            index.set("active_changes", &active);
            transaction.put_bytes(path, render(&index));
        }
    }
}
