//! Making a project, and bringing one up to date. Neither replaces a file that a person wrote.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::json::{self, Unknown};
use loopgate_core::{RelPath, sha256};
use loopgate_store::{Transaction, local};

use crate::desk::render;
use crate::project::SETTINGS_FILE;
use crate::provenance::VERSION;
use crate::snapshots::hash_of;
use crate::{Error, Project, Provenance, Result, refuse};

/// What a user asks of a new project.
#[derive(Clone, Debug, Default)]
pub struct NewProject {
    /// Whether the managed files go under `.ospec/`, as they do unless `changes/active` exists.
    pub is_nested: Option<bool>,
    /// The language of its documents.
    pub language: Option<String>,
    /// Headings and texts for its overview.
    pub overview: Vec<(&'static str, String)>,
}

impl Project {
    /// Makes `folder` a project, or adds what it lacks. Gives the files that were written.
    pub fn init(folder: &Utf8Path, new: &NewProject) -> Result<(Self, Vec<RelPath>)> {
        let (file, mut written) = (folder.join(SETTINGS_FILE), Vec::new());
        if file.symlink_metadata().is_err() {
            let is_nested =
                new.is_nested.unwrap_or_else(|| !folder.join("changes/active").is_dir());
            let mut settings: Unknown =
                json::parse(include_bytes!("../templates/skillrc.json")).map_err(Error::refused)?;
            settings.set("ospecCliVersion", &VERSION);
            settings.set("projectLayout", &if is_nested { "nested" } else { "classic" });
            settings.set("documentLanguage", &new.language.as_deref().unwrap_or("en-US"));
            local::write(&file, &render(&settings))?;
            written.push(RelPath::default().join(SETTINGS_FILE));
        } else if !file.is_file() {
            refuse!("{file} is not a file; move it away");
        }
        let project = Self::find(folder)?;
        let has_other_language = new.language.as_ref().is_some_and(|it| it != project.language());
        if has_other_language || new.is_nested.is_some_and(|it| it != project.is_nested()) {
            refuse!(
                "{file} names another layout or language; edit it there, or leave out the flag"
            );
        }
        let mut transaction = project.begin()?;
        written.extend(project.furnish(&mut transaction)?);
        let overview = project.managed("docs/project/overview.md");
        if !new.overview.is_empty() && !transaction.exists(&overview)? {
            let parts =
                new.overview.iter().map(|(title, text)| format!("\n## {title}\n\n{text}\n"));
            transaction.put_bytes(
                overview.clone(),
                format!("# Overview\n{}", String::from_iter(parts)).into(),
            );
            written.push(overview);
        }
        transaction.commit()?;
        Ok((project, written))
    }

    /// Stages the folders and files of a project that this one lacks.
    fn furnish(&self, transaction: &mut Transaction) -> Result<Vec<RelPath>> {
        for bucket in ["changes/active", "changes/archived"] {
            transaction.create_folder(self.managed(bucket))?;
        }
        let changes = self.managed("changes");
        let files = [
            (
                "SKILL.md",
                include_str!("../templates/SKILL.md").replace("{{changes}}", changes.as_str()),
            ),
            (
                "SKILL.index.json",
                include_str!("../templates/index.json")
                    .replace("{{now}}", &transaction.now().to_string()),
            ),
        ];
        let mut written = Vec::new();
        for (name, text) in files {
            let path = self.managed(name);
            if self.root().join(path.as_str()).symlink_metadata().is_err() {
                transaction.put_bytes(path.clone(), text.into_bytes());
                written.push(path);
            }
        }
        Ok(written)
    }

    /// Adds what it lacks, and vouches for that and for the files that were just `refreshed`.
    pub fn update(&self, refreshed: &[Utf8PathBuf]) -> Result<Vec<RelPath>> {
        let mut transaction = self.begin()?;
        let mut provenance = self.provenance()?;
        // What an earlier update wrote stays on record, unless someone has edited it since.
        for path in provenance.files.clone().into_keys() {
            if !provenance.accepts(path.as_str())? {
                provenance.files.remove(&path);
            }
        }
        let mut written = self.furnish(&mut transaction)?;
        let path = RelPath::default().join(SETTINGS_FILE);
        let mut settings: Unknown = transaction.get(&path)?.unwrap_or_default();
        let version = settings.get::<String>("ospecCliVersion").ok().flatten();
        if version.as_deref() != Some(VERSION) && !self.root().join(SETTINGS_FILE).is_symlink() {
            settings.set("ospecCliVersion", &VERSION);
            transaction.put_bytes(path.clone(), render(&settings));
            written.push(path);
        }
        for path in &written {
            provenance.files.insert(path.clone(), transaction.bytes(path)?.map(sha256));
        }
        for file in refreshed {
            let inside = file
                .strip_prefix(self.root())
                .ok()
                .and_then(|it| it.as_str().parse::<RelPath>().ok());
            let Some(path) = inside.filter(|path| !path.as_str().starts_with(".git/")) else {
                continue;
            };
            provenance
                .files
                .insert(path.clone(), file.exists().then(|| hash_of(file.as_ref())).transpose()?);
            written.push(path);
        }
        let (path, record) = (RelPath::default().join(Provenance::PATH), provenance.render());
        if transaction.bytes(&path)?.as_ref() != Some(&record) {
            transaction.put_bytes(path, record);
        }
        transaction.commit()?;
        Ok(written)
    }
}
