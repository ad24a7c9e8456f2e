//! The lines of a drawing that hold words: a title, a label, or a number such as `combo: 3`.

use bitgym_gym::Error;

use super::{Fault, KEYS, meaning, set};
use crate::rules::State;

/// What people write above their pieces. The level follows from the score.
const LABELS: [&str; 12] = [
    "piece", "pieces", "tray", "shape", "shapes", "block", "blocks", "next", "first", "second",
    "third", "level",
];

/// The keys that have been set, each with its line.
#[derive(Default)]
pub(super) struct Notes<'a>(Vec<(&'static str, &'a str)>);

impl<'a> Notes<'a> {
    pub(super) fn line_of(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|(known, _)| *known == key).map(|(_, line)| *line)
    }

    /// Takes in a line of words, and returns false for a line of the drawing. A title can only
    /// stand above the board, so once that has `started` any unknown word is an error.
    pub(super) fn take(
        &mut self,
        line: &'a str,
        started: bool,
        state: &mut State,
    ) -> Result<bool, Fault<'a>> {
        // One letter over and over is someone's own symbol for a block, and no word.
        let mut letters = line.chars().filter(|&c| c.is_alphabetic() && meaning(c).is_none());
        if letters.next().is_none_or(|first| letters.all(|c| c.eq_ignore_ascii_case(&first))) {
            return Ok(false);
        }
        let line = line.trim_start();
        let words = if started { line } else { line.trim_start_matches(['#', ' ']) };
        let is_drawn = |word: &&str| {
            word.chars().all(|c| c == '/' || meaning(c).is_some())
                && word.contains(['#', '*', 'x', 'X', '■', '█'])
        };
        if let Some(drawn) = words.split([' ', '\t', ':']).find(is_drawn) {
            return Err((drawn, "words and a drawing cannot share a line".into()));
        }
        let plain = line.to_ascii_lowercase().replace([' ', '-'], "_");
        let is_it = |key: &&str| {
            plain.strip_prefix(key).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        if let Some(key) = KEYS.into_iter().find(is_it) {
            if self.line_of(key).is_some() {
                return Err((line, format!("`{key}` is given twice")));
            }
            self.0.push((key, line));
            // A phone shows `combo x3` and `12,345`.
            let value = line[key.len()..].trim_start_matches([' ', '\t', ':', '=', 'x', 'X', '×']);
            let is_grouped = value.split(',').skip(1).all(|group| group.len() == 3);
            let number = if is_grouped { value.replace(',', "") } else { value.to_owned() };
            return set(state, key, &number).map(|()| true).map_err(|cause| (value, cause));
        }
        let word =
            line.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or(line);
        let is_a_slip = line.contains([':', '='])
            && line.ends_with(|c: char| c.is_ascii_digit())
            && bitgym_gym::closest_name(word, KEYS).is_some();
        if is_a_slip || started && !LABELS.iter().any(|label| label.eq_ignore_ascii_case(word)) {
            return Err((word, Error::unknown("key", word, KEYS).to_string()));
        }
        Ok(true)
    }
}
