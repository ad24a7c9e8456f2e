//! Human play in the terminal.

mod live;
mod pads;
mod session;
mod turns;
mod view;

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail, ensure};
use bitgym::gym::{Dir, Spec};
use bitgym::{Task, TaskBuilder};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use signal_hook::consts::TERM_SIGNALS;

use self::live::Live;
use self::session::Session;
use self::turns::Turns;
use self::view::Style;
use crate::cli::Play;
use crate::commands::hashed;
use crate::output::Exit;

/// The longest wait for a key before signals and the solver are looked at.
const TICK: Duration = Duration::from_millis(50);

/// How keys and the clock drive a game.
trait Controls {
    /// The line at the bottom of the screen.
    fn keys(&self) -> &'static str;

    /// Letters come in lower case.
    fn press(&mut self, session: &mut Session, key: KeyCode) -> Result<()>;

    /// Plays what is due, and returns how long it is until more will be.
    fn pass_time(&mut self, _session: &mut Session) -> Result<Duration> {
        Ok(TICK)
    }

    /// What to tell the player now.
    fn remark(&self, session: &Session) -> Option<String>;
}

fn controls(spec: &Spec) -> Result<Box<dyn Controls>> {
    Ok(match spec.name() {
        "Lava" => Box::new(Turns),
        "Castle" => Box::new(Live::<pads::Raid>::default()),
        "Spark" => Box::new(Live::<pads::Button>::default()),
        _ => bail!("{} cannot be played in the terminal", spec.id),
    })
}

/// The direction of an arrow, or of W, A, S or D.
fn direction(key: KeyCode) -> Option<Dir> {
    match key {
        KeyCode::Up | KeyCode::Char('w') => Some(Dir::Up),
        KeyCode::Right | KeyCode::Char('d') => Some(Dir::Right),
        KeyCode::Down | KeyCode::Char('s') => Some(Dir::Down),
        KeyCode::Left | KeyCode::Char('a') => Some(Dir::Left),
        _ => None,
    }
}

pub(crate) fn run(args: Play) -> Result<Exit> {
    let task = task(&args)?;
    let mut controls = controls(task.spec())?;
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
    let played =
        play(&mut terminal, &mut session, controls.as_mut(), Style::detect(args.plain), &stop);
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
    let pool = |game: &TaskBuilder| game.generator().ok().map(|(pool, _)| pool.name().to_owned());
    let chosen = !args.levels.places.is_empty()
        || pool(&game) != pool(&bitgym::registry().task(game.spec().id)?)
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
    controls: &mut dyn Controls,
    style: Style,
    stop: &AtomicBool,
) -> Result<()> {
    while !stop.load(Ordering::Relaxed) {
        session.hear_solver();
        let wait = controls.pass_time(session)?.min(TICK);
        terminal.draw(|frame| view::draw(frame, session, controls, style))?;
        if event::poll(wait)?
            && let Event::Key(key) = event::read()?
            && !key.is_release()
        {
            let letter = key.code.as_char().map(|c| KeyCode::Char(c.to_ascii_lowercase()));
            match (key.modifiers.contains(KeyModifiers::CONTROL), letter.unwrap_or(key.code)) {
                (true, KeyCode::Char('c')) | (false, KeyCode::Char('q')) => break,
                (true, _) => {}
                (false, code) => controls.press(session, code)?,
            }
        }
    }
    Ok(())
}
