//! A beam search that a network guides, for any game.

use std::collections::HashSet;
use std::fmt;

use bitgym_gym::ndarray::Axis;
use bitgym_gym::{Action, Afterstates, Autoreset, Env, Observations, Policy, Result, Rng, Status};
use bitgym_gym::{CancelFlag, Error, Task, VecEnv, VecOptions};
use xxhash_rust::xxh3::Xxh3;

use crate::network::judge::foresee;
use crate::{Algo, NetworkPolicy};

/// How much a [`SearchPolicy`] may think before a move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Beam {
    width: usize,
    states: usize,
}

impl Beam {
    /// The most lines that a beam can keep.
    pub const MAX_WIDTH: usize = 4096;

    /// Keeps the best `width` lines after each move, and looks at most 64 moves ahead.
    pub fn new(width: usize) -> Self {
        Self { width, states: width.saturating_mul(64) }
    }

    /// Stops one search once the network has judged the moves of this many states.
    pub fn states(self, states: usize) -> Self {
        Self { states, ..self }
    }
}

/// Searches with the game's rules, in a future whose chance it has made up itself. It comes from
/// [`NetworkPolicy::search`].
///
/// A network that gives chances ranks a line by the product of those of its moves, and one that
/// gives values by what the line earns and its end is worth. A search ends at the first win. With
/// afterstates, a line also ends where chance comes in, such as a deal. The player then follows
/// the best line for as long as the game does.
#[derive(Clone)]
pub struct SearchPolicy {
    /// Follows the real game, for the sake of its memory.
    pub(crate) instinct: NetworkPolicy,
    beam: Beam,
    minds: Vec<Mind>,
    pub(crate) cancel: CancelFlag,
}

#[derive(Clone)]
struct Mind {
    rng: Rng,
    /// The moves still to play, last first, each with what should be seen before it.
    plan: Vec<(u64, Action)>,
}

#[derive(Clone)]
struct Line {
    env: Box<dyn Env>,
    actions: Vec<Action>,
    memory: Vec<f32>,
    rank: f32,
    /// The discounted rewards so far, and the discount of the next.
    earned: f32,
    discount: f32,
}

impl NetworkPolicy {
    /// A player that searches, with this one as its guide. It is refused where an option hides
    /// part of the state, since the search would see that part.
    pub fn search(self, beam: Beam) -> crate::Result<SearchPolicy> {
        check_fully_observed(&self.task, "a beam search")?;
        if !(1..=Beam::MAX_WIDTH).contains(&beam.width) || beam.states == 0 {
            return Err(Error::Invalid(format!(
                "a beam has a width from 1 to {}, and at least 1 state",
                Beam::MAX_WIDTH
            ))
            .into());
        }
        Ok(SearchPolicy { instinct: self, beam, minds: Vec::new(), cancel: CancelFlag::default() })
    }
}

/// Refuses a `searcher` that would use what the task's options hide from the player.
pub(crate) fn check_fully_observed(task: &Task, searcher: &str) -> Result<()> {
    match task.hides_state() {
        true => Err(Error::Invalid(format!(
            "{searcher} uses the whole state, and the options of `{task}` hide part of it from \
             the player; play without searching, or with the whole board in view"
        ))),
        false => Ok(()),
    }
}

impl SearchPolicy {
    fn mind(&mut self, slot: usize) -> &mut Mind {
        let known = self.minds.len();
        self.minds.extend(
            (known..=slot).map(|slot| Mind { rng: Rng::new(slot as u64), plan: Vec::new() }),
        );
        &mut self.minds[slot]
    }

    /// The moves to play from `root`.
    fn think(&mut self, root: Box<dyn Env>, memory: Vec<f32>) -> Result<Vec<Action>> {
        let (Beam { width, mut states }, NetworkPolicy { network, judge, .. }) =
            (self.beam, &mut self.instinct);
        let (has_values, gamma) =
            (matches!(network.algo(), Algo::Dqn | Algo::Afterstate), network.about.gamma);
        let mut bench =
            root.task().vec_env(VecOptions::new(width).autoreset(Autoreset::Disabled))?;
        let (mut after, mut seen) = (Afterstates::default(), HashSet::from([root.state_hash()]));
        let mut lines = vec![Line {
            env: root,
            actions: Vec::new(),
            memory,
            rank: 0.0,
            earned: 0.0,
            discount: 1.0,
        }];
        // The lines that have ended without a win, and the best of the last that went on.
        let (mut ended, mut longest) = (Vec::<Line>::new(), Vec::new());
        while !lines.is_empty() && states > 0 {
            self.cancel.check()?;
            lines.truncate(states);
            states -= lines.len();
            lines
                .iter()
                .enumerate()
                .try_for_each(|(slot, line)| bench.restore_slot(slot, &line.env.snapshot()))?;
            let mut memory = Vec::from_iter(lines.iter().flat_map(|line| &line.memory).copied());
            foresee(network, bench.as_ref(), &mut after)?;
            judge.judge(network, (&bench.current(), &after), 0..lines.len(), &mut memory);

            let mut moves = Vec::new();
            for (slot, (line, (merits, _))) in lines.iter().zip(judge.verdicts(network)).enumerate()
            {
                let rank = |merit| {
                    if has_values { line.earned + line.discount * merit } else { line.rank + merit }
                };
                let legal = (0..).zip(merits).filter(|(_, merit)| merit.is_finite());
                moves
                    .extend(legal.map(|(action, &merit): (Action, _)| (rank(merit), slot, action)));
            }
            moves.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (parents, done) = (std::mem::take(&mut lines), ended.len());
            for (rank, slot, action) in moves {
                let mut line = Line { rank, ..parents[slot].clone() };
                let (step, each) = (line.env.step(action)?, line.memory.len());
                line.actions.push(action);
                line.memory.copy_from_slice(&memory[slot * each..][..each]);
                (line.earned, line.discount) =
                    (line.earned + line.discount * step.reward, line.discount * gamma);
                let row = after.of_slot(slot).find(|&row| after.actions()[row] == action);
                let met_chance =
                    row.is_some_and(|row| look_at(&after.obs(), row) != look(line.env.as_mut()));
                match step.status {
                    Status::Won if !met_chance => return Ok(line.actions),
                    Status::Playing if !met_chance => {
                        lines.extend(seen.insert(line.env.state_hash()).then_some(line))
                    }
                    _ => ended.extend(has_values.then_some(line)),
                }
                if lines.len() + ended.len() - done == width {
                    break;
                }
            }
            longest = lines.first().map_or(longest, |line| line.actions.clone());
        }
        // A line that only the budget has ended may yet turn out badly, so half of it is played.
        longest.truncate(longest.len().div_ceil(2));
        let best =
            ended.into_iter().reduce(|best, line| if line.rank > best.rank { line } else { best });
        Ok(best
            .filter(|best| lines.first().is_none_or(|line| best.rank >= line.rank))
            .map_or(longest, |best| best.actions))
    }
}

impl Policy for SearchPolicy {
    fn begin(&mut self, slot: usize, seed: u64) {
        *self.mind(slot) = Mind { rng: Rng::new(seed), plan: Vec::new() };
    }

    fn overruled(&mut self, slot: usize) {
        self.mind(slot).plan.clear();
    }

    fn act(&mut self, env: &dyn VecEnv, actions: &mut [Action]) -> Result<()> {
        let memories = (0..env.num_envs())
            .map(|slot| self.instinct.memory(env, slot))
            .collect::<Result<Vec<_>>>()?;
        self.instinct.act(env, actions)?;
        for (slot, memory) in memories.into_iter().enumerate() {
            if env.episode(slot)?.status.is_over() {
                continue;
            }
            let now = look_at(&env.current().obs, slot);
            if self.mind(slot).plan.last().is_none_or(|&(expected, _)| expected != now) {
                let mut future = env.env(slot)?.imagine(self.mind(slot).rng.next_u64());
                let line = self.think(future.clone(), memory)?.into_iter();
                let plan = line.map(|action| {
                    Ok((look(future.as_mut()), future.step(action).map(|_| action)?))
                });
                self.mind(slot).plan =
                    plan.collect::<Result<Vec<_>>>()?.into_iter().rev().collect();
            }
            actions[slot] = self.mind(slot).plan.pop().map_or(actions[slot], |(_, action)| action);
        }
        Ok(())
    }
}

impl fmt::Debug for SearchPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SearchPolicy").field("beam", &self.beam).finish_non_exhaustive()
    }
}

/// A hash of what a player sees.
fn look(env: &mut dyn Env) -> u64 {
    let obs = env.observe();
    hash(obs.planes.to_slice(), obs.features.to_slice())
}

fn look_at(obs: &Observations<'_>, row: usize) -> u64 {
    hash(obs.planes.index_axis(Axis(0), row).to_slice(), obs.features.row(row).to_slice())
}

fn hash(planes: Option<&[u8]>, features: Option<&[f32]>) -> u64 {
    let ((planes, features), mut hash) =
        (planes.zip(features).expect("buffers are in standard layout"), Xxh3::new());
    hash.update(planes);
    features.iter().for_each(|feature| hash.update(&feature.to_le_bytes()));
    hash.digest()
}
