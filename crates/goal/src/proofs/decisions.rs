//! Questions that only the user may answer. A classic change has them too.

use std::collections::{BTreeMap, HashSet};
use std::str::FromStr;

use loopgate_change::{Desk, Result, refuse};
use loopgate_core::json::Unknown;
use loopgate_core::{Timestamp, text};
use loopgate_papers::{quote, safe};
use serde::{Deserialize, Serialize};

use super::{or_default, report};

const FOLDER: &str = "artifacts/agents/decisions";
const INDEX: &str = "artifacts/agents/decisions/index.json";

loopgate_core::words! {
    /// How far a decision has come.
    #[derive(Default)]
    pub enum DecisionStatus {
        /// It waits for the user.
        #[default]
        Pending = "PENDING",
        /// The user chose an option.
        Selected = "SELECTED",
        /// The user chose none.
        Skipped = "SKIPPED",
    }
}

/// One option, written `id:label[:description]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choice {
    id: String,
    #[serde(deserialize_with = "or_default")]
    label: String,
    #[serde(deserialize_with = "or_default")]
    description: String,
    #[serde(flatten)]
    other: Unknown,
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, ':').map(|part| part.trim().to_owned());
        let [id, label, description] = [(); 3].map(|()| parts.next().unwrap_or_default());
        if id.is_empty() || label.is_empty() {
            return Err("write it as id:label or id:label:description");
        }
        Ok(Self { id, label, description, other: Unknown::default() })
    }
}

/// What the user is asked.
#[derive(Debug)]
pub struct Question {
    /// Its words.
    pub text: String,
    /// Two or more options.
    pub options: Vec<Choice>,
    /// The id of the option that the asker would take.
    pub recommended: Option<String>,
    /// Whether work waits for the answer.
    pub is_required: bool,
}

/// What the user said.
#[derive(Debug)]
pub enum Answer {
    /// The id of an option.
    Select(String),
    /// None of them.
    Skip,
}

/// A question and its answer, as stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UserDecision {
    version: Option<String>,
    feature: Option<String>,
    id: String,
    /// How far it has come.
    pub status: DecisionStatus,
    required: Option<bool>,
    question: Option<String>,
    #[serde(deserialize_with = "or_default")]
    options: Vec<Choice>,
    recommended_option_id: Option<String>,
    selected_option_id: Option<String>,
    summary: Option<String>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    selected_at: Option<Timestamp>,
    answered_by: Option<String>,
    record_path: Option<String>,
    report_path: Option<String>,
    next_instruction: Option<String>,
    #[serde(flatten)]
    other: Unknown,
}

impl UserDecision {
    fn holds_work(&self) -> bool {
        self.status == DecisionStatus::Pending && self.required != Some(false)
    }

    fn require_option(&self, id: &str) -> Result<()> {
        if self.options.iter().all(|option| option.id != id) {
            let known = text::listed(self.options.iter().map(|option| &option.id));
            refuse!("the decision {} has no option {id:?}; it has {known}", self.id);
        }
        Ok(())
    }

    /// Asking the very same again keeps the user's answer.
    fn ask(&mut self, question: Question) -> Result<()> {
        let ids: HashSet<_> = question.options.iter().map(|option| &option.id).collect();
        if question.text.trim().is_empty() || ids.len() < question.options.len().max(2) {
            refuse!(
                "a decision needs a --question, and two or more --option with ids of their own"
            );
        }
        let text = Some(question.text.trim().to_owned());
        if (&text, &question.options) != (&self.question, &self.options) {
            (self.question, self.options) = (text, question.options);
            (self.selected_option_id, self.selected_at, self.answered_by) = (None, None, None);
            self.status = DecisionStatus::Pending;
        }
        self.required = Some(question.is_required);
        self.recommended_option_id = question.recommended;
        self.recommended_option_id.iter().try_for_each(|id| self.require_option(id))
    }

    fn answer(&mut self, answer: Answer, now: Timestamp) -> Result<()> {
        (self.status, self.selected_option_id) = match answer {
            Answer::Select(id) => {
                self.require_option(&id)?;
                (DecisionStatus::Selected, Some(id))
            }
            Answer::Skip => (DecisionStatus::Skipped, None),
        };
        (self.selected_at, self.answered_by) = (Some(now), Some("user".to_owned()));
        Ok(())
    }

    /// The decision, for people.
    pub fn report(&self) -> String {
        let line = |it: &Choice| format!("{} ({}) {}", it.id, it.label, it.description);
        let options: Vec<_> = self.options.iter().map(line).collect();
        let mut facts = vec![
            ("Status", self.status.as_str()),
            ("Question", self.question.as_deref().unwrap_or_default()),
        ];
        facts.extend(options.iter().map(|option| ("Option", option.trim_end())));
        let rest = [
            ("Recommended", &self.recommended_option_id),
            ("Selected", &self.selected_option_id),
            ("Summary", &self.summary),
            ("Next", &self.next_instruction),
        ];
        facts.extend(rest.map(|(name, value)| (name, value.as_deref().unwrap_or_default())));
        report(&format!("Decision {}", self.id), &facts)
    }
}

/// All decisions by the stem of their file, and the files that cannot be read, with the cause.
#[derive(Default)]
struct Decisions {
    known: BTreeMap<String, UserDecision>,
    damaged: Vec<(String, String)>,
}

impl Decisions {
    /// A record overrules the index, which may lag behind an edit by hand.
    fn read(desk: &Desk) -> Result<Self> {
        #[derive(Deserialize)]
        struct Index {
            #[serde(default, deserialize_with = "or_default")]
            decisions: Vec<UserDecision>,
        }
        let mut all = Self::default();
        let mut files = desk.records(FOLDER)?;
        files.sort_by_key(|file| file != INDEX);
        for file in files {
            let found = match file.as_str() {
                INDEX => desk.read::<Index>(&file).map(|it| it.map_or(vec![], |it| it.decisions)),
                _ => desk.read(&file).map(Vec::from_iter),
            };
            match found {
                Ok(found) => all.known.extend(found.into_iter().map(|it| (safe(&it.id), it))),
                Err(cause) => all.damaged.push((file, cause.to_string())),
            }
        }
        Ok(all)
    }

    fn pending(&self) -> impl Iterator<Item = &str> {
        self.known.values().filter(|it| it.holds_work()).map(|it| it.id.as_str())
    }

    fn obstacle(&self, desk: &Desk) -> Option<String> {
        if let Some((file, cause)) = self.damaged.first() {
            return Some(format!("A decision file is damaged: {cause}. Mend or remove {file}."));
        }
        let advice = how_to_answer(desk, self.pending().next()?);
        Some(format!("A required decision is pending: {}. {advice}", text::listed(self.pending())))
    }

    fn write_index(&self, desk: &mut Desk) -> Result<()> {
        let count = |status| self.known.values().filter(|it| it.status == status).count();
        let (required, obstacle) = (self.pending().count(), self.obstacle(desk));
        let mut index: Unknown = desk.read(INDEX).ok().flatten().unwrap_or_default();
        index.set("version", &"1.0");
        index.set("feature", &desk.change.name());
        index.set("generatedAt", &desk.now());
        index.set("changePath", &desk.change.path());
        index.set("workflowProfile", &if desk.is_goal()? { "goal" } else { "change" });
        index.set("total", &self.known.len());
        index.set("pendingRequired", &required);
        index.set("pendingOptional", &(count(DecisionStatus::Pending) - required));
        index.set("selected", &count(DecisionStatus::Selected));
        index.set("skipped", &count(DecisionStatus::Skipped));
        index.set("decisions", &Vec::from_iter(self.known.values()));
        index.set("blockers", &obstacle.as_slice());
        index.set("warnings", &[""; 0]);
        index.set("nextInstruction", &obstacle.as_deref().unwrap_or("No decision holds up work."));
        desk.write(INDEX, &index)?;
        let states = self.known.values().map(|it| (it.id.as_str(), it.status.as_str()));
        desk.write_text(
            &format!("{FOLDER}/index.md"),
            &report("Decisions", &Vec::from_iter(states)),
        )
    }
}

fn how_to_answer(desk: &Desk, id: &str) -> String {
    format!(
        "Ask the user, then run `ospec execute decision {} --id {} --select <option> --answered-by user`.",
        quote(desk.change.path().as_str()),
        quote(id)
    )
}

/// The ids of the required decisions that are pending. A damaged file counts as one.
pub fn pending_decisions(desk: &Desk) -> Result<Vec<String>> {
    let all = Decisions::read(desk)?;
    let damaged = all.damaged.iter().map(|(file, _)| file.as_str());
    Ok(all.pending().chain(damaged).map(str::to_owned).collect())
}

/// Which decision holds up the work, and how to settle it.
pub fn decision_obstacle(desk: &Desk) -> Result<Option<String>> {
    Ok(Decisions::read(desk)?.obstacle(desk))
}

/// Records a question, the user's answer, or both.
pub fn decide(
    desk: &mut Desk,
    id: &str,
    question: Option<Question>,
    answer: Option<Answer>,
    summary: Option<String>,
) -> Result<UserDecision> {
    let (id, now) = (id.trim(), desk.now());
    let stem = safe(id);
    if id.is_empty() || stem.eq_ignore_ascii_case("index") {
        refuse!("{id:?} cannot be the id of a decision; choose another");
    }
    let [record_path, report_path] = ["json", "md"].map(|end| format!("{FOLDER}/{stem}.{end}"));
    let mut all = Decisions::read(desk)?;
    all.damaged.retain(|(file, _)| file != INDEX);
    let mut decision = match desk.read(&record_path)?.or_else(|| all.known.remove(&stem)) {
        Some(UserDecision { id: other, .. }) if other != id && other != stem => {
            refuse!("the id {id:?} would share a file with the decision {other:?}; choose another")
        }
        Some(decision) => decision,
        None if question.is_none() => {
            refuse!("there is no decision {id:?}; ask it first, with --question and --option")
        }
        None => UserDecision {
            version: Some("1.0".to_owned()),
            feature: Some(desk.change.name().to_owned()),
            id: id.to_owned(),
            created_at: Some(now),
            ..UserDecision::default()
        },
    };
    question.map(|question| decision.ask(question)).transpose()?;
    answer.map(|answer| decision.answer(answer, now)).transpose()?;
    decision.summary = summary.or(decision.summary);
    decision.updated_at = Some(now);
    decision.record_path = Some(record_path.clone());
    decision.report_path = Some(report_path.clone());
    decision.next_instruction = Some(match decision.status {
        DecisionStatus::Pending => how_to_answer(desk, id),
        DecisionStatus::Selected | DecisionStatus::Skipped => "Go on with the work.".to_owned(),
    });
    desk.write(&record_path, &decision)?;
    desk.write_text(&report_path, &decision.report())?;
    all.known.insert(stem, decision.clone());
    all.write_index(desk)?;
    Ok(decision)
}

/// What the user has chosen, a line for each question, for those who work from a packet.
pub(crate) fn answers(desk: &Desk) -> Result<Vec<String>> {
    let line = |decision: &UserDecision| {
        let chosen = decision.selected_option_id.as_ref()?;
        let Choice { label, description, .. } =
            decision.options.iter().find(|it| it.id == *chosen)?;
        let parts =
            [decision.question.as_ref(), Some(label), Some(description), decision.summary.as_ref()];
        Some(
            parts
                .into_iter()
                .flatten()
                .filter(|part| !part.is_empty())
                .cloned()
                .collect::<Vec<_>>()
                .join(" — "),
        )
    };
    Ok(Decisions::read(desk)?.known.values().filter_map(line).collect())
}

/// A required decision that is pending.
pub struct OpenQuestion {
    /// Its name.
    pub id: String,
    /// What is asked.
    pub question: String,
    /// Since when.
    pub asked_at: Option<Timestamp>,
    /// The id and the label of each answer.
    pub options: Vec<(String, String)>,
}

/// What the user must answer before any work goes on.
pub fn open_questions(desk: &Desk) -> Result<Vec<OpenQuestion>> {
    let pending = Decisions::read(desk)?.known.into_values().filter(UserDecision::holds_work);
    let open = |it: UserDecision| OpenQuestion {
        id: it.id,
        question: it.question.unwrap_or_default(),
        asked_at: it.created_at,
        options: it.options.into_iter().map(|choice| (choice.id, choice.label)).collect(),
    };
    Ok(pending.map(open).collect())
}
