//! What Spark looks like.

pub(crate) mod looks;

use bitgym_gym::scene::Scene;
use bitgym_gym::{Bits, Cell, Grid, Size};

use self::looks::*;
use crate::board::{RECIPES, SparkKind, TICKS_PER_SECOND};
use crate::circuit::Circuit;
use crate::rules::BoardEnd;
use crate::run::{LoadedBoard, State};
use crate::state::FULL_CHARGE;

/// How many ticks a board's title stays on the screen.
const ANNOUNCEMENT: u16 = 3 * TICKS_PER_SECOND;

pub(crate) fn draw<const N: usize>(
    grid: &Grid<N>,
    boards: &[LoadedBoard<N>],
    state: &State<N>,
    is_run: bool,
) -> Scene {
    let (LoadedBoard { circuit, board, .. }, play) = (state.current_board(boards), &state.play);
    // The boards of a run differ in size, and each lies in the middle of the same scene.
    let (size, own) = (Size::around(boards.iter().map(|c| c.board.size)), board.size);
    let place = |index| {
        let Cell { x, y } = grid.cell(index);
        Cell::new(x + (size.width - own.width) / 2, y + (size.height - own.height) / 2)
    };
    let places = |cells: Bits<N>| cells.indices().map(place);
    let inside = grid.rectangle(Cell::new(0, 0), own);

    let mut scene = Scene::new(size, BENCH);
    scene.add(&TRACE, places(inside - circuit.walls));
    scene.add(&WALL, places(inside & circuit.walls));
    scene.add(&START, [place(circuit.home.index())]);
    DIODES.iter().zip(circuit.diodes).for_each(|(look, cells)| scene.add(look, places(cells)));
    for (pair, number) in board.vias.into_iter().zip(1..) {
        places(pair).for_each(|cell| scene.add_labelled(&VIA, cell, number));
    }
    scene.add(&CAPACITOR, places(play.capacitors));
    scene.add(&DROP, places(play.drops));
    scene.add(&PARTICLE, places(play.particles));
    for (looks, cells) in SWITCHES.iter().zip(play.slants(circuit, play.phase)) {
        for at in cells.indices() {
            scene.add(&looks[usize::from(play.breaks.heat_at(at))], [place(at)]);
        }
    }
    for number in circuit.numbers() {
        let (pose, way) = (play.sparks[number], play.sparks[number].heading as usize);
        let look = match circuit.kinds[number] {
            SparkKind::Drone => &DRONES[way],
            SparkKind::Hunter => &HUNTER,
            SparkKind::Arc => &ARCS[way],
            SparkKind::Gold => &GOLD[way],
        };
        scene.add(look, [place(pose.index())]);
    }
    let player = if play.invisible || play.safe_ticks > 0 { &INVISIBLE } else { &PLAYER };
    let is_burnt = state.lives == 0 && state.ending == Some(BoardEnd::Hit);
    let focus = place(play.player.index());
    scene.add(if is_burnt { &BURNT } else { &player[play.player.heading as usize] }, [focus]);

    (scene.readouts, scene.message) = (readouts(circuit, state, is_run), message(circuit, state));
    scene.pace = Some(f32::from(play.step_ticks()) / f32::from(TICKS_PER_SECOND));
    scene.focus = Some(focus);
    scene
}

fn readouts<const N: usize>(
    circuit: &Circuit<N>,
    State { play, board, lives, .. }: &State<N>,
    is_run: bool,
) -> Vec<(&'static str, String)> {
    let seconds = f32::from(circuit.ticks - play.elapsed) / f32::from(TICKS_PER_SECOND);
    let charge = 100 * u32::from(play.charge) / u32::from(FULL_CHARGE);
    let all = [
        (is_run, "stage", (board + 1).to_string()),
        (is_run, "lives", lives.to_string()),
        (true, "time", format!("{seconds:.1}")),
        (true, "speed", ["slow", "normal", "fast"][usize::from(play.speed)].to_owned()),
        (!circuit.is_chase, "chain", play.chain.to_string()),
        (circuit.is_hostile(), "inviso", format!("{charge}%")),
        (circuit.is_hostile(), "teleports", play.teleports.to_string()),
        (true, "score", play.score.to_string()),
    ];
    all.into_iter().filter(|(shown, ..)| *shown).map(|(_, name, value)| (name, value)).collect()
}

fn message<const N: usize>(circuit: &Circuit<N>, state: &State<N>) -> Option<String> {
    let (play, settings) = (&state.play, circuit.settings);
    let is_last_step = play.elapsed > 0 || state.lives == 0;
    Some(match state.ending {
        Some(BoardEnd::Hit) if state.lives == 0 => "a hostile spark hit yours".into(),
        Some(BoardEnd::TimeUp) if is_last_step => "the clock ran out".into(),
        _ if play.safe_ticks > 0 => "Hit! Nothing can hurt you for two seconds.".into(),
        _ if play.elapsed >= ANNOUNCEMENT => return None,
        _ if circuit.is_chase => "Catch the gold spark!".into(),
        _ if settings.bonus => "Bonus stage: no life is at stake.".into(),
        _ => RECIPES[usize::from(settings.recipe?)].to_uppercase().replace('_', " "),
    })
}
