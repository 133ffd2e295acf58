//! The record that makes a change to several files atomic.

use std::collections::BTreeMap;
use std::io::{self, Read};

use loopgate_core::{Digest, RelPath};
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use serde::{Deserialize, Serialize};

use crate::Changes;

/// The format whose body is postcard.
const PLAIN: u8 = 1;
/// The format whose body is the same in an LZ4 frame.
const PACKED: u8 = 2;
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
        // A record holds whole files, and packing them takes less time than syncing them again.
        let mut head = vec![0; CHECKSUM_BYTES];
        head.push(PACKED);
        let frame = FrameInfo::new().block_size(BlockSize::Max64KB);
        let packer = FrameEncoder::with_frame_info(frame, head);
        let mut record = postcard::to_io(self, packer).map_err(io::Error::other)?.finish()?;
        let (checksum, body) = record.split_at_mut(CHECKSUM_BYTES);
        checksum.copy_from_slice(Digest::of(body).as_bytes());
        Ok(record)
    }

    /// An empty or torn record stands for a transaction that never committed.
    pub(super) fn decode(record: &[u8]) -> io::Result<Option<Self>> {
        let mut unpacked = Vec::new();
        let plain = match unseal(record) {
            None => return Ok(None),
            Some([PLAIN, body @ ..]) => body,
            Some([PACKED, body @ ..]) => {
                FrameDecoder::new(body).read_to_end(&mut unpacked)?;
                &unpacked
            }
            Some(_) => return Err(io::Error::other("a newer version of loopgate began it")),
        };
        postcard::from_bytes(plain).map(Some).map_err(io::Error::other)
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Change;

    fn only_put(record: &[u8]) -> (String, Vec<u8>) {
        let documents = Intent::decode(record).unwrap().unwrap().changes.documents;
        match Vec::from_iter(documents).as_slice() {
            [(path, Change::Put(bytes))] => (path.to_string(), bytes.clone()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_record_of_format_1_is_read() {
        let record = seal(b"\x01\x01\x01a\x00\x03new\x00\x00\x00\x00");
        assert_eq!(only_put(&record), ("a".to_owned(), b"new".to_vec()));
    }

    #[test]
    fn a_record_of_a_later_format_is_refused() {
        assert!(Intent::decode(&seal(&[PACKED + 1])).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(16))]

        #[test]
        fn a_record_of_many_blocks_is_whole_or_absent(
            piece in prop::collection::vec(any::<u8>(), 0..300),
            repeats in 0..1000_usize,
            cut in any::<prop::sample::Index>(),
        ) {
            let (content, mut changes) = (piece.repeat(repeats), Changes::default());
            changes.documents.insert("a".parse().unwrap(), Change::Put(content.clone()));
            let intent = Intent { changes, replaces: BTreeMap::new(), lengths: BTreeMap::new() };
            let record = intent.encode().unwrap();
            prop_assert_eq!(only_put(&record).1, content);
            prop_assert!(Intent::decode(&record[..cut.index(record.len())]).unwrap().is_none());
        }
    }
}
