//! What notices say, in each language.

use loopgate_core::{Name, RelPath};
use loopgate_gate::{Due, NoticeKind, Parked, Question};
use loopgate_queue::Task;
use loopgate_runner::Language;

fn pick(language: Language, english: &'static str, chinese: &'static str) -> &'static str {
    match language {
        Language::English => english,
        Language::Chinese => chinese,
    }
}

/// A heading with the task's title, the lines that are not blank, and where the task is.
fn letter(language: Language, heading: &str, queue: &Name, task: &Task, lines: &[&str]) -> String {
    let first = format!("{heading}: {}", loopgate_core::text::head(&task.title, 200));
    let last = format!("{} {} ({queue})", pick(language, "Task", "任务"), task.id);
    let lines = lines
        .iter()
        .map(|line| loopgate_core::text::head(line.trim(), 1500))
        .filter(|line| !line.is_empty());
    [first.as_str()].into_iter().chain(lines).chain([last.as_str()]).collect::<Vec<_>>().join("\n")
}

pub(crate) fn ended(
    language: Language,
    queue: &Name,
    task: &Task,
    status: &str,
    account: &[&str],
    run: Option<&RelPath>,
) -> String {
    let run =
        run.map(|run| format!("{} {run}", pick(language, "Record", "记录"))).unwrap_or_default();
    letter(
        language,
        &format!("{} {status}", pick(language, "Loop task", "Loop 任务")),
        queue,
        task,
        &[account, &[&run]].concat(),
    )
}

pub(crate) fn milestone(language: Language, queue: &Name, task: &Task, message: &str) -> String {
    letter(language, pick(language, "Loop progress", "Loop 进展"), queue, task, &[message])
}

pub(crate) fn wait(
    language: Language,
    queue: &Name,
    task: &Task,
    parked: &Parked,
    due: Due,
) -> String {
    let heading = match due.kind {
        NoticeKind::Reminder => pick(language, "Still waiting", "仍在等待"),
        NoticeKind::Escalation => pick(language, "Waiting for too long", "等待已超时"),
    };
    let since = format!("{} {}", pick(language, "Since", "开始于"), parked.parked_at);
    letter(language, heading, queue, task, &[&parked.reason, &since])
}

pub(crate) fn question(
    language: Language,
    queue: &Name,
    task: &Task,
    question: &Question,
) -> String {
    let (reply, answer) =
        (pick(language, "Reply with", "请回复"), pick(language, "your answer", "你的回答"));
    let how = format!("{reply}: LOOP {} <{answer}>", question.gate_id);
    letter(
        language,
        pick(language, "A question", "有一个问题"),
        queue,
        task,
        &[&question.text(), &how],
    )
}
