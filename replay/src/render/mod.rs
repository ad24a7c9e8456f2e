//! Pictures of scenes and episodes, for any game.

mod apng;
mod board;
mod font;
mod gif;
mod html;
mod image;
mod page;
mod palette;
mod stage;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bitgym_gym::scene::Scene;
use bitgym_gym::{CancelFlag, Env, Registry, Size};

pub use image::Image;

use self::apng::Apng;
use self::board::Board;
use self::gif::Gif;
use self::page::{Caption, Page};
use self::palette::Census;
use self::stage::Stage;
use crate::film::Film;
use crate::{Error, Replay, Result};

/// How long a step is shown in a game that has no pace of its own.
const STEP: Duration = Duration::from_millis(200);
/// Browsers slow down anything shorter.
const SHORTEST_STEP: Duration = Duration::from_millis(20);
/// With more pages than this in one picture, each has a single line of text.
const FULL_PAGES: usize = 4;

/// How long an episode's first and last frames stay, at the least.
const FIRST_HOLD: Duration = Duration::from_millis(600);
const LAST_HOLD: Duration = Duration::from_millis(1800);

/// Makes pictures. An episode is verified first, so a picture never shows what did not happen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Renderer {
    cell_size: Option<u32>,
    step_time: Option<Duration>,
    together: usize,
    cancel: CancelFlag,
}

impl Default for Renderer {
    fn default() -> Self {
        Self { cell_size: None, step_time: None, together: 1, cancel: CancelFlag::default() }
    }
}

impl Renderer {
    /// The most frames that an episode gets. A longer one shows every n-th step, and the last.
    pub const MAX_FRAMES: usize = 1000;
    /// The most episodes in one picture or page, and the most frames of a contact sheet.
    pub const MAX_EPISODES: usize = 100;

    /// One episode at a time, at the game's own pace or else five steps a second, with cells of 16 to
    /// 48 pixels to suit the picture.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the side of a cell, which is held to between 16 and 128 pixels.
    pub fn cell_size(self, pixels: u32) -> Self {
        Self { cell_size: Some(pixels.clamp(16, 128)), ..self }
    }

    /// Sets how long a step is shown, which is held to between 20 ms and a minute.
    pub fn step_time(self, time: Duration) -> Self {
        Self { step_time: Some(time.min(Duration::from_secs(60))), ..self }
    }

    /// Sets how many episodes play at once in an animation or a page, side by side or as a grid.
    pub fn together(self, episodes: usize) -> Self {
        Self { together: episodes.max(1), ..self }
    }

    /// Makes an animation or a page fail soon after another thread sets `flag`.
    pub fn cancel_on(self, flag: &'static AtomicBool) -> Self {
        Self { cancel: CancelFlag::new(flag), ..self }
    }

    /// The board of a scene alone, with no score line.
    pub fn scene(&self, scene: &Scene) -> Image {
        let mut board = self.board(scene.size, 1);
        let (width, height) = board.extent(scene.size);
        let mut image = Image::new(width, height, page::PAPER);
        board.draw(scene, &mut image, (0, 0));
        image
    }

    /// An episode after `step` of its actions, with the score line. Step 0 is its start.
    pub fn frame(&self, replay: &Replay, step: usize, registry: &Registry) -> Result<Image> {
        if step > replay.actions.len() {
            let (episode, last) = (replay.number, replay.actions.len());
            let message = format!("no step {step}: those of episode {episode} are 0 to {last}");
            return Err(Error::Invalid(message));
        }
        self.grid(std::slice::from_ref(replay), step, registry)
    }

    /// Episodes side by side after `step` of their actions, or at their end if that comes first.
    pub fn grid(&self, replays: &[Replay], step: usize, registry: &Registry) -> Result<Image> {
        let mut stage = self.stage(replays, replays.len(), Caption::Episode, registry)?;
        for (place, replay) in replays.iter().enumerate() {
            let mut env = replay.start(registry)?;
            replay.actions.iter().take(step).for_each(|&action| _ = env.step(action));
            stage.draw(place, replay, env.as_ref());
        }
        Ok(stage.image)
    }

    /// A contact sheet: up to so many frames of an episode, evenly from its first to its last.
    pub fn sheet(&self, replay: &Replay, frames: usize, registry: &Registry) -> Result<Image> {
        let steps = replay.actions.len();
        let frames = frames.clamp(2, Self::MAX_EPISODES).min(steps + 1);
        let mut stage =
            self.stage(std::slice::from_ref(replay), frames, Caption::Step, registry)?;
        let (mut env, mut played) = (replay.start(registry)?, 0);
        for place in 0..frames {
            let step = place * steps / (frames - 1).max(1);
            replay.actions[played..step].iter().for_each(|&action| _ = env.step(action));
            stage.draw(place, replay, env.as_ref());
            played = step;
        }
        Ok(stage.image)
    }

    /// The bytes of a GIF that loops.
    pub fn gif(&self, replays: &[Replay], registry: &Registry) -> Result<Vec<u8>> {
        // One palette for all frames keeps colours from flickering. Drawing each frame twice, to
        // choose it and then to use it, spares keeping them.
        let (mut stage, mut census) = (self.film_stage(replays, registry)?, Census::default());
        self.film(&mut stage, replays, registry, |image, _| {
            census.add(image);
            Ok(())
        })?;
        let mut gif = Gif::new(stage.extent(), census.palette())?;
        self.film(&mut stage, replays, registry, |image, time| gif.add(image, time))?;
        gif.finish()
    }

    /// The bytes of an animated PNG that loops. Unlike a GIF it keeps every colour.
    pub fn apng(&self, replays: &[Replay], registry: &Registry) -> Result<Vec<u8>> {
        let (mut stage, mut bytes) = (self.film_stage(replays, registry)?, Vec::new());
        let frames = replays.chunks(self.together).map(|act| stage::thinning(act).1).sum();
        let mut apng = Apng::new(&mut bytes, stage.extent(), frames)?;
        self.film(&mut stage, replays, registry, |image, time| apng.add(image, time))?;
        apng.finish().map(|()| bytes)
    }

    /// A web page that plays the episodes, with controls. It needs no other file and no network.
    pub fn html(&self, replays: &[Replay], registry: &Registry) -> Result<String> {
        check_count(replays)?;
        let films = replays
            .iter()
            .map(|replay| self.check_cancelled().and_then(|()| Film::new(replay, registry)));
        Ok(html::page(&films.collect::<Result<Vec<_>>>()?, self.together))
    }

    fn film(
        &self,
        stage: &mut Stage,
        replays: &[Replay],
        registry: &Registry,
        mut show: impl FnMut(&Image, Duration) -> Result<()>,
    ) -> Result<()> {
        let mut show =
            |image: &Image, time| self.check_cancelled().and_then(|()| show(image, time));
        replays.chunks(self.together).try_for_each(|act| stage.play(act, self, registry, &mut show))
    }

    fn check_cancelled(&self) -> Result<()> {
        self.cancel.check().map_err(|cause| Error::Invalid(cause.to_string()))
    }

    fn time_of_step(&self, env: &dyn Env) -> Duration {
        let own = || Duration::try_from_secs_f32(env.scene().pace?.min(60.0)).ok();
        self.step_time.or_else(own).unwrap_or(STEP).max(SHORTEST_STEP)
    }

    fn film_stage(&self, replays: &[Replay], registry: &Registry) -> Result<Stage> {
        self.stage(replays, self.together.min(replays.len()), Caption::Episode, registry)
    }

    /// Verifies the episodes, after which none of their steps can fail, and lays out so many pages
    /// that fit each. `short` is what they say if there are many.
    fn stage(
        &self,
        replays: &[Replay],
        pages: usize,
        short: Caption,
        registry: &Registry,
    ) -> Result<Stage> {
        check_count(replays)?;
        let size = |replay: &Replay| {
            replay.verify(registry)?;
            Ok(replay.start(registry)?.scene().size)
        };
        let room = Size::around(replays.iter().map(size).collect::<Result<Vec<_>>>()?);
        let caption = if pages > FULL_PAGES { short } else { Caption::Full };
        Stage::new(Page::new(self.board(room, pages), room, caption), pages)
    }

    fn board(&self, size: Size, pages: usize) -> Board {
        let (room, least) = match pages {
            1 => (768, 24),
            ..=FULL_PAGES => (512, 24),
            _ => (1000 / pages.isqrt(), 16),
        };
        // A multiple of 8 puts the usual fractions of a cell on whole pixels.
        let suited = (room / size.width.max(size.height).max(1) / 8 * 8).clamp(least, 48);
        Board::new(self.cell_size.map_or(suited, |pixels| pixels as usize))
    }
}

fn check_count(replays: &[Replay]) -> Result<()> {
    match (replays.len(), Renderer::MAX_EPISODES) {
        (given, most) if (1..=most).contains(&given) => Ok(()),
        (given, most) => {
            Err(Error::Invalid(format!("a picture shows 1 to {most} episodes, not {given}")))
        }
    }
}
