//! The rules as an environment: rewards, observations, afterstates and the solver player.

use bitgym_gym::scene::Scene;
use bitgym_gym::{Action, Bits, Budget, Canvas, Decoder, Encoder, Feature, Game, Layout, Outcome};
use bitgym_gym::{Plane, Result, Rng, Sink, Solution, Solver, Status, Verdict};

use crate::board::SIZE;
use crate::codec::{self, MOST_COUNT_IN_PLAY, MOST_SCORE_IN_PLAY};
use crate::piece::Piece;
use crate::rules::{ACCEPT, Counts, DECLINE, Event, House, Offer, State, Then};
use crate::solve::{Objective, best_round};
use crate::{deal, files, scene};

/// A piece's plane holds 1 for a plain cell and 2 for one with a jewel.
const PIECES: [Plane; 3] =
    [Plane::counter("piece_0", 2), Plane::counter("piece_1", 2), Plane::counter("piece_2", 2)];

/// Rounds after this one all get the same treatment from the dealer.
const LAST_ROUND_SHOWN: u32 = deal::OPENING_ROUNDS;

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

/// The observation. It asks for the state anew for each part, so that a batch reads each field
/// from its column just as it is needed.
#[inline(always)]
pub(crate) fn draw<C: Canvas>(canvas: &mut C, state: impl Fn() -> State, counts: &Counts) {
    if C::IS_PACKED {
        let State { table, tray: [a, b, c], .. } = state();
        let ([a, b, c], [x, y, z]) = ([a.cells, b.cells, c.cells], [a.jewels, b.jewels, c.jewels]);
        let planes = [table.board, table.jewels, a ^ x, x, b ^ y, y, c ^ z, z];
        canvas.flags(planes.len(), |i| Bits([planes[i]]));
    } else {
        canvas.flags(2, |i| Bits([[state().table.board, state().table.jewels][i]]));
        draw_piece(canvas, state().tray[0]);
        draw_piece(canvas, state().tray[1]);
        draw_piece(canvas, state().tray[2]);
    }

    // Signed numbers convert to floats faster, and these are far from the sign bit. A limit that
    // the compiler cannot drop keeps the eight in one vector.
    let (mut most, state) = ([i32::MAX as u32; 8], state());
    most[2] = LAST_ROUND_SHOWN;
    canvas.features::<8>(std::array::from_fn(|i| counts[i].min(most[i]) as i32 as f32));
    canvas.features([state.level() as i32 as f32, (state.next_level - state.score) as i64 as f32]);
}

#[inline(always)]
fn draw_piece(canvas: &mut impl Canvas, piece: Piece) {
    match piece.picture() {
        Some(values) => canvas.counter(PIECES[0], std::array::from_ref(values)),
        None => canvas.counter_bits([Bits([piece.cells ^ piece.jewels]), Bits([piece.jewels])]),
    }
}

impl Game for Rulebook {
    /// The position that an episode starts from.
    type Level = State;
    type State = State;
    type Event = Event;

    const ACTIONS: usize = DECLINE as usize + 1;

    fn layout(&self) -> Layout {
        let planes: Vec<_> =
            ["board", "jewels"].map(Plane::flag).into_iter().chain(PIECES).collect();
        let (count, switch) = (MOST_COUNT_IN_PLAY as f32, |name| Feature::new(name, 0.0, 1.0));
        let features = [
            Feature::new("combo", 0.0, count),
            Feature::new("revives", 0.0, count),
            Feature::new("round", 0.0, LAST_ROUND_SHOWN as f32),
            Feature::new("all_clears", 0.0, count),
            switch("cleared"),
            switch("cooldown"),
            switch("offer_revive"),
            switch("offer_combo"),
            Feature::new("level", 1.0, 50.0),
            Feature::new("points_to_level", 1.0, 2.0 * MOST_SCORE_IN_PLAY as f32),
        ];
        Layout::new(SIZE, planes, features)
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
        draw(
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
