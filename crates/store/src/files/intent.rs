//! The record that makes a change to several files atomic.

use std::{collections::BTreeMap, io};

use loopgate_core::{Digest, RelPath};
use serde::{Deserialize, Serialize};

use crate::Changes;

const FORMAT: u8 = 1;
const CHECKSUM_BYTES: usize = size_of::<Digest>();

/// A whole transaction, with what it expected to find, so that it can be finished later.
#[derive(Serialize, Deserialize)]
pub(super) struct Intent {
    pub(super) changes: Changes,
    /// The content that each put or delete replaces. A file that did not exist has no entry.
    pub(super) replaces: BTreeMap<RelPath, Digest>,
    /// The length of each file that is appended to.
    pub(super) lengths: BTreeMap<RelPath, u64>,
}

impl Intent {
    pub(super) fn encode(&self) -> io::Result<Vec<u8>> {
        // A record holds whole files, so it is sized first and sealed where it lies.
        let size = postcard::experimental::serialized_size(self).map_err(io::Error::other)?;
        let mut record = vec![0; CHECKSUM_BYTES + 1 + size];
        let (checksum, body) = record.split_at_mut(CHECKSUM_BYTES);
        body[0] = FORMAT;
        postcard::to_slice(self, &mut body[1..]).map_err(io::Error::other)?;
        checksum.copy_from_slice(Digest::of(body).as_bytes());
        Ok(record)
    }

    /// An empty or torn record stands for a transaction that never committed.
    pub(super) fn decode(record: &[u8]) -> io::Result<Option<Self>> {
        match unseal(record) {
            None => Ok(None),
            Some([FORMAT, body @ ..]) => {
                postcard::from_bytes(body).map(Some).map_err(io::Error::other)
            }
            Some(_) => Err(io::Error::other("a newer version of loopgate began it")),
        }
    }
}

/// Puts a checksum before `body`.
pub(super) fn seal(body: &[u8]) -> Vec<u8> {
    [Digest::of(body).as_bytes(), body].concat()
}

/// The body, if it still matches its checksum.
pub(super) fn unseal(sealed: &[u8]) -> Option<&[u8]> {
    let (checksum, body) = sealed.split_first_chunk()?;
    (Digest::of(body).as_bytes() == checksum).then_some(body)
}
