//! Warnings from the libraries go to standard error. `LOOPGATE_LOG=debug` adds their detail.

use std::fmt;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// Sends the libraries' warnings to standard error. [`main`](crate::main) does this itself.
pub fn start_logging() {
    let level = std::env::var("LOOPGATE_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(level.unwrap_or(Level::WARN))
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .event_format(OneLine)
        .init();
}

struct OneLine;

impl<S, F> FormatEvent<S, F> for OneLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    F: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, F>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let label = if *event.metadata().level() <= Level::WARN { "warning" } else { "debug" };
        writeln!(writer, "{label}: {}", crate::text::printable(&message))
    }
}
