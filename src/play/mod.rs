//! Human play in the terminal, for games of four moves.

mod session;
mod view;

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use bitgym::Task;
use bitgym::gym::{Dir, Spec};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use signal_hook::consts::TERM_SIGNALS;

use self::session::Session;
use self::view::Style;
use crate::cli::Play;
use crate::commands::hashed;
use crate::output::Exit;

/// How long a wait for a key lasts before signals and the solver are looked at.
const TICK: Duration = Duration::from_millis(50);

pub(crate) fn run(args: Play) -> Result<Exit> {
    let task = task(&args)?;
    let (spec, moves) = (task.spec(), ["up", "right", "down", "left"]);
    ensure!(spec.action_names == moves, "{} cannot be played in the terminal", spec.id);
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "play needs a terminal; `bitgym trace` plays a list of actions without one"
    );
    let clock = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let mut session =
        Session::new(task, hashed(args.seed.unwrap_or_else(clock)), args.recording.open()?)?;

    let stop = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    // This also has a panic restore the terminal.
    let mut terminal = ratatui::try_init()?;
    let played = play(&mut terminal, &mut session, Style::detect(args.plain), &stop);
    let restored = ratatui::try_restore();
    session.close()?;
    played?;
    restored?;
    Ok(Exit::Yes)
}

/// The levels that were asked for; else the pool, if an option picks one; else the built-in ones.
fn task(args: &Play) -> Result<Task> {
    let game = args.env.game_with(&[("max_steps", &Spec::MAX_STEPS.to_string())])?;
    let builtin = game.definition().builtin_levels();
    let options = &game.spec().options;
    let picks_pool =
        |key: &str| options.iter().any(|o| o.picks_pool && o.name.eq_ignore_ascii_case(key));
    let chosen = !args.levels.places.is_empty()
        || args.env.options.pairs.iter().any(|(key, _)| picks_pool(key));
    if chosen || args.seed.is_some() || builtin.is_empty() {
        return Ok(args.levels.apply(game)?.build()?);
    }
    let levels = builtin.iter().map(|level| game.builtin_level(level)).collect::<Result<_, _>>()?;
    Ok(game.levels(levels).build()?)
}

fn play(
    terminal: &mut DefaultTerminal,
    session: &mut Session,
    style: Style,
    stop: &AtomicBool,
) -> Result<()> {
    while !stop.load(Ordering::Relaxed) {
        session.hear_solver();
        terminal.draw(|frame| view::draw(frame, session, style))?;
        if event::poll(TICK)?
            && let Event::Key(key) = event::read()?
            && !key.is_release()
            && !press(session, key)?
        {
            break;
        }
    }
    Ok(())
}

/// Returns false if the key quits.
fn press(session: &mut Session, key: KeyEvent) -> Result<bool> {
    let code = key.code.as_char().map_or(key.code, |c| KeyCode::Char(c.to_ascii_lowercase()));
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return Ok(code != KeyCode::Char('c'));
    }
    match code {
        KeyCode::Char('q') => return Ok(false),
        KeyCode::Up | KeyCode::Char('w') => session.walk(Dir::Up)?,
        KeyCode::Right | KeyCode::Char('d') => session.walk(Dir::Right)?,
        KeyCode::Down | KeyCode::Char('s') => session.walk(Dir::Down)?,
        KeyCode::Left | KeyCode::Char('a') => session.walk(Dir::Left)?,
        KeyCode::Char('u') => session.undo()?,
        KeyCode::Char('y') => session.redo()?,
        KeyCode::Char('r') => session.turn_page(0)?,
        KeyCode::Char('n') => session.turn_page(1)?,
        KeyCode::Char('p') => session.turn_page(-1)?,
        KeyCode::Char('h') => session.ask_hint(),
        _ => {}
    }
    Ok(true)
}
