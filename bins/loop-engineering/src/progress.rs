//! Shows a run's events to the person who started it.

use loopgate_cli::{Progress, Text, Tone};
use loopgate_runner::{Event, Observer, Phase};

const HEAD_LINES: usize = 4;
const TAIL_LINES: usize = 12;

#[derive(Default)]
pub(crate) struct Narrator(Progress);

impl Narrator {
    /// Runs `work` under a narrator, and clears its status line afterwards.
    pub(crate) fn during<T>(work: impl FnOnce(&dyn Observer) -> T) -> T {
        let narrator = Self::default();
        let outcome = work(&narrator);
        narrator.0.finish();
        outcome
    }

    /// The same where a person is watching, and silent under cron.
    pub(crate) fn if_watched<T>(work: impl FnOnce(&dyn Observer) -> T) -> T {
        if Progress::is_live() { Self::during(work) } else { work(&()) }
    }
}

impl Observer for Narrator {
    fn event(&self, event: &Event) {
        let (tone, mark) = match (event.phase, event.status) {
            (_, "running") => return self.0.begin(&event.message),
            (_, "waiting") => {
                self.0.begin("waiting for the limit to lift");
                (Tone::Warning, "…")
            }
            (Phase::Queue | Phase::Planning | Phase::Acceptance, _) => return,
            (Phase::FinalJudge, "needs_revision" | "ready_for_human_review") => {
                (Tone::Warning, "→")
            }
            (_, "passed" | "confirmed") => (Tone::Good, "✓"),
            (_, "failed") => (Tone::Bad, "✗"),
            (_, "note") => (Tone::Warning, "!"),
            _ => return,
        };
        let mut text = Text::default();
        text.add(tone, mark).line(format_args!(" {}", event.message));
        let lines: Vec<_> = event
            .output
            .iter()
            .flat_map(|output| output.lines())
            .filter(|line| !line.trim().is_empty())
            .collect();
        let left_out = HEAD_LINES..lines.len().saturating_sub(TAIL_LINES);
        for (place, line) in lines
            .iter()
            .enumerate()
            .filter(|(place, _)| *place == HEAD_LINES || !left_out.contains(place))
        {
            let line = if left_out.contains(&place) {
                "[...]"
            } else {
                loopgate_core::text::head(line, 200)
            };
            text.add(Tone::Quiet, format_args!("    {line}")).line("");
        }
        self.0.print(&text);
    }

    fn activity(&self, line: &str) {
        self.0.detail(line);
    }
}
