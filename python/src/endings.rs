//! What a batch's `info` says of a step, as a column for each key.

use bitgym_gym::{Status, Step};

/// Columns are made once and never grow, since NumPy holds views of them. Flags are bytes and not
/// `bool`, since Python may write anything there.
pub(crate) struct Endings {
    /// Whether the action was illegal, in an episode whose observation the step returned.
    pub illegal: Box<[u8]>,
    /// These are 0 but in the slots whose episode the step ended.
    pub ended: Box<[u8]>,
    pub final_illegal: Box<[u8]>,
    pub success: Box<[u8]>,
    pub level: Box<[i64]>,
    pub par: Box<[i64]>,
    pub score: Box<[i64]>,
    /// Those slots.
    slots: Vec<usize>,
}

impl Endings {
    pub(crate) fn new(num_envs: usize) -> Self {
        let [illegal, ended, final_illegal, success] = [(); 4].map(|()| vec![0; num_envs].into());
        let [level, par, score] = [(); 3].map(|()| vec![0; num_envs].into());
        Self { illegal, ended, final_illegal, success, level, par, score, slots: Vec::new() }
    }

    /// Returns how many episodes ended. `are_renewed` says that their slots show the next ones.
    pub(crate) fn update(&mut self, step: &Step<'_>, are_renewed: bool) -> usize {
        for slot in self.slots.drain(..) {
            (self.ended[slot], self.final_illegal[slot], self.success[slot]) = (0, 0, 0);
            (self.level[slot], self.par[slot], self.score[slot]) = (0, 0, 0);
        }
        let illegal = step.illegal.as_slice().unwrap_or_default();
        self.illegal.iter_mut().zip(illegal).for_each(|(byte, &flag)| *byte = flag.into());
        for (slot, episode) in step.episodes() {
            self.slots.push(slot);
            (self.ended[slot], self.final_illegal[slot]) = (1, self.illegal[slot]);
            self.illegal[slot] &= u8::from(!are_renewed);
            self.success[slot] = (episode.status == Status::Won).into();
            self.level[slot] = episode.level as i64;
            self.par[slot] = episode.par.unwrap_or(0).into();
            self.score[slot] = episode.score.unwrap_or(0);
        }
        self.slots.len()
    }
}
