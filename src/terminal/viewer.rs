//! The keys and the clock of `watch`.

use std::time::{Duration, Instant};

use anyhow::Result;
use bitgym::Status;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;

use super::page::Page;
use super::screen::{Screen, TICK};
use super::style::Style;
use super::timeline::Timeline;

const SPEEDS: [f32; 9] = [0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 64.0];
const NORMAL_SPEED: usize = 3;
/// The seconds of a step in a game that has no pace of its own.
const DEFAULT_PACE: f32 = 0.2;
/// How long an episode's first and last frames stay.
const END_PAUSE: Duration = Duration::from_millis(1200);
const KEYS: &str =
    "q quit  space pause  left/right step  0-9 [ ] seek  f mistake  up/down speed  n/b episode";

/// Gives the episode with an index, or `None` after the last one.
pub(crate) type Playlist = Box<dyn FnMut(u64) -> Result<Option<Timeline>>>;

pub(crate) struct Viewer {
    playlist: Playlist,
    index: u64,
    timeline: Timeline,
    /// An index of `SPEEDS`.
    speed: usize,
    /// When the next step is due, unless it is paused.
    due: Option<Instant>,
    notice: Option<String>,
}

impl Viewer {
    pub(crate) fn new(playlist: Playlist, timeline: Timeline) -> Self {
        let due = Some(Instant::now() + END_PAUSE / 2);
        Self { playlist, index: 0, timeline, speed: NORMAL_SPEED, due, notice: None }
    }

    /// Goes to an episode. If that fails, it stays on this one with a notice, and returns false.
    fn open(&mut self, index: Option<u64>) -> bool {
        match index.map(|index| (index, (self.playlist)(index))) {
            Some((index, Ok(Some(timeline)))) => (self.index, self.timeline) = (index, timeline),
            Some((_, Err(error))) => self.notice = Some(format!("{error:#}")),
            Some(_) => self.notice = Some("That was the last episode.".into()),
            None => self.notice = Some("This is the first episode.".into()),
        }
        self.due = self.due.map(|_| Instant::now() + (END_PAUSE / 2).div_f32(SPEEDS[self.speed]));
        self.notice.is_none()
    }

    fn pause_at(&mut self, step: usize) -> Result<()> {
        self.due = None;
        self.timeline.seek(step)
    }

    fn status_line(&self, message: Option<String>) -> String {
        let env = self.timeline.env();
        let verdict = match (env.episode().status, env.episode().excess()) {
            (Status::Won, Some(0)) => "Won at par.".to_owned(),
            (Status::Won, Some(over)) => format!("Won, {over:+} to par."),
            (Status::Won, None) => "Won.".into(),
            (Status::Lost, _) => message.map_or("Lost.".into(), |why| format!("Lost: {why}.")),
            (Status::Truncated, _) => "Out of time.".into(),
            _ if self.timeline.is_at_end() => "Unfinished.".into(),
            _ => {
                let action = self.timeline.last_action().map(|a| env.task().spec().action_name(a));
                message.or(action.map(|name| format!("Action: {name}."))).unwrap_or_default()
            }
        };
        // The diagnosis shows at the end, and just before and after the mistake.
        let is_near = self
            .mistake_step()
            .is_some_and(|step| (step - 1..=step).contains(&self.timeline.step()));
        let diagnosis = self.timeline.diagnosis().filter(|_| is_near || self.timeline.is_at_end());
        let diagnosis = diagnosis.map(|it| it.describe(env.task().spec()));
        let verdict =
            Some(verdict).filter(|it| !it.is_empty() && (!is_near || self.timeline.is_at_end()));
        Vec::from_iter([verdict, diagnosis, self.notice.clone()].into_iter().flatten()).join(" ")
    }

    fn mistake_step(&self) -> Option<usize> {
        Some(self.timeline.diagnosis()?.mistake?.step as usize)
    }

    fn progress_bar(&self, width: usize) -> String {
        let (step, len) = (self.timeline.step(), self.timeline.len());
        let state = if self.due.is_some() { "playing" } else { "paused " };
        let done = (width * step).checked_div(len).unwrap_or(0);
        let (more, speed) = (if self.timeline.is_live() { "+" } else { "" }, SPEEDS[self.speed]);
        let mark = self.mistake_step().map(|mistake| (width * (mistake - 1)) / len);
        let bar = String::from_iter((0..width).map(|at| match at {
            _ if Some(at) == mark => '!',
            _ if at < done => '=',
            _ => ' ',
        }));
        format!("{state} [{bar}] {step}/{len}{more}  x{speed}")
    }
}

impl Screen for Viewer {
    fn update(&mut self) -> Result<Duration> {
        self.timeline.diagnose();
        let (Some(due), now) = (self.due, Instant::now()) else { return Ok(TICK) };
        if due > now {
            return Ok(due - now);
        }
        if self.timeline.is_at_end() {
            self.notice = None;
            if !self.open(Some(self.index + 1)) {
                self.due = None;
            }
            return Ok(Duration::ZERO);
        }
        let pace = self.timeline.env().scene().pace.unwrap_or(DEFAULT_PACE) / SPEEDS[self.speed];
        // At speeds faster than a terminal can draw, each frame advances several steps.
        let steps = (0.02 / pace).ceil().max(1.0);
        self.timeline.seek(self.timeline.step() + steps as usize)?;
        let hold = END_PAUSE.div_f32(SPEEDS[self.speed].sqrt());
        let wait =
            if self.timeline.is_at_end() { hold } else { Duration::from_secs_f32(pace * steps) };
        self.due = Some(now + wait);
        Ok(wait)
    }

    fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        let (scene, episode) = (self.timeline.env().scene(), self.timeline.env().episode());
        let par = episode.par.map(|par| ("par", par.to_string()));
        let readouts = [("step", episode.length.to_string())].into_iter().chain(par);
        let readouts = readouts.chain(scene.readouts.clone());
        let page = Page {
            title: self.timeline.title.clone(),
            readouts: readouts.map(|(name, value)| format!("{name} {value}")).collect(),
            message: self.status_line(scene.message.clone()),
            progress_bar: self
                .progress_bar(usize::from(frame.area().width).saturating_sub(32).min(60)),
            keys: KEYS,
            reply: self.timeline.reply(),
            scene,
        };
        page.draw(frame, style);
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        let (step, len) = (self.timeline.step(), self.timeline.len());
        self.notice = None;
        match key {
            KeyCode::Left | KeyCode::Char(',') => self.pause_at(step.saturating_sub(1))?,
            KeyCode::Right | KeyCode::Char('.') => self.pause_at(step + 1)?,
            KeyCode::Char('[') | KeyCode::PageUp => self.pause_at(step.saturating_sub(10))?,
            KeyCode::Char(']') | KeyCode::PageDown => self.pause_at(step + 10)?,
            KeyCode::Char(digit @ '0'..='9') => {
                self.pause_at(len * (digit as usize - '0' as usize) / 10)?;
            }
            KeyCode::Char('f') => match self.mistake_step() {
                Some(mistake) => self.pause_at(mistake - 1)?,
                None => self.notice = Some("No mistake is marked.".into()),
            },
            KeyCode::Home => self.pause_at(0)?,
            KeyCode::End => self.pause_at(len + 10_000)?,
            KeyCode::Char(' ' | 'p') if self.due.is_some() => self.due = None,
            KeyCode::Char(' ' | 'p') => {
                self.due = Some(Instant::now());
                if self.timeline.is_at_end() {
                    self.timeline.seek(0)?;
                }
            }
            KeyCode::Up | KeyCode::Char('+' | '=') => {
                self.speed = (self.speed + 1).min(SPEEDS.len() - 1)
            }
            KeyCode::Down | KeyCode::Char('-') => self.speed = self.speed.saturating_sub(1),
            KeyCode::Char('n') => _ = self.open(Some(self.index + 1)),
            KeyCode::Char('b') => _ = self.open(self.index.checked_sub(1)),
            _ => {}
        }
        Ok(())
    }
}
