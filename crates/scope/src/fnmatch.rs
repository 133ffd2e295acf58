//! One `fnmatch` pattern. It needs no automaton: between its stars, each step takes one character.

use loopgate_core::spelling::composed;

/// What one character must be.
enum Step {
    Is(char),
    Set { negated: bool, ranges: Vec<(char, char)> },
}

impl Step {
    /// The set that is written as `text` between brackets.
    fn set(text: &[char]) -> Self {
        let (mut negated, mut rest) =
            text.strip_prefix(&['!']).map_or((false, text), |rest| (true, rest));
        let mut ranges = Vec::new();
        loop {
            // Python drops backward ranges before it looks for the `!`.
            let may_negate = !negated && ranges.is_empty();
            rest = match *rest {
                [] => return Self::Set { negated, ranges },
                [low, '-', high, ..] => {
                    if low == '!' && low <= high && may_negate {
                        negated = true;
                        ranges.extend([('-', '-'), (high, high)]);
                    } else if low <= high {
                        ranges.push((low, high));
                    }
                    &rest[3..]
                }
                ['!', ..] if may_negate => {
                    negated = true;
                    &rest[1..]
                }
                [one, ..] => {
                    ranges.push((one, one));
                    &rest[1..]
                }
            };
        }
    }

    fn takes(&self, c: char) -> bool {
        match self {
            Self::Is(own) => *own == c,
            Self::Set { negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated
            }
        }
    }

    /// Whether some character suits both.
    fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Is(c), step) | (step, Self::Is(c)) => step.takes(*c),
            (Self::Set { ranges: a, .. }, Self::Set { ranges: b, .. }) => {
                // The lowest such character is where a range begins, or just past its end.
                let edges = |&(low, high): &(char, char)| [Some(low), (high..=char::MAX).nth(1)];
                let mut edges = a.iter().chain(b).flat_map(edges).flatten().chain(['\0']);
                edges.any(|c| self.takes(c) && other.takes(c))
            }
        }
    }
}

pub(crate) struct Pattern {
    /// The steps before the first star.
    head: Vec<Step>,
    /// The steps after each star.
    after_stars: Vec<Vec<Step>>,
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        let text: Vec<_> = composed(text).chars().collect();
        let last_bracket = text.iter().rposition(|c| *c == ']').unwrap_or(0);
        let (mut head, mut after_stars, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(&c) = text.get(at) {
            at += 1;
            let step = match c {
                '*' => {
                    after_stars.push(Vec::new());
                    continue;
                }
                '?' => Step::Set { negated: true, ranges: Vec::new() },
                '[' => {
                    // A set has at least one member, so a `]` in that place does not close it.
                    let second = at + 1 + usize::from(text.get(at) == Some(&'!'));
                    (second..=last_bracket).find(|end| text[*end] == ']').map_or(
                        Step::Is(c),
                        |end| {
                            let start = std::mem::replace(&mut at, end + 1);
                            Step::set(&text[start..end])
                        },
                    )
                }
                _ => Step::Is(c),
            };
            after_stars.last_mut().unwrap_or(&mut head).push(step);
        }
        Self { head, after_stars }
    }

    pub(crate) fn is_match(&self, text: &[char]) -> bool {
        self.covers(text, |step, c| step.takes(*c))
    }

    fn covers<T>(&self, text: &[T], fits: impl Fn(&Step, &T) -> bool) -> bool {
        let is = |steps: &[Step], part: &[T]| steps.iter().zip(part).all(|(a, b)| fits(a, b));
        let Some((tail, middles)) = self.after_stars.split_last() else {
            return text.len() == self.head.len() && is(&self.head, text);
        };
        let Some(spare) = text.len().checked_sub(self.head.len() + tail.len()) else {
            return false;
        };
        let (mut rest, end) = text[self.head.len()..].split_at(spare);
        // The earliest place for each run leaves the most room for the next.
        let mut place = |run: &Vec<Step>| {
            let found = rest.windows(run.len()).position(|part| is(run, part));
            found.map(|at| rest = &rest[at + run.len()..]).is_some()
        };
        is(&self.head, text)
            && is(tail, end)
            && middles.iter().all(|run| run.is_empty() || place(run))
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        if self.is_impossible() || other.is_impossible() {
            return false;
        }
        match (self.after_stars.last(), other.after_stars.last()) {
            (_, None) => self.covers(&other.head, Step::meets),
            (None, Some(_)) => other.covers(&self.head, Step::meets),
            // Each one's stars can swallow the other's middle, so only the ends must agree.
            (Some(tail), Some(other_tail)) => {
                let heads = self.head.iter().zip(&other.head);
                let tails = tail.iter().rev().zip(other_tail.iter().rev());
                heads.chain(tails).all(|(a, b)| a.meets(b))
            }
        }
    }

    fn is_impossible(&self) -> bool {
        self.head.iter().chain(self.after_stars.iter().flatten()).any(|step| !step.meets(step))
    }
}
