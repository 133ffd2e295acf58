//! `artifacts/agents/execution-metrics.json`.

use std::collections::BTreeMap;

use loopgate_core::{Timestamp, json::Unknown};
use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::read::or_default;

const VERSION: &str = "1.1";
const USAGE: &str = "usage";

/// The durable copy of every usage sidecar. Entries of other kinds are kept as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metrics {
    version: Option<String>,
    updated_at: Option<Timestamp>,
    #[serde(flatten)]
    other: Unknown,
    #[serde(deserialize_with = "or_default")]
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    #[serde(deserialize_with = "or_default")]
    kind: String,
    #[serde(deserialize_with = "or_default")]
    id: String,
    task_id: Option<String>,
    recorded_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    #[serde(flatten)]
    other: Unknown,
}

impl Metrics {
    /// Notes what the dispatch `id` consumed, in place of any earlier figure. A repeat changes nothing.
    pub fn record(&mut self, id: &str, task_id: Option<&str>, usage: Usage, now: Timestamp) {
        let known = self.entries.iter().position(|entry| entry.kind == USAGE && entry.id == id);
        let entry = match known {
            Some(place) => &mut self.entries[place],
            None => self.entries.push_mut(Entry {
                kind: USAGE.into(),
                id: id.into(),
                ..Entry::default()
            }),
        };
        if entry.usage.as_ref() == Some(&usage) {
            return;
        }
        entry.task_id = task_id.map(str::to_owned);
        entry.recorded_at = Some(now);
        entry.usage = Some(usage);
        self.version = Some(VERSION.into());
        self.updated_at = Some(now);
        let total = Usage::total(self.usages().map(|(_, usage)| usage));
        self.other.set("totalUsage", &total);
    }

    /// The tokens that count against the budget, for each dispatch that reported any.
    pub fn tokens_by_key(&self) -> BTreeMap<String, u64> {
        self.usages().filter_map(|(id, usage)| Some((id.to_owned(), usage.tokens()?))).collect()
    }

    fn usages(&self) -> impl Iterator<Item = (&str, &Usage)> {
        let entries = self.entries.iter().filter(|entry| entry.kind == USAGE);
        entries.filter_map(|entry| Some((entry.id.as_str(), entry.usage.as_ref()?)))
    }
}
