//! The rules as an environment: rewards, afterstates and the solver player.

use bitgym_gym::scene::Scene;
use bitgym_gym::{Action, Budget, Canvas, Decoder, Encoder, Game, Layout, Outcome};
use bitgym_gym::{Result, Rng, Sink, Solution, Solver, Status, Verdict};

use crate::codec::{self, MOST_COUNT_IN_PLAY, MOST_SCORE_IN_PLAY};
use crate::rules::{Event, House, Then};
use crate::solve::{Objective, best_round};
use crate::state::{ACCEPT, DECLINE, Offer, State};
use crate::{files, observe, scene};

pub(crate) struct Rulebook {
    pub house: House,
    pub pays_score: bool,
}

impl Rulebook {
    #[inline(always)]
    pub(crate) fn reward(&self, placed: bool, points: u64) -> f32 {
        // The points of one move are far below 2^63, and a signed number converts faster.
        if self.pays_score { points as i64 as f32 / 1000.0 } else { f32::from(u8::from(placed)) }
    }

    /// The player's part of a move, if it is legal, and its reward.
    #[inline(always)]
    fn act(
        &self,
        state: &mut State,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Option<(Then, f32)> {
        let before = state.allows(action).then_some(state.score)?;
        let then = state.act(&self.house, action, events);
        Some((then, self.reward(action < ACCEPT, state.score - before)))
    }

    fn objective(&self) -> Objective {
        if self.pays_score { Objective::Points } else { Objective::Lines }
    }
}

impl Game for Rulebook {
    /// The position that an episode starts from.
    type Level = State;
    type State = State;
    type Event = Event;

    const ACTIONS: usize = DECLINE as usize + 1;

    fn layout(&self) -> Layout {
        observe::layout()
    }

    fn load(&self, data: &[u8]) -> Result<State> {
        codec::read_level(data)
    }

    #[inline(always)]
    fn start(&self, level: &State, seed: u64) -> State {
        let mut state = State { rng: Rng::new(seed), ..*level };
        state.open(&self.house);
        state
    }

    #[inline(always)]
    fn start_status(&self, state: &State) -> Status {
        if state.is_stuck() { Status::Lost } else { Status::Playing }
    }

    fn reseed(&self, state: &mut State, seed: u64) {
        state.rng = Rng::new(seed);
    }

    #[inline(always)]
    fn step(
        &self,
        _: &State,
        state: &mut State,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Outcome {
        let Some((then, reward)) = self.act(state, action, events) else { return Outcome::ILLEGAL };
        Outcome::new(reward, state.finish(&self.house, then, events))
    }

    #[inline(always)]
    fn afterstate(&self, _: &State, state: &mut State, action: Action) -> Option<Outcome> {
        let (then, reward) = self.act(state, action, &mut ())?;
        let awaits_a_deal = matches!(then, Then::Deal | Then::Rescue);
        let status =
            if awaits_a_deal { Status::Playing } else { state.finish(&self.house, then, &mut ()) };
        Some(Outcome::new(reward, status))
    }

    #[inline(always)]
    fn legal(&self, _: &State, state: &State, mask: &mut [u64]) {
        let [first, second, third] = state.fits;
        mask.copy_from_slice(&[first, second, third, 0b11 * u64::from(state.offer.is_some())]);
    }

    #[inline(always)]
    fn observe(&self, _: &State, state: &State, canvas: &mut impl Canvas) {
        observe::draw(
            canvas,
            #[inline(always)]
            || *state,
            &state.counts(),
        );
    }

    #[inline(always)]
    fn score(&self, state: &State) -> Option<i64> {
        Some(state.score as i64)
    }

    fn encode(&self, _: &State, state: &State, out: &mut Encoder) {
        codec::encode(state, out);
        out.word(state.rng.state());
    }

    fn decode(&self, _: &State, input: &mut Decoder<'_>) -> Result<State> {
        let state = codec::decode(input, MOST_SCORE_IN_PLAY, MOST_COUNT_IN_PLAY)?;
        Ok(State { rng: Rng::from_state(input.word()?), ..state })
    }

    fn describe(&self, _: &State, state: &State) -> serde_json::Value {
        files::json::to_value(state)
    }

    fn scene(&self, _: &State, state: &State) -> Scene {
        scene::draw(state)
    }

    fn explain(&self, _: &State, state: &State, action: Action) -> Option<String> {
        scene::explain(state, action)
    }
}

impl Solver for Rulebook {
    /// A round is at most 1.6 million placements, which no budget needs to limit.
    fn solve(&self, _: &State, state: &State, _: &Budget) -> Solution {
        let (round, states) = best_round(state, self.objective(), self.house.isa);
        let left = state.tray.iter().filter(|piece| piece.cells != 0).count() as u32 - round.placed;
        Solution::new(Verdict::Solved, round.actions, states)
            .with("tray", files::json::tray(state))
            .with("placed", round.placed)
            .with("unplaced", left)
            .with("lines", round.lines)
            .with("quality", round.quality)
            .with("points", round.points)
    }

    /// A revive that saves a combo earns points, and one that is kept earns placements.
    fn plan(&self, _: &State, state: &State, _: &Budget) -> Vec<Action> {
        match state.offer {
            Some(Offer::Combo) if !self.pays_score => vec![DECLINE],
            Some(_) => vec![ACCEPT],
            None => best_round(state, self.objective(), self.house.isa).0.actions,
        }
    }
}
