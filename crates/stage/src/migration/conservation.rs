//! The report that accounts for every source and every record once.

use std::collections::BTreeMap;

use loopgate_core::{json, sha256, words};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::classify::Finding;
use super::sources::Sources;
use crate::seal::{digest, schema, sealed};

/// Each class, the members that hold its records, and the paths of files that are one.
const CLASSES: [(&str, &[&str], &[&str]); 7] = [
    ("requirements", &["requirement", "requirement_id"], &["requirements/", "specs/"]),
    ("tasks", &[], &["plan/plan.md"]),
    ("decisions", &["selection", "consumed_host_decisions"], &["decisions/"]),
    (
        "evidence",
        &["_suite_evidence", "_submission", "signoff_evidence"],
        &[".eval/", "artifacts/"],
    ),
    ("commits", &["commit", "baseline", "task_merges"], &[]),
    ("reviews", &["review"], &[".em-review/"]),
    ("audit_history", &["history", "replan_history"], &["trace.jsonl", "audit.json"]),
];

words! {
    /// What a source became, besides being retained.
    pub enum Disposition {
        /// A stage.
        Stage = "stage",
        /// A sentinel.
        Unknown = "legacy-unknown",
        /// Nothing more.
        Retained = "retained",
    }
}

/// What became of one source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    /// Its name in the bundle.
    pub name: String,
    /// The digest of its bytes, unless it is a loop that should be there and is not.
    pub sha256: Option<String>,
    /// What it became.
    pub disposition: Disposition,
    /// Its stage.
    pub stage_id: Option<String>,
    /// Its sentinel's reason.
    pub unknown_reason: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Tally {
    count: usize,
    fingerprints: Vec<String>,
}

/// A `taskplane.legacy-conservation/v1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conservation {
    schema: String,
    #[serde(flatten)]
    classes: BTreeMap<String, Tally>,
    /// Every source, by name.
    pub sources: Vec<Account>,
    pub(super) fingerprint: String,
}

impl Conservation {
    pub(super) fn of(sources: &Sources, findings: &[Finding]) -> Self {
        let mut accounts = BTreeMap::new();
        let retained = |name: &String| Account {
            name: name.clone(),
            sha256: sources.files.get(name).map(sha256),
            disposition: Disposition::Retained,
            stage_id: None,
            unknown_reason: None,
        };
        accounts.extend(sources.files.keys().map(|name| (name, retained(name))));
        for Finding { name, verdict, .. } in findings {
            let account = Account {
                disposition: if verdict.is_ok() {
                    Disposition::Stage
                } else {
                    Disposition::Unknown
                },
                stage_id: verdict.as_ref().ok().map(|clear| clear.id.clone()),
                unknown_reason: verdict.as_ref().err().cloned(),
                ..retained(name)
            };
            accounts.insert(name, account);
        }
        let mut records = Vec::new();
        for (name, content) in &sources.files {
            let whole =
                CLASSES.iter().find(|(.., paths)| paths.iter().any(|part| name.contains(part)));
            match (whole, json::parse(content)) {
                (Some((class, ..)), _) => records.push((*class, digest(&(name, sha256(content))))),
                (None, Ok(value)) => collect(&value, name, &mut records),
                (None, Err(_)) => {}
            }
        }
        records.sort_unstable();
        let tally = |class: &str| {
            let own = records.iter().filter(|(own, _)| *own == class);
            let fingerprints: Vec<_> = own.map(|(_, print)| print.clone()).collect();
            (class.to_owned(), Tally { count: fingerprints.len(), fingerprints })
        };
        sealed!(Self {
            schema: schema("legacy-conservation"),
            classes: CLASSES.iter().map(|(class, ..)| tally(class)).collect(),
            sources: accounts.into_values().collect(),
            fingerprint: String::new(),
        })
    }
}

/// A record's place is part of its fingerprint, so that two equal ones stay two.
fn collect(value: &Value, place: &str, records: &mut Vec<(&'static str, String)>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
        _ => return,
    };
    for (key, child) in children {
        let place = format!("{place}/{key:?}");
        let class = CLASSES.iter().find(|(class, keys, _)| key == *class || keys.contains(&&*key));
        if let Some((class, ..)) = class {
            let items = child.as_array().map_or(std::slice::from_ref(child), Vec::as_slice);
            let is_empty =
                |item: &Value| item.is_null() || item.as_object().is_some_and(|map| map.is_empty());
            let items = items.iter().enumerate().filter(|(_, item)| !is_empty(item));
            records.extend(items.map(|(at, item)| (*class, digest(&(&place, at, item)))));
        }
        collect(child, &place, records);
    }
}
