//! A level as text for a link, and files as text for the calls of a page.
//!
//! A level's code is `1.` and then, in base64url, the level's data and four bytes of a hash of the
//! game's id and that data. The number is the version.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use bitgym_gym::{Error, Level, Result, TaskBuilder};
use xxhash_rust::xxh3::xxh3_64;

use crate::messages::Language;

const VERSION: u32 = 1;

pub(crate) fn to_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub(crate) fn from_base64(text: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(text).map_err(|cause| Error::Invalid(format!("no base64: {cause}")))
}

fn checksum(id: &str, data: &[u8]) -> [u8; 4] {
    (xxh3_64(&[id.as_bytes(), data].concat()) as u32).to_le_bytes()
}

pub(crate) fn level_code(id: &str, level: &Level) -> String {
    let bytes = [level.data(), &checksum(id, level.data())].concat();
    format!("{VERSION}.{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// The level of a code. The error is a sentence in `language`.
pub(crate) fn level_of_code(game: &TaskBuilder, code: &str, language: Language) -> Result<Level> {
    // A link at the end of a sentence often takes its punctuation along.
    let (version, text) = code.trim_end_matches(['.', ',', ')', '!']).split_once('.').unzip();
    let version = version.and_then(|version| version.parse::<u32>().ok());
    let read = || {
        let bytes =
            BASE64_URL_SAFE_NO_PAD.decode(text?).ok().filter(|_| version == Some(VERSION))?;
        let (data, sum) = bytes.split_last_chunk()?;
        let level = Level::from_data(data.into()).ok()?;
        let is_playable = || game.clone().levels(vec![level.clone()]).build().is_ok();
        (*sum == checksum(game.spec().id, data) && is_playable()).then_some(level)
    };
    let cause = if version > Some(VERSION) { "link_newer" } else { "link_damaged" };
    read().ok_or_else(|| Error::Invalid(language.text(cause).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = "1.BAEBAQECAQgA9HhpaQ";

    fn read(game: &str, code: &str) -> Result<Level> {
        level_of_code(&bitgym_suite::registry().task(game).unwrap(), code, Language::En)
    }

    #[test]
    fn version_1_reads_and_writes() {
        let game = bitgym_suite::registry().task("sokoban").unwrap();
        let level = game.definition().read_level("@$-.\n").unwrap();
        assert_eq!(level_code("Sokoban-v0", &level), VERSION_1);
        assert_eq!(read("sokoban", &format!("{VERSION_1}).")).unwrap(), level);
    }

    #[test]
    fn a_cut_or_changed_code_is_called_damaged_and_a_later_one_newer() {
        let is_damaged =
            |game, code: &str| read(game, code).unwrap_err().to_string().contains("damaged");
        for at in 2..VERSION_1.len() {
            let (before, after) = VERSION_1.split_at(at);
            let other = if after.starts_with('Q') { 'g' } else { 'Q' };
            assert!(is_damaged("sokoban", before));
            assert!(is_damaged("sokoban", &format!("{before}{other}{}", &after[1..])));
        }
        assert!(is_damaged("lava", VERSION_1));
        assert!(read("sokoban", "2.abc").unwrap_err().to_string().contains("newer"));
    }
}
