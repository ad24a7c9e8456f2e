//! A person's games as replays.

use std::io::Cursor;
use std::sync::Arc;

use bitgym_gym::{Daily, Error, Playback, Registry, Result, Task, Trajectory};
use bitgym_replay::{About, Assists, Class, Reader, Replay};

use crate::platform::Platform;
use crate::session::HelpUsed;

/// A game that has ended or has been given up.
#[non_exhaustive]
pub struct GameRecord<'a> {
    /// The game, its options and its levels.
    pub task: &'a Task,
    /// The moves that stood at the end.
    pub trajectory: Trajectory<'a>,
    /// The help that the person had.
    pub help: HelpUsed,
    /// The daily challenge, if the game was one.
    pub daily: Option<&'a Daily>,
    /// The person's name, if they have one.
    pub player_name: Option<&'a str>,
}

/// Stores a game, for example in a replay file.
pub type RecordGame = Arc<dyn Fn(&GameRecord<'_>) -> Result<()> + Send + Sync>;

/// The metadata of a person's recordings, unless flags say otherwise.
pub fn person() -> About {
    About::new("person").class(Class::Person)
}

fn invalid(error: bitgym_replay::Error) -> Error {
    Error::Invalid(error.to_string())
}

impl GameRecord<'_> {
    /// The platform's metadata, with this game's player, help and day.
    pub fn about(&self, platform: &dyn Platform) -> About {
        let HelpUsed { undo, hints, bot } = self.help;
        let about = platform.about().help(Assists::default().undo(undo).hints(hints).bot(bot));
        let about = self.player_name.into_iter().fold(about, About::player);
        self.daily.iter().fold(about, |about, daily| about.tag(daily.tag()))
    }

    /// A replay file with this one game.
    pub fn to_file(&self, platform: &dyn Platform) -> Result<Vec<u8>> {
        let (about, time) = (self.about(platform), platform.system_time());
        Replay::new(self.task, &self.trajectory, &about, time)
            .and_then(|it| it.to_bytes())
            .map_err(invalid)
    }
}

pub(crate) fn playback_of(
    file: Vec<u8>,
    episode: u64,
    registry: &Registry,
) -> Result<(Playback, u64)> {
    let read = || {
        let mut reader = Reader::new(Cursor::new(file))?;
        let episodes = reader.summary()?.totals.episodes;
        Ok((reader.episode(episode)?.playback(registry)?, episodes))
    };
    read().map_err(invalid)
}
