//! The record of what `ospec update` wrote, by which a workspace check tells it from other dirt.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use loopgate_core::{RelPath, json, sha256};
use serde::{Deserialize, Serialize};

use crate::snapshots::hash_of;
use crate::{Project, Result};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    version: String,
    source: String,
    ospec_cli_version: String,
    files: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    path: String,
    kind: String,
    content_hash: Option<String>,
}

/// The hash of each file, or `None` for one that was removed.
type Files = BTreeMap<RelPath, Option<String>>;

/// The files that `ospec update` vouches for. A stale or malformed record vouches for none.
pub struct Provenance {
    root: Utf8PathBuf,
    pub(crate) files: Files,
    /// The SHA-256 of the record, if there is a valid one.
    pub hash: Option<String>,
}

fn valid_files(bytes: &[u8]) -> Option<Files> {
    let Record { version, source, ospec_cli_version, files } = json::parse(bytes).ok()?;
    let count = files.len();
    let entry = |Entry { path, kind, content_hash }| {
        let path = path.replace('\\', "/");
        let is_hash =
            |hash: &str| hash.len() == 64 && hash.bytes().all(|it| it.is_ascii_hexdigit());
        let is_sound = content_hash
            .as_deref()
            .map_or(kind == "missing", |hash| kind == "file" && is_hash(hash));
        let is_safe = !path.split('/').any(|part| part == ".." || part.ends_with(':'));
        let path =
            path.parse::<RelPath>().ok().filter(|path| is_sound && is_safe && !path.is_root())?;
        Some((path, content_hash.map(|hash| hash.to_lowercase())))
    };
    let files: Files = files.into_iter().map(entry).collect::<Option<_>>()?;
    let is_ours = [version, source, ospec_cli_version] == ["1.0", "ospec update", VERSION];
    (is_ours && files.len() == count).then_some(files)
}

impl Provenance {
    /// Where the record lies in a project.
    pub const PATH: &str = ".ospec/update-provenance.json";

    /// Whether a file, named from the project's folder, is just as the update left it.
    pub fn accepts(&self, path: &str) -> Result<bool> {
        let Some(recorded) = path.parse().ok().and_then(|path| self.files.get(&path)) else {
            return Ok(false);
        };
        let file = self.root.join(path);
        Ok(match (file.symlink_metadata(), recorded) {
            (Ok(found), Some(hash)) => found.is_file() && hash_of(file.as_ref())? == *hash,
            (found, recorded) => found.is_err() && recorded.is_none(),
        })
    }

    /// The bytes of the record.
    pub(crate) fn render(&self) -> Vec<u8> {
        let entry = |(path, hash): (&RelPath, &Option<String>)| Entry {
            path: path.to_string(),
            kind: if hash.is_some() { "file" } else { "missing" }.into(),
            content_hash: hash.clone(),
        };
        let files = self.files.iter().map(entry).collect();
        let (version, source) = ("1.0".into(), "ospec update".into());
        crate::desk::render(&Record { version, source, ospec_cli_version: VERSION.into(), files })
    }
}

impl Project {
    /// What the last updates wrote.
    pub fn provenance(&self) -> Result<Provenance> {
        let bytes = self.rehearse()?.bytes(&RelPath::default().join(Provenance::PATH))?;
        let valid = bytes.and_then(|bytes| Some((valid_files(&bytes)?, sha256(bytes))));
        let (files, hash) = valid.unzip();
        Ok(Provenance { root: self.root().to_owned(), files: files.unwrap_or_default(), hash })
    }
}
