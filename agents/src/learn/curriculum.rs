//! A curriculum: a stage for each difficulty, and which stage the next rollout is played on.

use bitgym_gym::{Episode, Rng, Status};
use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::{Result, Settings};

/// Promotion is decided each time this many episodes have ended.
const PROMOTION_EPISODES: u64 = 300;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Curriculum {
    /// The hardest stage so far.
    pub reached: usize,
    /// Since promotion was last decided.
    episodes: u64,
    wins: u64,
}

impl Curriculum {
    pub(crate) fn save(&self, archive: &mut Archive) {
        archive.put_section("curriculum", self);
    }

    pub(crate) fn read(archive: &Archive, stages: usize) -> Result<Self> {
        let own @ Self { reached, episodes, wins } = archive.section("curriculum")?;
        match reached < stages && episodes.max(wins) < PROMOTION_EPISODES {
            true => Ok(own),
            false => Err(archive.damaged("its curriculum cannot stand where it says")),
        }
    }

    /// The stage for the next rollout: the hardest so far or, with the probability `review_share`,
    /// an earlier one.
    pub(crate) fn pick(&self, settings: &Settings, rng: &mut Rng) -> usize {
        let is_review = self.reached > 0 && rng.unit() < settings.review_share as f32;
        if is_review { rng.below(self.reached) } else { self.reached }
    }

    /// Counts episodes of the hardest stage, and promotes to the next if enough were won.
    pub(crate) fn count_episodes(&mut self, episodes: &[Episode], settings: &Settings) {
        self.episodes += episodes.len() as u64;
        self.wins += episodes.iter().filter(|it| it.status == Status::Won).count() as u64;
        if self.episodes >= PROMOTION_EPISODES {
            let has_passed = self.wins as f64 >= settings.promote_at * self.episodes as f64;
            self.reached += usize::from(has_passed && self.reached + 1 < settings.curriculum.len());
            (self.episodes, self.wins) = (0, 0);
        }
    }
}
