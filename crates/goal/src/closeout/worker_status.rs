//! `worker-status.md`, which mirrors the tasks and the final review.

use loopgate_papers::{Decision, Document, TaskStatus, checklist};

const START: &str = "<!-- ospec-execution-sync:start -->";
const END: &str = "<!-- ospec-execution-sync:end -->";
/// What marks each of the four boxes in English, Chinese, Japanese and Arabic.
const BOX_WORDS: [&[&str]; 4] = [
    &["implementer", "done_with_concerns"],
    &["review", "评审", "审查", "レビュー", "مراجعة"],
    &["controller"],
    &["verification.md", "verification command"],
];

pub(super) struct Workers {
    overall: &'static str,
    implementer: TaskStatus,
    reviewer: TaskStatus,
    controller: TaskStatus,
}

fn hindrance(statuses: &[TaskStatus]) -> Option<TaskStatus> {
    [TaskStatus::Blocked, TaskStatus::NeedsContext].into_iter().find(|it| statuses.contains(it))
}

impl Workers {
    pub(super) fn of(tasks: &[TaskStatus], final_review: Decision) -> Self {
        let is_done = !tasks.is_empty() && tasks.iter().all(|status| status.is_done());
        let has_concerns = tasks.contains(&TaskStatus::DoneWithConcerns);
        let (implementer, overall) = match hindrance(tasks) {
            Some(TaskStatus::Blocked) => (TaskStatus::Blocked, "blocked"),
            Some(status) => (status, "needs_context"),
            None if is_done && has_concerns => (TaskStatus::DoneWithConcerns, "completed"),
            None if is_done => (TaskStatus::Done, "completed"),
            None if tasks.iter().all(|it| *it == TaskStatus::Pending) => {
                (TaskStatus::Pending, "pending")
            }
            None => (TaskStatus::Pending, "running"),
        };
        let reviewer = match final_review {
            Decision::Pending => TaskStatus::Pending,
            Decision::Approved => TaskStatus::Done,
            Decision::ApprovedWithConcerns => TaskStatus::DoneWithConcerns,
            Decision::NeedsChanges | Decision::Blocked => TaskStatus::Blocked,
        };
        let controller = if implementer.is_done() && reviewer.is_done() {
            TaskStatus::Done
        } else {
            hindrance(&[implementer, reviewer]).unwrap_or(TaskStatus::Pending)
        };
        Self { overall, implementer, reviewer, controller }
    }

    pub(super) fn are_done(&self) -> bool {
        self.controller.is_done()
    }

    /// Sets the fields, the four boxes and the text between the markers, and keeps all else.
    pub(super) fn write(&self, document: &mut Document, is_verified: bool, summary: &str) {
        for (key, value) in [
            ("status", self.overall.to_owned()),
            ("implementer_status", self.implementer.to_string()),
            ("spec_reviewer_status", self.reviewer.to_string()),
            ("quality_reviewer_status", self.reviewer.to_string()),
            ("controller_status", self.controller.to_string()),
        ] {
            document.set(key, &value);
        }
        let ticks =
            [self.implementer.is_done(), self.reviewer.is_done(), self.are_done(), is_verified];
        let body = with_summary(&with_ticks(document.body(), ticks), summary);
        document.set_body(&body);
    }
}

fn with_ticks(body: &str, ticks: [bool; 4]) -> String {
    let items = checklist::items(body);
    let named = |item: &checklist::Item| {
        let text = item.text.to_lowercase();
        BOX_WORDS.iter().rposition(|words| words.iter().any(|word| text.contains(word)))
    };
    // Only the first box for each role is ours; a later one is the user's own.
    let lines: [_; 4] = std::array::from_fn(|role| {
        let by_place = items.get(role).filter(|item| items.len() == 4 && named(item).is_none());
        items.iter().find(|item| named(item) == Some(role)).or(by_place).map(|item| item.line)
    });
    checklist::set(body, |item| {
        lines.iter().position(|line| *line == Some(item.line)).map(|role| ticks[role])
    })
}

fn with_summary(body: &str, summary: &str) -> String {
    let newline = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let block = format!("{START}\n{summary}{END}").replace('\n', newline);
    // The last start before an end, so that a stray marker never swallows the user's text.
    let span = body.match_indices(END).find_map(|(end, _)| Some((body[..end].rfind(START)?, end)));
    match span {
        Some((start, end)) => [&body[..start], &block, &body[end + END.len()..]].concat(),
        None => [body.trim_end(), newline, newline, &block, newline].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pitfall_27_boxes_are_found_in_every_language() {
        for review in ["Review done", "评审完成", "レビュー完了", "تمت المراجعة"]
        {
            let body = format!(
                "- [ ] mine\r\n- [ ] implementer\r\n- [ ] {review}\r\n- [x] controller\r\n- [ ] `verification.md`\r\n"
            );
            let items = checklist::items(&with_ticks(&body, [true, true, false, true]));
            let ticks: Vec<_> = items.iter().map(|item| item.is_ticked).collect();
            assert_eq!(ticks, [false, true, true, false, true], "{review}");
        }
    }

    #[test]
    fn the_summary_is_replaced_and_nothing_else() {
        for body in ["mine\n".to_owned(), format!("{START}\r\nmine\r\n"), format!("{END}\nmine\n")]
        {
            let once = with_summary(&body, "new\n");
            assert_eq!(with_summary(&with_summary(&body, "old\n"), "new\n"), once);
            assert!(once.starts_with(&body));
        }
    }
}
