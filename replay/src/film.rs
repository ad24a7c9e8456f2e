//! An episode as the frames that a browser plays.

use std::ptr;

use bitgym_gym::scene::{Color, Look, Scene};
use bitgym_gym::{Action, Env, Registry, Size};
use hashbrown::HashMap;
use serde::Serialize;

use crate::{Replay, Result};

/// What stands in a cell, from back to front: each look's index, and its label.
type Stack = Vec<(usize, Option<String>)>;

/// The frames of an episode, each as the cells that differ from the one before. It is for
/// serialising, and `web/film.js` describes and plays it.
#[derive(Debug, Serialize)]
pub(crate) struct Film {
    about: serde_json::Value,
    size: Size,
    background: Color,
    looks: Vec<&'static Look>,
    stacks: Vec<Stack>,
    frames: Vec<Frame>,
    /// Frames may leave steps out, so a comparison reads these to find the first that differs.
    actions: Vec<Action>,
}

#[derive(Debug, Serialize)]
struct Frame {
    step: usize,
    /// A cell's index in reading order and that of its stack, in turns.
    cells: Vec<usize>,
    /// Left out where they are as before.
    #[serde(skip_serializing_if = "Option::is_none")]
    readouts: Option<Vec<(&'static str, String)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pace: Option<f32>,
}

/// What the frames so far have led to.
#[derive(Default)]
struct Shown {
    stacks: HashMap<Stack, usize>,
    cells: Vec<usize>,
    readouts: Vec<(&'static str, String)>,
}

impl Film {
    /// The most frames. A longer episode shows every n-th step, and the last.
    const MAX_FRAMES: usize = 5001;

    /// Verifies an episode and films it.
    pub(crate) fn new(replay: &Replay, registry: &Registry) -> Result<Self> {
        replay.verify(registry)?;
        let mut env = replay.start(registry)?;
        let (first, about) = (env.scene(), serde_json::to_value(replay.info()).unwrap_or_default());
        let (size, background, (looks, stacks, frames)) =
            (first.size, first.background, Default::default());
        let actions = replay.actions.clone();
        let mut film = Self { about, size, background, looks, stacks, frames, actions };
        let mut shown = Shown { cells: vec![usize::MAX; size.area()], ..Shown::default() };
        film.add(&mut shown, first, 0, None);
        let stride = replay.actions.len().div_ceil(Self::MAX_FRAMES - 1).max(1);
        for (&last, skipped) in replay.actions.chunks(stride).filter_map(<[_]>::split_last) {
            skipped.iter().for_each(|&action| _ = env.step(action));
            let action = Some(step_and_name(&mut *env, last));
            film.add(&mut shown, env.scene(), env.episode().length as usize, action);
        }
        Ok(film)
    }

    fn add(&mut self, shown: &mut Shown, scene: Scene, step: usize, action: Option<String>) {
        let mut stacks = vec![Stack::new(); self.size.area()];
        for sprite in scene.sprites {
            let known = self.looks.iter().position(|&look| ptr::eq(look, sprite.look));
            self.looks.extend(known.is_none().then_some(sprite.look));
            if sprite.cell.x < self.size.width && sprite.cell.y < self.size.height {
                let look = known.unwrap_or(self.looks.len() - 1);
                stacks[sprite.cell.y * self.size.width + sprite.cell.x].push((look, sprite.label));
            }
        }
        let mut cells = Vec::new();
        for (cell, (stack, was)) in stacks.into_iter().zip(&mut shown.cells).enumerate() {
            if self.stacks.get(*was) != Some(&stack) {
                *was = *shown.stacks.entry(stack).or_insert_with_key(|stack| {
                    self.stacks.push(stack.clone());
                    self.stacks.len() - 1
                });
                cells.extend([cell, *was]);
            }
        }
        let readouts = (scene.readouts != shown.readouts).then(|| scene.readouts.clone());
        shown.readouts = scene.readouts;
        self.frames.push(Frame {
            step,
            cells,
            readouts,
            message: scene.message,
            action,
            pace: scene.pace,
        });
    }
}

/// Plays an action, and gives it in words: the game's explanation, or else the action's name, or
/// else the first event that it caused.
fn step_and_name(env: &mut dyn Env, action: Action) -> String {
    // Below its first line an explanation draws the board, which a film has anyway.
    let explained = env.explain(action).and_then(|text| text.lines().next().map(String::from));
    let name = env.task().spec().action_names.get(usize::from(action)).map(|&name| name.into());
    if let Some(words) = explained.or(name) {
        _ = env.step(action);
        return words;
    }
    let event = match env.step_with_events(action) {
        Ok((transition, _)) if transition.illegal => Some("an illegal move".into()),
        Ok((_, events)) => {
            events.iter().find_map(|event| Some(event["event"].as_str()?.replace('_', " ")))
        }
        Err(_) => None,
    };
    event.unwrap_or_else(|| format!("action {action}"))
}
