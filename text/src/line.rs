//! Reading the moves from one line of a reply.

use bitgym_gym::{Action, Size};

use crate::moves::{Fault, Moves, key};

/// Words that may stand between the moves of a plan.
const JOINERS: &[&str] = &[
    "then", "and", "move", "go", "step", "turn", "action", "first", "second", "third", "next",
    "finally", "times", "steps", "cells", "push", "walk", "place", "put", "at", "on", "position",
];
/// Words with which a sentence may lead up to them.
const LEADS: &[&str] = &[
    "i",
    "i'll",
    "i’ll",
    "i'd",
    "will",
    "would",
    "should",
    "choose",
    "play",
    "let's",
    "so",
    "my",
    "the",
    "best",
    "is",
    "are",
    "final",
    "plan",
    "moves",
    "sequence",
    "path",
    "therefore",
    "thus",
];
const NUMERALS: [&str; 9] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
/// After a move, these start a comment that takes the rest of the line, or of the clause.
const REASONS: [&str; 3] = ["because", "since", "which"];
const PURPOSES: [&str; 5] = ["to", "toward", "towards", "onto", "into"];
pub(crate) const MARKUP: &[char] = &['*', '_', '`', '"', '\'', ' ', '#'];

/// What a line holds, up to its first fault.
#[derive(Default)]
pub(crate) struct Line {
    pub actions: Vec<Action>,
    pub fault: Option<Fault>,
    /// Whether it is a sentence, and so does not go on from the line before.
    pub has_lead: bool,
}

impl Line {
    /// Reads a line in lower case.
    pub(crate) fn read(moves: &Moves, text: &str, allows_comments: bool) -> Self {
        let (mut reader, mut rest) = (LineReader::new(moves), text);
        let (is_item, mut has_clauses) = (is_list_item(text), false);
        // The moves before the latest full stop or the like. What follows it may be more moves, or
        // prose that begins with a move's name, as in `up. Right is lava`.
        let mut before_stop = None;
        while let Some((gap, word, after)) = next_word(rest) {
            let count = reader.line.actions.len();
            let may_comment = allows_comments && count > 0 && reader.is_between_moves();
            rest = after;
            before_stop = before_stop.filter(|&before| count <= before + 1);
            if may_comment && reader.previous != Previous::Label {
                let is_dash = gap.contains([':', '—', '–']) || gap.contains(" - ");
                let from_word = &text[text.len() - after.len() - word.len()..];
                if is_item && is_dash || REASONS.contains(&word) {
                    break;
                } else if let Some(skipped) = reader.after_brackets(gap, from_word) {
                    rest = skipped;
                    continue;
                } else if is_dash || gap.contains(['.', '!', '#', ']']) || after.starts_with("\":")
                {
                    before_stop = Some(count);
                }
            }
            before_stop = before_stop.filter(|_| !matches!(word, "then" | "next" | "finally"));
            let Err(fault) = reader.take(gap, word, after) else { continue };
            let is_prose = may_comment && matches!(fault, Fault::Unknown(_));
            if let (Some(before), Fault::Unknown(_)) = (before_stop, &fault) {
                reader.line.actions.truncate(before);
                return reader.line;
            } else if is_prose
                && (PURPOSES.contains(&word) || has_clauses && after.starts_with(' '))
            {
                (rest, has_clauses) = (after_clause(after), true);
            } else {
                return Self { fault: Some(fault), ..reader.line };
            }
        }
        Self { fault: reader.unfinished(), ..reader.line }
    }
}

pub(crate) fn is_list_item(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches("**");
    let after_number = line.trim_start_matches(|it: char| it.is_ascii_digit());
    let is_numbered = after_number.len() < line.len() && after_number.starts_with(['.', ')']);
    let is_counted =
        |word| line.strip_prefix(word).is_some_and(|it| it.starts_with(char::is_numeric));
    is_numbered
        || ["step ", "move "].into_iter().any(is_counted)
        || ["- ", "* ", "+ ", "• "].iter().any(|it| line.starts_with(it))
}

/// Splits off the next word, and returns what is before it, the word and what follows it.
pub(crate) fn next_word(text: &str) -> Option<(&str, &str, &str)> {
    let (gap, rest) = text.split_at(text.find(char::is_alphanumeric)?);
    let is_joint = |it: char| matches!(it, '_' | '\'' | '’');
    let end = rest.find(|it: char| !it.is_alphanumeric() && !is_joint(it)).unwrap_or(rest.len());
    let (word, after) = rest.split_at(rest[..end].trim_end_matches(is_joint).len());
    Some((gap, word, after))
}

/// What follows a clause, which ends at a separator outside brackets or at `then`.
fn after_clause(text: &str) -> &str {
    let mut is_in_brackets = false;
    let end = text.char_indices().find(|&(at, it)| {
        is_in_brackets = it == '(' || is_in_brackets && it != ')';
        !is_in_brackets && (",;.>→".contains(it) || text[at..].starts_with(" then "))
    });
    end.map_or("", |(at, _)| &text[at..])
}

/// A run of digits. One that is too large for its type is as good as the largest number.
fn whole(digits: &str) -> Option<usize> {
    let is_number = !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Reads `3`, `x3`, `3x`, `three` or `twice`.
fn times(word: &str) -> Option<usize> {
    let numeral = || NUMERALS.iter().position(|&it| it == word).map(|index| index + 1);
    let digits = word.strip_prefix('x').or(word.strip_suffix('x')).unwrap_or(word);
    whole(digits).or_else(numeral).or((word == "twice").then_some(2)).filter(|&times| times > 0)
}

/// Splits a word before its first digit.
fn split_digits(word: &str) -> (&str, &str) {
    word.split_at(word.find(|it: char| it.is_ascii_digit()).unwrap_or(word.len()))
}

/// What the last word was.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Nothing,
    /// A move, which has been played so many times.
    Move(usize),
    /// `step`, whose number follows.
    Step,
    /// `move` or the like, which either its number or a count may follow.
    Verb,
    /// The number of an item in a list.
    Label,
    /// A word such as `row`, which says what part of a placement the next number is.
    Part(usize),
    Other,
}

struct LineReader<'a> {
    moves: &'a Moves,
    line: Line,
    previous: Previous,
    is_numbered: bool,
    /// Whether counts come before their moves, as in `3 up, 2 left`, and one that awaits its move.
    counts_first: bool,
    count: Option<usize>,
    /// The piece, x and y of the placement that is being read.
    placement: [Option<usize>; 3],
}

impl<'a> LineReader<'a> {
    fn new(moves: &'a Moves) -> Self {
        let (line, is_numbered, counts_first, count, placement) = Default::default();
        Self {
            moves,
            line,
            previous: Previous::Nothing,
            is_numbered,
            counts_first,
            count,
            placement,
        }
    }

    fn is_between_moves(&self) -> bool {
        self.unfinished().is_none()
    }

    fn unfinished(&self) -> Option<Fault> {
        let placement = (self.placement != [None; 3]).then_some(Fault::IncompletePlacement);
        placement.or(self.count.map(|count| Fault::Unknown(count.to_string())))
    }

    fn push(&mut self, action: Action, times: usize) {
        let times = times.min(self.moves.limit - self.line.actions.len());
        self.line.actions.extend(std::iter::repeat_n(action, times));
        self.previous = Previous::Move(times);
    }

    /// What follows a comment in brackets, if `text` is just inside one.
    fn after_brackets<'t>(&self, gap: &str, text: &'t str) -> Option<&'t str> {
        if gap.trim_start_matches(')').trim_matches(MARKUP) != "(" {
            return None;
        }
        let length = text.bytes().take(1000).position(|it| it == b')')?;
        let (_, first, rest) = next_word(&text[..length])?;
        let is_comment = match (self.moves.pieces, times(first), rest.trim()) {
            (0, Some(_), "" | "times") => false,
            // This is a count, unless it is the length of the plan so far.
            (0, Some(count), "steps" | "cells") => count == self.line.actions.len(),
            (0, ..) => true,
            _ => !first.starts_with('p') && text[..length].contains(char::is_alphabetic),
        };
        is_comment.then(|| &text[length + 1..])
    }

    fn take(&mut self, gap: &str, word: &str, after: &str) -> Result<(), Fault> {
        // A command of LaTeX, such as `\text` or `\to`, is as good as a space.
        if gap.ends_with('\\') && self.moves.find(word).is_none() {
            return Ok(());
        }
        let previous = std::mem::replace(&mut self.previous, Previous::Other);
        // Most of the words in a plan of placements end in a digit, and are in no list of words.
        let has_digit = word.ends_with(|it: char| it.is_ascii_digit());
        if has_digit && whole(word).is_some() && self.is_label(previous, gap, after) {
            (self.previous, self.is_numbered) = (Previous::Label, true);
        } else if let Some(action) = self.moves.find(word) {
            self.named(action, word, previous, gap)?;
        } else if !has_digit && JOINERS.contains(&word) {
            self.previous = match word {
                "step" => Previous::Step,
                "move" | "turn" | "action" => Previous::Verb,
                _ => Previous::Other,
            };
        } else if !has_digit && LEADS.contains(&word) {
            self.line.has_lead = true;
        } else if self.moves.pieces > 0 {
            self.part_of_placement(word, previous, gap)?;
        } else {
            self.count_or_initials(word, previous, gap)?;
        }
        Ok(())
    }

    /// Whether the number between `gap` and `after` numbers an item of a list.
    fn is_label(&self, previous: Previous, gap: &str, after: &str) -> bool {
        let after = after.trim_start_matches(MARKUP);
        let is_marked =
            after.starts_with(['.', ')']) || after.starts_with(':') && self.moves.pieces == 0;
        match previous {
            Previous::Step => true,
            Previous::Verb => after.starts_with(['.', ')', ':', '-']),
            Previous::Nothing => is_marked,
            _ => is_marked && self.is_numbered && self.is_between_moves() && !gap.contains('('),
        }
    }

    fn named(
        &mut self,
        action: Action,
        word: &str,
        previous: Previous,
        gap: &str,
    ) -> Result<(), Fault> {
        match previous {
            Previous::Move(times)
                if self.moves.has_compounds && gap.trim_matches(MARKUP) == "+" =>
            {
                let start = self.line.actions.len() - times;
                if let Some(&last) = self.line.actions.get(start) {
                    let name = format!("{}+{word}", self.moves.names[usize::from(last)]);
                    let joined = self.moves.find(&key(&name.to_ascii_lowercase()));
                    self.line.actions[start..].fill(joined.ok_or(Fault::Unknown(name))?);
                }
                self.previous = previous;
            }
            _ => {
                let times = self.count.take().unwrap_or(1);
                self.push(action, times);
            }
        }
        Ok(())
    }

    /// Reads a count, or initials such as `uurd` and `r3`.
    fn count_or_initials(
        &mut self,
        word: &str,
        previous: Previous,
        gap: &str,
    ) -> Result<(), Fault> {
        let unknown = || Fault::Unknown(word.into());
        let is_attached = matches!(previous, Previous::Move(_))
            && !self.counts_first
            && gap.chars().all(|it| " *×(`}".contains(it));
        match (times(word), self.line.actions.last()) {
            (Some(times), Some(&last)) if is_attached => self.push(last, times - 1),
            (Some(times), _) if self.count.is_none() => {
                (self.count, self.counts_first) = (Some(times), true);
            }
            (None, _) if word == "x" => self.previous = previous,
            (None, _) if self.moves.has_initials => {
                let starts = |it| self.moves.keys.iter().find(|(key, _)| key.starts_with(it));
                let (letters, digits) = split_digits(word);
                let actions = letters.chars().map(|it| starts(it).map(|&(_, action)| action));
                let actions: Vec<_> = actions.collect::<Option<_>>().ok_or_else(unknown)?;
                match (&actions[..], times(digits).or(self.count.take())) {
                    (&[action], Some(times)) => self.push(action, times),
                    (_, None) if digits.is_empty() => {
                        actions.iter().for_each(|&it| self.push(it, 1))
                    }
                    _ => return Err(unknown()),
                }
            }
            _ => return Err(unknown()),
        }
        Ok(())
    }

    /// Reads a word of `p0(3,4)`, `0 3 4` or `piece 0 at row 4, column 3`.
    fn part_of_placement(
        &mut self,
        word: &str,
        previous: Previous,
        gap: &str,
    ) -> Result<(), Fault> {
        let (name, digits) = split_digits(word);
        let part = match (name.trim_end_matches('_'), previous) {
            ("p" | "piece" | "slot", _) => 0,
            ("x" | "col" | "column", _) => 1,
            ("y" | "row", _) => 2,
            ("", Previous::Part(part)) => part,
            ("", _) => self.placement.iter().position(Option::is_none).unwrap_or_default(),
            _ => return Err(Fault::Unknown(word.into())),
        };
        if digits.is_empty() {
            self.previous = Previous::Part(part);
            return Ok(());
        }
        let value = whole(digits).ok_or_else(|| Fault::Unknown(word.into()))?;
        let Size { width, height } = self.moves.size;
        let is_negative = part > 0 && gap.len() > 1 && gap.ends_with('-');
        if is_negative || value >= [self.moves.pieces, width, height][part] {
            return Err(Fault::NoSuchPlacement);
        } else if self.placement[part].replace(value).is_some() {
            return Err(Fault::IncompletePlacement);
        }
        if let [Some(piece), Some(x), Some(y)] = self.placement {
            self.placement = [None; 3];
            self.push(((piece * height + y) * width + x) as Action, 1);
        }
        Ok(())
    }
}
