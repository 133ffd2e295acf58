use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};

/// How a piece of text stands out, where there is colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// It does not.
    Plain,
    /// All is well.
    Good,
    /// It needs a look.
    Warning,
    /// It failed.
    Bad,
    /// It is background.
    Quiet,
}

impl Tone {
    /// `Good` or `Bad`.
    pub fn of(is_good: bool) -> Self {
        if is_good { Self::Good } else { Self::Bad }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Good => AnsiColor::Green.on_default().bold(),
            Self::Warning => AnsiColor::Yellow.on_default().bold(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
            Self::Quiet => Style::new().dimmed(),
        }
    }
}

/// Text for a person. The only escape sequences in it are those of its tones.
#[derive(Clone, Debug, Default)]
pub struct Text(pub(crate) String);

impl Text {
    /// Adds to the current line.
    pub fn add(&mut self, tone: Tone, text: impl Display) -> &mut Self {
        let style = tone.style();
        let _ = write!(self.0, "{style}{}{style:#}", printable(&text.to_string()));
        self
    }

    /// Adds plain text, and ends the line.
    pub fn line(&mut self, text: impl Display) -> &mut Self {
        self.add(Tone::Plain, text).0.push('\n');
        self
    }

    /// Adds a line with a label, in a column of labels.
    pub fn field(&mut self, label: &str, value: impl Display) -> &mut Self {
        self.add(Tone::Quiet, format_args!("{label:<10}")).line(value)
    }
}

/// Drops escape sequences and other control characters, and keeps line breaks and tabs.
pub fn printable(text: &str) -> String {
    let plain = anstream::adapter::strip_str(text).to_string();
    plain.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_control_character_gets_through(input in "[a\\x1b\\[\\]0-9;mH\\x07\\r\\x9b]{0,24}") {
            let mut text = Text::default();
            text.add(Tone::Plain, &input);
            prop_assert!(!text.0.contains(char::is_control));
        }

        #[test]
        fn ordinary_text_is_kept(input in "[ -~é中\n]{0,24}") {
            prop_assert_eq!(printable(&input), input);
        }
    }
}
