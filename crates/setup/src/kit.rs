use loopgate_agent::layout::Moment;
use loopgate_core::Millis;

/// What a tool installs into a host.
#[derive(Clone, Copy, Debug)]
pub struct Kit<'a> {
    /// The skill's name, which is also that of its folder.
    pub name: &'a str,
    /// The skill's files: each one's path in that folder, and its text.
    pub files: &'a [(&'a str, &'a str)],
    /// The hooks. A host gets those for which it has an event.
    pub hooks: &'a [Hook<'a>],
}

/// A command for the host to run.
#[derive(Clone, Copy, Debug)]
pub struct Hook<'a> {
    /// When.
    pub moment: Moment,
    /// The shell line. Keep it the same across releases: Codex asks for trust after any change.
    pub command: &'a str,
    /// How long the host waits for it.
    pub timeout: Millis,
}
