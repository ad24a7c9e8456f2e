//! A game's own texts in the player's language.

use std::sync::OnceLock;

use bitgym_gym::Guide;

use super::Language;

/// The words that many games use, in the format of [`Guide::translations`].
const COMMON: &str = include_str!("common.json");

/// Looks texts up by their English.
pub(crate) struct Translator {
    table: &'static str,
    /// English needs no table, so it is read on first use.
    rows: OnceLock<Vec<[String; 3]>>,
}

impl Translator {
    pub(crate) fn new(guide: &Guide) -> Self {
        Self { table: guide.translations, rows: OnceLock::new() }
    }

    pub(crate) fn translate(&self, language: Language, text: &str) -> String {
        self.find(language, text).unwrap_or_else(|| text.into())
    }

    /// The translation of the most specific row that fits, with its varying parts translated too.
    pub(crate) fn find(&self, language: Language, text: &str) -> Option<String> {
        let read = |table| serde_json::from_str::<Vec<_>>(table).unwrap_or_default();
        let rows = (language != Language::En)
            .then(|| self.rows.get_or_init(|| [COMMON, self.table].map(read).concat()))?;
        let fits = rows.iter().filter_map(|row| Some((row, varying_parts(&row[0], text)?)));
        let (row, parts) = fits.max_by_key(|(row, parts)| row[0].len() - 2 * parts.len())?;
        let fill = |text: String, part| text.replacen("{}", &self.translate(language, part), 1);
        Some(parts.into_iter().fold(row[language as usize].clone(), fill))
    }
}

/// What `text` has in place of each `{}`, if it fits the pattern.
fn varying_parts<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let Some((start, pattern)) = pattern.split_once("{}") else {
        return (pattern == text).then(Vec::new);
    };
    let (middle, end) = pattern.rsplit_once("{}").map_or((None, pattern), |it| (Some(it.0), it.1));
    let mut rest =
        text.strip_prefix(start)?.strip_suffix(end).filter(|it| it.len() < text.len())?;
    let mut parts = Vec::new();
    for between in middle.into_iter().flat_map(|it| it.split("{}")) {
        let (part, after) = rest.split_once(between)?;
        parts.push(part);
        rest = after;
    }
    parts.push(rest);
    Some(parts)
}

#[cfg(test)]
mod tests {
    use bitgym_gym::{Clock, Rng};

    use super::*;
    use crate::session::title_of;

    #[test]
    fn the_varying_parts_of_a_text_are_translated_too() {
        let guide = bitgym_suite::registry().task("castle").unwrap().definition().guide();
        let text = "door A at (1, 2) is a dead door: key a at (3, 4) is enclosed by walls";
        assert_eq!(
            Translator::new(&guide).translate(Language::De, text),
            "Tür A auf (1, 2) geht nie auf: Schlüssel a auf (3, 4) ist von Wänden umschlossen"
        );
    }

    #[test]
    fn every_game_has_all_its_texts_in_every_language() {
        let registry = bitgym_suite::registry();
        for (_, game) in crate::menu::games(&registry) {
            let (definition, guide) = (game.definition(), game.definition().guide());
            let mut texts = vec![guide.tagline, guide.rules];
            texts.extend(guide.tips.iter().flat_map(|tip| [tip.0, tip.1]));
            texts.extend(guide.legend.iter().chain(guide.mode_notes).map(|it| it.1));
            texts.extend(guide.controls.iter().map(|it| it.label).chain(crate::menu::modes(&game)));
            texts.extend(if let Clock::RealTime { prompt, .. } = guide.clock {
                Some(prompt)
            } else {
                None
            });
            for palette in definition.palette().iter() {
                texts.extend(palette.brushes.iter().map(|it| it.name));
                texts.extend(palette.numbers.iter().map(|it| it.name));
                let levels = definition.builtin_levels();
                texts.extend(levels.iter().map(|level| title_of(level.text).expect(level.name)));
            }
            let (mut texts, mut rng) =
                (Vec::from_iter(texts.iter().map(|&it| it.into())), Rng::new(1));
            let hardest = game.spec().difficulties().last().map(|it| ("difficulty", it));
            let task = game.clone().options(hardest).build().unwrap();
            for mut env in (0..20).map(|seed| task.env(seed)) {
                while !env.episode().status.is_over() {
                    let legal = env.legal_actions();
                    env.step(legal[rng.below(legal.len())]).unwrap();
                    let scene = env.scene();
                    texts.extend(scene.readouts.iter().map(|it| it.0.into()).chain(scene.message));
                }
            }
            let (translator, mut texts): (_, Vec<String>) = (Translator::new(&guide), texts);
            texts.sort();
            texts.dedup();
            texts.retain(|text| translator.find(Language::De, text).is_none());
            assert_eq!(texts, [""; 0], "{}", game.spec().id);
            for row in translator.rows.get().unwrap() {
                assert!(
                    row.iter().all(|it| it.matches("{}").count() == row[0].matches("{}").count())
                );
            }
        }
    }
}
