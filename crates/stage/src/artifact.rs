//! Content-addressed files in a run's folder.

use loopgate_core::{Name, RelPath, canonical, json, sha256};
use loopgate_store::{Transaction, View};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::error::{Result, unverified};
use crate::seal::{fingerprint, schema};

/// The kind of the artifact that holds the loop's state.
pub(crate) const LOOP_STATE: &str = "loop-state";

/// Names an artifact, and proves its content.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    schema: String,
    pub(crate) kind: Name,
    pub(crate) fingerprint: String,
    pub(crate) digest: String,
    pub(crate) bytes: u64,
    pub(crate) locator: String,
    transport: String,
}

impl Reference {
    fn new(kind: &'static str, fingerprint: String, content: &[u8]) -> Self {
        Self {
            schema: schema("artifact-reference"),
            kind: Name::literal(kind),
            locator: format!("artifact://{kind}/{fingerprint}"),
            fingerprint,
            digest: sha256(content),
            bytes: content.len() as u64,
            transport: "artifact-reference".to_owned(),
        }
    }

    /// Where it lies in the folder of its run.
    pub(crate) fn place(&self) -> Result<String> {
        let Self { kind, fingerprint, locator, .. } = self;
        if fingerprint.parse::<Name>().is_err()
            || *locator != format!("artifact://{kind}/{fingerprint}")
        {
            return Err(unverified(format!("{locator:?} does not match its kind and fingerprint")));
        }
        let folder =
            if kind.as_str().starts_with("legacy-") { "migration-artifacts" } else { "artifacts" };
        let extension = if kind.as_str() == "file" { "" } else { ".json" };
        Ok(format!("stages/{folder}/{kind}/{fingerprint}{extension}"))
    }
}

/// The files of one run. New ones wait here until the operation is committed.
pub(crate) struct Shelf {
    pub(crate) folder: RelPath,
    pending: std::collections::BTreeMap<RelPath, Vec<u8>>,
}

impl Shelf {
    pub(crate) fn new(folder: RelPath) -> Self {
        Self { folder, pending: Default::default() }
    }

    pub(crate) fn put(&mut self, place: &str, content: Vec<u8>) {
        self.pending.insert(self.folder.join(place), content);
    }

    /// Keeps exact bytes.
    pub(crate) fn keep(&mut self, kind: &'static str, content: Vec<u8>) -> Result<Reference> {
        let reference = Reference::new(kind, sha256(&content), &content);
        self.put(&reference.place()?, content);
        Ok(reference)
    }

    /// Keeps a sealed object in its canonical form.
    pub(crate) fn keep_object(
        &mut self,
        kind: &'static str,
        object: &impl Serialize,
    ) -> Result<Reference> {
        let content = canonical::utf8(object).into_bytes();
        let reference = Reference::new(kind, fingerprint(object), &content);
        self.put(&reference.place()?, content);
        Ok(reference)
    }

    pub(crate) fn path(&self, reference: &Reference) -> Result<RelPath> {
        Ok(self.folder.join(reference.place()?))
    }

    /// The content at `place`, which must have that digest and size.
    pub(crate) fn proved(
        &self,
        view: &View,
        place: &str,
        digest: &str,
        size: u64,
    ) -> Result<Vec<u8>> {
        let path = self.folder.join(place);
        let content = match self.pending.get(&path) {
            Some(content) => content.clone(),
            None => view.bytes(&path)?.ok_or_else(|| unverified(format!("{path} is missing")))?,
        };
        if content.len() as u64 != size || sha256(&content) != digest {
            return Err(unverified(format!("{path} has changed")));
        }
        Ok(content)
    }

    pub(crate) fn read(&self, view: &View, reference: &Reference) -> Result<Vec<u8>> {
        self.proved(view, &reference.place()?, &reference.digest, reference.bytes)
    }

    pub(crate) fn object<T: DeserializeOwned>(
        &self,
        view: &View,
        reference: &Reference,
    ) -> Result<T> {
        json::parse(&self.read(view, reference)?)
            .map_err(|error| unverified(format!("{}: {error}", reference.locator)))
    }

    pub(crate) fn write(self, transaction: &mut Transaction) {
        for (path, content) in self.pending {
            transaction.put_bytes(path, content);
        }
    }
}
