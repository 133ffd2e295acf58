//! Reads what each file says by itself, on all cores, and not again while it is unchanged.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io, thread};

use camino::Utf8Path;
use loopgate_core::{parallel, text::MAX_INPUT_BYTES};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
use tree_sitter::Parser;

use crate::language::{self, Language};
use crate::{compose, mentions};

/// Give it a new number whenever the same text would give other [`Facts`].
pub(crate) const INDEX_NAME: &str = "graph-1.index";

/// File times can be this coarse, so a younger file could change again and keep its stamp.
const SETTLING_SECONDS: i64 = 2;

pub(crate) type Index = BTreeMap<String, Facts>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    pub(crate) modified: (i64, i64),
    changed: (i64, i64),
    inode: u64,
}

/// What follows from one file's path and text alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) stamp: Stamp,
    /// Whether any later change to the file is sure to alter its stamp.
    is_settled: bool,
    pub(crate) hash: String,
    pub(crate) imports: Vec<String>,
    pub(crate) mentions: Vec<String>,
    /// The whole text, of a file that declares packages or services.
    pub(crate) manifest: Option<String>,
}

enum Outcome {
    Missing,
    /// A file that can only be named by others.
    Present,
    Unreadable,
    Unchanged,
    Read(Facts),
}

#[derive(Default)]
pub(crate) struct Reading {
    /// The regular files, sorted.
    pub(crate) paths: Vec<String>,
    pub(crate) index: Index,
    pub(crate) index_changed: bool,
    pub(crate) unreadable: Vec<String>,
}

pub(crate) fn read(top: &Utf8Path, paths: Vec<String>, mut known: Index) -> Reading {
    // File times come from the system's clock, whatever the store's says.
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64);
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let outcomes = parallel::map(&paths, cores, || {
        let (mut parser, known) = (Parser::new(), &known);
        move |path: &String| examine(top, path, known.get(path), now, &mut parser)
    });

    let mut reading = Reading::default();
    for (path, outcome) in paths.into_iter().zip(outcomes) {
        match outcome {
            Outcome::Missing => continue,
            Outcome::Present => {}
            Outcome::Unreadable => reading.unreadable.push(path.clone()),
            Outcome::Unchanged => reading.index.extend(known.remove_entry(&path)),
            Outcome::Read(facts) => {
                reading.index.insert(path.clone(), facts);
                reading.index_changed = true;
            }
        }
        reading.paths.push(path);
    }
    reading.index_changed |= !known.is_empty();
    reading
}

fn examine(
    top: &Utf8Path,
    path: &str,
    known: Option<&Facts>,
    now: i64,
    parser: &mut Parser,
) -> Outcome {
    let file = top.join(path);
    let stamp = match fs::metadata(&file) {
        Ok(found) if found.is_file() => Stamp {
            size: found.len(),
            modified: (found.mtime(), found.mtime_nsec()),
            changed: (found.ctime(), found.ctime_nsec()),
            inode: found.ino(),
        },
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            return Outcome::Unreadable;
        }
        _ => return Outcome::Missing,
    };
    if known.is_some_and(|known| known.is_settled && known.stamp == stamp) {
        return Outcome::Unchanged;
    }
    let language = Language::of(path);
    let is_manifest = language::is_manifest(path) || compose::is_compose_file(path);
    if language.is_none() && !is_manifest && !mentions::is_artifact(path) {
        return Outcome::Present;
    }
    let bytes = (stamp.size <= MAX_INPUT_BYTES).then(|| fs::read(&file).ok()).flatten();
    let Some(bytes) = bytes else { return Outcome::Unreadable };
    let mut text = String::from_utf8_lossy(&bytes);
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    let hash = loopgate_core::hex(&Sha1::digest(&*text)[..6]);
    let is_settled = stamp.changed.0 + SETTLING_SECONDS < now;
    match known.filter(|known| known.hash == hash) {
        Some(known) if known.stamp == stamp && !is_settled => Outcome::Unchanged,
        Some(known) => Outcome::Read(Facts { stamp, is_settled, ..known.clone() }),
        None => {
            let text = text.trim_start_matches('\u{feff}');
            Outcome::Read(Facts {
                stamp,
                is_settled,
                hash,
                imports: language.map_or_else(Vec::new, |language| language.imports(text, parser)),
                mentions: mentions::find(text, language.is_some()),
                manifest: is_manifest.then(|| text.to_owned()),
            })
        }
    }
}
