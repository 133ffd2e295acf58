use clap::Subcommand;

use crate::context::Context;
use crate::failure::Result;

#[derive(Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self, _context: &Context) -> Result<u8> {
        match self {}
    }
}
