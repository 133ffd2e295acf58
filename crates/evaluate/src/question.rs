//! What a run waits for a person to decide.

use std::fmt;

use loopgate_plane::Checkout;

/// A decision that only a person can make. As text, it ends with the commands that answer it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// What kind of answer it takes.
    pub kind: QuestionKind,
    /// What it is about, without those commands or a full stop.
    pub about: String,
}

/// What kind of answer a [`Question`] takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QuestionKind {
    /// Yes or no, to a design, a plan, the result or a worker's request.
    Approval,
    /// A new authorization or a new plan, since a requirement has changed.
    Authority,
    /// A choice between variants.
    Selection,
    /// A [`Resolution`](crate::Resolution).
    Escalation {
        /// Whether the answer may be about any of several tasks.
        names_task: bool,
    },
    /// More actions for the worker in this checkout.
    Budget(Checkout),
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let about = &self.about;
        let answers = match self.kind {
            QuestionKind::Approval => {
                "`tp loop approve --by NAME`, or `tp loop decline --by NAME --reason WHY`"
            }
            QuestionKind::Authority => "`tp loop approve --by NAME`, or `tp loop replan`",
            QuestionKind::Selection => "`tp loop select TASK|hybrid|neither`",
            QuestionKind::Budget(_) => "`tp budget --grant N --approved-by NAME`",
            QuestionKind::Escalation { names_task } => {
                let which = if names_task { " --task ID" } else { "" };
                return write!(
                    f,
                    "{about}. Run `tp loop resolve retry|skip|defer|abort{which}`, or \
                     `tp loop replan --by NAME --reason WHY`."
                );
            }
        };
        write!(f, "{about}: {answers}.")
    }
}
