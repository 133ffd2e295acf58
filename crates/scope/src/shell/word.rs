//! From the nodes of one word to the arguments that bash makes of it.

use std::borrow::Cow;

use tree_sitter::Node;

use super::quoting::{ansi_c, unescape};
use super::room::Room;
use super::variables::Variables;

#[derive(Clone, PartialEq)]
enum Piece<'a> {
    Text(Cow<'a, str>),
    /// The value of a variable outside quotes, which blanks divide.
    Loose(&'a str),
    /// A brace or a comma outside quotes.
    Mark(&'a str),
}

impl Piece<'_> {
    fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Loose(text) | Self::Mark(text) => text,
        }
    }
}

/// A word without its quotes. What is only known once the line runs stays as it is written.
pub(super) struct Word<'a> {
    pieces: Vec<Piece<'a>>,
    line: &'a str,
    variables: Option<&'a Variables>,
}

/// Joins `nodes` that touch into words, since the grammar cuts some words in two.
pub(super) fn words<'a, 'tree>(
    nodes: &'a [Node<'tree>],
    line: &'a str,
) -> impl Iterator<Item = &'a [Node<'tree>]> {
    nodes.chunk_by(|a, b| matches!(line.get(a.end_byte()..b.start_byte()), Some("" | "$")))
}

impl<'a> Word<'a> {
    pub(super) fn new(nodes: &[Node], line: &'a str, variables: Option<&'a Variables>) -> Self {
        let mut word = Self { pieces: Vec::new(), line, variables };
        nodes.iter().for_each(|node| word.take(*node));
        word
    }

    /// All of it as one text, as in an assignment.
    pub(super) fn text(&self, room: &mut Room) -> Option<String> {
        room.take(size(&self.pieces))?;
        Some(self.pieces.iter().map(Piece::text).collect())
    }

    /// The arguments, once braces are multiplied out and loose values are divided.
    pub(super) fn fields(self, room: &mut Room) -> Option<Vec<String>> {
        let (mut fields, mut pending) = (Vec::new(), vec![self.pieces]);
        while let Some(pieces) = pending.pop() {
            let choice = first_choice(&pieces).filter(|_| self.variables.is_some());
            let Some((open, close, options)) = choice else {
                room.take(size(&pieces))?;
                fields.extend(divided(&pieces));
                continue;
            };
            for option in options.into_iter().rev() {
                room.take(size(&pieces))?;
                pending.push([&pieces[..open], &option, &pieces[close + 1..]].concat());
            }
        }
        Some(fields)
    }

    fn take(&mut self, node: Node) {
        let text = self.line.get(node.byte_range()).unwrap_or_default();
        let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        match node.kind() {
            "command_name" | "concatenation" | "variable_assignment" | "translated_string" => {
                node.children(&mut node.walk()).for_each(|part| self.take(part));
            }
            "$" if self.line[node.end_byte()..].starts_with('"') => {}
            "word" => self.bare(text),
            "string" => self.quoted(node),
            "raw_string" => self.push(between("'", '\'').unwrap_or(text)),
            "ansi_c_string" => self.push(ansi_c(between("$'", '\'').unwrap_or(text))),
            _ => self.pieces.push(self.value(text).map_or(Piece::Text(text.into()), Piece::Loose)),
        }
    }

    fn push(&mut self, text: impl Into<Cow<'a, str>>) {
        self.pieces.push(Piece::Text(text.into()));
    }

    fn value(&self, expansion: &str) -> Option<&'a str> {
        self.variables?.value(expansion)
    }

    fn bare(&mut self, mut text: &'a str) {
        // A tilde counts at the start, and after `NAME=`.
        let follows_name = self.pieces.last().is_none_or(|last| last.text() == "=");
        let start = text.find("=~").filter(|_| !text.starts_with('-')).map_or(0, |at| at + 1);
        let rest =
            text[start..].strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/'));
        if let Some(rest) = rest.filter(|_| follows_name && self.variables.is_some()) {
            self.push(&text[..start]);
            self.push(self.value("$HOME").unwrap_or("$HOME"));
            text = rest;
        }
        let (mut start, mut is_escaped) = (0, false);
        for (at, c) in text.char_indices() {
            if !is_escaped && matches!(c, '{' | ',' | '}') {
                self.unquoted(&text[start..at]);
                start = at + 1;
                self.pieces.push(Piece::Mark(&text[at..start]));
            }
            is_escaped = c == '\\' && !is_escaped;
        }
        self.unquoted(&text[start..]);
    }

    fn unquoted(&mut self, text: &str) {
        if !text.is_empty() {
            self.push(unescape(text, |_| true));
        }
    }

    fn quoted(&mut self, node: Node) {
        let (line, mut start) = (self.line, node.start_byte());
        let plain = |text: &str| unescape(text, |c| "\"\\$`".contains(c));
        // The grammar gives a token the blanks before it.
        start += line[start..node.end_byte()].find('"').map_or(0, |at| at + 1);
        for part in node.named_children(&mut node.walk()).filter(|it| it.kind() != "string_content")
        {
            let written = line[part.byte_range()].trim_start();
            self.push(plain(line.get(start..part.end_byte() - written.len()).unwrap_or_default()));
            self.push(self.value(written).unwrap_or(written));
            start = part.end_byte();
        }
        let rest = line.get(start..node.end_byte()).unwrap_or_default();
        self.push(plain(rest.strip_suffix('"').unwrap_or(rest)));
    }
}

fn size(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| size_of::<Piece>() + piece.text().len()).sum()
}

/// Where the first pair of braces with a choice opens and closes, and what there is to choose.
fn first_choice<'a>(pieces: &[Piece<'a>]) -> Option<(usize, usize, Vec<Vec<Piece<'a>>>)> {
    // For each open pair, the places of its brace and its own commas.
    let (mut open, mut first) = (Vec::<Vec<usize>>::new(), None::<Vec<usize>>);
    for (at, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Mark("{") => open.push(vec![at]),
            Piece::Mark(",") => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            Piece::Mark(_) => {
                let Some(mut marks) = open.pop() else { continue };
                let is_choice = marks.len() > 1 || letters(&pieces[marks[0] + 1..at]).is_some();
                if is_choice && first.as_ref().is_none_or(|first| marks[0] < first[0]) {
                    marks.push(at);
                    first = Some(marks);
                }
            }
            Piece::Text(_) | Piece::Loose(_) => {}
        }
    }
    let marks = first?;
    let (open, close) = (marks[0], *marks.last()?);
    let listed = || marks.windows(2).map(|pair| pieces[pair[0] + 1..pair[1]].to_vec()).collect();
    Some((open, close, letters(&pieces[open + 1..close]).unwrap_or_else(listed)))
}

/// What a range such as `a..d` stands for.
fn letters<'a>(pieces: &[Piece]) -> Option<Vec<Vec<Piece<'a>>>> {
    let [Piece::Text(range)] = pieces else { return None };
    let &[from, b'.', b'.', to] = range.as_bytes() else { return None };
    let each = (from.min(to)..=from.max(to)).map(|it| char::from(it).to_string());
    (from.is_ascii_alphabetic() && to.is_ascii_alphabetic())
        .then(|| each.map(|letter| vec![Piece::Text(letter.into())]).collect())
}

fn divided(pieces: &[Piece]) -> Vec<String> {
    let (mut fields, mut open) = (Vec::new(), None::<String>);
    for piece in pieces {
        let Piece::Loose(value) = piece else {
            open.get_or_insert_default().push_str(piece.text());
            continue;
        };
        for c in value.chars() {
            match c {
                ' ' | '\t' | '\n' => fields.extend(open.take()),
                _ => open.get_or_insert_default().push(c),
            }
        }
    }
    fields.extend(open);
    fields
}
