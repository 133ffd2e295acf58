use std::net::IpAddr;

use camino::Utf8PathBuf;
use loopgate_cli::{Failure, Output, Text, Tone};
use loopgate_core::text::{counted, first_line, listed};
use loopgate_core::{Millis, Timestamp};
use loopgate_dashboard::{
    Board, DEFAULT_MAX_AGE_SECONDS, Dashboard, Filter, Listen, Options, SCHEMA_VERSION, ServeError,
    Server, Spend, State,
};
use loopgate_plane::Home;
use loopgate_store::local;
use serde::Serialize;

use crate::Context;
use crate::failure::Result;

const TOKEN_VARIABLE: &str = "LOOPGATE_DASHBOARD_TOKEN";

#[derive(clap::Subcommand)]
#[command(defer = true)]
#[expect(clippy::enum_variant_names, reason = "they are the commands' names")]
pub(crate) enum Command {
    /// Show what needs you, what runs and what it cost
    DashboardInspect {
        /// Print the overview for a terminal, in place of JSON
        #[arg(long, conflicts_with_all = ["id", "state", "query"])]
        text: bool,
        /// Only this todo or task, or null with exit code 1
        #[arg(long)]
        id: Option<String>,
        /// Only the todos, tasks and actions in this state
        #[arg(long)]
        state: Option<State>,
        /// Only those that mention this
        #[arg(long, value_name = "TEXT")]
        query: Option<String>,
        /// Judge leases and ages as at this time
        #[arg(long, value_name = "TIME")]
        now: Option<Timestamp>,
    },
    /// Exit 2 if a file is damaged, or nothing has changed for too long
    DashboardHealth {
        /// How long is too long
        #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_AGE_SECONDS)]
        max_age_seconds: u64,
        /// Judge ages as at this time
        #[arg(long, value_name = "TIME")]
        now: Option<Timestamp>,
    },
    /// Write the dashboard as a page that opens from disk
    DashboardExport {
        /// The folder for index.html and projection.json, from where you are
        #[arg(long, value_name = "DIR")]
        output_dir: Utf8PathBuf,
        /// Judge leases and ages as at this time
        #[arg(long, value_name = "TIME")]
        now: Option<Timestamp>,
    },
    /// Serve the dashboard until Ctrl-C
    DashboardServe {
        /// The address to listen on
        #[arg(long, default_value = "127.0.0.1")]
        host: String,
        /// The port; 0 takes a free one
        #[arg(long, default_value_t = 0)]
        port: u16,
        /// Let other machines in, if they have the token in LOOPGATE_DASHBOARD_TOKEN or the printed one
        #[arg(long)]
        allow_non_loopback: bool,
        /// Also answer to this name, and require the token
        #[arg(long, value_name = "NAME")]
        allow_host: Vec<String>,
    },
}

#[derive(Serialize)]
struct Exported {
    schema_version: &'static str,
    output_dir: Utf8PathBuf,
    files: [&'static str; 2],
    read_only_source: bool,
}

#[derive(Serialize)]
struct Serving {
    status: &'static str,
    read_only: bool,
    address: Address,
    url: String,
}

#[derive(Serialize)]
struct Address {
    address: IpAddr,
    family: &'static str,
    port: u16,
}

/// Scripts read these commands without `--json`.
fn print(report: &impl Serialize) -> Result<()> {
    Ok(Output::answer(report)?)
}

impl Command {
    pub(super) fn run(self, Context { workspace, output }: &Context) -> Result<u8> {
        let mut dashboard = Dashboard::of(workspace.clone(), options());
        match self {
            Self::DashboardInspect { text: true, now, .. } => {
                let board = dashboard.survey(now).board().typed().map_err(Failure::new)?;
                output.print(&board, describe)?;
                Ok(0)
            }
            Self::DashboardInspect { text: false, id, state, query, now } => {
                let state = state.map(|state| state.to_string()).unwrap_or_default();
                let filter = Filter { query: query.unwrap_or_default(), state };
                let survey = dashboard.survey(now);
                let shown = match id {
                    Some(id) => survey.item(&id, &filter),
                    None => Some(survey.projection(&filter)),
                };
                print(&shown).map(|()| u8::from(shown.is_none()))
            }
            Self::DashboardHealth { max_age_seconds, now } => {
                let (is_ok, health) = dashboard.survey(now).health(max_age_seconds);
                print(&health).map(|()| if is_ok { 0 } else { 2 })
            }
            Self::DashboardExport { output_dir, now } => {
                let output_dir = camino::absolute_utf8(output_dir).map_err(Failure::new)?;
                let files = dashboard.survey(now).export();
                for (name, content) in &files {
                    local::write(&output_dir.join(name), content)?;
                }
                let files = files.map(|(name, _)| name);
                print(&Exported {
                    schema_version: SCHEMA_VERSION,
                    output_dir,
                    files,
                    read_only_source: true,
                })
                .map(|()| 0)
            }
            Self::DashboardServe { host, port, allow_non_loopback, allow_host: names } => {
                let token = std::env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty());
                let token = token.map(|token| token.to_string_lossy().into_owned());
                serve(dashboard, Listen { host, port, allow_non_loopback, names, token })
                    .map(|()| 0)
            }
        }
    }
}

fn serve(dashboard: Dashboard, listen: Listen) -> Result<()> {
    let explain = |error: ServeError| match error {
        ServeError::NotLoopback(_) => Failure::new(error)
            .hint("Add --allow-non-loopback to let other machines in, with a token."),
        ServeError::UnfitToken => {
            Failure::new(error).hint(format!("Unset {TOKEN_VARIABLE} to have one made."))
        }
        ServeError::Io(_) => Failure::new(error),
    };
    let server = Server::bind(listen).map_err(explain)?;
    let at = server.address;
    let ticket = server.new_token.as_ref().map(|token| format!("?token={token}"));
    let family = if at.is_ipv4() { "IPv4" } else { "IPv6" };
    print(&Serving {
        status: "serving",
        read_only: true,
        address: Address { address: at.ip(), family, port: at.port() },
        url: format!("http://{at}/{}", ticket.unwrap_or_default()),
    })?;
    Ok(server.run(dashboard).map_err(explain)?)
}

fn describe(text: &mut Text, board: &Board) {
    let age = |since: Option<Timestamp>| {
        since.map(|at| format!("  {}", rough(board.generated_at.since(at)))).unwrap_or_default()
    };
    match board.needs_you_total {
        0 => text.add(Tone::Good, "Nothing needs you.").line(""),
        total => text.add(Tone::Warning, format_args!("Needs you ({total})")).line(""),
    };
    for need in &board.needs_you {
        text.add(Tone::Warning, format_args!("  {}: ", need.kind.as_str().replace('_', " ")));
        text.add(Tone::Plain, first_line(&need.title)).add(Tone::Quiet, age(need.since)).line("");
        for line in need.detail.lines().take(5) {
            // Marked, so that a worker's text cannot pass for one of the commands.
            text.add(Tone::Quiet, "    | ").line(line);
        }
        for command in &need.commands {
            text.add(Tone::Quiet, format_args!("    {}: ", command.label)).line(&command.line);
        }
    }
    let mut section = |heading: &str, rows: Vec<String>| {
        if !rows.is_empty() {
            text.line("").line(heading);
            rows.iter().for_each(|row| _ = text.line(format_args!("  {}", row.replace('\n', " "))));
        }
    };
    let running = board.running.iter().map(|work| {
        let event = work.last_event.as_ref().map(|event| format!("  {event}")).unwrap_or_default();
        format!("{}{}{event}", work.title, age(work.since))
    });
    section("Running", running.collect());
    let queues = board.queues.iter().map(|queue| {
        let counts = queue.counts.iter().map(|(state, count)| format!("{count} {state}"));
        let counts = if queue.counts.is_empty() { "empty".into() } else { listed(counts) };
        format!("{}: {counts}{}", queue.id, spent(queue.spend))
    });
    section("Queues", queues.collect());
    let goals = board
        .goals
        .iter()
        .map(|goal| format!("{}: {}, {}", goal.id, goal.status, counted(goal.task_total, "task")));
    section("OSpec goals", goals.collect());
    section(
        "taskplane runs",
        board.runs.iter().map(|run| format!("{}: at {}", run.goal, run.step)).collect(),
    );
    let recent = board.recent.iter().take(5).map(|task| {
        let status = if task.verified { "verified" } else { &task.status };
        format!("{status}: {}{}", task.title, age(task.updated_at))
    });
    section("Latest", recent.collect());
    section("Unreadable", board.warnings.clone());
    let totals = &board.totals;
    text.line("").line(format_args!(
        "{} completed ({} verified), {} failed{}",
        totals.completed,
        totals.verified,
        totals.failed,
        spent(totals.spend)
    ));
}

fn spent(spend: Spend) -> String {
    let tokens = spend.tokens.map(|tokens| format!(", {tokens} tokens"));
    tokens.into_iter().chain(spend.cost_usd.map(|cost| format!(", {cost}"))).collect()
}

/// An age in its largest whole unit.
fn rough(age: Millis) -> String {
    let seconds = age.0 / 1000;
    let unit =
        [(86_400, 'd'), (3600, 'h'), (60, 'm')].into_iter().find(|(size, _)| seconds >= *size);
    let (size, letter) = unit.unwrap_or((1, 's'));
    format!("{}{letter} ago", seconds / size)
}

fn options() -> Options {
    let user = etcetera::home_dir().ok().and_then(|folder| folder.try_into().ok());
    Options { home: Home::choose(|name| std::env::var(name).ok(), user) }
}
