//! A new change or goal, and the documents that it begins with.

use loopgate_core::json::{self, Unknown};
use loopgate_core::text::listed;

use crate::state::STATE;
use crate::{Change, ChangeState, Desk, Project, Result, refuse};

const MAX_NAME_BYTES: usize = 100;
const STEPS: &str = "proposal_complete tasks_complete implementation_complete skill_updated \
                     index_regenerated tests_passed verification_passed archived";

macro_rules! template {
    ($file:literal) => {
        include_str!(concat!("../templates/", $file))
    };
}

const SHARED: [(&str, &str); 3] = [
    ("proposal.md", template!("proposal.md")),
    ("verification.md", template!("verification.md")),
    ("review.md", template!("review.md")),
];
const CLASSIC: [(&str, &str); 1] = [("tasks.md", template!("tasks.md"))];
const GOAL: [(&str, &str); 5] = [
    ("tasks.md", template!("goal-tasks.md")),
    ("design.md", template!("design.md")),
    ("implementation-plan.md", template!("implementation-plan.md")),
    ("artifacts/agents/task-graph.json", template!("task-graph.json")),
    ("artifacts/agents/worker-status.md", template!("worker-status.md")),
];

/// What a user asks for.
#[derive(Clone, Debug, Default)]
pub struct NewChange {
    /// Lower-case letters and digits, joined by single hyphens.
    pub name: String,
    /// Whether it is a goal, and not a classic change.
    pub is_goal: bool,
    /// The proposal's flags, which activate optional steps.
    pub flags: Vec<String>,
    /// The features of the project that it touches.
    pub features: Vec<String>,
}

fn check_name(name: &str) -> Result<()> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9'))
    };
    if name.len() > MAX_NAME_BYTES || !name.split('-').all(is_word) {
        refuse!(
            "{name:?} is not a name: use up to {MAX_NAME_BYTES} lower-case letters and digits, joined by single hyphens, as in add-search"
        );
    }
    Ok(())
}

/// Words that YAML would take for a number, a date or a constant go in quotes.
fn yaml_name(name: &str) -> String {
    let is_plain =
        name.starts_with(char::is_alphabetic) && !["true", "false", "null"].contains(&name);
    if is_plain { name.to_owned() } else { json::line(&name) }
}

impl Change {
    /// Creates a change, with all that `extra` writes in it, or else nothing.
    pub fn create(
        project: &Project,
        new: NewChange,
        extra: impl FnOnce(&mut Desk) -> Result<()>,
    ) -> Result<Self> {
        let NewChange { name, is_goal, flags, features } = new;
        check_name(&name)?;
        let steps = project.steps_for(&flags)?;
        let transaction = project.begin()?;
        for bucket in ["active", "queued"] {
            let folder = project.managed("changes").join(bucket).join(&name);
            if transaction.exists(&folder)? {
                refuse!("{folder} already exists; go on with it, or choose another name");
            }
        }
        if let active @ [first, ..] = &project.folders_in(&transaction, "active")?[..] {
            refuse!(
                "only one change can be active, and there is {}; close it first with `ospec finalize {}`",
                listed(active),
                loopgate_papers::quote(first.as_str())
            );
        }
        let change = Self {
            project: project.clone(),
            folder: project.managed("changes/active").join(&name),
        };
        let mut desk = Desk {
            change: change.clone(),
            transaction,
            first_state: None,
            inside: Default::default(),
            ignored: Default::default(),
        };
        let values = [
            ("{{name}}", name.clone()),
            ("{{feature}}", yaml_name(&name)),
            ("{{created}}", desk.today()),
            ("{{steps}}", json::line(&steps)),
            ("{{flags}}", json::line(&flags)),
            ("{{features}}", json::line(&features)),
        ];
        for (file, template) in SHARED.iter().chain(if is_goal { &GOAL[..] } else { &CLASSIC }) {
            let text = values
                .iter()
                .fold(template.to_string(), |text, (gap, value)| text.replace(gap, value));
            desk.write_text(file, if file.ends_with(".json") { text.trim_end() } else { &text })?;
        }
        let mut head = Unknown::default();
        head.set("version", &"1.0");
        head.set("feature", &name);
        head.set("mode", &project.mode());
        head.set("features", &Some(features).filter(|features| !features.is_empty()));
        desk.write(STATE, &head)?;
        desk.write_state(&ChangeState {
            workflow_profile_id: Some(if is_goal { "goal" } else { "change" }.into()),
            status: "draft".into(),
            current_step: "write_proposal".into(),
            pending: STEPS.split(' ').map(str::to_owned).collect(),
            blocked_by: vec!["missing_proposal".into()],
            ..ChangeState::default()
        })?;
        extra(&mut desk)?;
        if is_goal {
            desk.write_session_brief()?;
        }
        desk.commit()?;
        Ok(change)
    }
}
