//! An episode as the JSON frames that the web player shows.

use std::ptr;

use hashbrown::HashMap;
use serde::Serialize;

use crate::scene::{Color, Look, Scene};
use crate::{Action, Env, NO_ACTION, Reply, Size};

/// The sprites in one cell, from back to front: the index of each one's look, and its label.
type CellStack = Vec<(usize, Option<String>)>;

/// The delta-encoded frames of an episode: each lists only the cells that changed.
/// `replay/web/playback.js` describes the fields and draws them.
#[derive(Debug, Serialize)]
pub struct Playback {
    about: serde_json::Value,
    size: Size,
    background: Color,
    looks: Vec<&'static Look>,
    stacks: Vec<CellStack>,
    frames: Vec<PlaybackFrame>,
    /// A long episode skips frames, so comparing two episodes step by step needs the actions.
    actions: Vec<Action>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replies: Vec<Reply>,
}

#[derive(Debug, Serialize)]
struct PlaybackFrame {
    step: usize,
    /// Flattened pairs of a cell's row-major index and the index of its new stack.
    cells: Vec<usize>,
    /// `None` if they did not change.
    #[serde(skip_serializing_if = "Option::is_none")]
    readouts: Option<Vec<(&'static str, String)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pace: Option<f32>,
}

/// The state after the frames so far, against which the next frame is diffed.
#[derive(Default)]
struct DeltaState {
    stacks: HashMap<CellStack, usize>,
    cells: Vec<usize>,
    readouts: Vec<(&'static str, String)>,
}

impl Playback {
    /// A longer episode shows every n-th step, and the last.
    const MAX_FRAMES: usize = 5001;

    /// Plays `actions` on `env`, which is at an episode's start. The player shows `about` in a caption.
    pub fn new(
        env: &mut dyn Env,
        actions: &[Action],
        replies: &[Reply],
        about: serde_json::Value,
    ) -> Self {
        let first = env.scene();
        let mut playback = Self {
            about,
            size: first.size,
            background: first.background,
            looks: Vec::new(),
            stacks: Vec::new(),
            frames: Vec::new(),
            actions: actions.into(),
            replies: replies.into(),
        };
        let mut state =
            DeltaState { cells: vec![usize::MAX; first.size.area()], ..DeltaState::default() };
        playback.add(&mut state, first, 0, None);
        // The steps that a one-shot plan leaves unused share the last frame.
        let last_move = actions.iter().rposition(|&action| action != NO_ACTION);
        let last_reply = replies.last().map(|reply| reply.step as usize);
        let used = last_move.max(last_reply).map_or(0, |last| actions.len().min(last + 1));
        let (used, unused) = actions.split_at(used);
        let stride = used.len().div_ceil(Self::MAX_FRAMES - 1).max(1);
        for (&last, skipped) in used.chunks(stride).chain([unused]).filter_map(<[_]>::split_last) {
            skipped.iter().for_each(|&action| _ = env.step(action));
            let action = Some(step_and_describe(env, last));
            playback.add(&mut state, env.scene(), env.episode().length as usize, action);
        }
        playback
    }

    fn add(&mut self, state: &mut DeltaState, scene: Scene, step: usize, action: Option<String>) {
        let mut stacks = vec![CellStack::new(); self.size.area()];
        for sprite in scene.sprites {
            let known = self.looks.iter().position(|&look| ptr::eq(look, sprite.look));
            self.looks.extend(known.is_none().then_some(sprite.look));
            if sprite.cell.x < self.size.width && sprite.cell.y < self.size.height {
                let look = known.unwrap_or(self.looks.len() - 1);
                stacks[sprite.cell.y * self.size.width + sprite.cell.x].push((look, sprite.label));
            }
        }
        let mut cells = Vec::new();
        for (cell, (stack, stack_index)) in stacks.into_iter().zip(&mut state.cells).enumerate() {
            if self.stacks.get(*stack_index) != Some(&stack) {
                *stack_index = *state.stacks.entry(stack).or_insert_with_key(|stack| {
                    self.stacks.push(stack.clone());
                    self.stacks.len() - 1
                });
                cells.extend([cell, *stack_index]);
            }
        }
        let readouts = (scene.readouts != state.readouts).then(|| scene.readouts.clone());
        state.readouts = scene.readouts;
        self.frames.push(PlaybackFrame {
            step,
            cells,
            readouts,
            message: scene.message,
            action,
            pace: scene.pace,
        });
    }
}

/// Plays an action and describes it: by the game's explanation, or else the action's name, or else
/// the first event that it caused.
fn step_and_describe(env: &mut dyn Env, action: Action) -> String {
    if action == NO_ACTION {
        _ = env.step(action);
        return env.task().spec().action_name(action);
    }
    // The rest of an explanation is a drawing of the board, which the frame already shows.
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
