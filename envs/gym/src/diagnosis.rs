//! Why an episode was not won, as far as the game's solver can tell.

use serde::Serialize;

use crate::codec::digest;
use crate::scene::Scene;
use crate::{Action, Budget, Cell, Env, NO_ACTION, Result, Rng, Spec, Status, Verdict};

/// A circle goes round at least twice, and takes at least so many steps in all.
const LEAST_CIRCLING: usize = 8;
/// The most steps in one round of a circle.
const LONGEST_ROUND: usize = 256;

/// Why an episode was not won.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The solver finds a win before one move, and proves that there is none after it.
    FatalMove,
    /// A win was still possible when the player began to go round the same cells, until the end.
    Circle,
    /// A win was still possible when the time limit ended the episode.
    OutOfTime,
    /// There was no win from the start.
    Unwinnable,
    /// The solver ran out of its budget, or could neither find a win nor rule one out.
    Unknown,
}

/// A move of an episode, and what the solver would have played.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mistake {
    /// Its number, counting from 1.
    pub step: u32,
    /// What was played.
    pub action: Action,
    /// What the solver plays in the same state, if it has a plan.
    pub solver_action: Option<Action>,
}

/// Why an episode was not won, and where it went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The kind of failure.
    pub cause: Cause,
    /// The fatal move, or the circle's first move that leaves the solver's plan.
    pub mistake: Option<Mistake>,
}

impl Cause {
    /// Every cause.
    pub const ALL: [Self; 5] =
        [Self::FatalMove, Self::Circle, Self::OutOfTime, Self::Unwinnable, Self::Unknown];

    /// Its name, for people.
    pub fn name(self) -> &'static str {
        ["fatal move", "circle", "out of time", "unwinnable", "not known"][self as usize]
    }
}

impl Diagnosis {
    /// The states that the solver may visit for each state that it judges, unless a user says
    /// otherwise.
    pub const SOLVER_STATES: u64 = 1_000_000;

    /// Diagnoses the episode that has these actions from `start`. It is `None` if the episode is won
    /// or unfinished, or the game cannot be won.
    ///
    /// It asks the solver about a few states, with `budget` for each. The solver ignores the time
    /// limit, and does not see the episode's random events.
    pub fn of(start: &dyn Env, actions: &[Action], budget: &Budget) -> Result<Option<Self>> {
        let after = |steps: usize| -> Result<Box<dyn Env>> {
            let mut env = start.duplicate();
            env.step_all(&actions[..steps])?;
            Ok(env)
        };
        let (status, seed) = (after(actions.len())?.episode().status, Rng::new(0).next_u64());
        if !start.task().spec().winnable || matches!(status, Status::Won | Status::Playing) {
            return Ok(None);
        }
        let judge = |steps| -> Result<Verdict> {
            let verdict = after(steps)?.solve(budget, seed).verdict;
            budget.cancel.check().map(|()| verdict)
        };
        let blame = |cause, before: usize, solver_action| {
            let mistake =
                Mistake { step: before as u32 + 1, action: actions[before], solver_action };
            Ok(Some(Self { cause, mistake: Some(mistake) }))
        };

        let last = judge(actions.len())?;
        if last == Verdict::Unsolvable {
            match last_not_lost(actions.len(), judge)? {
                None => return Ok(Some(Self { cause: Cause::Unwinnable, mistake: None })),
                Some((steps, Verdict::Solved)) => {
                    // A solver that leaves out the enemies may see a win where every move is fatal.
                    if let Some(&action) = after(steps)?.plan(budget, seed).first()
                        && after(steps)?.step(action)?.status != Status::Lost
                    {
                        return blame(Cause::FatalMove, steps, Some(action));
                    }
                }
                Some(_) => {}
            }
        }
        // Steps without an action at the end are time that ran out, and no circle.
        let moves = actions.iter().rposition(|&it| it != NO_ACTION).map_or(0, |last| last + 1);
        match circle_start(&places(start, &actions[..moves])?) {
            Some(steps) if last == Verdict::Solved || judge(steps)? == Verdict::Solved => {
                // A circle often begins with a good move, which the player then takes back.
                match first_departure(after(steps)?, &actions[steps..], (budget, seed))? {
                    Some((later, action)) => blame(Cause::Circle, steps + later, Some(action)),
                    None => blame(Cause::Circle, steps, None),
                }
            }
            _ if last == Verdict::Solved => {
                Ok(Some(Self { cause: Cause::OutOfTime, mistake: None }))
            }
            _ => Ok(Some(Self { cause: Cause::Unknown, mistake: None })),
        }
    }

    /// One or two sentences, for people.
    pub fn describe(&self, spec: &Spec) -> String {
        let Some(Mistake { step, action, solver_action }) = self.mistake else {
            return match self.cause {
                Cause::OutOfTime => "It could still have been won when the time ran out.",
                Cause::Unwinnable => "It could not be won from the start.",
                _ => "The solver cannot tell where it was lost.",
            }
            .into();
        };
        let what = match self.cause {
            Cause::Circle => format!("It runs in a circle from move {step} on."),
            _ => format!("Move {step} ({}) made it unwinnable.", spec.action_name(action)),
        };
        let instead =
            solver_action.map(|it| format!(" The solver plays {} there.", spec.action_name(it)));
        what + &instead.unwrap_or_default()
    }
}

/// Bisects for the last state that is not proven lost, and returns its steps and its verdict. The
/// state after `steps` is proven lost.
fn last_not_lost(
    steps: usize,
    judge: impl Fn(usize) -> Result<Verdict>,
) -> Result<Option<(usize, Verdict)>> {
    let (mut open, mut found) = (0..steps, None);
    // Where enemies or hazards kill, the fatal move is most often the last.
    let mut probe = steps.saturating_sub(1);
    while !open.is_empty() {
        match judge(probe)? {
            Verdict::Unsolvable => open.end = probe,
            verdict => (open.start, found) = (probe + 1, Some((probe, verdict))),
        }
        probe = open.start.midpoint(open.end);
    }
    Ok(found)
}

/// For each state of an episode, a hash of the player's cell, or of the whole picture in a game with
/// no player. Clocks and enemies would keep whole states from ever coming round again. The scene has
/// the cell on the board, where an observation may be centred on it.
fn places(start: &dyn Env, actions: &[Action]) -> Result<Vec<u64>> {
    let place = |env: &dyn Env| match env.scene() {
        Scene { focus: Some(Cell { x, y }), size, .. } => (y * size.width + x) as u64,
        scene => digest(scene.to_text().as_bytes()),
    };
    let mut env = start.duplicate();
    let later = actions.iter().map(|&action| env.step(action).map(|_| place(env.as_ref())));
    std::iter::once(Ok(place(start))).chain(later).collect()
}

/// The position of the first of the actions that leaves the solver's plan, and what that plan has there.
fn first_departure(
    mut env: Box<dyn Env>,
    actions: &[Action],
    (budget, seed): (&Budget, u64),
) -> Result<Option<(usize, Action)>> {
    let mut plan = Vec::new().into_iter();
    for (index, &action) in actions.iter().enumerate().take(LONGEST_ROUND) {
        if plan.len() == 0 {
            plan = env.plan(budget, seed).into_iter();
        }
        match plan.next() {
            Some(planned) if planned == action => env.step(action)?,
            other => return Ok(other.map(|planned| (index, planned))),
        };
    }
    Ok(None)
}

/// The earliest state from which the places repeat until the end.
fn circle_start(places: &[u64]) -> Option<usize> {
    // A last step that loses may end anywhere.
    let places = &places[..places.len() - 1];
    let start = |round: usize| {
        let pairs = places.iter().rev().zip(places.iter().rev().skip(round));
        let repeated = pairs.take_while(|(later, earlier)| later == earlier).count();
        (repeated >= round && repeated + round >= LEAST_CIRCLING)
            .then(|| places.len() - repeated - round)
    };
    (1..=LONGEST_ROUND).filter_map(start).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circle_goes_round_twice_and_lasts_until_the_end() {
        let start = |text: &str| circle_start(&Vec::from_iter(text.bytes().map(u64::from)));
        assert_eq!(start("xyzabababab!"), Some(3));
        assert_eq!(start("xabcdeabcdea!"), Some(1));
        assert_eq!(start("xyaaaaaaaa!"), Some(2));
        assert_eq!(
            [start("xabcdeabcd!"), start("xyzabab!"), start("ababababxy!"), start("!")],
            [None; 4]
        );
    }

    #[test]
    fn bisection_finds_the_last_state_that_is_not_proven_lost() {
        for (steps, lost_from) in
            (0..20_usize).flat_map(|steps| (0..=steps).map(move |it| (steps, it)))
        {
            let judge = |at| {
                Ok([Verdict::Unknown, Verdict::Solved, Verdict::Unsolvable]
                    [usize::from(at > 5 || at >= lost_from) + usize::from(at >= lost_from)])
            };
            let expected = lost_from.checked_sub(1).map(|at| (at, judge(at).unwrap()));
            assert_eq!(last_not_lost(steps, judge).unwrap(), expected);
        }
    }
}
