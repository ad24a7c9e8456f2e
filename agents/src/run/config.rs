//! What stays the same while a run trains.

use bitgym_gym::{Level, Size, Task};

use super::folder::RunFolder;
use super::info::{self, History};
use super::levels;
use crate::archive::Archive;
use crate::demonstrations::Demonstrations;
use crate::{Result, Settings};

pub(crate) struct RunConfig {
    /// One for each stage of the curriculum.
    pub tasks: Vec<Task>,
    /// The levels that were given to validate on.
    pub validation: Option<Task>,
    pub settings: Settings,
    pub demonstrations: Demonstrations,
    pub history: History,
}

impl RunConfig {
    /// The last stage.
    pub(crate) fn task(&self) -> &Task {
        &self.tasks[self.tasks.len() - 1]
    }

    /// The levels of the demonstrations, if nothing else is learned from and the game has levels.
    pub(crate) fn demonstrated(&self) -> Result<Option<Task>> {
        let task = self.task();
        let Self { settings, demonstrations, .. } = self;
        if settings.corrections || demonstrations.is_empty() || task.spec().par_kind.is_none() {
            return Ok(None);
        }
        let levels = self.demonstrations.levels()?;
        let sizes = levels.iter().map(Level::size).chain(task.options().parse("size"));
        let game = task.to_builder().option("size", Size::around(sizes));
        Ok(Some(game.option("num_levels", u32::MAX).levels(levels).build()?))
    }

    /// Stores what a resume needs to rebuild it. The demonstrations have a file of their own.
    pub(crate) fn save(&self, folder: &RunFolder, archive: &mut Archive) -> Result<()> {
        archive.put_section("folder", &info::canonical_name(folder.path()));
        archive.put_section("stages", &Vec::from_iter(self.tasks.iter().map(Task::options)));
        levels::write(archive, levels::TRAINING, self.task())?;
        if let Some(task) = &self.validation {
            archive.put_section("validation_options", task.options());
            levels::write(archive, levels::VALIDATION, task)?;
        }
        archive.put_section("settings", &self.settings);
        archive.put_section("history", &self.history);
        archive.put_section("has_demonstrations", &!self.demonstrations.is_empty());
        Ok(())
    }
}
