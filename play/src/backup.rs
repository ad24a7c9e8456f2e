//! All of a person's saves as one file, to keep or to take to another browser.

use std::collections::BTreeMap;

use bitgym_gym::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::editor::DRAFT;
use crate::menu;
use crate::player::Player;
use crate::profile::Profile;
use crate::request::{Mode, SaveSlot};

const VERSION: u64 = 1;
/// The largest file that is imported, in bytes.
const LIMIT: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Backup {
    bitgym_saves: u64,
    saves: BTreeMap<String, Map<String, Value>>,
}

/// The name of every save that a backup can hold.
fn names(player: &Player) -> Vec<String> {
    let of_games = menu::games(player.platform.registry()).flat_map(|(_, game)| {
        let modes = menu::modes(&game).into_iter().chain([Mode::Shared.word(), DRAFT]);
        modes.map(move |mode| SaveSlot::name(game.spec(), mode))
    });
    of_games.chain([Profile::FILE.into()]).collect()
}

pub(crate) fn export(player: &Player) -> String {
    let load = |name: String| Some((name.clone(), player.saves().load(&name)?));
    let saves = names(player).into_iter().filter_map(load).collect();
    serde_json::json!(Backup { bitgym_saves: VERSION, saves }).to_string()
}

/// Adds the file's stars and records to the person's own, and replaces their other saves with those
/// that it has. A file that is refused changes nothing.
pub(crate) fn import(player: &Player, file: &str) -> Result<()> {
    let refusal = |key| Error::Invalid(player.language().text(key).into());
    let text = Some(file).filter(|it| it.len() <= LIMIT).ok_or_else(|| refusal("import_large"))?;
    let read = |text: String| serde_json::from_str::<Backup>(&text).ok();
    let backup = bitgym_gym::text::accept(text).ok().and_then(read);
    let Backup { bitgym_saves, mut saves } = backup.ok_or_else(|| refusal("import_damaged"))?;
    let known = names(player);
    let is_known = |(name, save): (&String, &Map<_, _>)| {
        known.contains(name) && save.get("version") == Some(&crate::saves::VERSION.into())
    };
    if bitgym_saves != VERSION || !saves.iter().all(is_known) {
        return Err(refusal("import_newer"));
    }
    let profile = saves.remove(Profile::FILE).map(|it| serde_json::from_value(it.into()));
    if let Some(other) = profile.transpose().map_err(|_| refusal("import_damaged"))? {
        player.update_profile(|own| own.merge(other));
    }
    // A daily challenge that has been begun here stays, since its save is the record of any help.
    saves.retain(|name, _| {
        !name.ends_with("-daily.json") || player.saves().load::<Value>(name).is_none()
    });
    saves.iter().for_each(|(name, save)| player.saves().save(name, save));
    Ok(())
}
