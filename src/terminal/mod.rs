//! The full-screen terminal that `play` and `watch` share.

mod page;
mod style;

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Result, ensure};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers, MouseEvent};
use ratatui::crossterm::execute;
use ratatui::layout::Rect;
use ratatui::{DefaultTerminal, Frame};

pub(crate) use self::page::{Page, dialog};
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

    /// While it does, the terminal cannot select text.
    fn wants_mouse(&self) -> bool {
        false
    }

    /// `area` is the whole terminal.
    fn point(&mut self, _event: MouseEvent, _area: Rect) -> Result<()> {
        Ok(())
    }
}

/// Has the terminal report the mouse until it is dropped, as it is in a panic too.
struct MouseCapture;

impl Drop for MouseCapture {
    fn drop(&mut self) {
        _ = execute!(io::stdout(), event::DisableMouseCapture);
    }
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
    let stop = crate::signals::on_signal()?;
    // This also has a panic restore the terminal.
    let mut terminal = ratatui::try_init()?;
    let shown = run(&mut terminal, screen, Style::detect(plain), &stop);
    // Dropping it would panic if the window has been closed, since it then reports on stderr.
    _ = ManuallyDrop::new(terminal).show_cursor();
    let restored = ratatui::try_restore();
    shown.and(restored.map_err(Into::into))
}

/// Reads on a thread of its own, since crossterm never returns once the window has been closed.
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
        let wait = screen.pass_time()?.min(TICK);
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
            Some(Event::Mouse(event)) => screen.point(event, area)?,
            _ => {}
        }
    }
    Ok(())
}
