//! The other end of the installed scripts, which pass their setup as flags.

use camino::Utf8PathBuf;
use loopgate_core::Name;
use loopgate_install::wrapper::{self, Request, Source};
use loopgate_install::{Host, Language, Setup, relay};
use loopgate_store::local;

use crate::context::{self, Result, variable};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long)]
    root: Utf8PathBuf,
    #[arg(long)]
    host: Host,
    #[arg(long)]
    host_bin: Utf8PathBuf,
    #[arg(long)]
    queue: Name,
    #[arg(long)]
    language: Language,
    #[arg(long)]
    worker_agent: Option<Name>,
    #[command(subcommand)]
    script: Script,
}

#[derive(clap::Subcommand)]
enum Script {
    /// Do some work, and then send the notices that are owed
    #[command(subcommand)]
    Wrapper(Work),
    /// Hand the task in the LOOP_* variables to the host's agent
    Dispatch,
    /// Send a message to the conversation in LOOP_NOTIFICATION_SOURCE
    #[command(disable_help_flag = true, disable_version_flag = true)]
    Notify {
        #[arg(required = true, allow_hyphen_values = true)]
        message: Vec<String>,
    },
}

#[derive(clap::Subcommand)]
enum Work {
    /// Act on a chat message
    Route(Box<Message>),
    /// Run one task
    RunOnce {
        /// Flags for run-queue
        #[arg(allow_hyphen_values = true)]
        flags: Vec<String>,
    },
    /// Run a task if one is due
    SchedulerTick {
        /// Flags for queue-scheduler-tick
        #[arg(allow_hyphen_values = true)]
        flags: Vec<String>,
    },
}

#[derive(clap::Args)]
#[group(skip)]
struct Message {
    /// The message
    #[arg(long, allow_hyphen_values = true, required_unless_present = "message_file")]
    message: Option<String>,
    /// A file that holds it, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "message")]
    message_file: Option<Utf8PathBuf>,
    /// The kind of chat
    #[arg(long)]
    source_channel: Option<String>,
    /// The room or person in it
    #[arg(long, allow_hyphen_values = true)]
    source_target: Option<String>,
    /// The account that received the message
    #[arg(long)]
    source_account: Option<String>,
    /// The id of the message
    #[arg(long, allow_hyphen_values = true)]
    source_message_id: Option<String>,
    /// The message that answers should follow
    #[arg(long, allow_hyphen_values = true)]
    source_reply_to: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Message {
    fn request(self) -> Result<Request> {
        let message = match self.message_file {
            None => self.message.unwrap_or_default(),
            Some(file) if file == "-" => local::read_standard_text()?,
            Some(file) => local::read_text(&file)?,
        };
        let source = Source {
            channel: self.source_channel,
            target: self.source_target,
            account: self.source_account,
            message_id: self.source_message_id,
            reply_to: self.source_reply_to,
            ..Source::default()
        };
        Ok(Request::Route { message, source: source.into(), json: self.json })
    }
}

impl Args {
    pub(crate) fn run(self) -> Result<u8> {
        let Self { root, host, host_bin, queue, language, worker_agent, script } = self;
        let setup =
            Setup { host, host_bin, root: context::open(&root)?, queue, worker_agent, language };
        match script {
            Script::Wrapper(work) => {
                let request = match work {
                    Work::Route(message) => message.request()?,
                    Work::RunOnce { flags } => Request::RunOnce(flags),
                    Work::SchedulerTick { flags } => Request::SchedulerTick(flags),
                };
                Ok(wrapper::run(&setup, &context::programs()?, &request)?)
            }
            Script::Dispatch => match relay::dispatch(&setup, variable)? {},
            Script::Notify { message } => {
                let source = variable(relay::SOURCE).unwrap_or_default();
                let is_dry_run = variable(relay::DRY_RUN).as_deref() == Some("1");
                relay::notify(&setup, &source, &message.join(" "), is_dry_run)?;
                Ok(0)
            }
        }
    }
}
