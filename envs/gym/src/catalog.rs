//! A registered game with all its generators, which tell the split of any level.
//!
//! A level's *content* is its [`content_hash`](crate::content_hash). One content in sixteen is
//! *held out*: generators use it only for test and validation levels. A user's own level can have
//! such a hash by accident, so the hash alone does not make it a test level.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use crate::dataset::declared_split;
use crate::definition::Origin;
use crate::{Definition, Generator, Level, OptionKind, Options, Pool, Result, Spec, Split};

/// This many distinct levels in a row with held-out content must have been generated for a held-out
/// split. By accident it happens once in four billion.
const HELD_OUT_STREAK: usize = 8;

/// The most values of an integer option that are tried in the search for generators.
const MAX_POOLS: usize = 1000;

/// A generator, with the option that chooses it.
pub(crate) struct GeneratorInfo {
    pub generator: Arc<dyn Generator>,
    /// The option's name and value. `None` for the default generator.
    pub choice: Option<(&'static str, String)>,
    /// The contents of the test pool and of the validation pool, each built on first use.
    contents: [OnceLock<HashSet<u64>>; 2],
}

impl GeneratorInfo {
    /// Whether the pool of a held-out `split` has a level with this content.
    fn pool_contains(&self, split: Split, content: u64) -> Result<bool> {
        let cell = &self.contents[usize::from(split == Split::Validation)];
        let contents = match cell.get() {
            Some(contents) => contents,
            None => {
                let generator = self.generator.as_ref();
                let built = Pool::shipped(generator, split)?.contents(generator);
                cell.get_or_init(|| built)
            }
        };
        Ok(contents.contains(&content))
    }

    /// The content of a level, if this generator may have made it and it is held out.
    fn held_out(&self, level: &Level) -> Option<u64> {
        let content = self.generator.may_have_made(level).then(|| self.generator.content(level));
        content.filter(|&content| Split::of(content) != Split::Train)
    }
}

/// Finds a game's generators by trying the defaults, and then each value of each option alone.
fn list_generators(game: &RegisteredGame) -> Vec<GeneratorInfo> {
    let RegisteredGame { spec, definition, .. } = game;
    let choices = spec.options.iter().flat_map(|option| {
        let values: Vec<String> = match option.kind {
            OptionKind::Choice(words) => words.iter().map(ToString::to_string).collect(),
            OptionKind::Switch => vec!["true".into(), "false".into()],
            OptionKind::Integer(low, high) if option.picks_pool => {
                (low..=high).take(MAX_POOLS).map(|number| number.to_string()).collect()
            }
            _ => Vec::new(),
        };
        values.into_iter().map(|value| Some((option.name, value)))
    });
    let mut generators: Vec<GeneratorInfo> = Vec::new();
    for choice in [None].into_iter().chain(choices) {
        let given = Vec::from_iter(choice.clone().map(|(name, value)| (name.into(), value)));
        let options = Options::resolve(spec.id, &spec.options, &given);
        if let Ok(source) = options.and_then(|options| definition.source(&options))
            && let Origin::Generator(generator) = source.origin
            && generators.iter().all(|known| known.generator.name() != generator.name())
        {
            generators.push(GeneratorInfo { generator, choice, contents: Default::default() });
        }
    }
    generators
}

/// A registered game.
pub(crate) struct RegisteredGame {
    pub spec: Spec,
    pub definition: Box<dyn Definition>,
    generators: OnceLock<Vec<GeneratorInfo>>,
}

impl RegisteredGame {
    pub(crate) fn new(definition: Box<dyn Definition>) -> Self {
        Self { spec: definition.spec(), definition, generators: OnceLock::new() }
    }

    /// The game's generators. There are none in a game without levels.
    pub(crate) fn generators(&self) -> &[GeneratorInfo] {
        self.generators.get_or_init(|| list_generators(self))
    }

    /// The generator and the seed in an id such as `easy-1042`.
    pub(crate) fn parse_id(&self, name: &str) -> Option<(&GeneratorInfo, u64)> {
        let (kind, seed) = name.rsplit_once('-')?;
        let seed = seed.parse().ok()?;
        let is_it = |info: &&GeneratorInfo| info.generator.name().eq_ignore_ascii_case(kind);
        Some((self.generators().iter().find(is_it)?, seed))
    }

    /// The generator that made a level, if the level still has its id and is unchanged.
    pub(crate) fn generator_of(&self, level: &Level) -> Option<&GeneratorInfo> {
        let (info, seed) = self.parse_id(level.name())?;
        (info.generator.propose(seed)?.data() == level.data()).then_some(info)
    }

    /// Each generator that may have made a part of this level, with that part's held-out content.
    fn held_out(&self, level: &Level) -> Vec<(&GeneratorInfo, u64)> {
        let mut found = Vec::new();
        let parts = self.definition.parts(level);
        for board in parts.as_deref().unwrap_or(std::slice::from_ref(level)) {
            found.extend(self.generators().iter().filter_map(|l| Some((l, l.held_out(board)?))));
        }
        found
    }

    /// Whether a level could be anything but a training level. This builds no pool.
    pub(crate) fn may_be_held_out(&self, level: &Level) -> bool {
        declared_split(level).is_some_and(|split| split != Split::Train)
            || !self.held_out(level).is_empty()
    }

    /// The split that a level's id implies, if the id names a held-out level with the same content.
    fn split_by_id(&self, level: &Level) -> Option<Split> {
        let (GeneratorInfo { generator, .. }, seed) = self.parse_id(level.name())?;
        let content = generator.content(&generator.propose(seed)?);
        let is_same = generator.may_have_made(level) && generator.content(level) == content;
        is_same.then(|| Split::of_candidate(seed, content)).filter(|&split| split != Split::Train)
    }

    /// The split of one level, taken by itself.
    pub(crate) fn split_of(&self, level: &Level) -> Result<Split> {
        if let Some(split) = declared_split(level).filter(|&split| split != Split::Train) {
            return Ok(split);
        }
        let held_out = self.held_out(level);
        if held_out.is_empty() {
            return Ok(Split::Train);
        }
        let by_id = self.split_by_id(level);
        for split in [Split::Test, Split::Validation] {
            if by_id == Some(split) {
                return Ok(split);
            }
            for &(info, content) in &held_out {
                if info.pool_contains(split, content)? {
                    return Ok(split);
                }
            }
        }
        Ok(Split::Train)
    }

    /// The split of each level of a list. A long streak of held-out content means generated levels
    /// that were renamed. Nothing tells validation from test then, so they count as test levels.
    pub(crate) fn splits_of(&self, levels: &[Level]) -> Result<Vec<Split>> {
        let content = |level| self.held_out(level).first().map(|&(_, content)| content);
        let contents = Vec::from_iter(levels.iter().map(content));
        let mut splits = Vec::with_capacity(levels.len());
        for streak in contents.chunk_by(|a, b| a.is_some() && b.is_some()) {
            let is_long = HashSet::<_>::from_iter(streak).len() >= HELD_OUT_STREAK;
            for level in &levels[splits.len()..][..streak.len()] {
                splits.push(match self.split_of(level)? {
                    Split::Train if is_long => Split::Test,
                    split => split,
                });
            }
        }
        Ok(splits)
    }

    /// The split of a level that may be in `list`. `split_at` gives the split of the list's n-th.
    pub(crate) fn split_among(
        &self,
        level: &Level,
        list: &[Level],
        split_at: impl FnOnce(usize) -> Result<Split>,
    ) -> Result<Split> {
        match self.split_of(level)? {
            Split::Train if list.len() >= HELD_OUT_STREAK && self.may_be_held_out(level) => {
                let index = list.iter().position(|other| other.data() == level.data());
                index.map_or(Ok(Split::Train), split_at)
            }
            split => Ok(split),
        }
    }
}

/// The split that all the items share, if there is one.
pub(crate) fn common_split(splits: &[Split]) -> Option<Split> {
    splits.first().copied().filter(|first| splits.iter().all(|split| split == first))
}
