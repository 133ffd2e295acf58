//! Which store a workspace's records are in.

use camino::Utf8Path;
use loopgate_cli::Failure;
use loopgate_core::lease::Processes;
use loopgate_postgres::{Address, Postgres};
use loopgate_process::{Environment, System};
use loopgate_runner::{STORE_VARIABLE, StoreLogin, Workspace};
use loopgate_store::Store;

use crate::failure::Result;

/// The name of the workspace's own files.
pub(crate) const FILES: &str = "files";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The store that `flag` names, or else the environment, which children are then told of too.
pub(crate) fn select(workspace: Workspace, flag: Option<String>) -> Result<Workspace> {
    let Some(name) = flag.or_else(|| variable(STORE_VARIABLE)) else { return Ok(workspace) };
    let address = address(&name)?;
    if address.is_none() && name.trim() != FILES {
        // It is not quoted, since it may be a mistyped URL with a password in it.
        let failure = Failure::new(format!("--store or {STORE_VARIABLE} names no store"));
        return Err(failure
            .hint("Give a URL that begins with postgres://, or the word files.")
            .into());
    }
    let mut changes = Environment::default();
    changes.set(STORE_VARIABLE, address.as_ref().map_or(FILES.to_owned(), Address::to_string));
    if address.as_ref().is_some_and(|it| it.password() == variable("PGPASSWORD").as_deref()) {
        changes.unset("PGPASSWORD");
    }
    loopgate_process::withhold(changes);
    address.map_or(Ok(workspace.clone()), |address| connect(workspace, address))
}

/// The workspace that a name stands for: this one's files, a database, or another folder.
pub(crate) fn open(here: &Workspace, name: &str) -> Result<(Workspace, String)> {
    let files = |root: &Utf8Path| Workspace::open(root, None);
    Ok(match address(name)? {
        Some(address) => (connect(files(here.root())?, address.clone())?, address.to_string()),
        None if name.contains(['@', '=']) || name.contains("://") => {
            return Err(Failure::new("a store's URL must begin with postgres://").into());
        }
        None => {
            let workspace = files(&here.root().join(if name == FILES { "" } else { name }))?;
            let name = workspace.root().to_string();
            (workspace, name)
        }
    })
}

fn address(name: &str) -> Result<Option<Address>> {
    let url = Some(name.trim()).filter(|name| Address::is_url(name));
    Ok(url.map(|url| Address::parse(url, variable)).transpose().map_err(Failure::new)?)
}

fn connect(workspace: Workspace, address: Address) -> Result<Workspace> {
    let login =
        StoreLogin { url: address.reveal(), password: address.password().map(str::to_owned) };
    let store = Store::new(Postgres::connect(address, &System.current().to_string())?);
    Ok(workspace.with_store(store).with_store_login(login))
}
