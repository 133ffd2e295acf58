//! An index of our own over a folder of files, which nobody's `git add` or `git reset` can touch.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use loopgate_core::parallel::at_once;
use loopgate_store::StoreError;

use crate::git::{Git, path, records};
use crate::{Result, TreeId, fidelity};

/// How a folder's files differ from the tree that was last recorded. Folders end in `/`.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Files of that tree whose content, kind or mode has changed.
    pub modified: Vec<PathBuf>,
    /// Files of that tree that are gone.
    pub deleted: Vec<PathBuf>,
    /// New files that git does not ignore.
    pub untracked: Vec<PathBuf>,
    /// New folders that are repositories of their own, and each `.git` in another folder.
    pub repositories: Vec<PathBuf>,
    /// New files and folders that an ignore pattern matches.
    pub ignored: Vec<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Index {
    pub(crate) git_dir: Utf8PathBuf,
    pub(crate) folder: Utf8PathBuf,
    pub(crate) file: PathBuf,
    /// Where new objects go, if not into the repository.
    pub(crate) objects: Option<PathBuf>,
}

impl Index {
    /// Names the git folder outright, so that a missing `.git` cannot lead to an outer repository.
    pub(crate) fn git_with_real_index(&self, line: &'static str) -> Git {
        Git::new(&self.folder, line)
            .setting(&format!("include.path={}", fidelity::file(&self.git_dir)))
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.folder)
    }

    pub(crate) fn git(&self, line: &'static str) -> Git {
        let git = self.git_with_real_index(line).env("GIT_INDEX_FILE", &self.file);
        self.objects.iter().fold(git, |git, objects| git.env("GIT_OBJECT_DIRECTORY", objects))
    }

    /// Starts from the real index, which spares hashing every file again.
    pub(crate) fn copy_real(&self) -> Result<()> {
        let copy = || {
            let mut real = match fs::File::open(self.git_dir.join("index")) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
                other => other?,
            };
            let mut own = fs::File::create(&self.file)?;
            std::io::copy(&mut real, &mut own)?;
            // Git distrusts entries that are as new as their index, so the copy keeps its age.
            own.set_modified(real.metadata()?.modified()?)
        };
        Ok(copy().map_err(StoreError::io("copy the index to", self.file.display()))?)
    }

    pub(crate) fn survey(&self, options: &[&str]) -> Result<Survey> {
        let status = self.git("status --porcelain=v1 -z --no-renames --untracked-files=all");
        let output = status.args(options).run()?;
        let mut survey = Survey::default();
        for record in records(&output) {
            let [staged, unstaged, b' ', name @ ..] = record else { continue };
            let list = match (staged, unstaged) {
                (_, b' ') => continue,
                (_, b'?') if name.ends_with(b"/") => &mut survey.repositories,
                (_, b'?') => &mut survey.untracked,
                (_, b'!') => &mut survey.ignored,
                (b' ' | b'A' | b'M' | b'T', b'D') => &mut survey.deleted,
                _ => &mut survey.modified,
            };
            list.push(path(name));
        }
        Ok(survey)
    }

    /// Each `.git` in a folder above one of `paths`, the top apart. Git itself passes over the name.
    pub(crate) fn repositories_above<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a [u8]>,
    ) -> Vec<PathBuf> {
        let mut folders = HashSet::new();
        for name in paths {
            let name = name.strip_suffix(b"/").unwrap_or(name);
            let ends = (0..name.len()).rev().filter(|end| name[*end] == b'/');
            ends.map(|end| &name[..end]).all(|folder| folders.insert(folder));
        }
        let find = |path: &Path| self.folder.as_std_path().join(path).symlink_metadata();
        // What a link leads to is not ours.
        let is_inside = |path: &PathBuf| {
            find(path).is_ok()
                && path.ancestors().skip(1).all(|up| find(up).is_ok_and(|up| up.is_dir()))
        };
        let mut found: Vec<_> =
            folders.into_iter().map(|folder| path(folder).join(".git")).filter(is_inside).collect();
        found.sort_unstable();
        found
    }

    /// Like [`Self::survey`], with the repositories that git does not report.
    pub(crate) fn survey_all(&self, options: &[&str]) -> Result<Survey> {
        let above_tracked =
            || self.git("ls-files -z").run().map(|list| self.repositories_above(records(&list)));
        let (survey, hidden) = at_once(|| self.survey(options), above_tracked);
        let (mut survey, mut hidden) = (survey?, BTreeSet::from_iter(hidden?));
        let new = survey.untracked.iter().chain(&survey.ignored).chain(&survey.repositories);
        hidden.extend(self.repositories_above(new.map(|path| path.as_os_str().as_bytes())));
        survey.repositories.extend(hidden);
        Ok(survey)
    }

    /// Takes in the surveyed changes to known files, and the files in `added`.
    pub(crate) fn record(&self, survey: &Survey, added: &[PathBuf]) -> Result<TreeId> {
        self.update("--force-remove", &survey.deleted)?;
        self.update("--add", &[&survey.modified[..], added].concat())?;
        self.git("write-tree").line()?.parse()
    }

    pub(crate) fn update(&self, option: &str, paths: &[impl AsRef<Path>]) -> Result<()> {
        if !paths.is_empty() {
            self.git("update-index --remove --replace -z")
                .args([option, "--stdin"])
                .feed(paths)
                .run()?;
        }
        Ok(())
    }
}
