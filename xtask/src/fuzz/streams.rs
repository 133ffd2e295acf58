//! Patch envelopes, hosts' event streams and the store's intent records.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use loopgate_agent::hook::patched_files;
use loopgate_agent::{Host, Transcript};
use loopgate_core::{Digest, RelPath, Timestamp};
use loopgate_store::Store;
use loopgate_store::files::{Disk, MemoryDisk};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Fuzzer, mutation::mutated};
use crate::files;

/// A file that a patch names is found whatever is around it, or the whole patch is refused.
pub(super) fn patch_envelopes(fuzzer: &Fuzzer) -> Result<()> {
    let samples = [
        "*** Begin Patch\n*** Add File: a.txt\n+one\n*** Delete File: b c.txt\n*** End Patch\n",
        "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** End of File\n*** End Patch",
    ];
    let tokens = ["*** ", "\n*** End Patch\n", "\n*** Begin Patch\n", "*** Add File:", "+", "@@"];
    let header =
        r"[ \t]{0,2}\*\*\* ((Add|Delete|Update) File|Move to): {1,2}the filé[ \t]{0,2}\r?\n";
    fuzzer.check((mutated(&samples, &tokens), header, any::<Index>()), |(patch, header, place)| {
        let found = patched_files(&patch);
        prop_assert_eq!(&patched_files(&patch.replace('\n', "\r\n")), &found);
        let Some(mut expected) = found.map(BTreeSet::from_iter) else { return Ok(()) };
        let mut lines: Vec<_> = patch.split_inclusive('\n').collect();
        lines.insert(place.index(lines.len()), &header);
        expected.insert("the filé".to_owned());
        prop_assert_eq!(patched_files(&lines.concat()).map(BTreeSet::from_iter), Some(expected));
        Ok(())
    })
}

/// Where a stream is cut, its line ends and lines that are no events change nothing.
pub(super) fn event_streams(fuzzer: &Fuzzer) -> Result<()> {
    let tokens = ["\"", "{", "}", "[", ",", "-", "1e999", "null", "\\u001b", "\\ud800", "\\n", "9"];
    let mut streams = Vec::new();
    for file in files::under(&fuzzer.recordings)? {
        let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        if let Some(host) = name.split('-').next().and_then(|host| host.parse::<Host>().ok()) {
            streams.push((Just(host), mutated(&[files::read(&file)?], &tokens)));
        }
    }
    fuzzer.check((prop::strategy::Union::new(streams), 16..400usize), |((host, stream), size)| {
        let read = |stream: &str, size| {
            let (mut transcript, now) = (Transcript::new(host), Timestamp::default());
            let chunks = stream.as_bytes().chunks(size);
            let mut activity = Vec::from_iter(chunks.flat_map(|it| transcript.feed(it, now)));
            activity.extend(transcript.feed(b"\n", now));
            (transcript.conclude(0, ""), transcript.usage(), activity)
        };
        let whole = read(&stream, usize::MAX);
        let padded = stream.replace('\n', "\r\n{\"type\":\"unheard_of\"}\nA warning\n\n");
        prop_assert_eq!(&read(&padded, size), &whole);
        prop_assert!(whole.2.iter().all(|line| !line.contains(char::is_control)));
        Ok(())
    })
}

/// A damaged record lands no part of its change, and one with a true checksum cannot crash us.
pub(super) fn intent_records(fuzzer: &Fuzzer) -> Result<()> {
    let scope: RelPath = "q".parse()?;
    let (record, documents) =
        (scope.join(".store/intent"), ["a", "b", "log"].map(|it| scope.join(it)));
    let change = |store: &Store, value: &[u8]| {
        let mut transaction = store.begin(&scope)?;
        transaction.put_bytes(documents[0].clone(), value.to_vec());
        transaction.put_bytes(documents[1].clone(), value.to_vec());
        transaction.append(documents[2].clone(), value);
        transaction.commit()
    };
    // A disk with the old documents, and the record of the new ones if the writes reached it.
    let cut = |writes| -> loopgate_store::Result<_> {
        let disk = MemoryDisk::default();
        let store = Store::on_disk(disk.clone());
        change(&store, b"old")?;
        disk.fail_after(writes);
        let _ = change(&store, b"new");
        disk.mend();
        let sealed = disk.read(&record, u64::MAX).ok().flatten().unwrap_or_default();
        Ok((disk, store, sealed))
    };
    let is_recorded = |writes: &usize| cut(*writes).is_ok_and(|(.., it)| is_sealed(&it));
    let writes = (0..50).find(is_recorded).context("no cut leaves a record")?;

    let byte = prop_oneof![any::<u8>(), select(b"\0\x01\x02\x7f\xff./")];
    let edits = prop::collection::vec((any::<Index>(), 0..3usize, prop::option::of(byte)), 0..4);
    fuzzer.check((edits, any::<bool>()), |(edits, is_resealed)| {
        let (disk, store, sealed) = cut(writes)?;
        let mut bytes = sealed.clone();
        for (place, dropped, added) in edits {
            let at = place.index(bytes.len());
            bytes.splice(at..(at + dropped).min(bytes.len()), added);
        }
        if is_resealed {
            let checksum = Digest::of(&bytes[CHECKSUM_BYTES..]);
            bytes[..CHECKSUM_BYTES].copy_from_slice(checksum.as_bytes());
        }
        disk.overwrite(&record, &bytes)?;
        let read = || -> loopgate_store::Result<Vec<_>> {
            let view = store.view(&scope)?;
            documents.iter().map(|path| Ok(view.bytes(path)?.unwrap_or_default())).collect()
        };
        let written = disk.writes();
        let seen = read();
        prop_assert_eq!(disk.writes(), written, "a reader wrote");
        let recovered = store.begin(&scope).map(drop).and_then(|()| read());
        if bytes == sealed || !is_sealed(&bytes) {
            let expected = if bytes == sealed { ["new", "new", "oldnew"] } else { ["old"; 3] };
            prop_assert_eq!(seen?, expected.map(str::as_bytes));
            prop_assert_eq!(recovered?, expected.map(str::as_bytes));
        }
        Ok(())
    })
}

const CHECKSUM_BYTES: usize = 32;

fn is_sealed(record: &[u8]) -> bool {
    let parts = record.split_first_chunk::<CHECKSUM_BYTES>();
    parts.is_some_and(|(checksum, body)| Digest::of(body).as_bytes() == checksum)
}
