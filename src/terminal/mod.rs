//! The full-screen terminal that `play` and `watch` share.

mod page;
mod style;

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::{DefaultTerminal, Frame};
use signal_hook::consts::TERM_SIGNALS;

pub(crate) use self::page::Page;
pub(crate) use self::style::Style;

/// The longest wait for a key before signals and other threads are looked at.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// What fills the terminal until `q`.
pub(crate) trait Screen {
    /// Does what is due, and returns how long it is until more will be.
    fn pass_time(&mut self) -> Result<Duration>;

    fn draw(&self, frame: &mut Frame<'_>, style: Style);

    /// Letters come in lower case.
    fn press(&mut self, key: KeyCode) -> Result<()>;
}

/// `instead` is what to do without one.
pub(crate) fn require(command: &str, instead: &str) -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "{command} needs a terminal; {instead}"
    );
    Ok(())
}

/// Runs a screen until `q`, Ctrl-C or a signal to stop, and restores the terminal.
pub(crate) fn show(screen: &mut dyn Screen, plain: bool) -> Result<()> {
    let stop = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    // This also has a panic restore the terminal.
    let mut terminal = ratatui::try_init()?;
    let shown = run(&mut terminal, screen, Style::detect(plain), &stop);
    let restored = ratatui::try_restore();
    shown.and(restored.map_err(Into::into))
}

fn run(
    terminal: &mut DefaultTerminal,
    screen: &mut dyn Screen,
    style: Style,
    stop: &AtomicBool,
) -> Result<()> {
    while !stop.load(Ordering::Relaxed) {
        let wait = screen.pass_time()?.min(TICK);
        terminal.draw(|frame| screen.draw(frame, style))?;
        if event::poll(wait)?
            && let Event::Key(key) = event::read()?
            && !key.is_release()
        {
            let letter = key.code.as_char().map(|c| KeyCode::Char(c.to_ascii_lowercase()));
            match (key.modifiers.contains(KeyModifiers::CONTROL), letter.unwrap_or(key.code)) {
                (true, KeyCode::Char('c')) | (false, KeyCode::Char('q')) => break,
                (true, _) => {}
                (false, code) => screen.press(code)?,
            }
        }
    }
    Ok(())
}
