//! Human play in the terminal.

mod live;
mod pads;
mod session;
mod turns;

use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use bitgym::gym::{Dir, Spec};
use bitgym::replay::{About, Class};
use bitgym::{Task, TaskBuilder};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;

use self::live::Live;
use self::session::Session;
use self::turns::Turns;
use crate::cli::Play;
use crate::commands::hashed;
use crate::commands::recording::Pace;
use crate::output::Exit;
use crate::terminal::{self, Page, Screen, Style, TICK};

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
    let controls = controls(task.spec())?;
    terminal::require("play", "`bitgym trace` plays a list of actions without one")?;
    let clock = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let about = args.recording.label(About::new("person").class(Class::Person));
    let seed = hashed(args.seed.unwrap_or_else(clock));
    let session = Session::new(task, seed, args.recording.open(Pace::AtEnd)?, about)?;
    let mut game = Game { session, controls };
    let played = terminal::show(&mut game, args.plain);
    game.session.close()?;
    played.map(|()| Exit::Yes)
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

struct Game {
    session: Session,
    controls: Box<dyn Controls>,
}

impl Screen for Game {
    fn pass_time(&mut self) -> Result<Duration> {
        self.session.hear_solver();
        self.controls.pass_time(&mut self.session)
    }

    fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        let (session, env) = (&self.session, self.session.env());
        let (game, level, episode) =
            (env.task().spec().name(), session.level_name(), env.episode());
        let par = session.par().map(|par| ("par", par.to_string()));
        let page = Page {
            title: format!(
                "{game}: {level} ({} of {})",
                episode.level + 1,
                env.task().num_levels()
            ),
            readouts: [("moves", episode.length.to_string())].into_iter().chain(par).collect(),
            scene: env.scene(),
            remark: self.controls.remark(session).unwrap_or_default(),
            bar: String::new(),
            keys: self.controls.keys(),
        };
        page.draw(frame, style);
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        self.controls.press(&mut self.session, key)
    }
}
