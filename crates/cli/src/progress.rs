use std::io::{IsTerminal, Write, stderr};
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Text;
use crate::text::printable;

/// Tells of work as it goes, on standard error. A terminal also gets a line that is kept current.
#[derive(Default)]
pub struct Progress {
    status: OnceLock<ProgressBar>,
}

impl Progress {
    /// Whether a person is watching.
    pub fn is_live() -> bool {
        stderr().is_terminal()
    }

    /// Shows what has just been started.
    pub fn begin(&self, what: &str) {
        if !Self::is_live() {
            return;
        }
        let status = self.status.get_or_init(|| {
            let style =
                ProgressStyle::with_template("{spinner} {prefix} {elapsed:.dim} {wide_msg:.dim}");
            let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
            bar.enable_steady_tick(Duration::from_millis(120));
            bar.with_finish(ProgressFinish::AndClear)
        });
        status.set_prefix(one_line(what).chars().take(60).collect::<String>());
        status.set_message("");
        status.reset_elapsed();
    }

    /// Shows the latest sign of life from it.
    pub fn detail(&self, detail: &str) {
        if let Some(status) = self.status.get() {
            status.set_message(one_line(detail));
        }
    }

    /// Prints lines that stay.
    pub fn print(&self, text: &Text) {
        let print = || drop(anstream::stderr().write_all(text.0.as_bytes()));
        self.status.get().map_or_else(print, |status| status.suspend(print));
    }

    /// Clears the line that was kept current.
    pub fn finish(&self) {
        if let Some(status) = self.status.get() {
            status.finish_and_clear();
        }
    }
}

fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}
