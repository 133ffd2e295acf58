//! Binds a key to one request, by a fingerprint that JavaScript programs compute too.

use loopgate_core::json::{Opaque, Unknown};
use loopgate_core::{Timestamp, lease::Fence, sha256};
use serde_json::{Number, Value, json};

use super::machine::require;
use super::{Action, Authorization, Grant, Key, Kind, Refusal, State};

/// The size of the largest request, as compact JSON.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;

/// What someone means to do, and under which permission.
#[derive(Clone, Debug)]
pub struct Intent {
    /// The name under which it happens at most once.
    pub key: Key,
    /// Its sort.
    pub kind: Kind,
    /// Who or what allowed it.
    pub scope: String,
    /// What is to be done.
    pub request: Opaque,
}

impl Intent {
    /// The SHA-256 of the scope and the request, whatever their spacing and member order.
    pub fn fingerprint(&self) -> String {
        let bound = json!({ "authorizationScope": self.scope, "request": self.request });
        sha256(Opaque::from(arranged(bound, |number| number.as_f64().into())).compact())
    }
}

impl Action {
    /// The first record of `intent`.
    pub fn reserve(intent: &Intent, now: Timestamp) -> Result<Self, Refusal> {
        require("authorization scope", &intent.scope)?;
        if intent.request.compact().len() > MAX_REQUEST_BYTES {
            return Err(Refusal::TooLarge);
        }
        let mut action = Self {
            version: 1,
            idempotency_key: intent.key.clone(),
            kind: intent.kind,
            state: State::Reserved,
            request_fingerprint: intent.fingerprint(),
            request: arranged(json!(intent.request), whole_if_exact).into(),
            created_at: now,
            updated_at: now,
            fencing_counter: Fence::default(),
            claim: None,
            authorization: Authorization {
                scope: intent.scope.clone(),
                state: Grant::Reserved,
                reserved_at: now,
                consumed_at: None,
                released_at: None,
                other: Unknown::default(),
            },
            settlement: None,
            release: None,
            reconciliation: None,
            events: Vec::new(),
            other: Unknown::default(),
        };
        action.enter(State::Reserved, "reserved", now);
        Ok(action)
    }

    /// Checks that `intent` repeats the one for which this was reserved.
    pub fn confirm(&self, intent: &Intent) -> Result<(), Refusal> {
        if self.kind != intent.kind {
            Err(Refusal::Bound("kind"))
        } else if self.authorization.scope != intent.scope {
            Err(Refusal::Bound("authorization scope"))
        } else if self.request_fingerprint != intent.fingerprint() {
            Err(Refusal::Bound("request"))
        } else {
            Ok(())
        }
    }
}

/// `value` with its members in JavaScript's sorted order, and each number passed through `number`.
fn arranged(value: Value, number: fn(Number) -> Value) -> Value {
    match value {
        Value::Number(found) => number(found),
        Value::Array(items) => items.into_iter().map(|item| arranged(item, number)).collect(),
        Value::Object(members) => {
            let mut members = Vec::from_iter(members);
            members.sort_by_cached_key(|(name, _)| rank(name));
            members.into_iter().map(|(name, member)| (name, arranged(member, number))).collect()
        }
        Value::Null | Value::Bool(_) | Value::String(_) => value,
    }
}

/// Array indexes come first, by value; the largest `u32` is not one. The rest go by UTF-16 unit.
fn rank(name: &str) -> (u32, Vec<u16>) {
    let index = name.parse::<u32>().ok().filter(|index| index.to_string() == name);
    (index.unwrap_or(u32::MAX), name.encode_utf16().collect())
}

/// Stores `1e3` as `1000`, but keeps every digit of an integer that a double would round.
fn whole_if_exact(number: Number) -> Value {
    let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() < 2f64.powi(53);
    number.as_f64().filter(is_whole).map_or(Value::Number(number), |whole| (whole as i64).into())
}
