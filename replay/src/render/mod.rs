//! Pictures of scenes and episodes, for any game.

mod apng;
mod board;
mod font;
mod gif;
mod grid;
mod html;
mod image;
mod palette;
mod panel;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bitgym_gym::scene::Scene;
use bitgym_gym::{Action, CancelFlag, Env, Registry, Size};

pub use image::Image;

use self::apng::Apng;
use self::board::BoardPainter;
use self::gif::Gif;
use self::grid::PanelGrid;
use self::palette::ColorHistogram;
use self::panel::{Caption, Panel};
use crate::{Error, Replay, Result};

/// How long a step is shown in a game that has no pace of its own.
const STEP: Duration = Duration::from_millis(200);
/// Browsers lengthen any GIF frame that is shorter than this.
const SHORTEST_STEP: Duration = Duration::from_millis(20);
/// With more panels than this in one image, each gets a one-line caption.
const MAX_FULL_PANELS: usize = 4;

/// The minimum durations of an episode's first and last frames.
const FIRST_HOLD: Duration = Duration::from_millis(600);
const LAST_HOLD: Duration = Duration::from_millis(1800);

/// Renders scenes and episodes as images, animations and web pages. It verifies each episode first.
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

    /// Sets the size of a cell, clamped to between 16 and 128 pixels.
    pub fn cell_size(self, pixels: u32) -> Self {
        Self { cell_size: Some(pixels.clamp(16, 128)), ..self }
    }

    /// Sets how long a step is shown, clamped to between 20 ms and a minute.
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
        let mut image = Image::new(width, height, panel::BACKGROUND);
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
        let mut grid = self.layout(replays, replays.len(), Caption::Episode, registry)?;
        for (slot, replay) in replays.iter().enumerate() {
            let mut env = replay.start(registry)?;
            replay.actions.iter().take(step).for_each(|&action| _ = env.step(action));
            grid.draw(slot, replay, env.as_ref());
        }
        Ok(grid.image)
    }

    /// A contact sheet of up to `frames` frames, evenly spaced from the episode's start to its end.
    pub fn sheet(&self, replay: &Replay, frames: usize, registry: &Registry) -> Result<Image> {
        let steps = replay.actions.len();
        let frames = frames.clamp(2, Self::MAX_EPISODES).min(steps + 1);
        let mut grid =
            self.layout(std::slice::from_ref(replay), frames, Caption::Step, registry)?;
        let (mut env, mut played) = (replay.start(registry)?, 0);
        for slot in 0..frames {
            let step = slot * steps / (frames - 1).max(1);
            replay.actions[played..step].iter().for_each(|&action| _ = env.step(action));
            grid.draw(slot, replay, env.as_ref());
            played = step;
        }
        Ok(grid.image)
    }

    /// The bytes of a GIF that loops.
    pub fn gif(&self, replays: &[Replay], registry: &Registry) -> Result<Vec<u8>> {
        // A single palette keeps colours from flickering. The frames are drawn twice, once to
        // choose it and once to encode them, so that they need not be kept in memory.
        let (mut grid, mut histogram) =
            (self.animation_layout(replays, registry)?, ColorHistogram::default());
        self.animate(&mut grid, replays, registry, |image, _| {
            histogram.add(image);
            Ok(())
        })?;
        let mut gif = Gif::new(grid.extent(), histogram.palette())?;
        self.animate(&mut grid, replays, registry, |image, time| gif.add(image, time))?;
        gif.finish()
    }

    /// The bytes of an animated PNG that loops. Unlike a GIF it keeps every colour.
    pub fn apng(&self, replays: &[Replay], registry: &Registry) -> Result<Vec<u8>> {
        let (mut grid, mut bytes) = (self.animation_layout(replays, registry)?, Vec::new());
        let frames = replays.chunks(self.together).map(|group| stride_and_frames(group).1).sum();
        let mut apng = Apng::new(&mut bytes, grid.extent(), frames)?;
        self.animate(&mut grid, replays, registry, |image, time| apng.add(image, time))?;
        apng.finish().map(|()| bytes)
    }

    /// A web page that plays the episodes, with controls. It needs no other file and no network.
    pub fn html(&self, replays: &[Replay], registry: &Registry) -> Result<String> {
        check_count(replays)?;
        let playbacks = replays
            .iter()
            .map(|replay| self.check_cancelled().and_then(|()| replay.playback(registry)));
        Ok(html::page(&playbacks.collect::<Result<Vec<_>>>()?, self.together))
    }

    /// Plays verified episodes, `together` at a time, and passes each frame and its duration to
    /// `show`.
    fn animate(
        &self,
        grid: &mut PanelGrid,
        replays: &[Replay],
        registry: &Registry,
        mut show: impl FnMut(&Image, Duration) -> Result<()>,
    ) -> Result<()> {
        for group in replays.chunks(self.together) {
            grid.clear();
            let mut envs = group.iter().map(|r| r.start(registry)).collect::<Result<Vec<_>>>()?;
            let (stride, frames) = stride_and_frames(group);
            let mut moves = Vec::from_iter(group.iter().map(|r| r.actions.chunks(stride)));
            for frame in 0..frames {
                for (slot, (env, moves)) in envs.iter_mut().zip(&mut moves).enumerate() {
                    let actions: Option<&[Action]> =
                        if frame == 0 { Some(&[]) } else { moves.next() };
                    let Some(actions) = actions else { continue };
                    actions.iter().for_each(|&action| _ = env.step(action));
                    grid.draw(slot, &group[slot], env.as_ref());
                }
                let hold = if frame + 1 == frames {
                    LAST_HOLD
                } else {
                    FIRST_HOLD * u32::from(frame == 0)
                };
                self.check_cancelled()?;
                show(&grid.image, self.time_of_step(envs[0].as_ref()).max(hold))?;
            }
        }
        Ok(())
    }

    fn check_cancelled(&self) -> Result<()> {
        self.cancel.check().map_err(|cause| Error::Invalid(cause.to_string()))
    }

    fn time_of_step(&self, env: &dyn Env) -> Duration {
        let own = || Duration::try_from_secs_f32(env.scene().pace?.min(60.0)).ok();
        self.step_time.or_else(own).unwrap_or(STEP).max(SHORTEST_STEP)
    }

    fn animation_layout(&self, replays: &[Replay], registry: &Registry) -> Result<PanelGrid> {
        self.layout(replays, self.together.min(replays.len()), Caption::Episode, registry)
    }

    /// Verifies the episodes, so that later steps cannot fail, and lays out `panels` panels that
    /// fit the largest board. `short` is the caption to use when there are many panels.
    fn layout(
        &self,
        replays: &[Replay],
        panels: usize,
        short: Caption,
        registry: &Registry,
    ) -> Result<PanelGrid> {
        check_count(replays)?;
        let size = |replay: &Replay| {
            replay.verify(registry)?;
            Ok(replay.start(registry)?.scene().size)
        };
        let space = Size::around(replays.iter().map(size).collect::<Result<Vec<_>>>()?);
        let caption = if panels > MAX_FULL_PANELS { short } else { Caption::Full };
        PanelGrid::new(Panel::new(self.board(space, panels), space, caption), panels)
    }

    fn board(&self, size: Size, panels: usize) -> BoardPainter {
        let (space, min_cell) = match panels {
            1 => (768, 24),
            ..=MAX_FULL_PANELS => (512, 24),
            _ => (1000 / panels.isqrt(), 16),
        };
        // A multiple of 8 puts the usual fractions of a cell on whole pixels.
        let suited = (space / size.width.max(size.height).max(1) / 8 * 8).clamp(min_cell, 48);
        BoardPainter::new(self.cell_size.map_or(suited, |pixels| pixels as usize))
    }
}

/// The steps per frame and the number of frames, for episodes that play side by side.
fn stride_and_frames(replays: &[Replay]) -> (usize, usize) {
    let steps = replays.iter().map(|replay| replay.actions.len()).max().unwrap_or(0);
    let stride = steps.div_ceil(Renderer::MAX_FRAMES - 1).max(1);
    (stride, 1 + steps.div_ceil(stride))
}

fn check_count(replays: &[Replay]) -> Result<()> {
    match (replays.len(), Renderer::MAX_EPISODES) {
        (given, max) if (1..=max).contains(&given) => Ok(()),
        (given, max) => {
            Err(Error::Invalid(format!("a picture shows 1 to {max} episodes, not {given}")))
        }
    }
}
