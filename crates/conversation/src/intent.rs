//! What a message asks of the loop. Pure rules.

use std::sync::LazyLock;

use loopgate_gate::GateId;
use regex_lite::Regex;
use serde::Serialize;

type Pattern = LazyLock<Regex>;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

const AMEND: &str = r"\b(continue|amend) the current loop\b|继续当前\s*loop";

static AMENDS: Pattern = Pattern::new(|| pattern(AMEND));
static ORDERS: Pattern = Pattern::new(|| {
    let english = r"\buse (the loop|loop[ -]engineering)\b|\brun this\b.*\b(through|with) the loop\b|\b(enqueue|run-queue)\b";
    pattern(&format!(r"{AMEND}|{english}|走\s*loop|丢进.*loop|入队|立即执行"))
});
/// Before an order in its clause, these make it a ban, a question or a report.
static DISOWNS: Pattern = Pattern::new(|| {
    pattern(concat!(
        r"\b(not|never|cannot|dont|without|avoid|stop|no need)\b|n['’]t\b|不要|不用|不必|别|勿|无需|不\s*$",
        r"|\b(why|how|what|when|whether)\b|^\s*(did|does|is|was|has|should|(do|can) (i|we))\b|\b(the|an|that|last)\s+$",
        r"|为什么|怎么|如何|是否",
    ))
});
/// After it, these do.
static REPORTS: Pattern =
    Pattern::new(|| pattern(r"^\s*(fail(s|ed)|is|was|did|does|crashed|status)\b|^\s*(失败|了吗)"));
static SUBJECT: Pattern = Pattern::new(|| pattern(r"\b(loops?|queues?)\b|队列"));
static INQUIRY: Pattern =
    Pattern::new(|| pattern(r"\b(status|progress|health|audit|summary)\b|进度|状态|查|看"));
static CLAUSE_END: Pattern = Pattern::new(|| pattern(r"[.!?;,]\s|[\n。！？；，]"));

loopgate_core::words! {
    /// What a message wants.
    pub enum Intent {
        /// That the loop does a task.
        Execute = "execute",
        /// To hear how the loop is doing.
        Status = "status",
        /// To answer a worker's question.
        HumanInput = "human_input",
        /// Nothing of the loop.
        Direct = "direct",
    }
}

/// How a message is understood. The risk of a task is left to its worker.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    /// What it wants.
    pub intent: Intent,
    /// Whether it asks to go on with the running task.
    pub amendment: bool,
    risk: loopgate_planning::RiskLevel,
    enqueue: bool,
    read_only: bool,
    #[serde(skip)]
    pub(crate) reply: Option<(GateId, String)>,
}

/// The question and the answer in `LOOP <id> <answer>`.
fn reply(message: &str) -> Option<(GateId, String)> {
    let (word, rest) = message.trim().split_once(char::is_whitespace)?;
    let (gate, answer) = rest.trim_start().split_once(char::is_whitespace)?;
    let gate = gate.parse().ok().filter(|_| word.eq_ignore_ascii_case("LOOP"))?;
    Some((gate, answer.trim_start().to_owned()))
}

/// Chats put no-break, wide and doubled spaces between words.
fn plainly_spaced(message: &str) -> String {
    let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    message.split(['\r', '\n']).map(tidy).collect::<Vec<_>>().join("\n")
}

impl Reading {
    /// Reads a message. Only a plain order counts as one.
    pub fn of(message: &str) -> Self {
        let (reply, message) = (reply(message), &plainly_spaced(message));
        let is_ordered = |order: &Regex| {
            order.find_iter(message).any(|found| {
                let before = CLAUSE_END.split(&message[..found.start()]).last().unwrap_or_default();
                !DISOWNS.is_match(before) && !REPORTS.is_match(&message[found.end()..])
            })
        };
        let intent = match reply {
            Some(_) => Intent::HumanInput,
            None if is_ordered(&ORDERS) => Intent::Execute,
            None if SUBJECT.is_match(message) && INQUIRY.is_match(message) => Intent::Status,
            None => Intent::Direct,
        };
        Self {
            intent,
            amendment: intent == Intent::Execute && is_ordered(&AMENDS),
            risk: loopgate_planning::RiskLevel::ModelAssessed,
            enqueue: intent == Intent::Execute,
            read_only: matches!(intent, Intent::Status | Intent::Direct),
            reply,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_order_executes() {
        for (intent, messages) in [
            (
                Intent::Execute,
                &[
                    "Use the loop to find out why it does not start",
                    "Can you use Loop Engineering to tidy the notes?",
                    "I don't have time. Run this report through the loop",
                    "继续当前 loop，补充要求：不要改日期",
                    "please enqueue a price check",
                    "Use\u{a0}the  loop\u{3000}for this",
                ][..],
            ),
            (Intent::Status, &["What is the loop status?", "看一下 loop 的进度"]),
            (
                Intent::HumanInput,
                &["LOOP t1:cp1 use the loop\nfor that", "loop\u{a0}t1:cp1\u{3000}yes"],
            ),
            (
                Intent::Direct,
                &[
                    "Do not use the loop",
                    "Don’t use the loop here",
                    "Why did enqueue fail?",
                    "enqueue failed",
                    "不要走 loop",
                    "How do I use the loop?",
                ],
            ),
        ] {
            messages
                .iter()
                .for_each(|message| assert_eq!(Reading::of(message).intent, intent, "{message}"));
        }
    }
}
