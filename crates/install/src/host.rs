//! The chat hosts, and their command lines. Pure rules.

use loopgate_queue::Source;

use crate::{InstallError, Result};

loopgate_core::words! {
    /// A program that chats with people, and can run an agent.
    pub enum Host {
        /// OpenClaw.
        OpenClaw = "openclaw",
        /// Hermes Agent.
        Hermes = "hermes",
    }
}

/// All that differs between hosts.
pub(crate) struct Row {
    title: &'static str,
    /// Prints its agents as JSON, if it has several.
    pub(crate) list_agents: Option<&'static [&'static str]>,
    pub(crate) dispatch: for<'a> fn(&Turn<'a>) -> Vec<&'a str>,
    pub(crate) send: for<'a> fn(&Recipient<'a>, &'a str) -> Vec<&'a str>,
    /// Makes `send` stop short of sending. A host without one is not started for a dry run.
    pub(crate) dry_run: Option<&'static str>,
}

const OPENCLAW: Row = Row {
    title: "OpenClaw",
    list_agents: Some(&["agents", "list", "--json"]),
    dispatch: |turn| {
        let who = ["agent", "--agent", turn.agent, "--session-key", turn.session];
        [who, ["--message", turn.prompt, "--json", "--timeout", "1800"]].concat()
    },
    send: |to, message| {
        let mut args = vec!["message", "send", "--channel", to.channel, "--target", to.target];
        args.extend(["--message", message, "--json"]);
        args.extend(to.account.into_iter().flat_map(|account| ["--account", account]));
        args.extend(to.reply_to.into_iter().flat_map(|message| ["--reply-to", message]));
        args
    },
    dry_run: Some("--dry-run"),
};

const HERMES: Row = Row {
    title: "Hermes",
    list_agents: None,
    dispatch: |turn| vec!["-z", turn.prompt],
    send: |to, message| {
        let mut args = vec!["send", "--to", to.target, "--quiet"];
        args.extend(message.starts_with('-').then_some("--"));
        args.push(message);
        args
    },
    dry_run: None,
};

impl Host {
    /// Its name, as people write it.
    pub fn title(self) -> &'static str {
        self.row().title
    }

    pub(crate) fn row(self) -> &'static Row {
        match self {
            Self::OpenClaw => &OPENCLAW,
            Self::Hermes => &HERMES,
        }
    }
}

/// One start of a host's agent.
pub(crate) struct Turn<'a> {
    pub(crate) agent: &'a str,
    pub(crate) session: &'a str,
    pub(crate) prompt: &'a str,
}

/// A source that is whole. Left to guess, a host might pick another conversation.
pub(crate) struct Recipient<'a> {
    channel: &'a str,
    target: &'a str,
    account: Option<&'a str>,
    reply_to: Option<&'a str>,
}

impl<'a> Recipient<'a> {
    pub(crate) fn of(source: &'a Source) -> Result<Self> {
        let given = |field: &'a Option<String>| field.as_deref().filter(|f| !f.trim().is_empty());
        let (channel, target) =
            given(&source.channel).zip(given(&source.target)).ok_or(InstallError::NoRecipient)?;
        Ok(Self {
            channel,
            target,
            account: given(&source.account),
            reply_to: given(&source.reply_to),
        })
    }
}
