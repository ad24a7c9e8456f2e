//! Getting out with the guards in.
//!
//! The planner follows a shortest route. Near a guard it tries each action in a few imagined
//! futures, which it plays on by habit, and takes the one that loses least in steps and health.

use bitgym_gym::{Action, Budget, Rng, Status};

use super::route::{self, Aim};
use super::survey::{Kind, Survey};
use crate::rules::{DAMAGE, HEALTH, SHOOT, State, WAIT};

/// It looks ahead once a guard is this near.
const WARY: u8 = 5;
const FUTURES: u64 = 4;
const HORIZON: u32 = 8;
/// The steps that it would walk to avoid a hit at full health.
const HIT: u32 = 25;
/// With more prisoners left, or a longer search, it goes for whatever is nearest.
const MOST_PRISONERS: usize = 8;
const MOST_STATES: u64 = 50_000;

/// The stops of a route, each with the steps that are left after it.
struct Course<'a, const N: usize> {
    survey: &'a Survey<'a, N>,
    stops: Vec<(usize, u32)>,
}

/// An imagined raid, and how many stops of the course it has passed.
#[derive(Clone, Copy)]
struct Run<const N: usize> {
    state: State<N>,
    passed: usize,
}

impl<'a, const N: usize> Course<'a, N> {
    fn new(survey: &'a Survey<'a, N>, state: &State<N>, budget: &Budget) -> Option<Self> {
        // The limits on states are the planner's own, so that it plays alike under any other.
        let search =
            |aim, most| route::shortest(survey, state, aim, &mut budget.states(most).start());
        let whole = (state.prisoners.count() <= MOST_PRISONERS)
            .then(|| search(Aim::Exit, MOST_STATES).ok());
        let stops = whole.flatten().or_else(|| search(Aim::Errand, u64::MAX).ok())??;
        let mut stops = Vec::from_iter(stops.into_iter().map(|place| (place, 0)));
        for i in (1..stops.len()).rev() {
            let (from, to) = (&survey.places[stops[i - 1].0], &survey.places[stops[i].0]);
            stops[i - 1].1 = stops[i].1 + u32::from(to.direct[from.index]);
        }
        Some(Self { survey, stops })
    }

    /// Plays an action, and returns whether the course goes on.
    fn play(&self, run: &mut Run<N>, action: Action) -> bool {
        let status = run.state.advance(self.survey.grid, action, &mut ());
        let at = self.survey.grid.index(run.state.player.cell());
        run.passed += usize::from(at == self.survey.places[self.stops[run.passed].0].index);
        status == Status::Playing && run.passed < self.stops.len()
    }

    /// Shoots a guard in the line of fire, or else walks on, but not into a guard.
    fn habit(&self, Run { state, passed }: &Run<N>) -> Action {
        if state.reload == 0 && state.aim().1.is_some() {
            return SHOOT;
        }
        let mut ways = self.survey.ways_toward(self.stops[*passed].0, state);
        let is_clear = |&dir: &_| state.guards().all(|g| g.spot != state.player.ahead(dir, 1));
        ways.find(|dir| state.protection > 0 || is_clear(dir)).map_or(WAIT, |dir| dir as Action)
    }

    /// The length of the rest of the course, in steps.
    fn left(&self, Run { state, passed }: &Run<N>) -> u32 {
        let Some(&(place, after)) = self.stops.get(*passed) else { return 0 };
        let places = &self.survey.places;
        let is_shut = |&&(place, _): &&(usize, u32)| {
            matches!(places[place].kind, Kind::Door(_)) && state.doors.has(places[place].index)
        };
        let doors = self.stops[*passed..].iter().filter(is_shut).count() as u32;
        u32::from(places[place].direct[self.survey.grid.index(state.player.cell())]) + after + doors
    }

    /// What an action costs over all the futures, in steps.
    fn cost(&self, now: &Run<N>, first: Action) -> u32 {
        let future = |future| {
            let (mut run, mut action, mut steps) = (*now, first, 1);
            run.state.seed = Rng::derive(now.state.seed, future);
            while self.play(&mut run, action) && steps < HORIZON {
                (action, steps) = (self.habit(&run), steps + 1);
            }
            // Each hit weighs twice as much as the one before.
            let harm = |state: &State<N>| HIT << ((HEALTH - state.health) / DAMAGE);
            steps + self.left(&run) + harm(&run.state) - harm(&now.state)
        };
        (0..FUTURES).map(future).sum()
    }
}

/// The next actions: one near a guard, else as many as can be made before any could be near.
/// `state` has a seed of the planner's own.
pub(crate) fn plan<const N: usize>(
    survey: &Survey<'_, N>,
    state: &State<N>,
    budget: &Budget,
) -> Vec<Action> {
    let Some(course) = Course::new(survey, state, budget) else { return Vec::new() };
    let mut run = Run { state: *state, passed: 0 };
    let nearest = state.guards().map(|guard| guard.spot.distance(state.player)).min();
    if nearest.is_some_and(|distance| distance <= WARY) {
        // Of equally good actions, the first is taken.
        let habit = course.habit(&run);
        let actions = [habit].into_iter().chain((0..=WAIT).filter(|&action| action != habit));
        return Vec::from_iter(actions.min_by_key(|&action| course.cost(&run, action)));
    }
    // The player and a guard close in by two cells a step at most.
    let safe = nearest.map_or(usize::MAX, |distance| (distance - WARY).div_ceil(2).into());
    let mut actions = Vec::new();
    run.state.dismiss_guards();
    while actions.len() < safe {
        let Some(action) = survey.step_toward(course.stops[run.passed].0, &run.state) else {
            break;
        };
        actions.push(action);
        if !course.play(&mut run, action) {
            break;
        }
    }
    actions
}

/// Whether the planner wins a raid within `max_steps`. It is never shown the raid's own seed.
pub(crate) fn rehearse<const N: usize>(
    survey: &Survey<'_, N>,
    start: &State<N>,
    max_steps: u32,
) -> bool {
    let (mut raid, mut guesses) = (*start, Rng::new(!start.seed));
    loop {
        let mut imagined = raid;
        imagined.seed = guesses.next_u64();
        let actions = plan(survey, &imagined, &Budget::default());
        if actions.is_empty() {
            return false;
        }
        for action in actions {
            let status = raid.advance(survey.grid, action, &mut ());
            if status.is_over() || raid.step == max_steps {
                return status == Status::Won;
            }
        }
    }
}
