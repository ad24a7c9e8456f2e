//! The loop that draws a screen and feeds it keys, and that restores the terminal afterwards.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Result, ensure};
use bitgym::gym::Dir;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers, MouseEvent};
use ratatui::crossterm::execute;
use ratatui::layout::Rect;
use ratatui::{DefaultTerminal, Frame};

use super::style::Style;

/// The longest wait for a key before signals and background jobs are checked.
pub(super) const TICK: Duration = Duration::from_millis(50);

/// What fills the terminal until `q`.
pub(crate) trait Screen {
    /// Does the work that is due, and returns the time until the next call is needed.
    fn update(&mut self) -> Result<Duration>;

    fn draw(&self, frame: &mut Frame<'_>, style: Style);

    /// Handles a key. Letters come in lower case.
    fn press(&mut self, key: KeyCode) -> Result<()>;

    /// Whether to report the mouse, which turns the terminal's own text selection off.
    fn wants_mouse(&self) -> bool {
        false
    }

    /// Handles the mouse. `area` is the whole terminal.
    fn mouse(&mut self, _event: MouseEvent, _area: Rect) -> Result<()> {
        Ok(())
    }
}

/// The screen of one game in `play`.
pub(super) trait GameScreen: Screen {
    /// The rules and the keys.
    fn help(&self, style: Style) -> String;

    /// Stops the game's clock, since something is about to cover it.
    fn pause(&mut self) {}

    /// Saves the game, and records it if it is under way.
    fn leave(&mut self) -> Result<()>;
}

/// The direction of an arrow, or of W, A, S or D.
pub(super) fn direction(key: KeyCode) -> Option<Dir> {
    match key {
        KeyCode::Up | KeyCode::Char('w') => Some(Dir::Up),
        KeyCode::Right | KeyCode::Char('d') => Some(Dir::Right),
        KeyCode::Down | KeyCode::Char('s') => Some(Dir::Down),
        KeyCode::Left | KeyCode::Char('a') => Some(Dir::Left),
        _ => None,
    }
}

/// Turns mouse reporting off when it is dropped, which a panic does too.
struct MouseCapture;

impl Drop for MouseCapture {
    fn drop(&mut self) {
        _ = execute!(io::stdout(), event::DisableMouseCapture);
    }
}

/// Fails unless the command runs in a terminal. `instead` suggests what to do without one.
pub(crate) fn require(command: &str, instead: &str) -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "{command} needs a terminal; {instead}"
    );
    Ok(())
}

/// Runs a screen until `q`, Ctrl-C or a signal to stop, and restores the terminal.
pub(crate) fn show(screen: &mut dyn Screen, plain: bool) -> Result<()> {
    let stop = crate::signals::on_signal()?;
    // This also has a panic restore the terminal.
    let mut terminal = ratatui::try_init()?;
    let shown = run(&mut terminal, screen, Style::detect(plain), &stop);
    // Dropping `terminal` prints to stderr if the window has been closed, and that would panic.
    _ = ManuallyDrop::new(terminal).show_cursor();
    let restored = ratatui::try_restore();
    shown.and(restored.map_err(Into::into))
}

/// Reads events on a separate thread, since crossterm never returns once the window has been closed.
fn listen() -> Receiver<io::Result<Event>> {
    let (sender, events) = mpsc::sync_channel(64);
    std::thread::spawn(move || while sender.send(event::read()).is_ok() {});
    events
}

fn run(
    terminal: &mut DefaultTerminal,
    screen: &mut dyn Screen,
    style: Style,
    stop: &AtomicBool,
) -> Result<()> {
    let (mut capture, events) = (None, listen());
    while !stop.load(Ordering::Relaxed) {
        if screen.wants_mouse() != capture.is_some() && capture.take().is_none() {
            capture = execute!(io::stdout(), event::EnableMouseCapture).map(|()| MouseCapture).ok();
        }
        let wait = screen.update()?.min(TICK);
        let area = terminal.draw(|frame| screen.draw(frame, style))?.area;
        match events.recv_timeout(wait).ok().transpose()? {
            Some(Event::Key(key)) if !key.is_release() => {
                let letter = key.code.as_char().map(|c| KeyCode::Char(c.to_ascii_lowercase()));
                match (key.modifiers.contains(KeyModifiers::CONTROL), letter.unwrap_or(key.code)) {
                    (true, KeyCode::Char('c')) | (false, KeyCode::Char('q')) => break,
                    (true, _) => {}
                    (false, code) => screen.press(code)?,
                }
            }
            Some(Event::Mouse(event)) => screen.mouse(event, area)?,
            _ => {}
        }
    }
    Ok(())
}
