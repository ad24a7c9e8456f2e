//! Episodes to imitate. They are kept as levels and actions, and played when they are needed.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use bitgym_gym::text::printable;
use bitgym_gym::{Action, Decoder, Encoder, Env, Level, NO_ACTION, Rng, Split, Start, Task};
use xxhash_rust::xxh3::Xxh3;

use crate::archive::Archive;
use crate::network::metadata::Metadata;
use crate::{Error, Result};

type Options = BTreeMap<String, String>;

#[derive(Default)]
pub(crate) struct Demonstrations {
    /// Each set of options that occurs.
    options: Vec<Options>,
    episodes: Vec<Demonstration>,
}

struct Demonstration {
    options: usize,
    level: Vec<u8>,
    seed: u64,
    actions: Vec<Action>,
}

impl Demonstrations {
    const MAX_EPISODES: usize = 2_000_000;

    pub(crate) fn is_empty(&self) -> bool {
        self.episodes.is_empty()
    }

    /// `env` is at the start of the episode, and `task` is the run's.
    pub(crate) fn add(
        &mut self,
        (task, network): (&Task, &Metadata),
        env: &dyn Env,
        actions: &[Action],
    ) -> Result<()> {
        let (own, episode) = (env.task(), env.episode());
        // A language model's reply without a move changes nothing, and is nothing to imitate.
        let actions = Vec::from_iter(actions.iter().copied().filter(|&it| it != NO_ACTION));
        let level = own.level(episode.level)?;
        // In a game with levels, their content decides the split.
        let split = if own.spec().par_kind.is_some() { own.split_of(&level)? } else { own.split() };
        let refusal = if own.spec().id != task.spec().id {
            format!("it is of {}, not {}", own.spec().id, task.spec().id)
        } else if split != Split::Train {
            let name = format!("its level `{}`", printable(level.name()));
            let what = if own.spec().par_kind.is_some() { &name } else { "it" };
            format!("{what} is of split={split}, which is kept unseen; record with split=train")
        } else if episode.length > 0 {
            "its environment is not at the start".into()
        } else if actions.iter().any(|&action| usize::from(action) >= task.spaces().actions) {
            "an action is out of range".into()
        } else if self.episodes.len() == Self::MAX_EPISODES {
            format!("the limit is {} episodes", Self::MAX_EPISODES)
        } else {
            String::new()
        };
        if !refusal.is_empty() {
            return Err(Error::Invalid(format!("cannot imitate the episode: {refusal}")));
        }
        let options =
            own.options().iter().filter(|(name, _)| !bitgym_gym::Options::OF_FORM.contains(name));
        let options = Options::from_iter(options.map(|(name, value)| (name.into(), value.into())));
        let index =
            self.options.iter().position(|known| *known == options).unwrap_or(self.options.len());
        let level = level.data().to_vec();
        let demo = Demonstration { options: index, level, seed: episode.seed, actions };
        if index == self.options.len() {
            network.check_task(demo.start(task, &options)?.task())?;
            self.options.push(options);
        }
        self.episodes.extend((!demo.actions.is_empty()).then_some(demo));
        Ok(())
    }

    /// A random episode: an environment at its start, and its actions. There must be one.
    pub(crate) fn draw(&self, task: &Task, rng: &mut Rng) -> Result<(Box<dyn Env>, &[Action])> {
        let demo = &self.episodes[rng.below(self.episodes.len())];
        Ok((demo.start(task, &self.options[demo.options])?, &demo.actions))
    }

    /// Their levels, each once.
    pub(crate) fn levels(&self) -> Result<Vec<Level>> {
        let mut seen = HashSet::new();
        let distinct = self.episodes.iter().filter(|demo| seen.insert(&demo.level));
        distinct.map(|demo| Ok(Level::from_data(demo.level.clone())?)).collect()
    }

    /// Their number and a hash of them, if there are any.
    pub(crate) fn describe(&self) -> Option<String> {
        let mut hash = Xxh3::new();
        for Demonstration { level, actions, .. } in &self.episodes {
            hash.update(level);
            actions.iter().for_each(|action| hash.update(&action.to_le_bytes()));
        }
        let (count, hash) = (self.episodes.len(), hash.digest() as u32);
        (count > 0).then(|| format!("{count} episodes ({hash:08x})"))
    }

    pub(crate) fn to_archive(&self, path: PathBuf) -> Archive {
        let (mut archive, mut out) = (Archive::new(path), Encoder::default());
        out.number(self.episodes.len() as u64);
        for Demonstration { options, level, seed, actions } in &self.episodes {
            out.block(level);
            for number in [*options as u64, *seed, actions.len() as u64] {
                out.number(number);
            }
            actions.iter().for_each(|&action| out.number(action.into()));
        }
        archive.put_section("options", &self.options);
        archive.put_bytes("episodes", out.into_bytes());
        archive
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let archive = Archive::read(path)?;
        let mut all = Self { options: archive.section("options")?, episodes: Vec::new() };
        let last =
            all.options.len().checked_sub(1).ok_or_else(|| archive.damaged("it has no options"))?;
        let input = &mut Decoder::new(archive.bytes("episodes")?);
        for _ in 0..input.number()? {
            let (level, options, seed) =
                (input.block()?.to_vec(), input.number_to(last)?, input.number()?);
            let actions = (0..input.number()?).map(|_| Ok(input.number()? as Action));
            let actions = actions.collect::<Result<_>>()?;
            all.episodes.push(Demonstration { options, level, seed, actions });
        }
        Ok(all)
    }
}

impl Demonstration {
    fn start(&self, task: &Task, options: &Options) -> Result<Box<dyn Env>> {
        let level = Level::from_data(self.level.clone())?;
        let mut env = task.to_builder().options(options).levels(vec![level]).build()?.env(0);
        env.reset(Start::seed(self.seed))?;
        Ok(env)
    }
}
