//! The record of what was installed, in the forms that the Node.js installers wrote too.

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{Name, Timestamp, json, sha256};
use loopgate_store::local;
use serde::{Deserialize, Serialize};

use crate::{Host, InstallError, Language, Part, Place, Result, Setup, Systemd};

const VERSION: u32 = 4;

/// The choices and the files of the latest install.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    version: u32,
    /// The queue.
    pub queue: Name,
    /// The language of prompts and notices.
    #[serde(default)]
    pub language: Language,
    /// The agent that does the tasks.
    pub worker_agent: Option<Name>,
    /// The host's program.
    #[serde(alias = "openclawBin", alias = "hermesBin")]
    pub host_bin: Option<String>,
    /// `systemctl`.
    pub systemctl_bin: Option<String>,
    installed_at: Option<Timestamp>,
    #[serde(default, alias = "files")]
    managed_files: Vec<Entry>,
    #[serde(default)]
    managed_units: Vec<Entry>,
    managed_instructions: Option<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    path: Utf8PathBuf,
    sha256: String,
}

impl Manifest {
    /// Where it is, from the root.
    pub fn path(host: Host) -> Utf8PathBuf {
        format!("runtime/loop-engineering-{host}-install.json").into()
    }

    /// The manifest of a workspace, if the host is installed there.
    pub fn find(root: &Utf8Path, host: Host) -> Result<Option<Self>> {
        let path = root.join(Self::path(host));
        Ok(path.exists().then(|| local::read_json(&path)).transpose()?)
    }

    /// Like [`Self::find`], where there must be one.
    pub fn require(root: &Utf8Path, host: Host) -> Result<Self> {
        Self::find(root, host)?.ok_or_else(|| InstallError::NotInstalled(Self::path(host)))
    }

    pub(crate) fn write(
        setup: &Setup,
        systemd: &Systemd,
        parts: &[Part],
        now: Timestamp,
    ) -> Result<()> {
        let mut manifest = Self {
            version: VERSION,
            queue: setup.queue.clone(),
            language: setup.language,
            worker_agent: setup.worker_agent.clone(),
            host_bin: Some(setup.host_bin.to_string()),
            systemctl_bin: Some(systemd.program.to_string()),
            installed_at: Some(now),
            managed_files: Vec::new(),
            managed_units: Vec::new(),
            managed_instructions: None,
        };
        for Part { place, wanted, .. } in parts {
            let Some(content) = wanted else { continue };
            let entry = Entry { path: place.path().to_owned(), sha256: sha256(content) };
            match place {
                Place::File(_) => manifest.managed_files.push(entry),
                Place::Unit(_) => manifest.managed_units.push(entry),
                Place::Block(_) => manifest.managed_instructions = Some(entry),
            }
        }
        Ok(local::write(&setup.root.join(Self::path(setup.host)), &json::render(&manifest))?)
    }

    /// Each place that was written, with the SHA-256 of what was put there.
    pub(crate) fn records(&self, root: &Utf8Path) -> Vec<(Place, String)> {
        // The Node.js installer for Hermes kept files and units in one list, by absolute path.
        let files = self.managed_files.iter().chain(&self.managed_units).map(|entry| {
            let place = match entry.path.extension() {
                Some("service" | "timer") => Place::Unit(entry.path.clone()),
                _ => Place::File(entry.path.strip_prefix(root).unwrap_or(&entry.path).into()),
            };
            (place, entry)
        });
        let block = self.managed_instructions.iter().map(|e| (Place::Block(e.path.clone()), e));
        files.chain(block).map(|(place, entry)| (place, entry.sha256.clone())).collect()
    }
}
