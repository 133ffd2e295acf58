//! Readings as Markdown.

use std::time::Duration;

use super::stopwatch::{Reading, Usage};

pub(super) fn head(title: &str, columns: &[impl AsRef<str>]) {
    println!("\n### {title}\n");
    line(columns);
    line(&Vec::from_iter((0..columns.len()).map(|at| if at == 0 { "---" } else { "---:" })));
}

pub(super) fn line(cells: &[impl AsRef<str>]) {
    println!("| {} |", Vec::from_iter(cells.iter().map(AsRef::as_ref)).join(" | "));
}

/// The head of a table of [`row`]s.
pub(super) fn beside_peers(title: &str) {
    head(title, &["Work", "ms", "MB", "fsyncs", "Peer", "Its ms", "Times faster"]);
}

/// A line for each peer. Our reading comes first, and theirs follow in the order of `peers`.
pub(super) fn row(work: &str, peers: &[&str], readings: &[Reading]) {
    let [megabytes, fsyncs] = usage(readings[0].usage);
    let ours = readings[0].elapsed;
    let mut own = [work.to_owned(), milliseconds(ours), megabytes, fsyncs];
    for place in 1..readings.len().max(2) {
        let theirs = readings.get(place).map_or_else(Default::default, |it| {
            [peers[place - 1].to_owned(), milliseconds(it.elapsed), ratio(ours, it.elapsed)]
        });
        line(&[&std::mem::take(&mut own)[..], &theirs].concat());
    }
}

pub(super) fn usage(usage: Option<Usage>) -> [String; 2] {
    let megabytes = |it: Usage| format!("{:.0}", f64::from(it.kibibytes) * 1.024e-3);
    usage.map_or_else(Default::default, |it| [megabytes(it), it.fsyncs.to_string()])
}

pub(super) fn milliseconds(time: Duration) -> String {
    rounded(time.as_secs_f64() * 1000.0)
}

pub(super) fn ratio(ours: Duration, theirs: Duration) -> String {
    format!("{}×", rounded(theirs.div_duration_f64(ours)))
}

/// More digits would be noise.
fn rounded(number: f64) -> String {
    let decimals = usize::from(number < 9.95) + usize::from(number < 0.995);
    format!("{number:.decimals$}")
}

/// A count, with a comma before its thousands.
pub(super) fn count(number: usize) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", count(number / 1000), number % 1000)
    }
}
