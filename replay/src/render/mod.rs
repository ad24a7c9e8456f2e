//! Pictures of scenes and episodes, for any game.

mod animation;
mod board;
mod font;
mod image;
mod page;
mod palette;

use std::time::Duration;

use bitgym_gym::scene::Scene;
use bitgym_gym::{Registry, Size};

pub use image::Image;

use self::animation::Animation;
use self::board::Board;
use self::page::Page;
use self::palette::Census;
use crate::{Error, Replay, Result};

/// How long an episode's first and last frames stay, at the least.
const FIRST_HOLD: Duration = Duration::from_millis(600);
const LAST_HOLD: Duration = Duration::from_millis(1800);

/// Makes pictures. An episode is verified first, so a picture never shows what did not happen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Renderer {
    cell_size: Option<u32>,
    step_time: Duration,
}

impl Default for Renderer {
    fn default() -> Self {
        Self { cell_size: None, step_time: Duration::from_millis(200) }
    }
}

impl Renderer {
    /// The most frames that an episode gets. A longer one shows every n-th step, and the last.
    pub const MAX_FRAMES: usize = 1000;
    /// The most episodes in one GIF.
    pub const MAX_EPISODES: usize = 100;

    /// Five steps a second, and cells of 24 to 48 pixels to suit the board.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the side of a cell, which is held to between 16 and 128 pixels.
    pub fn cell_size(self, pixels: u32) -> Self {
        Self { cell_size: Some(pixels.clamp(16, 128)), ..self }
    }

    /// Sets how long a step is shown, which is held to between 20 ms (browsers slow down anything
    /// shorter) and a minute.
    pub fn step_time(self, time: Duration) -> Self {
        Self { step_time: time.clamp(Duration::from_millis(20), Duration::from_secs(60)), ..self }
    }

    /// The board of a scene alone, with no score line.
    pub fn scene(&self, scene: &Scene) -> Image {
        let mut board = self.board(scene.size);
        let (width, height) = board.extent(scene.size);
        let mut image = Image::new(width, height, page::PAPER);
        board.draw(scene, &mut image, (0, 0));
        image
    }

    /// An episode after `step` of its actions, with the score line. Step 0 is its start.
    pub fn frame(&self, replay: &Replay, step: usize, registry: &Registry) -> Result<Image> {
        let Some(actions) = replay.actions.get(..step) else {
            let (episode, last) = (replay.number, replay.actions.len());
            let message = format!("no step {step}: those of episode {episode} are 0 to {last}");
            return Err(Error::Invalid(message));
        };
        let mut page = self.page(std::slice::from_ref(replay), registry)?;
        let mut env = replay.start(registry)?;
        actions.iter().for_each(|&action| _ = env.step(action));
        Ok(page.draw(replay, env.as_ref()))
    }

    /// The episodes one after another, as the bytes of a GIF that loops.
    pub fn gif(&self, replays: &[Replay], registry: &Registry) -> Result<Vec<u8>> {
        if !(1..=Self::MAX_EPISODES).contains(&replays.len()) {
            let (most, given) = (Self::MAX_EPISODES, replays.len());
            return Err(Error::Invalid(format!("a GIF shows 1 to {most} episodes, not {given}")));
        }
        // One palette for all frames keeps colours from flickering. Drawing each frame twice, to
        // choose it and then to use it, spares keeping them.
        let (mut page, mut census) = (self.page(replays, registry)?, Census::default());
        self.film(&mut page, replays, registry, |image, _| {
            census.add(&image);
            Ok(())
        })?;
        let mut animation = Animation::new(page.extent(), census.palette())?;
        self.film(&mut page, replays, registry, |image, time| animation.add(&image, time))?;
        animation.finish()
    }

    /// Gives each frame of verified episodes to `show`, with how long it stays.
    fn film(
        &self,
        page: &mut Page,
        replays: &[Replay],
        registry: &Registry,
        mut show: impl FnMut(Image, Duration) -> Result<()>,
    ) -> Result<()> {
        for replay in replays {
            let mut env = replay.start(registry)?;
            let stride = replay.actions.len().div_ceil(Self::MAX_FRAMES - 1).max(1);
            let mut time = self.step_time.max(FIRST_HOLD);
            for actions in replay.actions.chunks(stride) {
                show(page.draw(replay, env.as_ref()), time)?;
                actions.iter().for_each(|&action| _ = env.step(action));
                time = self.step_time;
            }
            show(page.draw(replay, env.as_ref()), self.step_time.max(LAST_HOLD))?;
        }
        Ok(())
    }

    /// Verifies the episodes, after which none of their steps can fail, and lays out a page that
    /// fits each.
    fn page(&self, replays: &[Replay], registry: &Registry) -> Result<Page> {
        let mut room = Size::new(1, 1);
        for replay in replays {
            replay.verify(registry)?;
            let size = replay.start(registry)?.scene().size;
            room = Size::new(room.width.max(size.width), room.height.max(size.height));
        }
        Ok(Page::new(self.board(room), room))
    }

    fn board(&self, size: Size) -> Board {
        // A multiple of 8 puts the usual fractions of a cell on whole pixels.
        let suited = (768 / size.width.max(size.height).max(1) / 8 * 8).clamp(24, 48);
        Board::new(self.cell_size.map_or(suited, |pixels| pixels as usize))
    }
}
