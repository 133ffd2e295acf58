//! Schema names and fingerprints.

use loopgate_core::{canonical, json::Unknown, sha256};
use serde::Serialize;

pub(crate) fn schema(name: &str) -> String {
    format!("taskplane.{name}/v1")
}

/// The SHA-256 of the canonical form.
pub(crate) fn digest(value: &impl Serialize) -> String {
    sha256(canonical::utf8(value))
}

/// The digest of an object without its `fingerprint`.
pub(crate) fn fingerprint(object: &impl Serialize) -> String {
    let mut members = Unknown::of(object);
    members.set("fingerprint", &());
    digest(&members)
}

/// The object with its `fingerprint` filled in.
macro_rules! sealed {
    ($object:expr) => {{
        let mut object = $object;
        object.fingerprint = $crate::seal::fingerprint(&object);
        object
    }};
}
pub(crate) use sealed;

pub(crate) fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    std::collections::BTreeSet::from_iter(items).into_iter().collect()
}
