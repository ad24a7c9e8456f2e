//! What an episode is worth, and what the solver makes of each move.

use std::collections::HashMap;

use bitgym_gym::{Action, Budget, Env, Result, Start, Status, Verdict};

use crate::TextEnv;

/// The solver draws future random events from this seed, and so cannot see the real ones.
const SOLVER_SEED: u64 = 0;

/// The result of an episode, as a trainer takes it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// For a win, `0.5 + 0.5 × par / moves`, at most 1, and 1 on a level without a par. Otherwise
    /// it is 0, or half of the [`progress`](Self::progress). In a game that cannot be won, it is
    /// the return.
    pub reward: f64,
    /// Whether it was won.
    pub won: bool,
    /// The moves that were played. Illegal ones count, as does a reply without a move.
    pub moves: u32,
    /// How many of those were illegal.
    pub illegal: u32,
    /// The level's par, where it is known.
    pub par: Option<u32>,
    /// The moves over par, for a win on a level with a par.
    pub excess: Option<i64>,
    /// Why the last reply has no move.
    pub error: Option<String>,
    /// If the moves were graded, the grade of each.
    pub grades: Option<Vec<Grade>>,
    /// If the moves were graded, how much of the solver's distance to a win they closed at their
    /// best, from 0 to 1.
    pub progress: Option<f64>,
}

/// What the solver makes of a move. It does not consider the time limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grade {
    /// It brought the win nearer. In a game that cannot be won, it is the solver's own choice.
    Best,
    /// A win is still possible, but no nearer.
    Detour,
    /// It ended the game in a loss, or a win was possible before it and is not after it.
    Fatal,
    /// No win was possible before it.
    Hopeless,
    /// It was illegal, or no move at all.
    Illegal,
    /// The solver cannot tell within its budget.
    Unknown,
}

impl Grade {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        ["best", "detour", "fatal", "hopeless", "illegal", "unknown"][self as usize]
    }
}

/// What the solver knows of a state.
#[derive(Clone)]
enum Outlook {
    /// Its plan, with the next action last.
    Plan(Vec<Action>),
    Lost,
    Unknown,
}

impl Outlook {
    fn of(env: &dyn Env, budget: &Budget) -> Self {
        let solution = env.solve(budget, SOLVER_SEED);
        match solution.verdict {
            Verdict::Solved => Self::Plan(solution.actions.into_iter().rev().collect()),
            Verdict::Unsolvable => Self::Lost,
            Verdict::Unknown => Self::Unknown,
        }
    }

    fn distance(&self) -> Option<usize> {
        if let Self::Plan(plan) = self { Some(plan.len()) } else { None }
    }
}

impl TextEnv {
    /// The score of the episode so far.
    pub fn score(&self) -> Score {
        let episode = self.env.episode();
        let won = episode.status == Status::Won;
        let share = |par| (f64::from(par) / f64::from(episode.length.max(1))).min(1.0);
        Score {
            reward: match won {
                true => 0.5 + 0.5 * episode.par.map_or(1.0, share),
                false if self.view.task().spec().winnable => 0.0,
                false => episode.total_reward,
            },
            won,
            moves: self.moves,
            illegal: self.illegal,
            par: episode.par,
            excess: episode.excess(),
            error: self.error.clone(),
            grades: None,
            progress: None,
        }
    }

    /// The [`score`](Self::score), with each move graded. That takes a search with `budget` for
    /// each move that leaves the solver's plan.
    pub fn graded_score(&self, budget: &Budget) -> Result<Score> {
        let (mut env, episode) = (self.env.clone(), self.env.episode());
        env.reset(Start::seed(episode.seed).on_level(episode.level))?;
        let (actions, score) = (&self.actions[..self.moves as usize], self.score());
        if !env.task().spec().winnable {
            return Ok(Score { grades: Some(by_choice(env, actions, budget)?), ..score });
        }
        let (grades, progress) = by_distance(env, actions, budget)?;
        Ok(Score {
            reward: if score.won { score.reward } else { 0.5 * progress },
            grades: Some(grades),
            progress: Some(if score.won { 1.0 } else { progress }),
            ..score
        })
    }
}

/// Returns the grades and the progress.
fn by_distance(
    mut env: Box<dyn Env>,
    actions: &[Action],
    budget: &Budget,
) -> Result<(Vec<Grade>, f64)> {
    let mut before = Outlook::of(env.as_ref(), budget);
    let (first, mut grades) = (before.distance(), Vec::new());
    let (mut nearest, mut known) = (first.unwrap_or_default(), HashMap::new());
    for &action in actions {
        let step = env.step(action)?;
        if step.illegal {
            grades.push(Grade::Illegal);
            continue;
        }
        let after = match (&before, step.status) {
            (_, Status::Won) => Outlook::Plan(Vec::new()),
            (Outlook::Lost, _) | (_, Status::Lost) => Outlook::Lost,
            (Outlook::Plan(plan), _)
                if let [rest @ .., next] = &plan[..]
                    && *next == action =>
            {
                Outlook::Plan(rest.into())
            }
            _ => {
                let solve = || Outlook::of(env.as_ref(), budget);
                known.entry(env.state_hash()).or_insert_with(solve).clone()
            }
        };
        grades.push(match (&before, &after) {
            _ if step.status == Status::Won => Grade::Best,
            (Outlook::Lost, _) => Grade::Hopeless,
            _ if step.status == Status::Lost => Grade::Fatal,
            (Outlook::Plan(_), Outlook::Lost) => Grade::Fatal,
            (Outlook::Plan(old), Outlook::Plan(new)) if new.len() < old.len() => Grade::Best,
            (Outlook::Plan(_), Outlook::Plan(_)) => Grade::Detour,
            _ => Grade::Unknown,
        });
        nearest = nearest.min(after.distance().unwrap_or(nearest));
        before = after;
    }
    let progress = first.filter(|&it| it > 0).map_or(0.0, |it| 1.0 - nearest as f64 / it as f64);
    Ok((grades, progress))
}

/// Without a win there is no distance to it, so only the solver's own choice can be recognised.
fn by_choice(mut env: Box<dyn Env>, actions: &[Action], budget: &Budget) -> Result<Vec<Grade>> {
    let mut plan = Vec::new().into_iter();
    let grade = |&action: &Action| {
        if plan.len() == 0 {
            plan = env.plan(budget, SOLVER_SEED).into_iter();
        }
        let step = env.step(action)?;
        Ok(if step.illegal {
            Grade::Illegal
        } else if plan.next() == Some(action) {
            Grade::Best
        } else {
            plan = Vec::new().into_iter();
            if step.status == Status::Lost { Grade::Fatal } else { Grade::Unknown }
        })
    };
    actions.iter().map(grade).collect()
}
