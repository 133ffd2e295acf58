use std::io::{self, Write};

use loopgate_action::{
    ActionError, Actions, Claimant, Denial, Intent, Job, Key, Kind, Outcome, Ran, Refusal, State,
};
use loopgate_cli::{Failure, Output};
use loopgate_core::json::{self, Opaque};
use loopgate_core::{Period, lease::Fence};
use loopgate_process::{Stream, Watcher};
use serde::Serialize;

use crate::failure::{Explained, Result};
use crate::{Context, stop_on_signals};

const RECONCILE: &str = "Find out whether it took effect, then run `loop-engineering action-reconcile` \
     with --outcome accepted or not_accepted, and --evidence.";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Run a command at most once, and repeat its result ever after
    #[command(name = "action-run")]
    Run(RunFlags),
    /// Bind a key to an action that must not happen twice
    #[command(name = "action-reserve")]
    Reserve(IntentFlags),
    /// Ask for the leave to perform a reserved action
    #[command(name = "action-claim")]
    Claim {
        #[command(flatten)]
        which: Which,
        /// The worker's name
        #[arg(long, value_name = "NAME")]
        owner: String,
        /// How long until the outcome counts as unknown
        #[arg(long, value_name = "TIME", default_value = "60s")]
        lease_ms: Period,
    },
    /// Show an action's record
    #[command(name = "action-inspect")]
    Inspect(Which),
    /// Record that a claimed action happened
    #[command(name = "action-settle")]
    Settle {
        #[command(flatten)]
        which: Which,
        /// The token of your claim
        #[arg(long, value_name = "N")]
        fencing_token: u64,
        /// What shows it, such as the provider's id for the request
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        evidence: Option<String>,
    },
    /// Give up an action for good
    #[command(name = "action-release")]
    Release {
        #[command(flatten)]
        which: Which,
        /// The token of your claim, if it is claimed
        #[arg(long, value_name = "N")]
        fencing_token: Option<u64>,
        /// Why
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
        /// What supports that
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        evidence: Option<String>,
    },
    /// Record whether an action whose outcome is unknown happened
    #[command(name = "action-reconcile")]
    Reconcile {
        #[command(flatten)]
        which: Which,
        /// accepted or not_accepted
        #[arg(long)]
        outcome: Outcome,
        /// How you know
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        evidence: String,
        /// The claim that you looked into [default: the latest]
        #[arg(long, value_name = "N")]
        fencing_token: Option<u64>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// The name under which the action happens at most once
    #[arg(long = "idempotency-key", value_name = "KEY")]
    key: Key,
}

#[derive(clap::Args)]
pub(crate) struct IntentFlags {
    #[command(flatten)]
    which: Which,
    /// paid_api, notification, deployment, process_control, publication, external_message or gated_mutation
    #[arg(long)]
    kind: Kind,
    /// Who or what allowed it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    authorization_scope: String,
    /// What is to be done [default: {}, or for action-run the command]
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    request_json: Option<String>,
}

impl IntentFlags {
    fn intent(self, default: &str) -> Result<Intent> {
        // Parsed here, since clap would quote the whole of a bad value.
        let request = json::parse(self.request_json.as_deref().unwrap_or(default).as_bytes())
            .map_err(|error| Failure::new(format!("cannot use --request-json: {error}")))?;
        let Self { which: Which { key }, kind, authorization_scope: scope, .. } = self;
        Ok(Intent { key, kind, scope, request })
    }
}

#[derive(clap::Args)]
pub(crate) struct RunFlags {
    #[command(flatten)]
    intent: IntentFlags,
    /// The name on the claim
    #[arg(long, value_name = "NAME", default_value = "action-run")]
    owner: String,
    /// How long the claim lasts between renewals
    #[arg(long, value_name = "TIME", default_value = "60s")]
    lease_ms: Period,
    /// End the command after this long [default: never]
    #[arg(long, value_name = "TIME")]
    timeout_ms: Option<Period>,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    words: Vec<String>,
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let workspace = &context.workspace;
        let actions = Actions::new(workspace.store().clone()).in_folder(workspace.root());
        let opaque = |text: Option<String>| text.as_deref().map(Opaque::from);
        match self {
            Self::Run(flags) => flags.run(&actions, context),
            Self::Reserve(flags) => print(&actions.reserve(&flags.intent("{}")?)?),
            Self::Claim { which, owner, lease_ms } => {
                let claimant = Claimant { owner, term: lease_ms.get(), process: None };
                print(&actions.claim(&which.key, &claimant)?)
            }
            Self::Inspect(which) => {
                let record = actions.inspect(&which.key)?;
                print(&record)?;
                Ok(record.map(|_| 0).ok_or(ActionError::NotFound(which.key))?)
            }
            Self::Settle { which, fencing_token, evidence } => {
                print(&actions.settle(&which.key, Fence(fencing_token), opaque(evidence))?)
            }
            Self::Release { which, fencing_token, reason, evidence } => {
                let (fence, reason) = (fencing_token.map(Fence), reason.unwrap_or_default());
                print(&actions.release(&which.key, fence, &reason, opaque(evidence))?)
            }
            Self::Reconcile { which, outcome, evidence, fencing_token } => {
                let (fence, evidence) = (fencing_token.map(Fence), evidence.as_str().into());
                print(&actions.reconcile(&which.key, fence, outcome, &evidence)?)
            }
        }
    }
}

impl RunFlags {
    fn run(self, actions: &Actions, context: &Context) -> Result<u8> {
        let intent = self.intent.intent(&format!("{{\"command\":{}}}", json::line(&self.words)))?;
        let mut words = self.words.into_iter();
        let program = words.next().unwrap_or_default();
        let mut command =
            loopgate_process::Command::new(program, context.workspace.root()).args(words);
        if let Some(limit) = self.timeout_ms {
            command = command.timeout(limit.get());
        }
        let job = Job { intent, owner: self.owner, term: self.lease_ms.get(), command };
        let watcher: &mut dyn Watcher = if context.output.json { &mut () } else { &mut Relay };
        let ran = actions.run(job, &stop_on_signals()?, watcher)?;
        if context.output.json {
            print(&ran)?;
        } else if ran.duplicate {
            replay(&ran);
        }
        verdict(&ran)
    }
}

/// Passes a command's output on, byte for byte.
struct Relay;

impl Watcher for Relay {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        // A reader that has gone must not cut the action short.
        let _ = match stream {
            Stream::Out => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Stream::Err => io::stderr().write_all(bytes),
        };
    }
}

fn replay(Ran { record, result, .. }: &Ran) {
    let (key, at) = (&record.idempotency_key, record.updated_at);
    let note = format!("action {key} was settled at {at}, so the command was not run again\n");
    Relay.output(Stream::Err, note.as_bytes());
    if let Some(result) = result {
        Relay.output(Stream::Out, result.stdout.as_bytes());
        Relay.output(Stream::Err, result.stderr.as_bytes());
    }
}

fn verdict(Ran { record, reason, result, .. }: &Ran) -> Result<u8> {
    if record.state == State::Settled {
        return Ok(0);
    }
    let about = |what: &str| Failure::new(format!("action {} {what}", record.idempotency_key));
    let failure = match reason {
        Some(Denial::LeaseActive) => about("is being performed by another worker").exit_code(2),
        Some(Denial::Released | Denial::Settled) => about("was given up").exit_code(2),
        Some(Denial::ReconcileRequired) => {
            about("may have happened already, so it was not run").hint(RECONCILE).exit_code(3)
        }
        None => {
            let ending = result.as_ref().map_or("no result", |result| &result.ending);
            let what = format!("did not succeed ({ending}), so its outcome is unknown");
            about(&what).hint(RECONCILE).exit_code(3)
        }
    };
    Err(failure.into())
}

/// These answers are for programs, so they are JSON with or without `--json`.
fn print(answer: &impl Serialize) -> Result<u8> {
    Output::answer(answer)?;
    Ok(0)
}

impl From<ActionError> for Explained {
    fn from(error: ActionError) -> Self {
        let failure = Failure::new(&error);
        Self(match error {
            ActionError::NotFound(_) => failure.hint("Check the key and --root, or reserve it."),
            ActionError::Refused(_, Refusal::Bound(_)) => {
                failure.hint("A different action needs a key of its own.")
            }
            ActionError::Refused(_, Refusal::NeedsReconciliation) => failure.hint(RECONCILE),
            ActionError::Unrecorded { .. } => failure.hint(RECONCILE).exit_code(3),
            ActionError::StillRan(_) => {
                failure.hint("Check once more whether it took effect, and reconcile again.")
            }
            ActionError::NotStarted(_) => failure.hint(
                "Nothing ran, so this command can be run again. A corrected one needs a new key.",
            ),
            _ => failure,
        })
    }
}
