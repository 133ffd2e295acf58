//! The routes. None of them takes a path to a file.

use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use loopgate_core::json;
use serde::Deserialize;

use crate::access::{Access, cookie_name};
use crate::{DEFAULT_MAX_AGE_SECONDS, Dashboard, Filter, Shown, Survey, TaskQuery, page};

pub(crate) struct Site {
    pub(crate) dashboard: Mutex<Dashboard>,
    pub(crate) access: Access,
    pub(crate) port: u16,
}

type Here = State<Arc<Site>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Paging {
    queue: String,
    offset: usize,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct MaxAge {
    max_age_seconds: Option<u64>,
}

#[derive(Deserialize)]
struct Ticket {
    token: Option<String>,
}

pub(crate) fn router(site: Arc<Site>) -> Router {
    let front = ([(header::CONTENT_SECURITY_POLICY, page::served_policy())], Html(page::served()));
    Router::new()
        .route("/", get(front))
        .route("/api/v1/board", get(board))
        .route("/api/v1/tasks", get(tasks))
        .route("/api/v1/tasks/{queue}/{id}", get(task))
        .route("/api/v1/overview", get(overview))
        .route("/api/v1/health", get(health))
        .route("/api/v1/todos", get(todos))
        .route("/api/v1/todos/{id}", get(todo))
        .route("/api/v1/actions", get(actions))
        .layer(from_fn_with_state(site.clone(), guard))
        .with_state(site)
}

async fn board(site: Here, headers: HeaderMap) -> Response {
    answer(site, move |survey| {
        let board = survey.board();
        let tag = format!("\"{}\"", board.tag());
        let known = text_of(&headers, &header::IF_NONE_MATCH).unwrap_or_default();
        let is_known = known.split(',').any(|it| it.trim().trim_start_matches("W/") == tag);
        let body =
            if is_known { StatusCode::NOT_MODIFIED.into_response() } else { board.into_response() };
        ([(header::ETAG, tag)], body)
    })
    .await
}

async fn tasks(site: Here, Query(filter): Query<Filter>, Query(paging): Query<Paging>) -> Response {
    let Paging { queue, offset, limit } = paging;
    answer(site, move |survey| survey.tasks(&TaskQuery { filter, queue, offset, limit })).await
}

async fn task(site: Here, Path((queue, id)): Path<(String, String)>) -> Response {
    answer(site, move |survey| match survey.task(&queue, &id) {
        Ok(task) => found(survey, task),
        Err(error) => (
            StatusCode::INTERNAL_SERVER_ERROR,
            survey.redactor.text(&error.to_string()).into_owned(),
        )
            .into_response(),
    })
    .await
}

async fn overview(site: Here, Query(filter): Query<Filter>) -> Response {
    answer(site, move |survey| survey.projection(&filter)).await
}

async fn health(site: Here, Query(age): Query<MaxAge>) -> Response {
    let limit = age.max_age_seconds.unwrap_or(DEFAULT_MAX_AGE_SECONDS);
    answer(site, move |survey| survey.health(limit).1).await
}

async fn todos(site: Here, Query(filter): Query<Filter>) -> Response {
    answer(site, move |survey| survey.redactor.show(&Vec::from_iter(survey.todo_rows(&filter))))
        .await
}

async fn todo(site: Here, Path(id): Path<String>) -> Response {
    answer(site, move |survey| found(survey, survey.todo(&id, &Filter::default()))).await
}

async fn actions(site: Here) -> Response {
    answer(site, |survey| survey.redactor.show(&survey.actions)).await
}

fn found(survey: &Survey<'_>, item: Option<Shown>) -> Response {
    item.ok_or_else(|| (StatusCode::NOT_FOUND, survey.redactor.show(&()))).into_response()
}

impl IntoResponse for Shown {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json; charset=utf-8")], json::line(&self) + "\n")
            .into_response()
    }
}

/// Surveys the workspace off the thread that accepts requests and signals.
async fn answer<R: IntoResponse>(
    State(site): Here,
    reply: impl FnOnce(&Survey<'_>) -> R + Send + 'static,
) -> Response {
    let work = tokio::task::spawn_blocking(move || {
        let mut dashboard = site.dashboard.lock().unwrap_or_else(PoisonError::into_inner);
        reply(&dashboard.survey(None)).into_response()
    });
    work.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

fn text_of<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Stands before every route, and marks every answer.
async fn guard(State(site): Here, request: Request, next: Next) -> Response {
    let mut response = match site.refusal(&request) {
        Some(refusal) => refusal,
        None => {
            let cookie = site.cookie_for(&request);
            (cookie.map(|cookie| [(header::SET_COOKIE, cookie)]), next.run(request).await)
                .into_response()
        }
    };
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn ticket(request: &Request) -> Option<String> {
    Query::<Ticket>::try_from_uri(request.uri()).ok()?.0.token
}

impl Site {
    fn refusal(&self, request: &Request) -> Option<Response> {
        let (headers, path) = (request.headers(), request.uri().path());
        let name = cookie_name(self.port);
        let mut cookies = text_of(headers, &header::COOKIE).unwrap_or_default().split(';');
        let cookie = cookies.find_map(|pair| pair.trim().strip_prefix(&name)?.strip_prefix('='));
        let bearer =
            text_of(headers, &header::AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer "));
        Some(if !text_of(headers, &header::HOST).is_some_and(|host| self.access.knows_host(host)) {
            (StatusCode::FORBIDDEN, "This server does not go by that name. See --allow-host.\n")
                .into_response()
        } else if ![ticket(request).as_deref(), cookie, bearer]
            .into_iter()
            .any(|it| self.access.accepts(it))
        {
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            (
                StatusCode::UNAUTHORIZED,
                challenge,
                "Add ?token= and the server's token to the address.\n",
            )
                .into_response()
        } else if !matches!(*request.method(), Method::GET | Method::HEAD) {
            (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response()
        } else if path.split('/').any(|part| part == "..")
            || path.to_ascii_lowercase().contains("%2e")
        {
            (StatusCode::BAD_REQUEST, "A path may hold no `..` and no encoded dot.\n")
                .into_response()
        } else {
            return None;
        })
    }

    /// Lets a browser that came with the token go on without it.
    fn cookie_for(&self, request: &Request) -> Option<String> {
        let token = ticket(request)
            .filter(|it| self.access.token.is_some() && self.access.accepts(Some(it)))?;
        Some(format!("{}={token}; Path=/; HttpOnly; SameSite=Strict", cookie_name(self.port)))
    }
}
