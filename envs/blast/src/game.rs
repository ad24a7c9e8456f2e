//! The rules as an environment: rewards, afterstates and the solver player.

use bitgym_gym::scene::Scene;
use bitgym_gym::{Action, Budget, Canvas, Decoder, Encoder, Game, Layout, Outcome};
use bitgym_gym::{Result, Rng, Sink, Solution, Solver, Status, Verdict};

use crate::codec::{self, MAX_COUNT_IN_PLAY, MAX_SCORE_IN_PLAY};
use crate::rules::{Event, Pending, RuleSet};
use crate::solve::{Objective, best_round};
use crate::state::{ACCEPT, DECLINE, Offer, State};
use crate::{files, observe, scene};

pub(crate) struct Rulebook {
    pub rules: RuleSet,
    pub rewards_score: bool,
}

impl Rulebook {
    #[inline(always)]
    pub(crate) fn reward(&self, placed: bool, points: u64) -> f32 {
        // The points of one move are far below 2^63, and a signed number converts faster.
        if self.rewards_score { points as i64 as f32 / 1000.0 } else { f32::from(u8::from(placed)) }
    }

    /// Makes the deterministic part of a legal move, and returns what follows it and the reward.
    #[inline(always)]
    fn act(
        &self,
        state: &mut State,
        action: Action,
        events: &mut impl Sink<Event>,
    ) -> Option<(Pending, f32)> {
        let before = state.allows(action).then_some(state.score)?;
        let next = state.act(&self.rules, action, events);
        Some((next, self.reward(action < ACCEPT, state.score - before)))
    }

    fn objective(&self) -> Objective {
        if self.rewards_score { Objective::Points } else { Objective::Lines }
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
        state.prepare_start(&self.rules);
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
        let Some((next, reward)) = self.act(state, action, events) else { return Outcome::ILLEGAL };
        Outcome::new(reward, state.finish(&self.rules, next, events))
    }

    #[inline(always)]
    fn afterstate(&self, _: &State, state: &mut State, action: Action) -> Option<Outcome> {
        let (next, reward) = self.act(state, action, &mut ())?;
        let awaits_a_deal = matches!(next, Pending::Deal | Pending::DealRevive);
        let status =
            if awaits_a_deal { Status::Playing } else { state.finish(&self.rules, next, &mut ()) };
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
        let state = codec::decode(input, MAX_SCORE_IN_PLAY, MAX_COUNT_IN_PLAY)?;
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
    /// Ignores the budget, since a round has at most 1.6 million placements.
    fn solve(&self, _: &State, state: &State, _: &Budget) -> Solution {
        let (round, states) = best_round(state, self.objective(), self.rules.isa);
        let left = state.tray.iter().filter(|piece| piece.cells != 0).count() as u32 - round.placed;
        Solution::new(Verdict::Solved, round.actions, states)
            .with("tray", files::json::tray(state))
            .with("placed", round.placed)
            .with("unplaced", left)
            .with("lines", round.lines)
            .with("quality", round.quality)
            .with("points", round.points)
    }

    /// Saving a combo earns points but no placements, so it is declined unless the score is
    /// rewarded.
    fn plan(&self, _: &State, state: &State, _: &Budget) -> Vec<Action> {
        match state.offer {
            Some(Offer::Combo) if !self.rewards_score => vec![DECLINE],
            Some(_) => vec![ACCEPT],
            None => best_round(state, self.objective(), self.rules.isa).0.actions,
        }
    }
}
