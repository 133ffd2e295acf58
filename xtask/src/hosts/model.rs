//! A model server that answers each request with the next step of a script.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use loopgate_agent::{Host, Tokens};
use serde::{Deserialize, de::IgnoredAny};
use tiny_http::{Request, Server};

use super::protocol::{self, Reply};

/// What the model does next. Edits and reads are of the file [`super::stage::ANSWER`].
#[derive(Clone, Copy)]
pub(super) enum Step {
    Read,
    Edit { from: &'static str, to: &'static str },
    Create(&'static str),
    Run(&'static str),
    Finish,
}

/// Why the server turns requests away.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    BadKey,
    RateLimit,
}

/// What the server is to do, and what it has seen.
#[derive(Default)]
pub(super) struct Script {
    pub(super) steps: VecDeque<Step>,
    /// It starts with the first request, and lasts this long.
    pub(super) refusal: Option<(Refusal, Duration)>,
    /// The body of each request that a step answered.
    pub(super) requests: Vec<String>,
    /// The sum over those steps.
    pub(super) tokens: Tokens,
    first_request: Option<Instant>,
}

pub(super) struct Model {
    server: Arc<Server>,
    script: Arc<Mutex<Script>>,
}

impl Model {
    /// Serves on a free port of loopback until it is dropped.
    pub(super) fn start(host: Host) -> Result<Self> {
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?);
        let model = Self { server: Arc::clone(&server), script: Arc::default() };
        let script = Arc::clone(&model.script);
        thread::spawn(move || {
            for request in server.incoming_requests() {
                // A host that is being stopped may hang up at any point.
                serve(host, request, &script).ok();
            }
        });
        Ok(model)
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub(super) fn script(&self) -> MutexGuard<'_, Script> {
        lock(&self.script)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn lock(script: &Mutex<Script>) -> MutexGuard<'_, Script> {
    script.lock().unwrap_or_else(PoisonError::into_inner)
}

fn serve(host: Host, mut request: Request, script: &Mutex<Script>) -> io::Result<()> {
    let body = io::read_to_string(request.as_reader())?;
    let reply = lock(script).answer(host, body);
    request.respond(reply)
}

impl Script {
    fn answer(&mut self, host: Host, body: String) -> Reply {
        #[derive(Deserialize)]
        struct Body {
            tools: Option<IgnoredAny>,
        }

        let Ok(Body { tools }) = serde_json::from_str(&body) else {
            return Reply::from_string("").with_status_code(404);
        };
        // OpenCode first asks for a title, which is no part of the work and not in its usage.
        if host == Host::OpenCode && tools.is_none() {
            return protocol::step(host, Step::Finish, 0);
        }
        let elapsed = self.first_request.get_or_insert_with(Instant::now).elapsed();
        if let Some((refusal, _)) = self.refusal.filter(|&(_, lasts)| elapsed < lasts) {
            return protocol::refusal(host, refusal);
        }
        self.requests.push(body);
        self.tokens = self.tokens + protocol::TOKENS;
        protocol::step(host, self.steps.pop_front().unwrap_or(Step::Finish), self.requests.len())
    }
}
