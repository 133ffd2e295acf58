use crate::Context;
use crate::failure::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(super) fn run(self, _context: &Context) -> Result<u8> {
        match self {}
    }
}
