//! The keys and the clock of any game that is played by its guide.

use std::time::Duration;

use bitgym_gym::scene::Look;
use bitgym_gym::{ARROW_KEYS, Action, Clock, Guide, Result, Trigger};
use serde_json::Value;

use crate::input::{InputBuffer, KeyEvent, as_arrow, default_controls};
use crate::platform::BotKind;
use crate::session::Session;

/// The length of a step in a game whose scene sets no pace, such as a bot's turn-based move.
const DEFAULT_PACE: Duration = Duration::from_millis(200);
/// A network's turn lasts longer, so that its probabilities can be read.
const AGENT_PACE: Duration = Duration::from_millis(500);
/// How often a search in the background is checked.
const SOLVER_POLL: Duration = Duration::from_millis(40);
/// A step may be played this early, since a page's timer is not exact.
const TIMER_SLACK: Duration = Duration::from_millis(5);

/// Turns keys and time into the moves of a [`Session`].
///
/// A view passes each key to [`key`](Self::key), calls [`update`](Self::update) after that and
/// whenever [`time_to_update`](Self::time_to_update) has passed, and draws the session.
pub struct Controller {
    /// The game that it drives.
    pub session: Session,
    guide: Guide,
    input: InputBuffer,
    /// When the next step is due. The clock stands before the first key, and in a pause.
    next_step: Option<Duration>,
    /// In a game without controls, the player picks among the legal actions, and this is the index.
    picked: usize,
}

impl Controller {
    pub(crate) fn new(session: Session) -> Self {
        let task = session.env().task();
        let mut guide = task.to_builder().definition().guide();
        if guide.controls.is_empty() {
            guide.controls = default_controls(task);
        }
        Self { session, guide, input: InputBuffer::default(), next_step: None, picked: 0 }
    }

    /// The game's guide, with default controls filled in.
    pub fn guide(&self) -> &Guide {
        &self.guide
    }

    /// Whether the game runs on without the player.
    pub fn is_real_time(&self) -> bool {
        self.guide.clock != Clock::TurnBased
    }

    /// Whether a real-time game is waiting for a key to start or to go on.
    pub fn is_paused(&self) -> bool {
        let is_driven = self.next_step.is_some() || self.session.bot().is_some();
        self.is_real_time() && !is_driven && !self.session.is_over()
    }

    /// Stops the clock and any bot until the next key, and forgets the keys that are down.
    pub fn pause(&mut self) {
        (self.input, self.next_step) = Default::default();
        self.session.stop_bot();
        self.session.save();
    }

    /// Handles a key, which is named as in [`Control::keys`](bitgym_gym::Control::keys) or is
    /// `enter`, `pageup` or `pagedown`. Returns the game's events, if the key has made a move.
    pub fn key(&mut self, key: &str, event: KeyEvent) -> Result<Vec<Value>> {
        let (now, is_real_time) = (self.session.player.platform.elapsed(), self.is_real_time());
        let find = |key| self.guide.controls.iter().find(|control| control.keys.contains(&key));
        let control = find(key).or_else(|| find(as_arrow(key))).cloned();
        if event == KeyEvent::Up {
            control.iter().for_each(|control| self.input.push(control, event, now));
            return Ok(Vec::new());
        } else if self.session.catch_up()? {
            self.pause();
            return Ok(Vec::new());
        } else if !["u", "h", "o", "k"].contains(&key) {
            self.session.dismiss_warning();
        }
        match (key, &control) {
            ("r" | "n" | "pagedown" | "b" | "pageup", _) => {
                self.pause();
                match key {
                    "r" => self.session.restart()?,
                    "n" | "pagedown" => self.session.change_level(1)?,
                    _ => self.session.change_level(-1)?,
                }
            }
            _ if self.session.bot().is_some() => self.pause(),
            ("o", _) => self.start_bot(BotKind::Usual)?,
            ("k", None) => self.start_bot(BotKind::Pretrained)?,
            _ if !is_real_time => return self.take_turn(key, control.map(|it| it.action)),
            ("p", _) if self.next_step.is_some() => self.pause(),
            ("p" | "enter", None) => _ = self.next_step.get_or_insert(now),
            (_, Some(control)) => {
                self.input.push(control, event, now);
                self.next_step.get_or_insert(now);
            }
            _ => {}
        }
        Ok(Vec::new())
    }

    pub(crate) fn start_bot(&mut self, kind: BotKind) -> Result<()> {
        self.pause();
        self.session.start_bot(kind)
    }

    /// A key in a turn-based game. `action` is that of the key's control, if it has one.
    fn take_turn(&mut self, key: &str, action: Option<Action>) -> Result<Vec<Value>> {
        // A bot that has finished the level must not play on after an undo.
        self.session.stop_bot();
        let (mut events, choices) = (None, self.session.env().legal_actions().len());
        match (as_arrow(key), action, self.picked_action()) {
            ("u", ..) => self.session.undo()?,
            ("y", ..) => self.session.redo()?,
            ("h", ..) => return self.session.request_hint().map(|()| Vec::new()),
            (_, Some(action), _) | ("enter" | "space", _, Some(action)) => {
                events = self.session.act(action)?;
            }
            ("right" | "down", _, Some(_)) => self.picked = (self.picked + 1) % choices,
            ("left" | "up", _, Some(_)) => self.picked = (self.picked + choices - 1) % choices,
            _ => return Ok(Vec::new()),
        }
        self.session.check_for_dead_end()?;
        Ok(events.unwrap_or_default())
    }

    fn picked_action(&self) -> Option<Action> {
        let legal = self.guide.controls.is_empty().then(|| self.session.env().legal_actions())?;
        Some(legal[self.picked % legal.len()])
    }

    /// Plays the step that is due, if any, and takes in the solver's results. Returns the events.
    pub fn update(&mut self) -> Result<Vec<Value>> {
        self.session.poll_solver();
        let (now, bot) = (self.session.player.platform.elapsed(), self.session.bot());
        let due = self.next_step.or(bot.map(|_| now));
        let Some(due) = due.filter(|&due| due <= now + TIMER_SLACK) else { return Ok(Vec::new()) };
        let action = match self.guide.clock {
            Clock::RealTime { idle, .. } if bot.is_none() => {
                self.input.take_action(now).or(Some(idle))
            }
            // The game waits for a bot that is still thinking.
            _ => self.session.take_bot_move(),
        };
        let events = action.map_or(Ok(None), |action| self.session.act(action))?;
        let turn = if bot == Some(BotKind::Pretrained) { AGENT_PACE } else { DEFAULT_PACE };
        let pace = self.session.env().scene().pace.map_or(turn, Duration::from_secs_f32);
        let goes_on = !self.session.is_over() && bot == self.session.bot();
        // After a stall the game goes on from where it was, and does not race to catch up.
        self.next_step = goes_on.then(|| (due + pace).max(now + pace / 2));
        Ok(events.unwrap_or_default())
    }

    /// How long it is until [`update`](Self::update) has work. `None` means not before a key.
    pub fn time_to_update(&self) -> Option<Duration> {
        let now = self.session.player.platform.elapsed();
        let until_step = self.next_step.map(|due| due.saturating_sub(now));
        until_step.or(self.session.is_searching().then_some(SOLVER_POLL))
    }

    /// How the game has ended, or else what to tell the player while it goes on.
    pub fn message(&self) -> Option<String> {
        let (session, env, language) = (&self.session, self.session.env(), self.session.language());
        match (self.guide.clock, self.picked_action()) {
            _ if session.is_over() => session.outcome(),
            _ if session.bot() == Some(BotKind::Usual) => Some(language.text("bot").into()),
            _ if session.bot().is_some() => Some(language.text("agent_plays").into()),
            (Clock::RealTime { prompt, .. }, _) if self.is_paused() => {
                Some(match env.episode().length {
                    0 => session.translate(prompt),
                    _ => language.text("paused").into(),
                })
            }
            (Clock::TurnBased, Some(action)) => {
                let name = session.translate(&env.task().spec().action_name(action));
                let advice = session.advice().map_or(String::new(), |advice| advice + " ");
                Some(advice + &language.format("picked", &[("action", &name)]))
            }
            _ => session.advice(),
        }
    }

    /// The keys and what they do, the game's own first, as in `("space", "shoot")`.
    pub fn key_help(&self) -> Vec<(String, String)> {
        let translate = |text: &str| self.session.translate(text);
        let alike = self.guide.controls.chunk_by(|a, b| a.label == b.label);
        let own = alike.map(|controls| {
            let keys = Vec::from_iter(controls.iter().filter_map(|it| it.keys.first().copied()));
            let text = match controls[0].trigger {
                _ if ARROW_KEYS.iter().all(|arrow| keys.contains(arrow)) => "arrows/wasd".into(),
                Trigger::Hold => format!("hold {}", keys.join("/")),
                _ => keys.join("/"),
            };
            (text, controls[0].label)
        });
        let picker = [("arrows", "choose"), ("enter", "play")];
        let picker = picker.iter().filter(|_| self.guide.controls.is_empty());
        let shared: &[_] = if self.is_real_time() {
            &[("p", "pause"), ("r", "restart"), ("n/b", "level")]
        } else {
            &[("u", "undo"), ("y", "redo"), ("r", "restart"), ("h", "hint"), ("n/b", "level")]
        };
        let shared = shared.iter().filter(|key| key.1 != "level" || self.session.has_levels());
        let all = own.chain(picker.chain(shared).map(|&(keys, label)| (keys.into(), label)));
        all.map(|(keys, label)| (translate(&keys), translate(label))).collect()
    }

    /// The kinds of things that are on the board now, each with its meaning.
    pub fn legend(&self) -> Vec<(&'static Look, String)> {
        let mut looks = Vec::from_iter(self.session.env().scene().sprites.iter().map(|it| it.look));
        looks.sort_by_key(|look| look.name);
        looks.dedup_by_key(|look| look.name);
        if self.guide.legend.is_empty() {
            return looks.into_iter().map(|look| (look, look.name.into())).collect();
        }
        let shown = |prefix| looks.iter().copied().find(|look| look.name.starts_with(prefix));
        let entry = |&(name, text)| Some((shown(name)?, self.session.translate(text)));
        self.guide.legend.iter().filter_map(entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn controller(game: &str) -> Controller {
        let task = bitgym_suite::registry().task(game).unwrap().build().unwrap();
        Controller::new(
            Session::new(&task, crate::request::Mode::Given, 0, None, crate::testing::player())
                .unwrap(),
        )
    }

    #[test]
    fn a_game_with_too_many_actions_for_keys_is_played_by_picking_one() {
        let mut controller = controller("blast");
        let second = controller.session.env().legal_actions()[1];
        for key in ["right", "right", "left", "enter"] {
            controller.key(key, KeyEvent::Typed).unwrap();
        }
        assert_eq!(controller.session.actions, [second]);
    }

    #[test]
    fn a_win_under_par_says_so() {
        let game = bitgym_suite::registry().task("lava").unwrap();
        let level = game.definition().read_level("U . G").unwrap().with_par(Some(5));
        let (task, player) = (game.levels(vec![level]).build().unwrap(), crate::testing::player());
        let mut session =
            Session::new(&task, crate::request::Mode::Given, 0, None, player).unwrap();
        (0..2).for_each(|_| _ = session.act(bitgym_gym::Dir::Right as u16).unwrap());
        assert_eq!(session.outcome().unwrap(), "You won, 3 under par!");
    }

    #[test]
    fn only_a_game_with_levels_speaks_of_them() {
        for (game, has_levels) in [("blast", false), ("lava", true)] {
            let controller = controller(game);
            assert_eq!(controller.key_help().iter().any(|key| key.1 == "level"), has_levels);
            assert_eq!(controller.session.title().is_some(), has_levels);
        }
    }

    #[test]
    fn the_clock_starts_with_a_key_and_then_waits_for_the_pace() {
        let mut controller = controller("castle");
        for (key, steps, is_paused) in [("z", 0, true), ("enter", 1, false), ("d", 1, false)] {
            controller.key(key, KeyEvent::Typed).unwrap();
            controller.update().unwrap();
            assert_eq!(
                (controller.session.actions.len(), controller.is_paused()),
                (steps, is_paused)
            );
        }
        assert_eq!(controller.time_to_update(), Some(Duration::from_millis(125)));
    }
}
