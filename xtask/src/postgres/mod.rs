//! Tests and times the store on a PostgreSQL server that it starts for itself.

pub(crate) mod bench;
pub(crate) mod fleet;
mod server;

use std::path::Path;

use anyhow::Result;

use self::server::Server;
use crate::conformance;
use crate::workspace::Workspace;

/// Runs the store's suite on PostgreSQL, and then the cases, which each start a server.
pub(crate) fn run(workspace: &Workspace, programs: &Path) -> Result<()> {
    let fixtures = workspace.fixture("postgres");
    let server = Server::on_loopback(programs, &fixtures)?;
    let setting = format!("env.LOOPGATE_TEST_POSTGRES={:?}", server.url());
    let tests = "test --workspace --locked --test stores -- --ignored";
    workspace.cargo(["--config", &setting].into_iter().chain(tests.split(' ')))?;
    drop(server);
    conformance::run(programs, &[fixtures])
}
