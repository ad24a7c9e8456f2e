//! One episode in progress: seeding, the time limit and statistics around the rules.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::sync::Arc;

use super::context::{GAME_RNG, LoadedLevel, NEXT_EPISODE, TaskContext, VALIDATION_GAME_RNG};
use super::row_canvas::RowCanvas;
use crate::codec::digest;
use crate::{Action, Decoder, Encoder, Episode, Error, Game, Result, Rng, Sink, Split, Start};
use crate::{Level, Outcome, PRIVATE_LEVELS, Status, Transition};

/// A pointer to a loaded level. It is always stored beside an `Arc` of the [`TaskContext`] that
/// owns the level.
///
/// An index would cost a cache miss in the level table on every step, even in a game whose step
/// never reads its level.
pub(super) struct LevelRef<G: Game>(NonNull<G::Level>);

// SAFETY: it acts as a shared reference to a level, and levels are `Sync`.
unsafe impl<G: Game> Send for LevelRef<G> {}
// SAFETY: as above.
unsafe impl<G: Game> Sync for LevelRef<G> {}

impl<G: Game> Copy for LevelRef<G> {}

impl<G: Game> Clone for LevelRef<G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Game> LevelRef<G> {
    #[inline(always)]
    pub(super) fn get(self, _: &TaskContext<G>) -> &G::Level {
        // SAFETY: the pointer is to a level of this context, where it never moves or changes. It is
        // only freed once no slot points to it: see `changes.rs`.
        unsafe { self.0.as_ref() }
    }
}

/// Which episode a slot plays.
#[derive(Clone, Copy)]
pub(super) struct EpisodeId {
    seed: u64,
    level: u32,
    /// A copy of the level's par, since the level is seldom in the cache when the episode ends.
    par: Option<u32>,
}

impl EpisodeId {
    /// Each episode's seed is a hash of the previous one, so one seed fixes all later episodes.
    #[inline(always)]
    pub(super) fn next_seed(self) -> u64 {
        Rng::derive(self.seed, NEXT_EPISODE)
    }

    /// The next episode. Its `par` is left empty until [`Slot::begin`] loads the level.
    #[inline(always)]
    pub(super) fn next<G: Game>(self, ctx: &TaskContext<G>) -> Self {
        let seed = self.next_seed();
        Self { seed, level: ctx.pick_level(seed) as u32, par: None }
    }

    /// The same level under another seed.
    pub(super) fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    #[inline(always)]
    pub(super) fn level(self) -> usize {
        self.level as usize
    }

    #[inline(always)]
    pub(super) fn episode(
        self,
        status: Status,
        length: u32,
        total: f64,
        score: Option<i64>,
    ) -> Episode {
        let Self { seed, level, par } = self;
        Episode { seed, level: level as usize, par, status, length, total_reward: total, score }
    }
}

/// The whole state of one environment.
pub(super) struct Slot<G: Game> {
    pub state: G::State,
    pub level: LevelRef<G>,
    pub id: EpisodeId,
    pub status: Status,
    pub length: u32,
    pub total_reward: f64,
}

impl<G: Game> Clone for Slot<G> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<G: Game> Slot<G> {
    #[inline(always)]
    pub(super) fn begin(ctx: &TaskContext<G>, seed: u64, level_index: usize) -> Self {
        Self::on(ctx, ctx.level(level_index), seed, level_index)
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(super) fn on(
        ctx: &TaskContext<G>,
        loaded: &LoadedLevel<G>,
        seed: u64,
        level_index: usize,
    ) -> Self {
        // The lowest bit is 0 only in training, so that evaluation never repeats a training
        // episode's random events, even in a game without levels.
        let split = ctx.config.split;
        let stream = if split == Split::Validation { VALIDATION_GAME_RNG } else { GAME_RNG };
        let game_seed = Rng::derive(seed, stream) << 1 | u64::from(split != Split::Train);
        let state = ctx.game.start(&loaded.level, game_seed);
        Self {
            state,
            level: LevelRef(NonNull::from(&loaded.level)),
            id: EpisodeId { seed, level: level_index as u32, par: loaded.par },
            status: ctx.game.start_status(&state),
            length: 0,
            total_reward: 0.0,
        }
    }

    #[inline(always)]
    pub(super) fn of(ctx: &TaskContext<G>, id: EpisodeId) -> Self {
        Self::begin(ctx, id.seed, id.level())
    }

    /// The episode that `start` selects after episode `id`. `start` must have passed
    /// [`TaskContext::check_start`].
    pub(super) fn after(ctx: &TaskContext<G>, id: EpisodeId, start: Start) -> Self {
        let seed = start.seed.unwrap_or_else(|| id.next_seed());
        Self::begin(ctx, seed, start.level.unwrap_or_else(|| ctx.pick_level(seed)))
    }

    /// The same episode, on a copy of its level at another index.
    pub(super) fn moved_to(self, ctx: &TaskContext<G>, index: usize) -> Self {
        let level = LevelRef(NonNull::from(&ctx.level(index).level));
        Self { level, id: EpisodeId { level: index as u32, ..self.id }, ..self }
    }

    /// Plays an action that is in range, unless the episode is over.
    // In WebAssembly, a copy of the rules in each caller would only add to the download.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub(super) fn step(
        &mut self,
        ctx: &TaskContext<G>,
        action: Action,
        events: &mut impl Sink<G::Event>,
    ) -> Transition {
        if self.status.is_over() {
            return Transition { reward: 0.0, status: self.status, illegal: false };
        }
        let outcome = ctx.game.step(self.level.get(ctx), &mut self.state, action, events);
        self.count_step(ctx, outcome)
    }

    /// Plays [`NO_ACTION`](crate::NO_ACTION).
    pub(super) fn skip(&mut self, ctx: &TaskContext<G>) -> Transition {
        if self.status.is_over() {
            return Transition { reward: 0.0, status: self.status, illegal: false };
        }
        self.count_step(ctx, Outcome::ILLEGAL)
    }

    #[inline(always)]
    fn count_step(&mut self, ctx: &TaskContext<G>, outcome: Outcome) -> Transition {
        self.length += 1;
        let transition = ctx.time_limit().apply(outcome, self.length);
        self.status = transition.status;
        self.total_reward += f64::from(transition.reward);
        transition
    }

    pub(super) fn legal_actions(&self, ctx: &TaskContext<G>) -> Vec<Action> {
        let mut mask = vec![u64::MAX; TaskContext::<G>::MASK_WORDS];
        if !self.status.is_over() {
            ctx.game.legal(self.level.get(ctx), &self.state, &mut mask);
        }
        (0..G::ACTIONS).filter(|a| mask[a / 64] >> (a % 64) & 1 != 0).map(|a| a as Action).collect()
    }

    /// Draws the whole board as under `obs=packed`. `planes` needs room for an overrun.
    pub(super) fn observe_packed(
        &self,
        ctx: &TaskContext<G>,
        planes: &mut [u8],
        features: &mut [f32],
    ) {
        // Packed planes are copied and not expanded, so wider instructions would gain little.
        let (simd, stride) =
            (fearless_simd::Fallback::new(), ctx.spaces.layout.size.area().div_ceil(8));
        let mut canvas = RowCanvas::<_, true>::new(simd, stride as u16, planes, features);
        ctx.game.observe(self.level.get(ctx), &self.state, &mut canvas);
    }

    pub(super) fn episode(&self, ctx: &TaskContext<G>) -> Episode {
        self.id.episode(self.status, self.length, self.total_reward, ctx.game.score(&self.state))
    }

    pub(super) fn state_hash(&self, ctx: &TaskContext<G>) -> u64 {
        thread_local!(static SCRATCH: RefCell<Encoder> = RefCell::default());
        SCRATCH.with_borrow_mut(|out| {
            out.clear();
            ctx.game.encode(self.level.get(ctx), &self.state, out);
            digest(out.bytes())
        })
    }

    pub(super) fn encode(&self, ctx: &TaskContext<G>) -> Vec<u8> {
        let mut out = Encoder::default();
        out.word(self.id.seed);
        out.number(self.id.level().min(PRIVATE_LEVELS) as u64);
        if self.id.level() >= PRIVATE_LEVELS {
            let level = ctx.config.levels.get(self.id.level());
            level.expect("a slot's level is in its context").encode(&mut out);
        }
        out.number(ctx.level(self.id.level as usize).digest.into());
        out.number(self.status as u64);
        out.number(self.length.into());
        out.word(self.total_reward.to_bits());
        ctx.game.encode(self.level.get(ctx), &self.state, &mut out);
        out.into_bytes()
    }

    /// Reads the state of the slot with this `number`. If that has a private level, `ctx` becomes a
    /// copy with the level in it, unless it is the only one.
    pub(super) fn decode(
        ctx: &mut Arc<TaskContext<G>>,
        bytes: &[u8],
        number: usize,
    ) -> Result<Self> {
        let mut input = Decoder::new(bytes);
        let (seed, mut index) = (input.word()?, input.number()? as usize);
        let is_private = index == PRIVATE_LEVELS;
        if is_private {
            let level = Level::decode(&mut input)?;
            let loaded = ctx.load(&level)?;
            index += number;
            Arc::make_mut(ctx).put(index, &level, loaded);
        }
        let exists = is_private || index < ctx.config.levels.len();
        if !exists || u64::from(ctx.level(index).digest) != input.number()? {
            return Err(Error::Invalid("the snapshot was taken on other levels".into()));
        }
        let status = Status::ALL[input.number_to(Status::ALL.len() - 1)?];
        let longest = ctx.config.max_steps - u32::from(!status.is_over());
        let length = input.number_to(longest as usize)? as u32;
        let total_reward = f64::from_bits(input.word()?);
        let start = Self::begin(ctx, seed, index);
        let state = ctx.game.decode(start.level.get(ctx), &mut input)?;
        input.finish()?;
        let slot = Self { state, status, length, total_reward, ..start };
        if slot.legal_actions(ctx).is_empty() {
            return Err(Error::Damaged("a game that goes on has no legal action".into()));
        }
        Ok(slot)
    }
}
