//! What a batch's `info` says of a step, as a column for each key.

use bitgym_gym::{Autoreset, Episode, Result, Status, VecEnv};

/// The columns are made once and never grow, since NumPy holds views of them. Flags are bytes and
/// not `bool`, since Python may write anything there.
pub(crate) struct InfoColumns {
    pub illegal: Box<[u8]>,
    pub success: Box<[u8]>,
    pub level: Box<[i64]>,
    /// NaN where it is not known.
    pub par: Box<[f64]>,
    pub score: Box<[i64]>,
}

impl InfoColumns {
    fn new(num_envs: usize) -> Self {
        let [illegal, success] = [(); 2].map(|()| vec![0; num_envs].into());
        let [level, score] = [(); 2].map(|()| vec![0; num_envs].into());
        Self { illegal, success, level, par: vec![0.0; num_envs].into(), score }
    }

    fn set(&mut self, slot: usize, episode: &Episode) {
        self.success[slot] = (episode.status == Status::Won).into();
        self.level[slot] = episode.level as i64;
        self.par[slot] = episode.par.map_or(f64::NAN, f64::from);
        self.score[slot] = episode.score.unwrap_or(0);
    }

    /// Gymnasium fills the slots that have no such key with zeros.
    fn clear(&mut self, slot: usize) {
        (self.illegal[slot], self.success[slot]) = (0, 0);
        (self.level[slot], self.par[slot], self.score[slot]) = (0, 0.0, 0);
    }
}

/// A step writes only the slots whose episode begins or ends, apart from `illegal` and the score.
pub(crate) struct BatchInfo {
    /// The columns for the episodes whose observations the step returned.
    pub current: InfoColumns,
    /// With same-step autoreset, the columns for the episodes that the step ended.
    pub last: InfoColumns,
    /// 1 in the slots whose episode the step ended.
    pub ended: Box<[u8]>,
    ended_slots: Vec<usize>,
    /// The slots that show a finished episode, which the next step may replace.
    finished_slots: Vec<usize>,
    has_score: bool,
}

impl BatchInfo {
    pub(crate) fn new(envs: &dyn VecEnv) -> Result<Self> {
        let num_envs = envs.num_envs();
        let mut info = Self {
            current: InfoColumns::new(num_envs),
            last: InfoColumns::new(num_envs),
            ended: vec![0; num_envs].into(),
            ended_slots: Vec::new(),
            finished_slots: Vec::new(),
            has_score: envs.episode(0)?.score.is_some(),
        };
        info.after_reset(envs).map(|()| info)
    }

    /// Reads every slot, after a reset or a restore.
    pub(crate) fn after_reset(&mut self, envs: &dyn VecEnv) -> Result<()> {
        self.finished_slots.clear();
        self.copy_illegal(envs);
        (0..envs.num_envs()).try_for_each(|slot| envs.episode(slot).map(|e| self.show(slot, &e)))
    }

    /// Returns how many episodes ended.
    pub(crate) fn after_step(&mut self, envs: &dyn VecEnv) -> Result<usize> {
        let (step, autoreset) = (envs.current(), envs.autoreset());
        for slot in self.ended_slots.drain(..) {
            self.ended[slot] = 0;
            if autoreset == Autoreset::SameStep {
                self.last.clear(slot);
            }
        }
        self.copy_illegal(envs);
        let earlier = self.finished_slots.len();
        for (slot, episode) in step.episodes() {
            self.ended_slots.push(slot);
            self.ended[slot] = 1;
            if autoreset == Autoreset::SameStep {
                self.last.set(slot, episode);
                self.last.illegal[slot] = std::mem::take(&mut self.current.illegal[slot]);
                self.show(slot, &envs.episode(slot)?);
            } else {
                self.show(slot, episode);
            }
        }
        for index in 0..earlier {
            let slot = self.finished_slots[index];
            if autoreset != Autoreset::Disabled && self.ended[slot] == 0 {
                self.show(slot, &envs.episode(slot)?);
            }
        }
        self.finished_slots.drain(..earlier);
        if self.has_score {
            envs.scores(&mut self.current.score);
        }
        Ok(self.ended_slots.len())
    }

    fn show(&mut self, slot: usize, episode: &Episode) {
        self.current.set(slot, episode);
        self.finished_slots.extend(episode.status.is_over().then_some(slot));
    }

    fn copy_illegal(&mut self, envs: &dyn VecEnv) {
        let flags = envs.current().illegal.to_slice().unwrap_or_default();
        self.current.illegal.iter_mut().zip(flags).for_each(|(byte, &flag)| *byte = flag.into());
    }
}
