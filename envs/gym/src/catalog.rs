//! All the generators of a game, and what their pools say about a level from anywhere.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use crate::definition::Origin;
use crate::registry::Entry;
use crate::{Generator, Level, OptionKind, Options, Pool, Result, Split};

/// So many different levels in a row with held-out content were chosen for that content: by chance
/// it happens once in four billion.
const TELLING_STREAK: usize = 8;

/// No option picks among more pools than this.
const MOST_POOLS: usize = 1000;

/// A generator, with the option that chooses it.
pub(crate) struct Listing {
    pub generator: Arc<dyn Generator>,
    /// The default generator needs none.
    pub choice: Option<(&'static str, String)>,
    /// The contents of the test pool and of the validation pool, each built on first use.
    contents: [OnceLock<HashSet<u64>>; 2],
}

impl Listing {
    /// Whether the pool of a held-out `split` has a level with this content.
    fn ships(&self, split: Split, content: u64) -> Result<bool> {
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

/// Every generator that one value of one option chooses.
pub(crate) fn list(entry: &Entry) -> Vec<Listing> {
    let Entry { spec, definition, .. } = entry;
    let choices = spec.options.iter().flat_map(|option| {
        let values: Vec<String> = match option.kind {
            OptionKind::Choice(words) => words.iter().map(ToString::to_string).collect(),
            OptionKind::Switch => vec!["true".into(), "false".into()],
            OptionKind::Integer(low, high) if option.picks_pool => {
                (low..=high).take(MOST_POOLS).map(|number| number.to_string()).collect()
            }
            _ => Vec::new(),
        };
        values.into_iter().map(|value| Some((option.name, value)))
    });
    let mut listings: Vec<Listing> = Vec::new();
    for choice in [None].into_iter().chain(choices) {
        let given = Vec::from_iter(choice.clone().map(|(name, value)| (name.into(), value)));
        let options = Options::resolve(spec.id, &spec.options, &given);
        if let Ok(source) = options.and_then(|options| definition.source(&options))
            && let Origin::Generator(generator) = source.origin
            && listings.iter().all(|known| known.generator.name() != generator.name())
        {
            listings.push(Listing { generator, choice, contents: Default::default() });
        }
    }
    listings
}

impl Entry {
    /// The generator and the seed in an id such as `easy-1042`.
    pub(crate) fn parse_id(&self, name: &str) -> Option<(&Listing, u64)> {
        let (kind, seed) = name.rsplit_once('-')?;
        let seed = seed.parse().ok()?;
        let is_it = |listing: &&Listing| listing.generator.name().eq_ignore_ascii_case(kind);
        Some((self.listings().iter().find(is_it)?, seed))
    }

    /// The generator that made a level, if the level still has its id and is unchanged.
    pub(crate) fn maker_of(&self, level: &Level) -> Option<&Listing> {
        let (listing, seed) = self.parse_id(level.name())?;
        (listing.generator.propose(seed)?.data() == level.data()).then_some(listing)
    }

    /// The held-out contents of a level's boards, by each generator that may have made them.
    fn held_out(&self, level: &Level) -> Vec<(&Listing, u64)> {
        let mut found = Vec::new();
        let parts = self.definition.parts(level);
        for board in parts.as_deref().unwrap_or(std::slice::from_ref(level)) {
            found.extend(self.listings().iter().filter_map(|l| Some((l, l.held_out(board)?))));
        }
        found
    }

    /// Whether a level could be anything but a training level. This builds no pool.
    pub(crate) fn may_be_held_out(&self, level: &Level) -> bool {
        !self.held_out(level).is_empty()
    }

    /// The split of a level whose id names a held-out level with the same content.
    fn split_by_id(&self, level: &Level) -> Option<Split> {
        let (Listing { generator, .. }, seed) = self.parse_id(level.name())?;
        let content = generator.content(&generator.propose(seed)?);
        let is_same = generator.may_have_made(level) && generator.content(level) == content;
        is_same.then(|| Split::of_candidate(seed, content)).filter(|&split| split != Split::Train)
    }

    /// The split of one level, taken by itself.
    pub(crate) fn split_of(&self, level: &Level) -> Result<Split> {
        let held_out = self.held_out(level);
        if held_out.is_empty() {
            return Ok(Split::Train);
        }
        let by_id = self.split_by_id(level);
        for split in [Split::Test, Split::Validation] {
            if by_id == Some(split) {
                return Ok(split);
            }
            for &(listing, content) in &held_out {
                if listing.ships(split, content)? {
                    return Ok(split);
                }
            }
        }
        Ok(Split::Train)
    }

    /// The split of each level of a list. A long streak of held-out content is of generated levels
    /// that have lost their ids. Nothing says which held-out split, so they count as test levels.
    pub(crate) fn splits_of(&self, levels: &[Level]) -> Result<Vec<Split>> {
        let content = |level| self.held_out(level).first().map(|&(_, content)| content);
        let contents = Vec::from_iter(levels.iter().map(content));
        let mut splits = Vec::with_capacity(levels.len());
        for streak in contents.chunk_by(|a, b| a.is_some() && b.is_some()) {
            let is_telling = HashSet::<_>::from_iter(streak).len() >= TELLING_STREAK;
            for level in &levels[splits.len()..][..streak.len()] {
                splits.push(match self.split_of(level)? {
                    Split::Train if is_telling => Split::Test,
                    split => split,
                });
            }
        }
        Ok(splits)
    }

    /// The split of a level that may be one of a list. `split_at` gives those of the list.
    pub(crate) fn split_among(
        &self,
        level: &Level,
        list: &[Level],
        split_at: impl FnOnce(usize) -> Result<Split>,
    ) -> Result<Split> {
        match self.split_of(level)? {
            Split::Train if list.len() >= TELLING_STREAK && self.may_be_held_out(level) => {
                let index = list.iter().position(|other| other.data() == level.data());
                index.map_or(Ok(Split::Train), split_at)
            }
            split => Ok(split),
        }
    }
}

/// The split that all of a list have, if there is one.
pub(crate) fn shared(splits: &[Split]) -> Option<Split> {
    splits.first().copied().filter(|first| splits.iter().all(|split| split == first))
}
