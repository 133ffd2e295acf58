//! What an install does to the text of the settings, and how that is taken back. Pure rules.

use std::collections::BTreeSet;

use loopgate_agent::layout::Layout;
use loopgate_core::sha256;
use serde::{Deserialize, Serialize};

use crate::Hook;
use crate::settings::{BYTE_ORDER_MARK, Made, Parsed, Settings};

/// What installs have added to one settings file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Additions {
    /// Each one's event and command.
    hooks: BTreeSet<(String, String)>,
    members: Made,
    /// The file before the first addition, if there was one.
    before: Option<Stencil>,
}

/// The blanks of a text without its words, which may be secrets. It brings back a layout that an
/// addition had to change, such as that of a file on one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stencil {
    blanks: String,
    sha256: String,
}

fn is_blank(character: char) -> bool {
    character.is_ascii_whitespace() || character == BYTE_ORDER_MARK
}

fn marks(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|character| !is_blank(*character))
}

impl Stencil {
    fn of(text: &str) -> Self {
        let blanks = text.chars().map(|c| if is_blank(c) { c } else { '.' }).collect();
        Self { blanks, sha256: sha256(text) }
    }

    /// The first text, if `text` says the same.
    fn restore(&self, text: &str) -> Option<String> {
        let mut marks = marks(text);
        let fill = |place| if is_blank(place) { Some(place) } else { marks.next() };
        let first: String = self.blanks.chars().map(fill).collect::<Option<_>>()?;
        // A file with no value at all was read as an empty object.
        let rest: String = marks.collect();
        (matches!(&*rest, "" | "{}") && sha256(&first) == self.sha256).then_some(first)
    }
}

impl Additions {
    /// The settings with these hooks, and without any other that an earlier install added.
    pub(crate) fn merge(
        &mut self,
        layout: &Layout,
        text: Option<&str>,
        hooks: &[Hook],
    ) -> Parsed<Option<String>> {
        let settings = Settings::parse(text.unwrap_or_default(), layout)?;
        let untouched = settings.text();
        if self.hooks.is_empty() {
            self.before = text.map(Stencil::of);
        }
        let mut stale = self.hooks.clone();
        for hook in hooks {
            let Some(event) = layout.event(hook.moment) else { continue };
            let key = (event.to_owned(), hook.command.to_owned());
            stale.remove(&key);
            if !settings.entries(event)?.iter().any(|entry| entry.runs(hook.command)) {
                settings.add(layout, event, hook, &mut self.members)?;
                self.hooks.insert(key);
            }
        }
        // They stay on record, so that an upgrade which is cut short can be repeated.
        stale.iter().try_for_each(|(event, command)| settings.remove(event, command))?;
        let merged = settings.text();
        Ok(if merged == untouched { text.map(str::to_owned) } else { Some(merged) })
    }

    /// The settings without the additions, or `None` if the file itself was one of them.
    pub(crate) fn take_back(&self, layout: &Layout, text: &str) -> Parsed<Option<String>> {
        if self.hooks.is_empty() {
            return Ok(Some(text.to_owned()));
        }
        let settings = Settings::parse(text, layout)?;
        self.hooks.iter().try_for_each(|(event, command)| settings.remove(event, command))?;
        settings.prune(&self.members)?;
        let rest = settings.text();
        Ok(match &self.before {
            Some(before) => Some(before.restore(&rest).unwrap_or(rest)),
            None => marks(&rest).ne("{}".chars()).then_some(rest),
        })
    }
}

#[cfg(test)]
mod tests {
    use loopgate_agent::Host;
    use loopgate_core::Millis;
    use proptest::prelude::*;

    use super::*;
    use crate::Moment;

    const GEMINI: Layout = Layout::of(Host::Gemini).unwrap();
    const HOOKS: [Hook; 2] = [hook(Moment::BeforeWrite, "x guard"), hook(Moment::Stop, "x stop")];

    const fn hook(moment: Moment, command: &str) -> Hook<'_> {
        Hook { moment, command, timeout: Millis(5000) }
    }

    /// Settings as people save them. `_` stands for a blank.
    fn settings() -> impl Strategy<Value = String> {
        let members = vec![r#""z":_1.50"#, r#""a b":_[_"é \u00e9"_]"#, "/* why */_\"n\":_null"];
        let hooks = prop::option::of(prop::sample::select(vec![
            r#""hooks":_null"#,
            r#""hooks":_{_}"#,
            r#""hooks":_{_"BeforeTool":_[_],_"AfterAgent":_null_}"#,
            r#""hooks":_{_"BeforeTool":_[_{"hooks":[{"command":"mine"}]}_]_}"#,
            r#""hooks":_{_"AfterAgent":_[_{"hooks":[{"command":"x stop"}]}_]_}"#,
        ]));
        let blank = prop::sample::select(vec!["", " ", "\n", "\r\n\t", "\n    "]);
        let parts = (prop::sample::subsequence(members, 0..=3), hooks, 0..4usize, blank);
        (parts, "\u{feff}?").prop_map(|((mut members, hooks, place, blank), mark)| {
            if let Some(hooks) = hooks {
                members.insert(place.min(members.len()), hooks);
            }
            format!("{mark}{{_{}_}}_", members.join(",_")).replace('_', blank)
        })
    }

    proptest! {
        #[test]
        fn a_merge_settles_and_is_undone_to_the_byte(
            before in prop::option::of(prop_oneof![9 => settings(), 1 => "[ \n]{0,2}"]),
        ) {
            let mut added = Additions::default();
            let merged = added.merge(&GEMINI, before.as_deref(), &HOOKS).unwrap().unwrap();
            prop_assert_eq!(merged.matches("x guard").count(), 1);
            prop_assert_eq!(merged.matches("x stop").count(), 1);

            let mut again = added.clone();
            prop_assert_eq!(&again.merge(&GEMINI, Some(&merged), &HOOKS).unwrap().unwrap(), &merged);
            prop_assert_eq!(&again, &added);
            prop_assert_eq!(added.take_back(&GEMINI, &merged).unwrap(), before);
        }

        #[test]
        fn what_is_added_later_outlives_an_undo(before in settings()) {
            let (mut ours, mut theirs) = (Additions::default(), Additions::default());
            let merged = ours.merge(&GEMINI, Some(&before), &HOOKS).unwrap();
            let later = [hook(Moment::BeforeWrite, "other tool")];
            let both = theirs.merge(&GEMINI, merged.as_deref(), &later).unwrap().unwrap();
            let rest = ours.take_back(&GEMINI, &both).unwrap().unwrap();
            prop_assert!(rest.contains("other tool") && !rest.contains("x guard"));
            for kept in ["mine", "why", "1.50", "x stop"] {
                prop_assert_eq!(rest.contains(kept), before.contains(kept));
            }
        }
    }

    #[test]
    fn an_upgrade_drops_the_hooks_that_it_no_longer_has() {
        let mut added = Additions::default();
        let old = added.merge(&GEMINI, None, &HOOKS).unwrap();
        let new = added.merge(&GEMINI, old.as_deref(), &HOOKS[..1]).unwrap().unwrap();
        assert!(new.contains("x guard") && !new.contains("x stop"));
        assert_eq!(added.take_back(&GEMINI, &new), Ok(None));
    }
}
