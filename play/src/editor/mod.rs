//! The level editor of any game that declares a [`Palette`].

mod draft;
mod finding;
#[cfg(test)]
mod tests;

use bitgym_gym::{Cell, Error, Level, Palette, Result, Rng, Size, TaskBuilder, text};
use serde::{Deserialize, Serialize};

use self::draft::{Draft, SavedDraft};
use self::finding::Fault;
use crate::job::{EpisodeLog, Job, SolverAnswer, Work};
use crate::mailbox::{Pending, take_answer};
use crate::messages::Translator;
use crate::platform::fresh_seed;
use crate::player::Player;
use crate::request::{GameRequest, SaveSlot, builtin_levels};

/// The mode in the name of a draft's save.
pub(crate) const DRAFT: &str = "edit";
const MOST_UNDOS: usize = 200;
/// So many earlier drafts are saved too, so that opening a link to a level loses no work.
const SAVED_UNDOS: usize = 5;

/// What a person does in the editor.
#[derive(Debug, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(crate) enum Change {
    /// Without a brush it erases. The later parts of a stroke are undone together with its first.
    Paint {
        cells: Vec<[usize; 2]>,
        brush: Option<(usize, u8)>,
        goes_on: bool,
    },
    Resize {
        width: usize,
        height: usize,
    },
    Number {
        index: usize,
        value: u8,
    },
    Undo,
    Redo,
    Clear,
    /// Starts from a level of the campaign.
    Builtin {
        index: usize,
    },
    /// Starts from a random level of one of the menu's modes.
    Random {
        mode: String,
    },
    /// Starts from a level file, or from the first level in it.
    File {
        text: String,
    },
}

#[derive(Serialize, Deserialize)]
struct SavedDrafts {
    /// The current one is last.
    drafts: Vec<SavedDraft>,
}

pub(crate) struct Editor {
    pub game: TaskBuilder,
    pub palette: Palette,
    pub draft: Draft,
    pub undos: Vec<Draft>,
    pub redos: Vec<Draft>,
    /// The draft as it was last read or written here.
    last_saved: Option<Draft>,
    /// Whether the stroke that is under way has changed the draft yet.
    is_in_stroke: bool,
    /// The level that the draft was started from. It may hold more than a palette can draw.
    original: Option<(Draft, Level)>,
    level: Result<Level, Fault>,
    search: Option<Pending<SolverAnswer>>,
    answer: Option<SolverAnswer>,
    player: Player,
    translator: Translator,
}

fn saved_drafts(game: &TaskBuilder, palette: &Palette, player: &Player) -> Vec<Draft> {
    let saved = player.saves().load::<SavedDrafts>(&SaveSlot::name(game.spec(), DRAFT));
    saved.iter().flat_map(|it| &it.drafts).filter_map(|it| Draft::from_saved(palette, it)).collect()
}

impl Editor {
    /// Opens the person's saved draft, and then `level` if there is one.
    pub(crate) fn open(game: TaskBuilder, level: Option<Level>, player: Player) -> Result<Self> {
        let lack = || Error::Invalid(format!("{} has no level editor", game.spec().id));
        let palette = game.definition().palette().ok_or_else(lack)?;
        let mut undos = saved_drafts(&game, &palette, &player);
        let mut editor = Self {
            last_saved: undos.last().cloned(),
            draft: undos.pop().unwrap_or_else(|| Draft::new(&palette)),
            undos,
            redos: Vec::new(),
            is_in_stroke: false,
            original: None,
            level: Err(Fault::Missing("")),
            search: None,
            answer: None,
            translator: Translator::new(&game.definition().guide()),
            game,
            palette,
            player,
        };
        match level {
            Some(level) => editor.start_from(level)?,
            None => editor.check()?,
        }
        Ok(editor)
    }

    pub(crate) fn translate(&self, text: &str) -> String {
        self.translator.translate(self.player.language(), text)
    }

    /// The level, if the draft is one that can be played.
    pub(crate) fn level(&self) -> Option<&Level> {
        self.level.as_ref().ok()
    }

    /// Takes in the solver's answer, and returns whether that is still to come.
    pub(crate) fn poll(&mut self) -> bool {
        if let Some(answer) = take_answer(&mut self.search) {
            self.answer = answer.ok();
        }
        self.search.is_some()
    }

    /// A value that is out of range changes nothing.
    pub(crate) fn change(&mut self, change: Change) -> Result<()> {
        // A stale page shows what has been drawn elsewhere, and its own draft is one undo away.
        let saved = saved_drafts(&self.game, &self.palette, &self.player).pop();
        if let Some(newer) =
            saved.filter(|it| Some(it) != self.last_saved.as_ref() && *it != self.draft)
        {
            self.player.saves().notify("drawn_on", "");
            self.is_in_stroke = false;
            return self.replace(newer);
        }
        let (palette, mut new) = (&self.palette, self.draft.clone());
        let joins = std::mem::take(&mut self.is_in_stroke);
        match change {
            Change::Paint { cells, brush, goes_on } => {
                let with = |(index, value): (usize, u8)| {
                    let brush = palette.brushes.get(index)?;
                    (1..=brush.values.len()).contains(&value.into()).then_some((brush, value))
                };
                let Some(with) = brush.map_or(Some(None), |it| with(it).map(Some)) else {
                    return Ok(());
                };
                let Size { width, height } = new.size();
                let cells = cells.into_iter().filter(|&[x, y]| x < width && y < height);
                cells.for_each(|[x, y]| new.paint(palette, Cell::new(x, y), with));
                self.is_in_stroke = goes_on && joins || new != self.draft;
                if goes_on && joins && new != self.draft {
                    self.draft = new;
                    return self.after_change();
                }
            }
            Change::Resize { width, height } if Size::new(width, height).is_valid() => {
                new = new.resized(palette, Size::new(width, height));
            }
            Change::Resize { .. } => {}
            Change::Number { index, value } => {
                let number = palette.numbers.get(index).filter(|it| it.range.contains(&value));
                number.into_iter().for_each(|number| new.fill(number.plane, value));
            }
            Change::Clear => new = Draft::new(palette),
            Change::Undo | Change::Redo => {
                let (from, to) = match change {
                    Change::Undo => (&mut self.undos, &mut self.redos),
                    _ => (&mut self.redos, &mut self.undos),
                };
                let Some(other) = from.pop() else { return Ok(()) };
                to.push(std::mem::replace(&mut self.draft, other));
                return self.after_change();
            }
            Change::Builtin { index } => {
                let level = builtin_levels(&self.game)?.into_iter().nth(index);
                return level.map_or(Ok(()), |level| self.start_from(level));
            }
            Change::Random { mode } => {
                // The daily challenge's pool would give its level away.
                let mode = if mode == "daily" { "" } else { &mode };
                let platform = self.player.platform.as_ref();
                let request = GameRequest::from_menu(platform, self.game.spec().id, mode)?;
                let index = Rng::new(fresh_seed(platform)).below(request.task().num_levels());
                return self.start_from(request.task().level(index)?);
            }
            Change::File { text } => {
                let (definition, language) = (self.game.definition(), self.player.language());
                let first = |text: String| {
                    definition
                        .read_collection(&text)
                        .into_iter()
                        .next()
                        .map(|it| it.level)
                        .transpose()
                };
                let refusal =
                    |cause| Error::Invalid(language.format("cannot_open", &[("detail", &cause)]));
                let level = text::accept(&text).and_then(first).map_err(refusal)?;
                return level.map_or(Ok(()), |level| self.start_from(level));
            }
        }
        self.replace(new)
    }

    fn start_from(&mut self, level: Level) -> Result<()> {
        let first_part = self.game.definition().parts(&level).and_then(|it| it.into_iter().next());
        let level = first_part.unwrap_or(level).with_name("").with_par(None);
        let draft = Draft::of(&self.palette, &level)?;
        self.original = Some((draft.clone(), level));
        if draft == self.draft { self.check() } else { self.replace(draft) }
    }

    fn replace(&mut self, new: Draft) -> Result<()> {
        if new == self.draft {
            return Ok(());
        }
        self.undos.drain(..self.undos.len().saturating_sub(MOST_UNDOS - 1));
        self.undos.push(std::mem::replace(&mut self.draft, new));
        self.redos.clear();
        self.after_change()
    }

    fn after_change(&mut self) -> Result<()> {
        self.last_saved = Some(self.draft.clone());
        let earlier = &self.undos[self.undos.len().saturating_sub(SAVED_UNDOS)..];
        let drafts = earlier.iter().chain([&self.draft]).map(Draft::to_saved).collect();
        self.player.saves().save(&SaveSlot::name(self.game.spec(), DRAFT), &SavedDrafts { drafts });
        self.check()
    }

    /// Finds what is wrong with the draft, or else sets the solver to work on it.
    fn check(&mut self) -> Result<()> {
        (self.level, self.search, self.answer) = (self.to_level(), None, None);
        if let Ok(level) = &self.level {
            let env = self.game.clone().levels(vec![level.clone()]).build()?.env(0);
            let job = Job(Work::Solve(EpisodeLog::of(env.as_ref(), &[])?));
            self.search = Some(Pending::start(self.player.platform.as_ref(), job));
        }
        Ok(())
    }

    fn to_level(&self) -> Result<Level, Fault> {
        for brush in self.palette.brushes.iter().rev() {
            let cells = self.draft.things(brush.plane).map(|(cell, _)| cell);
            Fault::in_count(brush, cells.collect()).map_or(Ok(()), Err)?;
        }
        let other = |error: Error| Fault::Other(error.to_string(), Vec::new());
        let level = match &self.original {
            Some((draft, level)) if *draft == self.draft => level.clone(),
            _ => self.palette.form.to_level(self.draft.0.view()).map_err(other)?,
        };
        match self.game.definition().prove(&level).map_err(other)?.rejection {
            Some(rejection) => Err(Fault::Other(rejection.reason, rejection.cut_off)),
            None => Ok(level),
        }
    }
}
