//! Holds a step's output against its expectations.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use loopgate_core::{json::Opaque, text};
use serde_json::Value;

use super::case::Step;
use crate::child::Output;

/// The variables of a case: its environment, and what its steps have saved.
pub(super) struct Bindings(pub(super) BTreeMap<String, String>);

impl Bindings {
    /// Replaces each `${name}`. An unknown name is an error, or a typo would satisfy any `lacks`.
    fn expand(&self, mut text: &str) -> Result<String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((name, after)) = rest.split_once('}')
        {
            expanded += before;
            expanded += self.0.get(name).with_context(|| format!("no step has saved `{name}`"))?;
            text = after;
        }
        Ok(expanded + text)
    }

    /// The value that an expectation stands for.
    fn resolve(&self, written: &Value) -> Result<Value> {
        match written {
            Value::String(text) if text == "<null>" => Ok(Value::Null),
            Value::String(text) => self.expand(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.resolve(item)).collect(),
            Value::Object(members) => (members.iter())
                .map(|(name, member)| Ok((self.expand(name)?, self.resolve(member)?)))
                .collect(),
            other => Ok(other.clone()),
        }
    }
}

/// Standard output as JSON, with a method for each key of a step that looks into it.
struct Document<'a> {
    root: Value,
    bindings: &'a mut Bindings,
}

impl Document<'_> {
    fn find(&self, pointer: &str) -> Result<&Value> {
        self.root.pointer(&self.bindings.expand(pointer)?).context("found nothing there")
    }

    fn save(&mut self, name: &str, pointer: &str) -> Result<()> {
        let found = self.find(pointer)?;
        let text = found.as_str().map_or_else(|| found.to_string(), str::to_owned);
        self.bindings.0.insert(name.to_owned(), text);
        Ok(())
    }

    fn equals(&self, pointer: &str, written: &Value) -> Result<()> {
        let expected = self.bindings.resolve(written)?;
        let found = self.find(pointer).with_context(|| format!("expected {expected}"))?;
        let is_same = Opaque::from(found.clone()) == Opaque::from(expected.clone());
        ensure!(is_same, "expected {expected}, found {}", text::excerpt(&found.to_string(), 600));
        Ok(())
    }

    fn counts(&self, pointer: &str, expected: usize) -> Result<()> {
        let found = match self.find(pointer)? {
            Value::Array(items) => items.len(),
            Value::Object(members) => members.len(),
            other => bail!("expected an array or an object, found {other}"),
        };
        ensure!(found == expected, "expected {expected}, found {found}");
        Ok(())
    }
}

impl Step {
    /// Saves this step's variables, and returns a line for each expectation that is not met.
    pub(super) fn faults(&self, output: &Output, bindings: &mut Bindings) -> Vec<String> {
        let mut faults = Vec::new();
        let mut note = |key: &str, subject: &str, result: Result<()>| {
            faults.extend(result.err().map(|error| format!("{key} {subject:?}: {error:#}")));
        };
        match serde_json::from_str(&output.stdout) {
            Ok(root) => {
                let mut document = Document { root, bindings };
                for (name, pointer) in &self.save {
                    note("save", pointer, document.save(name, pointer));
                }
                for (pointer, expected) in &self.json {
                    note("json", pointer, document.equals(pointer, expected));
                }
                for pointer in &self.has {
                    note("has", pointer, document.find(pointer).map(drop));
                }
                for (pointer, expected) in &self.count {
                    note("count", pointer, document.counts(pointer, *expected));
                }
            }
            Err(error) if self.needs_json() => {
                note("json", "", Err(error).context("stdout is not one JSON value"));
            }
            Err(_) => {}
        }
        let mentions = |written: &str, wanted: bool| {
            let text = bindings.expand(written)?;
            let is_there = output.stdout.contains(&text);
            ensure!(
                is_there == wanted,
                "{text:?} is {}in stdout",
                if wanted { "not " } else { "" }
            );
            Ok(())
        };
        for text in &self.contains {
            note("contains", text, mentions(text, true));
        }
        for text in &self.lacks {
            note("lacks", text, mentions(text, false));
        }
        if !self.exit.admits(output.exit_code) {
            faults.insert(0, format!("exit: expected {}, found {}", self.exit, output.exit_code));
        }
        faults
    }

    fn needs_json(&self) -> bool {
        self.save.len() + self.json.len() + self.has.len() + self.count.len() > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = r#"{
        "id": "t1", "n": 4.0, "none": null, "list": ["in/t1", null], "t1": {"b": 2, "a": 1},
        "a/b": "${id}"
    }"#;

    fn faults(expectations: &str, exit_code: i32, stdout: &str) -> String {
        let step: Step = toml::from_str(&format!("run = ''\n{expectations}")).unwrap();
        let output = Output { exit_code, stdout: stdout.into(), stderr: String::new() };
        step.faults(&output, &mut Bindings(BTreeMap::new())).join("\n")
    }

    #[test]
    fn met_expectations_pass() {
        for expectations in [
            "json = { '/n' = 4, '/none' = '<null>', '/t1' = { a = 1, b = 2 } }",
            "save = { id = '/id' }\njson = { '/list' = ['in/${id}', '<null>'], '/${id}/a' = 1 }",
            "save = { text = '/a~1b' }\njson = { '/a~1b' = '${text}' }",
            "save = { n = '/t1/b' }\ncontains = ['\"b\": ${n},']\nlacks = ['t${n}']",
            "has = ['/none', '/list/1']\ncount = { '' = 6, '/list' = 2 }",
        ] {
            assert_eq!(faults(expectations, 0, REPORT), "", "{expectations}");
        }
    }

    #[test]
    fn an_unmet_expectation_says_what_was_found() {
        for (expectations, fault) in [
            ("json = { '/n' = '4' }", r#"json "/n": expected "4", found 4.0"#),
            ("json = { '/x' = '<null>' }", r#"json "/x": expected null: found nothing there"#),
            ("json.'/t1' = { a = 1 }", r#"json "/t1": expected {"a":1}, found {"b":2,"a":1}"#),
            ("save = { x = '/x' }", r#"save "/x": found nothing there"#),
            ("has = ['/list/2']", r#"has "/list/2": found nothing there"#),
            ("count = { '/list' = 1 }", r#"count "/list": expected 1, found 2"#),
            ("count.'/none' = 0", r#"count "/none": expected an array or an object, found null"#),
            ("contains = ['t2']", r#"contains "t2": "t2" is not in stdout"#),
            ("lacks = ['t1']", r#"lacks "t1": "t1" is in stdout"#),
            ("lacks = ['${typo}']", r#"lacks "${typo}": no step has saved `typo`"#),
        ] {
            assert_eq!(faults(expectations, 0, REPORT), fault);
        }
    }

    #[test]
    fn the_exit_status_is_zero_unless_stated() {
        assert_eq!(faults("", 1, ""), "exit: expected 0, found 1");
        assert_eq!(faults("exit = 2", 1, ""), "exit: expected 2, found 1");
        assert_eq!(faults("exit = 'nonzero'", 0, ""), "exit: expected nonzero, found 0");
        assert_eq!(faults("exit = 'nonzero'", 3, ""), "");
    }

    #[test]
    fn only_pointers_need_stdout_to_be_one_json_value() {
        assert_eq!(faults("contains = ['{}']", 0, "{} {}"), "");
        for expectations in ["save.x = ''", "json.'' = {}", "has = ['']", "count.'' = 0"] {
            assert!(faults(expectations, 0, "{} {}").contains("not one JSON value"));
        }
    }
}
