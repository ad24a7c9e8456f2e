//! The levels that are replayed, with their scores.

use std::collections::BTreeMap;

use bitgym_gym::{Decoder, Encoder, Episode, Error, Result, Rng, Status};

use crate::Settings;

/// The weight that a level's earlier episodes keep at each new one, since the agent changes.
const DECAY: f32 = 0.8;
/// The win rate on new levels is a moving mean over about this many episodes.
const RECENT_EPISODES: f32 = 500.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Entry {
    pub score: f32,
    /// The solver's return if it is known, and otherwise the highest that an episode has had.
    pub best_return: f32,
    /// Decaying sums over the level's episodes.
    episodes: f32,
    wins: f32,
    returns: f32,
    /// The buffer's count of episodes when the level was last played.
    played_at: u64,
}

impl Entry {
    /// p(1 − p) of the win rate, in which the `prior` counts as one more episode. So a first result
    /// that is a surprise scores high, and one that was to be expected does not.
    pub(super) fn learnability(&self, prior: f32) -> f32 {
        let win_rate = (self.wins + prior) / (self.episodes + 1.0);
        win_rate * (1.0 - win_rate)
    }

    pub(super) fn mean_return(&self) -> f32 {
        self.returns / self.episodes
    }
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct LevelBuffer {
    /// By the level's index in the task.
    entries: BTreeMap<usize, Entry>,
    episodes: u64,
    new_win_rate: f32,
}

impl LevelBuffer {
    pub(super) fn has(&self, level: usize) -> bool {
        self.entries.contains_key(&level)
    }

    pub(super) fn win_rate_on_new_levels(&self) -> f32 {
        self.new_win_rate
    }

    /// Counts an episode, and returns the entry of its level for the caller to score.
    pub(super) fn played(&mut self, episode: &Episode, solver_return: Option<f32>) -> &mut Entry {
        let (own, new) =
            (episode.total_reward as f32, Entry { best_return: f32::MIN, ..Entry::default() });
        let won = f32::from(episode.status == Status::Won);
        self.episodes += 1;
        if !self.has(episode.level) {
            self.new_win_rate +=
                (won - self.new_win_rate) / RECENT_EPISODES.min(self.episodes as f32);
        }
        let entry = self.entries.entry(episode.level).or_insert(new);
        entry.best_return = entry.best_return.max(solver_return.unwrap_or(own)).max(own);
        entry.episodes = DECAY * entry.episodes + 1.0;
        entry.wins = DECAY * entry.wins + won;
        entry.returns = DECAY * entry.returns + own;
        entry.played_at = self.episodes;
        entry
    }

    /// When the level that has waited longest was played.
    pub(super) fn stalest(&self) -> u64 {
        self.entries.values().map(|entry| entry.played_at).min().unwrap_or(0)
    }

    /// A mutant has its parent's score until it is played. An early `played_at` makes that soon.
    pub(super) fn add_child(
        &mut self,
        parent: usize,
        child: usize,
        solver_return: Option<f32>,
        played_at: u64,
    ) {
        let (score, best_return) = (self.entries[&parent].score, solver_return.unwrap_or(f32::MIN));
        self.entries.insert(child, Entry { score, best_return, played_at, ..Entry::default() });
    }

    /// The levels from the highest score down. Among equals the newest comes first, or levels that are
    /// never won would keep their places for ever.
    fn ranked(&self) -> Vec<(usize, Entry)> {
        let mut all = Vec::from_iter(self.entries.iter().map(|(&level, &entry)| (level, entry)));
        all.sort_by(|(_, a), (_, b)| {
            b.score
                .total_cmp(&a.score)
                .then(a.episodes.total_cmp(&b.episodes))
                .then(b.played_at.cmp(&a.played_at))
        });
        all
    }

    pub(super) fn keep_best(&mut self, count: usize) {
        self.ranked().iter().skip(count).for_each(|(level, _)| _ = self.entries.remove(level));
    }

    /// How full it is, from 0 to 1. Replay grows with that, or the first few levels would get all of it.
    pub(super) fn fill(&self, settings: &Settings, num_levels: usize) -> f64 {
        (self.entries.len() as f64 / settings.level_buffer_size.min(num_levels) as f64).min(1.0)
    }

    /// Each level's probability of being the one that is replayed: a mix of its rank and its staleness.
    pub(super) fn probabilities(&self, settings: &Settings) -> Vec<(usize, f64)> {
        let ranked = self.ranked();
        let weight = |rank: usize| (rank as f64).powf(-1.0 / settings.level_temperature);
        let by_rank = Vec::from_iter((1..=ranked.len()).map(weight));
        let staleness = |entry: &Entry| (1 + self.episodes - entry.played_at) as f64;
        let rank_sum: f64 = by_rank.iter().sum();
        let (stale_sum, share): (f64, _) =
            (self.entries.values().map(staleness).sum(), settings.staleness_coef);
        let mixed = |(index, (level, entry)): (usize, &(usize, Entry))| {
            (
                *level,
                (1.0 - share) * by_rank[index] / rank_sum + share * staleness(entry) / stale_sum,
            )
        };
        ranked.iter().enumerate().map(mixed).collect()
    }

    /// Samples among the levels whose score is their own, and not their parent's.
    pub(super) fn sample_played(
        &self,
        settings: &Settings,
        count: usize,
        rng: &mut Rng,
    ) -> Vec<usize> {
        let mut sums = self.probabilities(settings);
        sums.retain(|(level, _)| self.entries[level].episodes > 0.0);
        (1..sums.len()).for_each(|index| sums[index].1 += sums[index - 1].1);
        let draw = |_| {
            let unit = f64::from(rng.unit()) * sums.last()?.1;
            sums.get(sums.partition_point(|&(_, sum)| sum <= unit)).or(sums.last()).map(|it| it.0)
        };
        (0..count).filter_map(draw).collect()
    }

    pub(super) fn metrics(&self, first_mutant: usize) -> [(&'static str, f64); 3] {
        let (count, scores) =
            (self.entries.len() as f64, self.entries.values().map(|it| f64::from(it.score)));
        [
            ("sampler/levels", count),
            ("sampler/mutants", self.entries.range(first_mutant..).count() as f64),
            ("sampler/mean_score", scores.sum::<f64>() / count.max(1.0)),
        ]
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut out = Encoder::default();
        out.number(self.episodes);
        out.number(self.new_win_rate.to_bits().into());
        out.number(self.entries.len() as u64);
        for (&level, &Entry { score, best_return, episodes, wins, returns, played_at }) in
            &self.entries
        {
            let floats =
                [score, best_return, episodes, wins, returns].map(|it| it.to_bits().into());
            [level as u64, played_at]
                .into_iter()
                .chain(floats)
                .for_each(|number| out.number(number));
        }
        out.into_bytes()
    }

    pub(super) fn from_bytes(bytes: &[u8], num_levels: usize) -> Result<Self> {
        let mut input = Decoder::new(bytes);
        let (total, mut entries) = (input.number_to(usize::MAX / 2)?, BTreeMap::new());
        let float = |input: &mut Decoder<'_>| match f32::from_bits(input.number()? as u32) {
            value if value.is_finite() => Ok(value),
            _ => Err(Error::Damaged("a level's score is not finite".into())),
        };
        let new_win_rate = float(&mut input)?;
        for _ in 0..input.number_to(num_levels)? {
            let (level, played_at) =
                (input.number_to(num_levels - 1)?, input.number_to(total)? as u64);
            let mut float = || float(&mut input);
            let (score, best_return, episodes, wins, returns) =
                (float()?, float()?, float()?, float()?, float()?);
            entries.insert(level, Entry { score, best_return, episodes, wins, returns, played_at });
        }
        input.finish().map(|()| Self { entries, episodes: total as u64, new_win_rate })
    }
}
