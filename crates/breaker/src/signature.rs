//! Reduces a failure to what stays the same when it happens again.

use std::sync::LazyLock;

use loopgate_core::Digest;
use regex_lite::Regex;

type Masks = LazyLock<Vec<(Regex, &'static str)>>;

const DATE_TIME: (&str, &str) = (r"\b\d{4}-\d{2}-\d{2}[T ][\d:.]+Z?\b", "<ts>");
const ADDRESS: (&str, &str) = (r"0x[0-9a-fA-F]+", "<addr>");
const LINE_AND_COLUMN: (&str, &str) = (r":\d+(:\d+)?", ":#");

fn compile(masks: &[(&str, &'static str)]) -> Vec<(Regex, &'static str)> {
    let compile = |pattern| Regex::new(pattern).expect("the masks are valid patterns");
    masks.iter().map(|(pattern, mask)| (compile(pattern), *mask)).collect()
}

fn apply(masks: &Masks, text: &str) -> String {
    let masked = masks.iter().fold(text.to_owned(), |text, (pattern, mask)| {
        pattern.replace_all(&text, *mask).into_owned()
    });
    masked.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Masks every number in one line. Loop states store the result, so its form must not change.
pub fn without_numbers(line: &str) -> String {
    static MASKS: Masks =
        LazyLock::new(|| compile(&[DATE_TIME, ADDRESS, LINE_AND_COLUMN, (r"\b\d+\b", "#")]));
    apply(&MASKS, line)
}

/// A digest of a test run's output, less its timings, ids, build progress and order of lines.
///
/// Other numbers count, because `found 43` and `found 44` are different failures.
pub fn of_output(output: &str) -> Digest {
    static MASKS: Masks = LazyLock::new(|| {
        compile(&[
            (r"^\s*(Compiling|Checking|Blocking|Download\w+|Updating|Locking|Adding|Fresh) .*", ""),
            DATE_TIME,
            ADDRESS,
            (r"\b\d\d?:\d\d(:\d\d)?([.,]\d+)?", "<time>"),
            LINE_AND_COLUMN,
            (
                r"(?i)[(\[]?\s*(\b\d+([.,]\d+)?\s?([nuµμm]?s|m|h|min|(\w*sec|minute)\w*)\b\s*)+[)\]]?",
                " ",
            ),
            (r"(?i)\b(took|elapsed|duration|time|pid|seed)(\w*\W{1,4})\d+([.,]\d+)?", "$1$2#"),
            (r"(thread '[^']*') \(\d+\)|\(node:#\)", "$1"),
            (r"/tmp/\S+|\b\d{9,}\b|\b[0-9a-f]{16,}\b", "#"),
            (r"([=-]){3,}", "$1"),
        ])
    });
    let mut lines: Vec<_> = output.lines().map(|line| apply(&MASKS, line)).collect();
    lines.retain(|line| !line.is_empty());
    lines.sort_unstable();
    Digest::of_parts(lines)
}

/// What is left of a strategy's text without case, punctuation and layout.
pub(crate) fn of_strategy(strategy: &str) -> String {
    let kept: String = strategy
        .to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric() || c.is_whitespace())
        .collect();
    kept.split_whitespace().collect::<Vec<_>>().join(" ")
}
