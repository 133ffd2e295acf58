//! Decides, without guessing, what each source becomes.

use std::collections::BTreeMap;

use loopgate_core::json::{self, Unknown};
use loopgate_core::{Name, sha256, text};
use serde::Deserialize;

use super::sources::{Sources, is_frozen};
use crate::standing::Standing;

const REGISTRY: &str = "tracks.json";

#[derive(Default, Deserialize)]
struct Registry {
    active: Option<String>,
    tracks: Option<BTreeMap<String, Unknown>>,
}

/// A loop whose identity and lifecycle are clear.
pub(super) struct Clear {
    pub(super) id: String,
    pub(super) kind: &'static str,
    pub(super) tasks: Vec<String>,
    pub(super) standing: Standing,
}

/// A loop, or a file that should hold one, with its stage or else its sentinel's reason.
pub(super) struct Finding {
    pub(super) name: String,
    pub(super) is_live: bool,
    pub(super) verdict: Result<Clear, String>,
}

fn clear(content: &[u8], id: String) -> Result<Clear, String> {
    let standing = Standing::read(content)?;
    Ok(Clear { id, kind: standing.kind()?, tasks: standing.task_ids()?, standing })
}

/// The live loop comes first. `print` is the fingerprint of the bundle.
pub(super) fn classify(Sources { files, live }: &Sources, print: &str) -> Vec<Finding> {
    let registry = files.get(REGISTRY).map(|content| json::parse::<Registry>(content).ok());
    let is_registry_damaged = matches!(registry, Some(None));
    let Registry { active, tracks } = registry.flatten().unwrap_or_default();
    let tracks = tracks.unwrap_or_default();
    let parked = |track: &str, content: &[u8]| {
        let record = tracks.get(track).ok_or("track_not_in_registry")?;
        if active.as_deref() == Some(track) {
            return Err("track_both_live_and_parked".to_owned());
        }
        let id = format!("track-{track}");
        let id =
            if id.parse::<Name>().is_ok() { id } else { format!("track-{}", &sha256(track)[..32]) };
        let found = clear(content, id)?;
        let status = record.get::<String>("status").ok().flatten().unwrap_or_default();
        if status == "open" || (status == "done" && found.standing.step() == "done") {
            return Ok(found);
        }
        Err(format!("track_status_contradicts_loop:{}", text::head(&status, 64)))
    };
    let content = live.as_ref().and_then(|name| files.get(name));
    let content = content.ok_or_else(|| "singleton_loop_missing_or_ambiguous".to_owned());
    let mut findings = vec![Finding {
        name: live.clone().unwrap_or_else(|| "loop.json".to_owned()),
        is_live: true,
        verdict: content.and_then(|content| clear(content, format!("legacy-{}", &print[..32]))),
    }];
    let mut add = |name: &str, verdict| {
        findings.push(Finding { name: name.to_owned(), is_live: false, verdict })
    };
    for (name, content) in
        files.iter().filter(|(name, _)| is_frozen(name) && Some(*name) != live.as_ref())
    {
        match name.strip_prefix("tracks/").and_then(|rest| rest.strip_suffix("/loop.json")) {
            Some(track) => add(name, parked(track, content)),
            None if name.ends_with("/loop.json") => add(name, Err("loop_in_an_older_place".into())),
            None if name.contains("loop.json.replaced") => add(name, Err("loop_replaced".into())),
            None if name == REGISTRY && is_registry_damaged => {
                add(name, Err("track_registry_invalid".into()))
            }
            None => {}
        }
    }
    for track in tracks.keys().filter(|track| Some(*track) != active.as_ref() || live.is_none()) {
        let name = format!("tracks/{track}/loop.json");
        if !files.contains_key(&name) {
            add(&name, Err("track_loop_missing".into()));
        }
    }
    findings
}
