use loopgate_change::Result;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self, _context: &Context) -> Result<u8> {
        match self {}
    }
}
