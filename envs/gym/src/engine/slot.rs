//! One episode in progress: seeding, the time limit and statistics around the rules.

use std::cell::RefCell;
use std::hint::select_unpredictable;
use std::ptr::NonNull;

use super::{Built, Core};
use crate::codec::digest;
use crate::{Action, Decoder, Encoder, Episode, Error, Game, Result, Rng, Sink, Split, Start};
use crate::{Status, Transition};

/// The uses of an episode's seed, as indices for [`Rng::derive`].
const NEXT_EPISODE: u64 = 0;
const LEVEL: u64 = 1;
const CHANCE: u64 = 2;

/// A slot is only ever kept beside an `Arc` of the [`Core`] that began it.
pub(super) struct Slot<G: Game> {
    pub state: G::State,
    /// Points into `Core::built`. Going through the index would touch the pool in every step.
    built: NonNull<Built<G>>,
    seed: u64,
    total_reward: f64,
    level_index: u32,
    pub length: u32,
    pub status: Status,
}

// SAFETY: `built` acts as a shared reference to a `Built`, which is `Sync`. The rest is `Send`.
unsafe impl<G: Game> Send for Slot<G> {}
// SAFETY: as above, and the rest is `Sync`.
unsafe impl<G: Game> Sync for Slot<G> {}

impl<G: Game> Copy for Slot<G> {}

impl<G: Game> Clone for Slot<G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Game> Core<G> {
    /// The level that an episode's seed picks.
    #[inline(always)]
    pub(super) fn pick(&self, seed: u64) -> usize {
        ((u128::from(Rng::derive(seed, LEVEL)) * self.built.len() as u128) >> 64) as usize
    }

    pub(super) fn check_action(action: Action, slot: Option<usize>) -> Result<()> {
        match usize::from(action) {
            action if action < G::ACTIONS => Ok(()),
            action => Err(Error::Action { slot, action, actions: G::ACTIONS }),
        }
    }

    pub(super) fn check_start(&self, start: Start) -> Result<()> {
        start.level.map_or(Ok(()), |index| self.settings.levels.check_index(index))
    }
}

impl<G: Game> Slot<G> {
    #[inline(always)]
    pub(super) fn begin(core: &Core<G>, seed: u64, level_index: usize) -> Self {
        let built = core.level(level_index);
        // The lowest bit keeps the splits' chance apart, also in a game that has no levels.
        let chance = Rng::derive(seed, CHANCE) << 1 | u64::from(core.settings.split == Split::Test);
        Self {
            state: core.game.start(&built.level, chance),
            built: built.into(),
            seed,
            total_reward: 0.0,
            level_index: level_index as u32,
            length: 0,
            status: Status::Playing,
        }
    }

    /// Each episode's seed is a hash of the one before, so any of them fixes all that follow.
    #[inline(always)]
    pub(super) fn next_seed(&self) -> u64 {
        Rng::derive(self.seed, NEXT_EPISODE)
    }

    /// `start` must have passed [`Core::check_start`].
    pub(super) fn restart(&mut self, core: &Core<G>, start: Start) {
        let seed = start.seed.unwrap_or_else(|| self.next_seed());
        *self = Self::begin(core, seed, start.level.unwrap_or_else(|| core.pick(seed)));
    }

    #[inline(always)]
    fn built<'a>(&self, _: &'a Core<G>) -> &'a Built<G> {
        // SAFETY: the pointer came from this core's `built`, whose entries never move or change.
        unsafe { self.built.as_ref() }
    }

    #[inline(always)]
    pub(super) fn level<'a>(&self, core: &'a Core<G>) -> &'a G::Level {
        &self.built(core).level
    }

    /// Plays an action that is in range, unless the episode is over.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        core: &Core<G>,
        action: Action,
        events: &mut impl Sink<G::Event>,
    ) -> Transition {
        if self.status.is_over() {
            return Transition { reward: 0.0, status: self.status, illegal: false };
        }
        let outcome = core.game.step(self.level(core), &mut self.state, action, events);
        self.length += 1;
        let left = core.settings.max_steps - self.length;
        let out_of_time = (left == 0) & !outcome.status.is_over();
        self.status = select_unpredictable(out_of_time, Status::Truncated, outcome.status);
        let (mut reward, cost) = (outcome.reward, core.game.step_cost());
        if cost != 0.0 {
            reward -= cost * (1 + left * u32::from(self.status == Status::Lost)) as f32;
        }
        self.total_reward += f64::from(reward);
        Transition { reward, status: self.status, illegal: !outcome.legal }
    }

    /// Writes the mask, which allows everything once the episode is over.
    #[inline(always)]
    pub(super) fn legal(&self, core: &Core<G>, mask: &mut [u64]) {
        if self.status.is_over() {
            mask.fill(u64::MAX);
            mask[Core::<G>::WORDS - 1] >>= 64 * Core::<G>::WORDS - G::ACTIONS;
        } else {
            core.game.legal(self.level(core), &self.state, mask);
        }
    }

    pub(super) fn legal_actions(&self, core: &Core<G>) -> Vec<Action> {
        let mut mask = vec![0; Core::<G>::WORDS];
        self.legal(core, &mut mask);
        (0..G::ACTIONS).filter(|a| mask[a / 64] >> (a % 64) & 1 != 0).map(|a| a as Action).collect()
    }

    #[inline(always)]
    pub(super) fn episode(&self, core: &Core<G>) -> Episode {
        Episode {
            seed: self.seed,
            level: self.level_index as usize,
            par: self.built(core).par,
            status: self.status,
            length: self.length,
            total_reward: self.total_reward,
            score: core.game.score(&self.state),
        }
    }

    pub(super) fn state_hash(&self, core: &Core<G>) -> u64 {
        thread_local!(static SCRATCH: RefCell<Encoder> = RefCell::default());
        SCRATCH.with_borrow_mut(|out| {
            out.clear();
            core.game.encode(self.level(core), &self.state, out);
            digest(out.bytes())
        })
    }

    pub(super) fn encode(&self, core: &Core<G>) -> Vec<u8> {
        let mut out = Encoder::default();
        out.word(self.seed);
        out.number(self.level_index.into());
        out.number(self.built(core).digest.into());
        out.number(self.status as u64);
        out.number(self.length.into());
        out.word(self.total_reward.to_bits());
        core.game.encode(self.level(core), &self.state, &mut out);
        out.into_bytes()
    }

    pub(super) fn decode(core: &Core<G>, bytes: &[u8]) -> Result<Self> {
        let mut input = Decoder::new(bytes);
        let (seed, index, digest) = (input.word()?, input.number()? as usize, input.number()?);
        if index >= core.built.len() || u64::from(core.level(index).digest) != digest {
            return Err(Error::Invalid("the snapshot was taken on other levels".into()));
        }
        let status = Status::ALL[input.number_to(Status::ALL.len() - 1)?];
        let longest = core.settings.max_steps - u32::from(!status.is_over());
        let length = input.number_to(longest as usize)? as u32;
        let total_reward = f64::from_bits(input.word()?);
        let built = core.level(index);
        let state = core.game.decode(&built.level, &mut input)?;
        input.finish()?;
        let (built, level_index) = (built.into(), index as u32);
        let slot = Self { state, built, seed, total_reward, level_index, length, status };
        if slot.legal_actions(core).is_empty() {
            return Err(Error::Damaged("a game that goes on has no legal action".into()));
        }
        Ok(slot)
    }
}
