//! The one way out: every answer passes through here, and loses its secrets.

use std::borrow::Cow;
use std::cmp::Reverse;

use loopgate_core::{Timestamp, text};
use serde::Serialize;
use serde_json::Value;

use crate::secrets::{REDACTED, is_secret_name, scrub};

/// Blanking a shorter answer wherever it occurs would garble the page, and so give it away.
const SHORTEST_ANSWER: usize = 4;

/// A document without secrets, whose members are sorted at every depth.
#[derive(Clone, Debug, Serialize)]
pub struct Shown(Value);

impl Shown {
    /// The document as the type that it was made from.
    pub fn typed<T: serde::de::DeserializeOwned>(&self) -> serde_json::Result<T> {
        T::deserialize(&self.0)
    }

    /// Whether it mentions `query`, which is in lower case.
    pub(crate) fn mentions(&self, query: &str) -> bool {
        let mut pending = vec![&self.0];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) if text.to_lowercase().contains(query) => return true,
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.values()),
                Value::Number(number) if number.to_string().contains(query) => return true,
                _ => {}
            }
        }
        false
    }

    /// Shortens long texts for the page. Cutting before the redaction could leave half a secret.
    pub(crate) fn clipped(mut self) -> Self {
        let mut pending = vec![("", &mut self.0)];
        while let Some((name, value)) = pending.pop() {
            match value {
                Value::String(long) => {
                    let short = match name {
                        "line" | "verify_command" | "root" | "id" => continue,
                        "tail" => text::tail(long, 2000).to_owned(),
                        "body" => text::excerpt(long, 20_000).into_owned(),
                        "title" if long.chars().nth(300).is_some() => {
                            format!("{}…", text::head(long, 299))
                        }
                        _ => text::excerpt(long, 1200).into_owned(),
                    };
                    *long = short;
                }
                Value::Array(items) => pending.extend(items.iter_mut().map(|item| (name, item))),
                Value::Object(members) => {
                    pending.extend(members.iter_mut().map(|(name, value)| (name.as_str(), value)))
                }
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
        self
    }

    /// A digest of all but the time at which it was made.
    pub(crate) fn tag(&self) -> String {
        let members =
            self.0.as_object().into_iter().flatten().filter(|(name, _)| *name != "generated_at");
        loopgate_core::Digest::of(loopgate_core::json::line(&members.collect::<Vec<_>>()))
            .to_string()
    }
}

pub(crate) struct Redactor {
    /// The longest first, since one may hold another.
    answers: Vec<String>,
}

impl Redactor {
    pub(crate) fn new(answers: Vec<String>) -> Self {
        let mut answers: Vec<_> =
            answers.into_iter().map(|answer| answer.trim().to_owned()).collect();
        answers.retain(|answer| answer.len() >= SHORTEST_ANSWER);
        answers.sort_by_key(|answer| Reverse(answer.len()));
        Self { answers }
    }

    pub(crate) fn show(&self, document: &impl Serialize) -> Shown {
        let mut value = serde_json::to_value(document).expect("documents have a JSON form");
        self.clean(&mut value);
        Shown(value)
    }

    /// `text` without its secrets. Most texts have none, and are not copied.
    pub(crate) fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.answers.iter().any(|answer| text.contains(answer)) {
            return scrub(text);
        }
        let blank = |text: String, answer: &String| text.replace(answer, REDACTED);
        scrub(&self.answers.iter().fold(text.to_owned(), blank)).into_owned().into()
    }

    fn clean(&self, value: &mut Value) {
        match value {
            // A PIN that happens to be this year must not take the dates with it.
            Value::String(text)
                if !self.answers.is_empty() && text.parse::<Timestamp>().is_ok() => {}
            Value::String(text) => {
                if let Cow::Owned(clean) = self.text(text) {
                    *text = clean;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean(item)),
            Value::Object(members) => {
                // As in `{"name": "API_KEY", "value": "…"}`.
                let mut labels =
                    ["name", "key"].into_iter().filter_map(|name| members.get(name)?.as_str());
                let is_secret_pair = labels.any(is_secret_name);
                for (name, member) in members.iter_mut() {
                    let is_header = member.as_str().is_some_and(|text| text.contains(' '))
                        && name.eq_ignore_ascii_case("authorization");
                    if is_header || is_secret_pair && name == "value" || is_secret_name(name) {
                        *member = REDACTED.into();
                    } else {
                        self.clean(member);
                    }
                }
                members.sort_keys();
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), cases: 64, ..Default::default() })]

        #[test]
        fn no_spelling_or_depth_shows_a_secret(
            name in "([a-z]{1,5}[-_. ])?(token|Secret|PASSWORD|api[-_]?[kK]ey)([-_.][a-z]{1,5})?",
            around in "[ -~é]{0,12}",
            depth in 0..4,
        ) {
            let inner = json!({
                &name: ["hunter2"],
                "pair": { "name": name, "value": "hunter2" },
                "note": format!("{around}swordfish{around}"),
            });
            let nested = (0..depth).fold(inner, |inner, _| json!({ "a": [inner] }));
            let shown = Redactor::new(vec!["swordfish\n".into()]).show(&nested).0.to_string();
            prop_assert!(!shown.contains("hunter2") && !shown.contains("swordfish"), "{shown}");
        }
    }
}
