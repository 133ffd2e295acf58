//! The audit trace: one line of JSON for each decision.

use loopgate_core::{RelPath, Timestamp, json};
use loopgate_store::{Result, Transaction, View};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Checkout;

const FILE_NAME: &str = "trace.jsonl";
const ROTATION_BYTES: u64 = 5 << 20;

/// A time as taskplane's files hold it: seconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Seconds(pub f64);

impl From<Timestamp> for Seconds {
    fn from(time: Timestamp) -> Self {
        Self(time.as_millis() as f64 / 1000.0)
    }
}

impl From<Seconds> for Timestamp {
    fn from(Seconds(seconds): Seconds) -> Self {
        Self::from_millis((seconds * 1000.0).round() as i64)
    }
}

/// Writes to the trace in the same commit as the change that is traced.
pub trait Audit {
    /// Adds a row. `event` is an object with an `event` member; the time is added to it.
    fn audit(&mut self, event: &impl Serialize);
}

impl Audit for Transaction {
    fn audit(&mut self, event: &impl Serialize) {
        #[derive(Serialize)]
        struct Row<E> {
            #[serde(flatten)]
            event: E,
            ts: Seconds,
        }
        let line = json::line(&Row { event, ts: self.now().into() }) + "\n";
        self.append(current(), line.as_bytes());
    }
}

fn current() -> RelPath {
    Checkout::default().runtime().join(FILE_NAME)
}

fn rotated(number: u32) -> RelPath {
    Checkout::default().runtime().join(format_args!("{FILE_NAME}.{number}"))
}

fn rotated_numbers(view: &View) -> Result<Vec<u32>> {
    let number = |name: &String| name.strip_prefix(FILE_NAME)?.strip_prefix('.')?.parse().ok();
    let names = view.entries(&Checkout::default().runtime())?;
    let mut numbers: Vec<_> = names.iter().filter_map(number).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// Gives a full trace the next number, so that no file grows without bound.
pub(crate) fn rotate(transaction: &mut Transaction) -> Result<()> {
    if transaction.size(&current())?.is_none_or(|size| size < ROTATION_BYTES) {
        return Ok(());
    }
    let last = rotated_numbers(transaction)?.pop().unwrap_or(0);
    transaction.rename_at_once(&current(), &rotated(last + 1))
}

/// Every row that has the shape of `Row`, oldest first.
pub fn read_trace<Row: DeserializeOwned>(view: &View) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for file in rotated_numbers(view)?.into_iter().map(rotated).chain([current()]) {
        let bytes = view.log(&file)?;
        let lines = bytes.split(|byte| *byte == b'\n');
        rows.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
    }
    Ok(rows)
}
