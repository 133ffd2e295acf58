//! A list of evidence that only grows: one file for all records, and a pair of files for each.

use loopgate_change::{Desk, Error, Result};
use loopgate_core::Timestamp;
use loopgate_core::json::{Unknown, Verbatim};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::or_default;

/// A journal, by the word that its files and ids begin with.
#[derive(Clone, Copy)]
pub(super) struct Journal(pub(super) &'static str);

/// The members that every record has.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Page<'a, T> {
    id: &'a str,
    #[serde(flatten)]
    content: &'a T,
    recorded_at: Timestamp,
    record_path: &'a str,
    report_path: &'a str,
}

/// The file for all records. Each may list every target file, so they are carried as text.
#[derive(Default, Serialize, Deserialize)]
struct Whole {
    #[serde(flatten)]
    head: Unknown,
    #[serde(default, deserialize_with = "or_default")]
    records: Vec<Verbatim>,
}

impl Journal {
    fn folder(self) -> String {
        format!("artifacts/agents/{}-evidence", self.0)
    }

    fn file(self) -> String {
        self.folder() + ".json"
    }

    /// The records, oldest first.
    pub(super) fn read<T: DeserializeOwned>(self, desk: &Desk) -> Result<Vec<T>> {
        #[derive(Deserialize)]
        #[serde(bound = "T: DeserializeOwned")]
        struct Pages<T> {
            #[serde(default = "Vec::new", deserialize_with = "or_default")]
            records: Vec<T>,
        }
        Ok(desk.read::<Pages<T>>(&self.file())?.map(|pages| pages.records).unwrap_or_default())
    }

    /// Adds a record whose id ends in `subject`, and gives that id. Earlier ones stay as they are.
    pub(super) fn append(
        self,
        desk: &mut Desk,
        subject: &str,
        status: &str,
        content: &impl Serialize,
        report: &str,
    ) -> Result<String> {
        let first = format!("{}-{}-{}", self.0, desk.now().stamp(), subject.to_lowercase());
        let path = |id: &str, end| format!("{}/{id}.{end}", self.folder());
        let (mut id, mut count) = (first.clone(), 1);
        while desk.exists(&path(&id, "json"))? {
            count += 1;
            id = format!("{first}-{count}");
        }
        let (record_path, report_path) = (&path(&id, "json"), &path(&id, "md"));
        let page = Page { id: &id, content, recorded_at: desk.now(), record_path, report_path };
        desk.write(record_path, &page)?;
        desk.write_text(report_path, report)?;

        let mut whole: Whole = desk.read(&self.file())?.unwrap_or_default();
        whole.records.push(Verbatim::at_depth(2, &page));
        whole.head.set("version", &"1.0");
        whole.head.set("feature", &desk.change.name());
        whole.head.set("status", &status.to_lowercase());
        whole.head.set("updatedAt", &desk.now());
        desk.write(&self.file(), &whole)?;
        Ok(id)
    }

    /// Corrects the status at the top of the file, if there is a file.
    pub(super) fn restate(self, desk: &mut Desk, status: &str) -> Result<()> {
        let Some(mut whole) = desk.read::<Whole>(&self.file())? else { return Ok(()) };
        if whole.head.get::<String>("status").map_err(Error::refused)?.as_deref() != Some(status) {
            whole.head.set("status", &status);
            desk.write(&self.file(), &whole)?;
        }
        Ok(())
    }
}
