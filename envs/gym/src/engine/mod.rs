//! The one implementation of environments, for any [`Game`](crate::Game).

mod batch;
mod block;
mod buffers;
mod crew;
mod foresight;
mod kernel;
mod memory;
mod row;
mod sample;
mod sharing;
mod show;
mod single;
mod slot;
mod transpose;

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::codec::digest;
use crate::lanes::{Lanes, Rows};
use crate::level::LevelSet;
use crate::{Env, Game, Isa, ObsKind, Options, Result, Solver, Spaces, Split, Task};
use crate::{VecEnv, VecOptions};

/// A game's rules with their type erased: what [`Definition::rules`](crate::Definition::rules)
/// returns.
pub struct Rules(Box<Settle>);

type Settle = dyn FnOnce(Settings) -> Result<Arc<dyn Factory>>;

impl Rules {
    /// Wraps a game.
    pub fn new<G: Solver>(game: G) -> Self {
        Self::with_lanes::<G, Rows<G>>(game)
    }

    /// Wraps a game that has its own way to step a block of states.
    pub fn with_lanes<G: Solver, L: Lanes<G>>(game: G) -> Self {
        Self(Box::new(|settings| {
            let core = Arc::new(Core::new(game, settings)?);
            Ok(Arc::new(Engine::<G, L> { core, lanes: PhantomData }))
        }))
    }

    pub(crate) fn settle(self, settings: Settings) -> Result<Arc<dyn Factory>> {
        (self.0)(settings)
    }
}

/// What a task has settled.
pub(crate) struct Settings {
    pub options: Options,
    pub levels: LevelSet,
    pub max_steps: u32,
    pub split: Split,
    pub obs: ObsKind,
    pub isa: Isa,
}

/// An [`Engine`] of any game.
pub(crate) trait Factory: Send + Sync {
    fn settings(&self) -> &Settings;
    fn spaces(&self) -> &Spaces;
    fn warm(&self);
    fn single(&self, task: Task, seed: u64) -> Box<dyn Env>;
    fn batch(&self, task: Task, options: VecOptions) -> Result<Box<dyn VecEnv>>;
}

/// What all the environments of a task share.
struct Core<G: Game> {
    game: G,
    settings: Settings,
    spaces: Spaces,
    /// Each level, built on first use. An entry never moves or changes once it is set.
    built: Box<[OnceLock<Built<G>>]>,
}

/// A level as the rules use it.
struct Built<G: Game> {
    level: G::Level,
    par: Option<u32>,
    /// Part of the hash of its data, by which a snapshot knows it.
    digest: u32,
}

impl<G: Game> Core<G> {
    /// The words of a mask.
    const WORDS: usize = G::ACTIONS.div_ceil(64);

    fn new(game: G, settings: Settings) -> Result<Self> {
        const { assert!(G::ACTIONS > 0 && G::ACTIONS <= crate::Action::MAX as usize) };
        let spaces = Spaces { layout: game.layout(), obs: settings.obs, actions: G::ACTIONS };
        let built = memory::table(settings.levels.len(), OnceLock::new);
        let core = Self { game, settings, spaces, built };
        // Given levels can be faulty, so they are built now, while an error can still be returned.
        if let LevelSet::Given(levels) = &core.settings.levels {
            for (index, place) in core.built.iter().enumerate() {
                let built = core.build(index).map_err(|e| e.in_level(levels[index].name()))?;
                place.get_or_init(|| built);
            }
        }
        Ok(core)
    }

    fn build(&self, index: usize) -> Result<Built<G>> {
        let level = self.settings.levels.get(index)?;
        let (par, digest) = (level.par(), digest(level.data()) as u32);
        Ok(Built { level: self.game.load(level.data())?, par, digest })
    }

    #[inline(always)]
    fn level(&self, index: usize) -> &Built<G> {
        self.built[index].get_or_init(|| {
            self.build(index).expect("a shipped pool lists only seeds that its generator accepts")
        })
    }
}

struct Engine<G: Game, L> {
    core: Arc<Core<G>>,
    lanes: PhantomData<L>,
}

impl<G: Solver, L: Lanes<G>> Factory for Engine<G, L> {
    fn settings(&self) -> &Settings {
        &self.core.settings
    }

    fn spaces(&self) -> &Spaces {
        &self.core.spaces
    }

    fn warm(&self) {
        (0..self.core.built.len()).into_par_iter().for_each(|index| _ = self.core.level(index));
    }

    fn single(&self, task: Task, seed: u64) -> Box<dyn Env> {
        let slot = slot::Slot::begin(&self.core, seed, self.core.pick(seed));
        Box::new(single::Single::<G, L>::new(task, self.core.clone(), slot))
    }

    fn batch(&self, task: Task, options: VecOptions) -> Result<Box<dyn VecEnv>> {
        Ok(Box::new(batch::Batch::<G, L>::new(task, self.core.clone(), options)?))
    }
}
