//! Several pages in one picture, and the order in which their episodes move.

use std::time::Duration;

use bitgym_gym::{Action, Env, Registry};

use super::image::{Image, Point};
use super::page::{PAPER, Page};
use super::{FIRST_HOLD, LAST_HOLD, Renderer};
use crate::{Error, Replay, Result};

/// The most pixels of a picture.
const MAX_PIXELS: usize = 1 << 25;

pub(super) struct Stage {
    page: Page,
    columns: usize,
    pub image: Image,
}

impl Stage {
    /// Room for so many pages, a little wider than it is tall.
    pub(super) fn new(page: Page, count: usize) -> Result<Self> {
        let (width, height) = page.extent();
        let extent = |columns: usize| (columns * width, count.div_ceil(columns) * height);
        let cost = |&columns: &usize| {
            let (across, down) = extent(columns);
            (5 * across).max(8 * down) + width * (count.next_multiple_of(columns) - count)
        };
        let columns = if count <= 3 { count } else { (1..=count).min_by_key(cost).unwrap_or(1) };
        match extent(columns) {
            (across, down) if across * down > MAX_PIXELS => Err(Error::Invalid(format!(
                "a picture of {across}x{down} pixels is too large; show fewer, or smaller cells"
            ))),
            (across, down) => Ok(Self { page, columns, image: Image::new(across, down, PAPER) }),
        }
    }

    pub(super) fn extent(&self) -> Point {
        (self.image.width(), self.image.height())
    }

    /// Draws the page at a place, counted in reading order.
    pub(super) fn draw(&mut self, place: usize, replay: &Replay, env: &dyn Env) {
        let (width, height) = self.page.extent();
        let corner = (place % self.columns * width, place / self.columns * height);
        self.image.paste(corner, &self.page.draw(replay, env));
    }

    /// Plays verified episodes at once, and gives each frame to `show` with how long it stays.
    pub(super) fn play(
        &mut self,
        replays: &[Replay],
        renderer: &Renderer,
        registry: &Registry,
        show: &mut dyn FnMut(&Image, Duration) -> Result<()>,
    ) -> Result<()> {
        self.image.fill((0, 0), self.extent(), PAPER);
        let mut envs = replays.iter().map(|r| r.start(registry)).collect::<Result<Vec<_>>>()?;
        let (stride, frames) = thinning(replays);
        let mut moves = Vec::from_iter(replays.iter().map(|replay| replay.actions.chunks(stride)));
        for frame in 0..frames {
            for (place, (env, moves)) in envs.iter_mut().zip(&mut moves).enumerate() {
                let actions: Option<&[Action]> = if frame == 0 { Some(&[]) } else { moves.next() };
                if let Some(actions) = actions {
                    actions.iter().for_each(|&action| _ = env.step(action));
                    self.draw(place, &replays[place], env.as_ref());
                }
            }
            let time = renderer.time_of_step(envs[0].as_ref());
            let hold =
                if frame + 1 == frames { LAST_HOLD } else { FIRST_HOLD * u32::from(frame == 0) };
            show(&self.image, time.max(hold))?;
        }
        Ok(())
    }
}

/// The steps from one frame to the next of episodes that play at once, and the number of frames.
pub(super) fn thinning(replays: &[Replay]) -> (usize, usize) {
    let steps = replays.iter().map(|replay| replay.actions.len()).max().unwrap_or(0);
    let stride = steps.div_ceil(Renderer::MAX_FRAMES - 1).max(1);
    (stride, 1 + steps.div_ceil(stride))
}
