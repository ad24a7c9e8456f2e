//! The lines of a drawing that hold words: a title, a label, or a number such as `combo: 3`.

use bitgym_gym::Error;
use serde_json::{Value, json};

use super::bitmap::{Fault, meaning};
use crate::codec::{MOST_COUNT, MOST_SCORE};
use crate::state::{Offer, State};

/// What a file starts from. It has a tray, so its round is under way.
pub(super) const DEFAULTS: State = State { round: 1, ..State::NEW };

/// The keys beside the board and the tray.
pub(super) const KEYS: [&str; 8] =
    ["score", "combo", "revives", "all_clears", "round", "cooldown", "cleared", "offer"];

/// Sets what one of the [`KEYS`] stands for.
pub(super) fn set(state: &mut State, key: &str, value: &str) -> Result<(), String> {
    let value = value.trim().to_lowercase();
    let number = |most: u64| {
        let number = bitgym_gym::text::whole_number(&value).and_then(|n| u64::try_from(n).ok());
        number
            .filter(|&n| n <= most)
            .ok_or(format!("`{key}` must be a whole number from 0 to {most}"))
    };
    let count = || number(MOST_COUNT.into()).map(|count| count as u32);
    let switch = || match value.as_str() {
        "true" | "yes" => Ok(true),
        "false" | "no" => Ok(false),
        _ => number(1)
            .map(|n| n == 1)
            .map_err(|_| format!("`{key}` must be true or false, or 1 or 0")),
    };
    match (key, value.as_str()) {
        ("score", _) => state.set_score(number(MOST_SCORE)?),
        ("combo", _) => state.table.combo = count()?,
        ("revives", _) => state.revives = count()?,
        ("all_clears", _) => state.table.all_clears = count()?,
        ("round", _) => state.round = count()?,
        ("cooldown", _) => state.cooldown = switch()?,
        ("cleared", _) => state.cleared = switch()?,
        (_, "none" | "null") => state.offer = None,
        (_, "revive") => state.offer = Some(Offer::Revive),
        (_, "combo") => state.offer = Some(Offer::Combo),
        _ => return Err("`offer` must be revive, combo or none".into()),
    }
    Ok(())
}

/// The value of each of the [`KEYS`].
pub(super) fn values(state: &State) -> [Value; 8] {
    let State { table, score, revives, round, cooldown, cleared, offer, .. } = *state;
    let counts = [table.combo, revives, table.all_clears, round, cooldown.into()];
    let [combo, revives, all_clears, round, cooldown] = counts.map(Value::from);
    [score.into(), combo, revives, all_clears, round, cooldown, cleared.into(), json!(offer)]
}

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
        is_title: bool,
        state: &mut State,
    ) -> Result<bool, Fault<'a>> {
        // One letter over and over is someone's own symbol for a block, and no word.
        let mut letters = line.chars().filter(|&c| c.is_alphabetic() && meaning(c).is_none());
        if letters.next().is_none_or(|first| letters.all(|c| c.eq_ignore_ascii_case(&first))) {
            return Ok(false);
        }
        let line = line.trim_start();
        let words = if is_title { line.trim_start_matches(['#', ' ']) } else { line };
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
        if is_a_slip || !is_title && !LABELS.iter().any(|label| label.eq_ignore_ascii_case(word)) {
            return Err((word, Error::unknown("key", word, KEYS).to_string()));
        }
        Ok(true)
    }
}
