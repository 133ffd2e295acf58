//! A decision's Markdown, and the `taskplane.decision/v1` record that is fenced in it.

use std::ops::Range;

use loopgate_core::json::{self, JsonError, Unknown};
use serde::{Deserialize, Serialize};

use super::{ACCEPTED, Alternative, Decision, NewDecision};
use crate::page::Page;

const SCHEMA: &str = "taskplane.decision/v1";
const STATUS_LINE: &str = "- status: ";

#[derive(Serialize)]
struct Record<'a> {
    schema: &'static str,
    id: &'a str,
    version: u32,
    status: String,
    owner: Option<&'a str>,
    affected_module_globs: &'a [String],
    provenance: Provenance<'a>,
    selected_alternative: Option<String>,
    authority_owners: Unknown,
    alternatives: Vec<Weighed>,
    revisit_trigger: Option<Trigger<'a>>,
    lineage: Lineage,
}

#[derive(Serialize)]
struct Provenance<'a> {
    requirement_ids: &'a [String],
    finding_ids: &'a [String],
    sources: [&'a str; 1],
}

#[derive(Serialize)]
struct Weighed {
    id: String,
    disposition: &'static str,
    decision: String,
    qualities_gained: Vec<String>,
    qualities_spent: Vec<String>,
}

#[derive(Serialize)]
struct Trigger<'a> {
    subject: &'a str,
}

#[derive(Default, Serialize, Deserialize)]
struct Lineage {
    supersedes: Option<Vec<String>>,
    superseded_by: Option<String>,
    #[serde(flatten)]
    other: Unknown,
}

/// The Markdown of a new decision, before [`in_step`] has filled in its lineage.
pub(super) fn markdown(row: &Decision, new: &NewDecision) -> String {
    let describe = |Alternative { option, gained, spent }: &Alternative| {
        let notes = [("gains", gained), ("gives up", spent)];
        let notes = notes.iter().filter(|(_, what)| !what.is_empty());
        notes.fold(option.clone(), |line, (verb, what)| format!("{line}; {verb}: {what}"))
    };
    let page = Page::new(&row.id, &row.title, &row.status, &row.date)
        .fact("tags", &row.tags.join(", "))
        .fact("context_files", &row.context_files.join(", "))
        .section("Context", &new.context)
        .section("Decision", &new.decision)
        .section("Rationale", &new.rationale)
        .list("Alternatives", new.alternatives.iter().map(describe));
    page.into_text() + &section(&record(row, new))
}

/// Gives the Markdown and its record the status and lineage of the index, and leaves all else.
///
/// A file without a record gets one, with what the row knows.
pub(super) fn in_step(
    markdown: &str,
    row: &Decision,
    all: &[Decision],
) -> Result<(String, Unknown), JsonError> {
    let mut text = markdown.replace("\r\n", "\n");
    let place = fenced(&text);
    let mut members = match place.clone() {
        Some(place) => json::parse(text[place].as_bytes())?,
        None => record(row, &NewDecision::default()),
    };
    let mut lineage = members.get::<Option<Lineage>>("lineage")?.flatten().unwrap_or_default();
    let supersedes = lineage.supersedes.get_or_insert_default();
    for older in all.iter().filter(|older| older.successor() == Some(&row.id)) {
        if !supersedes.contains(&older.id) {
            supersedes.push(older.id.clone());
        }
    }
    lineage.superseded_by = row.successor().map(str::to_owned);
    members.set("status", &status(row));
    members.set("lineage", &lineage);

    match place {
        Some(place) => text.replace_range(place, &rendered(&members)),
        None => text.push_str(&section(&members)),
    }
    let status_line = lines(&text).find(|(_, line)| line.starts_with(STATUS_LINE));
    if let Some(place) = status_line.map(|(place, _)| place) {
        text.replace_range(place, &format!("{STATUS_LINE}{}\n", row.status));
    }
    let has_crlf =
        markdown.lines().next().is_some_and(|first| markdown[first.len()..].starts_with('\r'));
    Ok((if has_crlf { text.replace('\n', "\r\n") } else { text }, members))
}

fn record(row: &Decision, new: &NewDecision) -> Unknown {
    let is_chosen = |it: &Alternative| it.option.eq_ignore_ascii_case(new.decision.trim());
    let mut options = new.alternatives.clone();
    let mut chosen = options.iter().position(is_chosen);
    if chosen.is_none() && !new.decision.trim().is_empty() {
        options.insert(0, Alternative { option: new.decision.clone(), ..Alternative::default() });
        chosen = Some(0);
    }
    let id = |at: usize| format!("A{}", at + 1);
    let some = |text: String| if text.is_empty() { Vec::new() } else { vec![text] };
    let weighed = options.into_iter().enumerate().map(|(at, it)| Weighed {
        id: id(at),
        disposition: match chosen {
            Some(chosen) if chosen == at => "SELECTED",
            Some(_) => "REJECTED",
            None => "CONSIDERED",
        },
        decision: it.option,
        qualities_gained: some(it.gained),
        qualities_spent: some(it.spent),
    });
    let requirement_ids = row.links.requirement.as_slice();
    Unknown::of(&Record {
        schema: SCHEMA,
        id: &row.id,
        version: 1,
        status: status(row),
        owner: new.owner.as_deref(),
        affected_module_globs: &row.links.modules,
        provenance: Provenance { requirement_ids, finding_ids: &[], sources: [&row.file] },
        selected_alternative: chosen.map(id),
        authority_owners: Unknown::default(),
        alternatives: weighed.collect(),
        revisit_trigger: new.revisit.as_deref().map(|subject| Trigger { subject }),
        lineage: Lineage::default(),
    })
}

fn status(row: &Decision) -> String {
    match (row.status.as_str(), row.successor()) {
        (_, Some(_)) => "SUPERSEDED".to_owned(),
        (ACCEPTED, None) => "ACTIVE".to_owned(),
        (other, None) => other.to_uppercase(),
    }
}

fn rendered(record: &Unknown) -> String {
    String::from_utf8_lossy(&json::render(record)).into_owned()
}

fn section(record: &Unknown) -> String {
    format!("\n## Record\n\n```json\n{}```\n", rendered(record))
}

fn lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len()..*end, line.trim_end()))
    })
}

/// The inside of the last JSON fence that names the schema. The prose above may quote another.
fn fenced(text: &str) -> Option<Range<usize>> {
    let (mut start, mut found) = (None, None);
    for (place, line) in lines(text) {
        if line == "```json" {
            start = Some(place.end);
        } else if line == "```" {
            let inside = start.take().map(|start| start..place.start);
            found = inside.filter(|inside| text[inside.clone()].contains(SCHEMA)).or(found);
        }
    }
    found
}
