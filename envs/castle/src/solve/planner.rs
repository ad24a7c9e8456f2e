//! The planner, which plays with the guards present.
//!
//! It follows a shortest route. Near a guard it scores each action by a few Monte Carlo rollouts of
//! a simple policy, and takes the action that costs least in steps and health.

use bitgym_gym::{Action, Budget, Rng, Status};

use super::maps::{DistanceMaps, LandmarkKind};
use super::route::{self, RouteGoal};
use crate::rules::{DAMAGE, HEALTH, SHOOT, State, WAIT};

/// The planner uses rollouts when a guard is within this distance.
const LOOKAHEAD_DISTANCE: u8 = 5;
const ROLLOUTS: u64 = 4;
const HORIZON: u32 = 8;
/// The cost of a hit at full health, in steps.
const HIT_COST: u32 = 25;
/// Beyond these limits the planner heads for the nearest pickup and does not plan a whole route.
const MAX_PRISONERS: usize = 8;
const MAX_STATES: u64 = 50_000;

/// The landmarks of a route, each with the number of steps that remain after it.
struct PlannedRoute<'a, const N: usize> {
    maps: &'a DistanceMaps<'a, N>,
    stops: Vec<(usize, u32)>,
}

/// A simulated game, and how many landmarks of the route it has passed.
#[derive(Clone, Copy)]
struct Rollout<const N: usize> {
    state: State<N>,
    passed: usize,
}

impl<'a, const N: usize> PlannedRoute<'a, N> {
    fn new(maps: &'a DistanceMaps<'a, N>, state: &State<N>, budget: &Budget) -> Option<Self> {
        // The planner sets its own limit on states, so that its play does not depend on the
        // budget's.
        let search = |aim, max| route::shortest(maps, state, aim, &mut budget.states(max).start());
        let whole = (state.prisoners.count() <= MAX_PRISONERS)
            .then(|| search(RouteGoal::Exit, MAX_STATES).ok());
        let stops = whole.flatten().or_else(|| search(RouteGoal::NextPickup, u64::MAX).ok())??;
        let mut stops = Vec::from_iter(stops.into_iter().map(|landmark| (landmark, 0)));
        for i in (1..stops.len()).rev() {
            let (from, to) = (&maps.landmarks[stops[i - 1].0], &maps.landmarks[stops[i].0]);
            stops[i - 1].1 = stops[i].1 + u32::from(to.direct[from.index]);
        }
        Some(Self { maps, stops })
    }

    /// Plays an action, and returns whether both the game and the route go on.
    fn play(&self, run: &mut Rollout<N>, action: Action) -> bool {
        let status = run.state.advance(self.maps.grid, action, &mut ());
        let at = self.maps.grid.index(run.state.player.cell());
        run.passed += usize::from(at == self.maps.landmarks[self.stops[run.passed].0].index);
        status == Status::Playing && run.passed < self.stops.len()
    }

    /// Shoots a guard in the line of fire. Otherwise it follows the route, but not into a guard.
    fn rollout_action(&self, Rollout { state, passed }: &Rollout<N>) -> Action {
        if state.reload == 0 && state.aim().1.is_some() {
            return SHOOT;
        }
        let mut ways = self.maps.directions_toward(self.stops[*passed].0, state);
        let is_clear = |&dir: &_| state.guards().all(|g| g.pos != state.player.ahead(dir, 1));
        ways.find(|dir| state.protection > 0 || is_clear(dir)).map_or(WAIT, |dir| dir as Action)
    }

    /// The number of steps that remain on the route.
    fn left(&self, Rollout { state, passed }: &Rollout<N>) -> u32 {
        let Some(&(landmark, after)) = self.stops.get(*passed) else { return 0 };
        let landmarks = &self.maps.landmarks;
        let is_shut = |&&(landmark, _): &&(usize, u32)| {
            matches!(landmarks[landmark].kind, LandmarkKind::Door(_))
                && state.doors.has(landmarks[landmark].index)
        };
        let doors = self.stops[*passed..].iter().filter(is_shut).count() as u32;
        let at = self.maps.grid.index(state.player.cell());
        u32::from(landmarks[landmark].direct[at]) + after + doors
    }

    /// The cost of an action in steps, summed over the rollouts.
    fn cost(&self, now: &Rollout<N>, first: Action) -> u32 {
        let rollout = |rollout| {
            let (mut run, mut action, mut steps) = (*now, first, 1);
            run.state.seed = Rng::derive(now.state.seed, rollout);
            while self.play(&mut run, action) && steps < HORIZON {
                (action, steps) = (self.rollout_action(&run), steps + 1);
            }
            // Each hit weighs twice as much as the one before.
            let harm = |state: &State<N>| HIT_COST << ((HEALTH - state.health) / DAMAGE);
            steps + self.left(&run) + harm(&run.state) - harm(&now.state)
        };
        (0..ROLLOUTS).map(rollout).sum()
    }
}

/// The next actions: one if a guard is near, and otherwise as many as can be made before one could
/// be. The seed in `state` is the planner's own, not the episode's.
pub(crate) fn plan<const N: usize>(
    maps: &DistanceMaps<'_, N>,
    state: &State<N>,
    budget: &Budget,
) -> Vec<Action> {
    let Some(route) = PlannedRoute::new(maps, state, budget) else { return Vec::new() };
    let mut run = Rollout { state: *state, passed: 0 };
    let nearest = state.guards().map(|guard| guard.pos.distance(state.player)).min();
    if nearest.is_some_and(|distance| distance <= LOOKAHEAD_DISTANCE) {
        // Of equally good actions, the first is taken.
        let default = route.rollout_action(&run);
        let actions = [default].into_iter().chain((0..=WAIT).filter(|&action| action != default));
        return Vec::from_iter(actions.min_by_key(|&action| route.cost(&run, action)));
    }
    // The player and a guard close in by two cells a step at most.
    let safe =
        nearest.map_or(usize::MAX, |distance| (distance - LOOKAHEAD_DISTANCE).div_ceil(2).into());
    let mut actions = Vec::new();
    run.state.remove_guards();
    while actions.len() < safe {
        let Some(action) = maps.step_toward(route.stops[run.passed].0, &run.state) else {
            break;
        };
        actions.push(action);
        if !route.play(&mut run, action) {
            break;
        }
    }
    actions
}

/// Whether the planner wins from `start` within `max_steps`, without seeing the episode's seed.
pub(crate) fn planner_wins<const N: usize>(
    maps: &DistanceMaps<'_, N>,
    start: &State<N>,
    max_steps: u32,
) -> bool {
    let (mut game, mut guesses) = (*start, Rng::new(!start.seed));
    loop {
        let mut reseeded = game;
        reseeded.seed = guesses.next_u64();
        let actions = plan(maps, &reseeded, &Budget::default());
        if actions.is_empty() {
            return false;
        }
        for action in actions {
            let status = game.advance(maps.grid, action, &mut ());
            if status.is_over() || game.step == max_steps {
                return status == Status::Won;
            }
        }
    }
}
