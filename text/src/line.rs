//! Reading the moves from one line of a reply.

use bitgym_gym::{Action, Size};

use crate::moves::{Fault, Moves, key};

/// Words that may stand between the moves of a plan.
const JOINERS: &[&str] = &[
    "then", "and", "move", "go", "step", "turn", "action", "first", "second", "third", "next",
    "finally", "times", "steps", "cells", "push", "walk", "place", "put", "at", "on", "position",
    "text", "texttt", "textbf",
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
    "therefore",
    "thus",
];
/// After a move, these words and these characters start a comment.
const COMMENT_WORDS: &[&str] = &["because", "since", "to", "which"];
const COMMENT_MARKS: &[char] = &['(', '.', ':', '!', '#', ']', '}', '—', '–'];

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
    pub(crate) fn read(moves: &Moves, text: &str, allows_comments: bool) -> Line {
        let mut reader = LineReader::new(moves);
        let (mut rest, mut comment) = (text, None);
        // Labels such as `2.` end in a mark that starts no comment.
        let mut follows_label = false;
        while let Some((gap, word, after)) = next_word(rest) {
            let count = reader.line.actions.len();
            let starts_comment = gap.contains(COMMENT_MARKS) && !follows_label
                || gap.contains(" - ")
                || COMMENT_WORDS.contains(&word)
                || after.starts_with("\":");
            // A comment may begin with a move's name, as in `up (right is lava)`.
            comment = comment.filter(|&(before, _)| count <= before + 1);
            if allows_comments && count > 0 && reader.is_between_moves() && starts_comment {
                comment = Some((count, gap.contains('(')));
            }
            rest = after;
            match (reader.take(gap, word, after), comment) {
                (Ok(is_label), _) => follows_label = is_label,
                (Err(Fault::Unknown(_)), Some((before, is_in_brackets))) => {
                    reader.drop_after(before);
                    let end = after.find(')').filter(|_| is_in_brackets);
                    (rest, comment) = (end.map_or("", |end| &after[end..]), None);
                }
                (Err(fault), _) => return Line { fault: Some(fault), ..reader.line },
            }
        }
        let fault = (!reader.is_between_moves()).then_some(Fault::IncompletePlacement);
        Line { fault, ..reader.line }
    }
}

/// Splits off the next word, and returns what is before it, the word and what follows it.
pub(crate) fn next_word(text: &str) -> Option<(&str, &str, &str)> {
    let (gap, rest) = text.split_at(text.find(char::is_alphanumeric)?);
    let is_joint = |it: char| matches!(it, '_' | '\'' | '’');
    let end = rest.find(|it: char| !it.is_alphanumeric() && !is_joint(it)).unwrap_or(rest.len());
    let (word, after) = rest.split_at(rest[..end].trim_end_matches(is_joint).len());
    Some((gap, word, after))
}

/// A run of digits. One that is too large for its type is as good as the largest number.
fn whole(digits: &str) -> Option<usize> {
    let is_number = !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(usize::MAX))
}

/// What the last word was.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Nothing,
    Move,
    /// `step` or the like, which a label follows.
    Counted,
    /// A count for the next move, as in `3x up`.
    Times(usize),
    /// A word such as `row`, which says what part of a placement the next number is.
    Part(usize),
    Other,
}

struct LineReader<'a> {
    moves: &'a Moves,
    line: Line,
    previous: Previous,
    /// The piece, x and y of the placement that is being read.
    placement: [Option<usize>; 3],
}

impl<'a> LineReader<'a> {
    fn new(moves: &'a Moves) -> Self {
        Self { moves, line: Line::default(), previous: Previous::Nothing, placement: [None; 3] }
    }

    fn is_between_moves(&self) -> bool {
        self.placement == [None; 3]
    }

    fn drop_after(&mut self, count: usize) {
        self.line.actions.truncate(count);
        (self.previous, self.placement) = (Previous::Other, [None; 3]);
    }

    fn push(&mut self, action: Action, times: usize) {
        let room = self.moves.limit - self.line.actions.len();
        self.line.actions.extend(std::iter::repeat_n(action, times.min(room)));
        self.previous = Previous::Move;
    }

    /// Takes a word, and returns whether it was the label of a list's item.
    fn take(&mut self, gap: &str, word: &str, after: &str) -> Result<bool, Fault> {
        let previous = std::mem::replace(&mut self.previous, Previous::Other);
        let is_number = whole(word).is_some();
        let is_followed = || after.starts_with(['.', ')', ':']) && next_word(after).is_some();
        let may_be_label = match self.moves.pieces {
            0 => !gap.contains('('),
            _ => previous == Previous::Nothing && !after.starts_with(':'),
        };
        if is_number && (previous == Previous::Counted || may_be_label && is_followed()) {
            return Ok(true);
        }
        // Most of the words in a plan of placements end in a digit, and are in no list.
        let has_digit = word.ends_with(|it: char| it.is_ascii_digit());
        if let Some(action) = self.moves.find(word) {
            self.named(action, word, previous, gap)?;
        } else if !has_digit && JOINERS.contains(&word) {
            if matches!(word, "step" | "move" | "turn" | "action") {
                self.previous = Previous::Counted;
            }
        } else if !has_digit && LEADS.contains(&word) {
            self.line.has_lead = true;
        } else if self.moves.pieces > 0 {
            self.part_of_placement(word, previous, gap)?;
        } else {
            self.count_or_initials(word, previous, gap)?;
        }
        Ok(false)
    }

    fn named(
        &mut self,
        action: Action,
        word: &str,
        previous: Previous,
        gap: &str,
    ) -> Result<(), Fault> {
        let is_joined = self.moves.has_compounds && previous == Previous::Move && gap.trim() == "+";
        let is_full = self.line.actions.len() == self.moves.limit;
        match (previous, self.line.actions.last_mut()) {
            (_, Some(last)) if is_joined && !is_full => {
                let name = format!("{}+{word}", self.moves.names[usize::from(*last)]);
                *last = self
                    .moves
                    .find(&key(&name.to_ascii_lowercase()))
                    .ok_or(Fault::Unknown(name))?;
                self.previous = Previous::Move;
            }
            (Previous::Times(times), _) => self.push(action, times),
            _ => self.push(action, 1),
        }
        Ok(())
    }

    /// Reads `x3`, `3x`, `3`, `twice` or `uurd`.
    fn count_or_initials(
        &mut self,
        word: &str,
        previous: Previous,
        gap: &str,
    ) -> Result<(), Fault> {
        let unknown = || Fault::Unknown(word.into());
        let digits = word.strip_prefix('x').or(word.strip_suffix('x'));
        let is_attached = previous == Previous::Move && gap.chars().all(|it| " *×(`".contains(it));
        let times = if word == "twice" { Some(2) } else { whole(digits.unwrap_or(word)) };
        match (times, self.line.actions.last()) {
            (Some(0), _) => return Err(unknown()),
            (Some(times), Some(&last)) if is_attached => self.push(last, times - 1),
            (Some(times), _) if word.ends_with('x') => self.previous = Previous::Times(times),
            (None, _) if word == "x" && is_attached => self.previous = Previous::Move,
            (None, _) if self.moves.has_initials => {
                let starts = |it| self.moves.keys.iter().find(|(key, _)| key.starts_with(it));
                let actions = word.chars().map(|it| starts(it).map(|&(_, action)| action));
                let actions: Vec<_> = actions.collect::<Option<_>>().ok_or_else(unknown)?;
                actions.into_iter().for_each(|action| self.push(action, 1));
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
        let (name, digits) =
            word.split_at(word.find(|it: char| it.is_ascii_digit()).unwrap_or(word.len()));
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
