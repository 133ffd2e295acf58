//! Hearing of documents that arrive in a folder.

use std::sync::Arc;

use loopgate_core::RelPath;
use loopgate_store::{Bell, LockGuard, Result, StoreError};
use tokio::sync::oneshot::{self, error::TryRecvError};

use crate::connection::{Connection, Fault};
use crate::pool::{Pool, RECONNECT_PAUSE};

const MARK: &str = "update loopgate.entries set is_watched = true where path = $1 returning 1";

fn listen(session: &mut Connection, folder: &RelPath) -> Result<(), Fault> {
    session.run("listen loopgate")?;
    let is_there = !session.ask(MARK, &[&folder.as_str()])?.is_empty();
    is_there.then_some(()).ok_or_else(|| Fault::Refused(None, "there is no such folder".into()))
}

/// Rings `bell` from a thread of its own, until the result is dropped.
pub(crate) fn watch(pool: &Arc<Pool>, folder: &RelPath, bell: Bell) -> Result<LockGuard> {
    let listening = pool.persist(|session| listen(session, folder));
    let mut session = Ok(listening.map_err(pool.failed("watch", folder))?.1);
    let (guard, mut dropped) = oneshot::channel::<()>();
    let (pool, watched) = (pool.clone(), folder.clone());
    let hear = move || {
        loop {
            match &mut session {
                Ok(session) => {
                    while let Some(folder) = session.notice(&mut dropped) {
                        if folder == watched.as_str() {
                            bell();
                        }
                    }
                }
                Err(_) => std::thread::sleep(RECONNECT_PAUSE),
            }
            if dropped.try_recv() != Err(TryRecvError::Empty) {
                return;
            }
            session = pool.connect().and_then(|mut it| listen(&mut it, &watched).map(|()| it));
            // Whatever arrived while nobody listened was not announced.
            session.iter().for_each(|_| bell());
        }
    };
    std::thread::Builder::new().spawn(hear).map_err(StoreError::io("watch", folder))?;
    Ok(Box::new(guard))
}
