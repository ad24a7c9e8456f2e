//! The networks that ship. Beside each in `pretrained/` are the settings that trained it.

use std::path::Path;

use bitgym_gym::text::printable;

use super::Network;
use crate::archive::Archive;
use crate::{Error, Result};

static CHECKPOINTS: [(&str, &[u8]); 5] = [
    ("Lava-v0", include_bytes!("../../pretrained/Lava-v0.safetensors")),
    ("Blast-v0", include_bytes!("../../pretrained/Blast-v0.safetensors")),
    ("Castle-v0", include_bytes!("../../pretrained/Castle-v0.safetensors")),
    ("Spark-v0", include_bytes!("../../pretrained/Spark-v0.safetensors")),
    ("Sokoban-v0", include_bytes!("../../pretrained/Sokoban-v0.safetensors")),
];

impl Network {
    /// What users call the network that ships for a game.
    pub const PRETRAINED: &str = "pretrained";

    /// The network of a run's folder or a checkpoint, or for `pretrained` the one that ships for
    /// the game with this id.
    pub fn find(name: impl AsRef<Path>, env_id: &str) -> Result<Self> {
        match name.as_ref().as_os_str().eq_ignore_ascii_case(Self::PRETRAINED) {
            true => Self::pretrained(env_id),
            false => Self::load(name),
        }
    }

    /// Whether a network ships for the game with this id.
    pub fn ships_for(env_id: &str) -> bool {
        CHECKPOINTS.iter().any(|(id, _)| *id == env_id)
    }

    /// The network that ships for the game with this id, as in `Lava-v0`. It plays boards of any
    /// size.
    pub fn pretrained(env_id: &str) -> Result<Self> {
        let Some((id, bytes)) = CHECKPOINTS.iter().find(|(id, _)| *id == env_id) else {
            let id = printable(env_id);
            return Err(Error::Invalid(format!("no pretrained network ships for {id}")));
        };
        Self::read(&Archive::parse(bytes, Path::new(id))?)
    }
}
