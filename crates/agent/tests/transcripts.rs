//! What the recordings of the real programs, and variations on them, are read to mean.
#![cfg(test)]

use std::fs;

use loopgate_agent::{Ending, Host, Tokens, Transcript, Usage};
use loopgate_core::Timestamp;
use proptest::prelude::*;
use proptest::sample::{Index, select};

const FIXTURES: &str = "../../fixtures/hosts";
const NOW: &str = "2027-01-02T08:00:00Z";

/// Each recording with its exit code, ending, and usage as `input+cached+output cost`.
const RECORDINGS: &[(&str, i32, &str, &str)] = &[
    ("claude-auth", 1, "logged out", "0+0+0 $0.0000"),
    ("claude-denied", 0, "finished: done", "500+200+100 $0.0040"),
    ("claude-max-turns", 1, "failed", "100+40+20 $0.0008"),
    ("claude-rate-limit", 1, "limited", "0+0+0 $0.0000"),
    ("claude-sigint", 0, "cut", "0+0+0 $0.0000"),
    ("claude-success", 0, "finished: done", "500+200+100 $0.0040"),
    ("claude-usage-limit", 1, "limited until 2027-01-02T09:39:48.000Z", "0+0+0 $0.0000"),
    ("codex-auth", 1, "logged out", "? ?"),
    ("codex-rate-limit", 1, "limited", "? ?"),
    ("codex-sigint", 1, "cut", "? ?"),
    ("codex-success", 0, "finished: done", "300+200+100 ?"),
    ("codex-usage-limit", 1, "limited", "? ?"),
    ("gemini-auth", 145, "logged out", "0+0+0 ?"),
    ("gemini-rate-limit", 173, "limited until 2027-01-02T09:00:00.000Z", "0+0+0 ?"),
    ("gemini-success", 0, "finished: done", "240+160+80 ?"),
    ("opencode-auth", 1, "logged out", "? ?"),
    ("opencode-rate-limit", 1, "limited until 2027-01-02T08:00:01.000Z", "? ?"),
    ("opencode-success", 0, "finished: done", "400+160+80 $0.0008"),
];

fn recording(name: &str) -> (Host, String) {
    let host = name.split('-').next().unwrap().parse().unwrap();
    (host, fs::read_to_string(format!("{FIXTURES}/{name}.jsonl")).unwrap())
}

fn read(host: Host, chunks: &[impl AsRef<[u8]>]) -> (Transcript, Vec<String>) {
    let (mut transcript, now) = (
        Transcript::new(host).in_folder("/tmp/project".as_ref()),
        NOW.parse::<Timestamp>().unwrap(),
    );
    let activity = chunks.iter().flat_map(|chunk| transcript.feed(chunk.as_ref(), now)).collect();
    transcript.finish(now);
    (transcript, activity)
}

/// A recording that breaks off after this many lines.
fn start_of(name: &str, lines: usize) -> Transcript {
    let (host, text) = recording(name);
    read(host, &text.split_inclusive('\n').take(lines).collect::<Vec<_>>()).0
}

/// A recording with one text replaced.
fn altered(name: &str, from: &str, to: &str) -> Transcript {
    let (host, text) = recording(name);
    assert!(text.contains(from));
    read(host, &[text.replace(from, to)]).0
}

fn kind(ending: &Ending) -> String {
    match ending {
        Ending::Finished { message } => format!("finished: {message}"),
        Ending::Failed { .. } => "failed".into(),
        Ending::Limited { resets_at: Some(time), .. } => format!("limited until {time}"),
        Ending::Limited { resets_at: None, .. } => "limited".into(),
        Ending::LoggedOut { .. } => "logged out".into(),
        Ending::Cut { .. } => "cut".into(),
    }
}

fn usage(transcript: &Transcript) -> String {
    let Usage { tokens, cost } = transcript.usage();
    let tokens =
        tokens.map(|Tokens { input, cached, output }| format!("{input}+{cached}+{output}"));
    [tokens, cost.map(|cost| cost.to_string())].map(|part| part.unwrap_or("?".into())).join(" ")
}

#[test]
fn every_recording_is_understood() {
    let files = fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(files.filter(|path| !path.ends_with("README.md")).count(), RECORDINGS.len());
    for &(name, exit_code, ending, used) in RECORDINGS {
        let transcript = start_of(name, usize::MAX);
        assert_eq!(kind(&transcript.conclude(exit_code, "")), ending, "{name}");
        assert_eq!(usage(&transcript), used, "{name}");
    }
}

#[test]
fn activity_reads_alike_for_all_hosts() {
    for host in Host::ALL {
        let (_, activity) = read(*host, &[recording(&format!("{host}-success")).1]);
        assert_eq!(activity[0], "edit new.txt");
        let verbs = activity.iter().filter_map(|line| line.split(' ').next());
        let verbs: Vec<_> = verbs.filter(|&verb| verb != "read").collect();
        assert_eq!(verbs, ["edit", "edit", "run", "done"], "{activity:?}");
    }
}

#[test]
fn usage_is_known_during_the_run_and_counted_once() {
    assert_eq!(usage(&start_of("claude-success", 4)), "200+80+2 ?");
    assert_eq!(usage(&start_of("opencode-success", 3)), "100+40+20 $0.0002");
    let (host, text) = recording("claude-success");
    let reply = text.split_inclusive('\n').nth(1).unwrap();
    assert_eq!(usage(&read(host, &[reply, reply]).0), "100+40+1 ?");
}

#[test]
fn zeros_after_work_are_not_believed() {
    assert_eq!(usage(&altered("opencode-success", "0.0002", "0")), "400+160+80 ?");
    let (host, work) = recording("claude-success");
    let reply = work.split_inclusive('\n').nth(1).unwrap();
    assert_eq!(usage(&read(host, &[reply, &recording("claude-sigint").1]).0), "100+40+1 ?");
}

#[test]
fn a_lost_run_is_seen_before_its_final_event() {
    let early = |name, lines| start_of(name, lines).ending().map(kind);
    assert_eq!(early("codex-rate-limit", 3).unwrap(), "limited");
    assert_eq!(early("codex-auth", 3).unwrap(), "logged out");
    assert_eq!(early("claude-auth", 2), None);
    let retry = r#"{"type":"system","subtype":"api_retry","attempt":2,"retry_delay_ms":45000,
                    "error_status":429,"error":"rate_limit"}"#;
    let retry = retry.replace('\n', "");
    let seen = |line: String| read(Host::Claude, &[line]).0.ending().map(kind);
    assert_eq!(seen(retry.replace("45000", "900")), None);
    assert_eq!(seen(retry.replace("429", "401")).unwrap(), "logged out");
    assert_eq!(seen(retry).unwrap(), "limited until 2027-01-02T08:00:45.000Z");
}

#[test]
fn a_host_that_recovers_has_not_ended() {
    let (host, limited) = recording("codex-rate-limit");
    let retry = limited.split_inclusive('\n').nth(2).unwrap();
    assert_eq!(read(host, &[retry, &recording("codex-sigint").1]).0.ending(), None);
}

#[test]
fn the_words_of_the_model_are_never_an_error() {
    let words = "status 401: not logged in, rate limit, retry after 9s";
    for host in Host::ALL {
        let name = format!("{host}-success");
        let transcript = altered(&name, "\"done\"", &format!("\"{words}\""));
        assert_eq!(kind(&transcript.conclude(0, words)), format!("finished: {words}"));
        assert_eq!(kind(&start_of(&name, 3).conclude(1, words)), "cut");
    }
}

#[test]
fn a_run_without_a_final_event_is_read_from_its_exit() {
    for (host, exit_code, stderr, ending) in [
        (Host::Gemini, 41, "", "logged out"),
        (Host::Gemini, 55, "", "failed"),
        (Host::Gemini, 145, "", "logged out"),
        (Host::Gemini, 173, "", "limited"),
        (Host::Gemini, 247, "", "cut"),
        (Host::Codex, 1, "Error: Not logged in", "logged out"),
        (Host::Claude, 145, "", "cut"),
    ] {
        assert_eq!(kind(&Transcript::new(host).conclude(exit_code, stderr)), ending, "{exit_code}");
    }
    assert_eq!(kind(&start_of("opencode-success", 3).conclude(0, "")), "failed");
}

#[test]
fn a_server_error_is_worth_another_try_but_a_bad_request_is_not() {
    for name in ["claude-auth", "codex-auth", "opencode-auth"] {
        assert_eq!(kind(&altered(name, "401", "529").conclude(1, "")), "cut", "{name}");
        assert_eq!(kind(&altered(name, "401", "404").conclude(1, "")), "failed", "{name}");
    }
}

#[test]
fn an_endless_line_is_dropped_whole() {
    let (host, text) = recording("codex-success");
    let padding = " ".repeat(9 << 20);
    assert_eq!(read(host, &[&padding, text.lines().last().unwrap()]).0.ending(), None);
    assert_eq!(usage(&read(host, &[&padding, &text]).0), "300+200+100 ?");
}

fn meaning(host: Host, chunks: &[impl AsRef<[u8]>]) -> (Ending, Usage, Vec<String>) {
    let (transcript, activity) = read(host, chunks);
    (transcript.conclude(1, ""), transcript.usage(), activity)
}

proptest! {
    #[test]
    fn chunking_changes_nothing((name, ..) in select(RECORDINGS), size in 1..400_usize) {
        let (host, text) = recording(name);
        let chunks: Vec<_> = text.as_bytes().chunks(size).collect();
        prop_assert_eq!(meaning(host, &chunks), meaning(host, &[&text]));
    }

    #[test]
    fn junk_and_unknown_events_change_nothing(
        (name, ..) in select(RECORDINGS),
        junk in prop::collection::vec((any::<Index>(), prop_oneof![
            any::<Vec<u8>>(),
            r#"\{"type":"new_[a-z]{1,8}","message":"status 429"\}"#.prop_map(String::into_bytes),
            r#"\["(error|step_start)"(,"status 401")?\]"#.prop_map(String::into_bytes),
        ]), 1..8),
    ) {
        let (host, text) = recording(name);
        let mut lines: Vec<Vec<u8>> = text.lines().map(Vec::from).collect();
        for (at, line) in junk {
            lines.insert(at.index(lines.len() + 1), line);
        }
        lines.push(Vec::new());
        prop_assert_eq!(meaning(host, &[lines.join(&b'\n')]), meaning(host, &[&text]));
    }
}
