//! A host's JSON settings, edited in place so that order, comments and indents stay. No I/O.

use std::collections::BTreeMap;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use loopgate_agent::layout::Layout;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Hook;

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';
const HOOKS: &str = "hooks";

/// The error says what is wrong with the text.
pub(crate) type Parsed<T> = Result<T, String>;

/// What was in the place of `hooks`, or of an event's list, before an install needed it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Was {
    Absent,
    Null,
}

/// The members that an install made, by name.
pub(crate) type Made = BTreeMap<String, Was>;

/// One hook as the host reads it.
pub(crate) struct Entry {
    pub(crate) command: String,
    pub(crate) matcher: String,
    pub(crate) is_async: bool,
    node: CstObject,
    siblings: CstArray,
    group: CstObject,
}

pub(crate) struct Settings {
    /// Owns the tree.
    root: CstRootNode,
    top: CstObject,
}

/// No more than the host accepts, since it ignores a file that it cannot parse.
fn dialect(layout: &Layout) -> ParseOptions {
    ParseOptions {
        allow_comments: layout.allows_comments,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// Reads the members that `T` names.
pub(crate) fn read<T: DeserializeOwned>(text: &str, layout: &Layout) -> Parsed<Option<T>> {
    jsonc_parser::parse_to_serde_value(text.trim_start_matches(BYTE_ORDER_MARK), &dialect(layout))
        .map_err(|error| error.to_string())
}

impl Settings {
    pub(crate) fn parse(text: &str, layout: &Layout) -> Parsed<Self> {
        let root = CstRootNode::parse(text.trim_start_matches(BYTE_ORDER_MARK), &dialect(layout))
            .map_err(|error| format!("it is not valid JSON: {error}"))?;
        let top = root.object_value_or_create().ok_or("it must hold one JSON object")?;
        Ok(Self { root, top })
    }

    pub(crate) fn text(&self) -> String {
        self.root.to_string()
    }

    fn events(&self) -> Parsed<Option<CstObject>> {
        let events = |node: CstNode| node.as_object().ok_or("`hooks` must be an object".into());
        value(&self.top, HOOKS)?.map(events).transpose()
    }

    fn groups(&self, event: &str) -> Parsed<Option<CstArray>> {
        let Some(events) = self.events()? else { return Ok(None) };
        let list = |node: CstNode| node.as_array().ok_or(format!("`hooks.{event}` must be a list"));
        value(&events, event)?.map(list).transpose()
    }

    /// The command hooks of an event.
    pub(crate) fn entries(&self, event: &str) -> Parsed<Vec<Entry>> {
        let objects = |list: &CstArray| list.elements().into_iter().filter_map(|n| n.as_object());
        let mut entries = Vec::new();
        for group in self.groups(event)?.iter().flat_map(objects) {
            let Some(siblings) = group.array_value(HOOKS) else { continue };
            for node in objects(&siblings) {
                let Some(command) = string(&node, "command") else { continue };
                let flag = value(&node, "async")?.and_then(|flag| flag.as_boolean_lit());
                entries.push(Entry {
                    command,
                    matcher: string(&group, "matcher").unwrap_or_default(),
                    is_async: flag.is_some_and(|flag| flag.value()),
                    node,
                    siblings: siblings.clone(),
                    group: group.clone(),
                });
            }
        }
        Ok(entries)
    }

    /// Adds a hook after all others, in a group of its own.
    pub(crate) fn add(
        &self,
        layout: &Layout,
        event: &str,
        hook: &Hook,
        made: &mut Made,
    ) -> Parsed<()> {
        let mut note = |parent: &CstObject, name: &str| {
            let was = if parent.get(name).is_some() { Was::Null } else { Was::Absent };
            made.insert(name.to_owned(), was);
        };
        let events = self.events()?.unwrap_or_else(|| {
            note(&self.top, HOOKS);
            self.top.object_value_or_set(HOOKS)
        });
        let groups = self.groups(event)?.unwrap_or_else(|| {
            note(&events, event);
            events.array_value_or_set(event)
        });
        let entry = CstInputValue::Object(vec![
            ("type".into(), "command".into()),
            ("command".into(), hook.command.into()),
            ("timeout".into(), (hook.timeout.0 / layout.timeout_unit().0).into()),
        ]);
        let matcher = layout.matcher(hook.moment).map(|tools| ("matcher".into(), tools.into()));
        let members = matcher.into_iter().chain([(HOOKS.into(), vec![entry].into())]);
        groups.append(CstInputValue::Object(members.collect()));
        Ok(())
    }

    /// Takes out the last hook with exactly this command, and its group if that leaves it empty.
    pub(crate) fn remove(&self, event: &str, command: &str) -> Parsed<()> {
        if let Some(entry) = self.entries(event)?.into_iter().rfind(|e| e.command == command) {
            let is_alone = entry.siblings.elements().len() == 1;
            if is_alone { entry.group.remove() } else { entry.node.remove() }
        }
        Ok(())
    }

    /// Puts back what was there before each member that an install made and that is empty again.
    pub(crate) fn prune(&self, made: &Made) -> Parsed<()> {
        let Some(events) = self.events()? else { return Ok(()) };
        let restore = |parent: &CstObject, name: &str| match (parent.get(name), made.get(name)) {
            (Some(member), Some(Was::Absent)) => member.remove(),
            (Some(member), Some(Was::Null)) => member.set_value(CstInputValue::Null),
            (None, _) | (_, None) => {}
        };
        for event in made.keys() {
            if events.array_value(event).is_some_and(|list| is_bare(&list.children())) {
                restore(&events, event);
            }
        }
        if is_bare(&events.children()) {
            restore(&self.top, HOOKS);
        }
        Ok(())
    }
}

/// Whether there is nothing between the brackets, not even a comment.
fn is_bare(children: &[CstNode]) -> bool {
    children.iter().all(|node| node.is_token() || node.is_whitespace() || node.is_newline())
}

/// A member's value, unless it is missing or null.
fn value(object: &CstObject, name: &str) -> Parsed<Option<CstNode>> {
    let is_named = |member: &CstObjectProp| member.decoded_name().as_deref() == Some(name);
    let mut members = object.properties().into_iter().filter(is_named);
    match (members.next(), members.next()) {
        (_, Some(_)) => Err(format!("`{name}` appears twice in one object")),
        (member, None) => {
            Ok(member.and_then(|member| member.value()).filter(|v| v.as_null_keyword().is_none()))
        }
    }
}

fn string(object: &CstObject, name: &str) -> Option<String> {
    object.get(name)?.value()?.as_string_lit()?.decoded_value().ok()
}

impl Entry {
    /// Whether it runs `command`, perhaps with the program's folder spelled out.
    ///
    /// No other change counts: a trial runs this line, and settings may come from a stranger's clone.
    pub(crate) fn runs(&self, command: &str) -> bool {
        let is_plain = |c: char| c.is_alphanumeric() || "/._-~".contains(c);
        self.command.strip_suffix(command).is_some_and(|folder| {
            let is_folder = folder.starts_with(['/', '~']) && folder.ends_with('/');
            folder.is_empty() || is_folder && folder.chars().all(is_plain)
        })
    }
}
