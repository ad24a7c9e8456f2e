//! A position's settings, such as `combo: 3`, and the other lines of words in a drawing.

use bitgym_gym::Error;
use serde_json::{Value, json};

use super::bitmap::{TextError, parse_symbol};
use crate::codec::{MAX_COUNT, MAX_SCORE};
use crate::state::{Offer, State};

/// The state before a file's settings are applied. A file has a tray, so it is in round 1.
pub(super) const DEFAULTS: State = State { round: 1, ..State::NEW };

pub(super) const KEYS: [&str; 8] =
    ["score", "combo", "revives", "all_clears", "round", "cooldown", "cleared", "offer"];

/// Parses `value`, and sets the field that `key`, one of [`KEYS`], names.
pub(super) fn set(state: &mut State, key: &str, value: &str) -> Result<(), String> {
    let value = value.trim().to_lowercase();
    let number = |max: u64| {
        let number = bitgym_gym::text::whole_number(&value).and_then(|n| u64::try_from(n).ok());
        number
            .filter(|&n| n <= max)
            .ok_or(format!("`{key}` must be a whole number from 0 to {max}"))
    };
    let count = || number(MAX_COUNT.into()).map(|count| count as u32);
    let switch = || match value.as_str() {
        "true" | "yes" => Ok(true),
        "false" | "no" => Ok(false),
        _ => number(1)
            .map(|n| n == 1)
            .map_err(|_| format!("`{key}` must be true or false, or 1 or 0")),
    };
    match (key, value.as_str()) {
        ("score", _) => state.set_score(number(MAX_SCORE)?),
        ("combo", _) => state.field.combo = count()?,
        ("revives", _) => state.revives = count()?,
        ("all_clears", _) => state.field.all_clears = count()?,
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
    let State { field, score, revives, round, cooldown, cleared, offer, .. } = *state;
    let counts = [field.combo, revives, field.all_clears, round, cooldown.into()];
    let [combo, revives, all_clears, round, cooldown] = counts.map(Value::from);
    [score.into(), combo, revives, all_clears, round, cooldown, cleared.into(), json!(offer)]
}

/// Words that may label the pieces and are ignored. `level` is too, as it follows from the score.
const LABELS: [&str; 12] = [
    "piece", "pieces", "tray", "shape", "shapes", "block", "blocks", "next", "first", "second",
    "third", "level",
];

/// The keys that have been set, each with its line.
#[derive(Default)]
pub(super) struct SettingLines<'a>(Vec<(&'static str, &'a str)>);

impl<'a> SettingLines<'a> {
    pub(super) fn line_of(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|(known, _)| *known == key).map(|(_, line)| *line)
    }

    /// Applies a line of words and returns true, or returns false for a line of the drawing.
    /// Unknown words are an error, unless the line `is_title`.
    pub(super) fn take(
        &mut self,
        line: &'a str,
        is_title: bool,
        state: &mut State,
    ) -> Result<bool, TextError<'a>> {
        // A single repeated letter is someone's own symbol for a block, not a word.
        let mut letters = line.chars().filter(|&c| c.is_alphabetic() && parse_symbol(c).is_none());
        if letters.next().is_none_or(|first| letters.all(|c| c.eq_ignore_ascii_case(&first))) {
            return Ok(false);
        }
        let line = line.trim_start();
        let words = if is_title { line.trim_start_matches(['#', ' ']) } else { line };
        let is_drawn = |word: &&str| {
            word.chars().all(|c| c == '/' || parse_symbol(c).is_some())
                && word.contains(['#', '*', 'x', 'X', '■', '█'])
        };
        if let Some(drawn) = words.split([' ', '\t', ':']).find(is_drawn) {
            return Err((drawn, "words and a drawing cannot share a line".into()));
        }
        let plain = line.to_ascii_lowercase().replace([' ', '-'], "_");
        let is_key = |key: &&str| {
            plain.strip_prefix(key).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        if let Some(key) = KEYS.into_iter().find(is_key) {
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
        let is_typo = line.contains([':', '='])
            && line.ends_with(|c: char| c.is_ascii_digit())
            && bitgym_gym::closest_name(word, KEYS).is_some();
        if is_typo || !is_title && !LABELS.iter().any(|label| label.eq_ignore_ascii_case(word)) {
            return Err((word, Error::unknown("key", word, KEYS).to_string()));
        }
        Ok(true)
    }
}
