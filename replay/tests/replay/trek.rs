//! Trek: walk from the second cell of a row to its last. The first is a pit. Digging finds a
//! random number of coins.
//!
//! ```text
//! x @ . . G
//! ```
//!
//! The version 1 fixture was recorded under these rules, so they must stay as they are.

use bitgym_gym::Status;
use bitgym_gym::scene::{Color, Look, Scene, Shape};
use bitgym_gym::{Action, Canvas, Cell, Decoder, Definition, Encoder, Error, Feature, Game, Setup};
use bitgym_gym::{Generator, Layout, Level, OptionKind, OptionSpec, Options, Outcome, ParKind};
use bitgym_gym::{Pool, Registry, Result, Rng, Rules, Sink, Size, Solver, Source, Spec, Split};

pub(crate) const LEFT: Action = 0;
pub(crate) const RIGHT: Action = 1;
pub(crate) const DIG: Action = 2;
/// Never legal. It is past 250, so it takes three bytes in a file.
pub(crate) const JUMP: Action = 299;

pub(crate) const GROUND: Color = Color::rgb(0x204060);
pub(crate) const COAT: Color = Color::rgb(0xf0c020);
static WALKER: Look =
    Look::new("walker", "@ ", Color::rgb(0), &[Shape::Disc([0.5, 0.5], 0.45, COAT)]);

/// A change to the rules that verification must notice.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bug {
    NoPit,
    NearGoal,
    DoubleScore,
    DoubleReward,
    OtherEncoding,
    RefusesLongRows,
}

#[derive(Clone, Copy)]
pub(crate) struct Trek {
    id: &'static str,
    bug: Option<Bug>,
    prize: f32,
}

impl Trek {
    pub(crate) fn new(id: &'static str, bug: Option<Bug>) -> Self {
        Self { id, bug, prize: 1.0 }
    }

    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }
}

/// The game under two ids, as two games.
pub(crate) fn registry() -> Registry {
    Registry::new().with(Trek::new("Trek-v0", None)).with(Trek::new("Hike-v0", None))
}

pub(crate) fn level(width: usize) -> Level {
    let level = Level::new(Size::new(width, 1), |_| {});
    level.with_name(format!("row{width}")).with_par(Some(width as u32 - 2))
}

#[derive(Clone, Copy)]
pub(crate) struct State {
    x: usize,
    coins: u64,
    rng: Rng,
}

impl Game for Trek {
    type Level = Size;
    type State = State;
    type Event = ();

    const ACTIONS: usize = 300;

    fn layout(&self) -> Layout {
        Layout::new(Size::new(1, 1), [], [Feature::new("x", 0.0, 32.0)])
    }

    fn load(&self, data: &[u8]) -> Result<Size> {
        match Decoder::new(data).size()? {
            size if size.width > 5 && self.has(Bug::RefusesLongRows) => {
                Err(Error::Invalid("too long".into()))
            }
            size => Ok(size),
        }
    }

    fn start(&self, _: &Size, seed: u64) -> State {
        State { x: 1, coins: 0, rng: Rng::new(seed) }
    }

    fn reseed(&self, state: &mut State, seed: u64) {
        state.rng = Rng::new(seed);
    }

    fn step(
        &self,
        size: &Size,
        state: &mut State,
        action: Action,
        _: &mut impl Sink<()>,
    ) -> Outcome {
        match action {
            LEFT => state.x = state.x.saturating_sub(1),
            RIGHT => state.x += 1,
            DIG => state.coins += state.rng.below(10) as u64,
            _ => return Outcome::ILLEGAL,
        }
        if state.x + 1 + usize::from(self.has(Bug::NearGoal)) >= size.width {
            let times = if self.has(Bug::DoubleReward) { 2.0 } else { 1.0 };
            Outcome::new(self.prize * times, Status::Won)
        } else if state.x == 0 && !self.has(Bug::NoPit) {
            Outcome::new(0.0, Status::Lost)
        } else {
            Outcome::new(0.0, Status::Playing)
        }
    }

    fn legal(&self, _: &Size, _: &State, mask: &mut [u64]) {
        mask.fill(0);
        mask[0] = 0b111;
    }

    fn observe(&self, _: &Size, state: &State, canvas: &mut impl Canvas) {
        canvas.features([state.x as f32]);
    }

    fn score(&self, state: &State) -> Option<i64> {
        Some((state.coins as i64) << u32::from(self.has(Bug::DoubleScore)))
    }

    fn encode(&self, _: &Size, state: &State, out: &mut Encoder) {
        out.number(state.x as u64 + u64::from(self.has(Bug::OtherEncoding)));
        out.number(state.coins);
        out.word(state.rng.state());
    }

    fn decode(&self, size: &Size, input: &mut Decoder<'_>) -> Result<State> {
        let (x, coins) = (input.number_to(size.width - 1)?, input.number()?);
        Ok(State { x, coins, rng: Rng::from_state(input.word()?) })
    }

    fn describe(&self, _: &Size, state: &State) -> serde_json::Value {
        state.x.into()
    }

    fn scene(&self, size: &Size, state: &State) -> Scene {
        let mut scene = Scene::new(*size, GROUND);
        scene.add_labelled(&WALKER, Cell::new(state.x, 0), state.coins % 100);
        scene.readouts.push(("coins", state.coins.to_string()));
        scene.message = (state.x == 0).then(|| "fell into the pit".into());
        scene
    }
}

impl Solver for Trek {}

impl Definition for Trek {
    fn spec(&self) -> Spec {
        let prize = OptionSpec::new("prize", OptionKind::Number(0.0, 9.0), "what a win pays");
        Spec::new(self.id, "walk to the end").with_levels(ParKind::Exact).with_option(prize.or("1"))
    }

    fn source(&self, _: &Options) -> Result<Source> {
        let pool = Pool::new((0..20).map(|seed| (seed, 2 + seed as u32 % 5)).collect());
        Ok(Source::pools(Rows(pool.to_bytes()), 12))
    }

    fn rules(&self, setup: &Setup<'_>) -> Result<Rules> {
        Ok(Rules::new(Self { prize: setup.options.parse("prize").unwrap(), ..*self }))
    }
}

/// Rows of 4 to 8 cells, with their pool file.
struct Rows(Vec<u8>);

impl Generator for Rows {
    fn name(&self) -> &str {
        "rows"
    }

    fn size(&self) -> Size {
        Size::new(8, 1)
    }

    fn propose(&self, seed: u64) -> Option<Level> {
        Some(level(4 + seed as usize % 5))
    }

    fn prove(&self, level: &Level) -> Option<u32> {
        level.par()
    }

    fn content(&self, level: &Level) -> u64 {
        level.size().width as u64
    }

    fn pool(&self, _: Split) -> Option<&[u8]> {
        Some(&self.0)
    }
}
