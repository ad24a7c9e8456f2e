//! The agents of a report whose episodes come from replay files.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use bitgym::Task;
use bitgym::agents::Algo;
use bitgym::replay::{Error, Reader, Replay, Setup};

use super::columns::{Columns, Played, pool_of};
use super::rows::Entry;
use crate::commands::{chooses_levels, cores, replay};
use crate::output::{count, note, printable_path};

/// What the files say of one run.
pub(super) struct Recorded {
    pub run: Option<String>,
    /// The setup of its first episode.
    pub setup: Setup,
    pub files: Vec<PathBuf>,
}

pub(super) fn is_recording(path: &Path) -> bool {
    let is_named_so = crate::files::ending(path) == "bgr";
    is_named_so || path.is_file() && !matches!(Reader::open(path), Err(Error::NotAReplay))
}

/// Verifies a file, and adds each run in it. One that is known from another file is completed, if
/// the two have different levels.
pub(super) fn add(file: &Path, columns: &Columns, entries: &mut Vec<Entry>) -> Result<()> {
    let in_file = |error: Error| replay::in_file(error.into(), file);
    replay::open(file)?.verify_on(cores(), &bitgym::registry()).map_err(in_file)?;
    let (sorter, mut found, mut places) = (Sorter::new(columns)?, Vec::new(), HashMap::new());
    let (mut all, mut taken, mut stray) = (0, 0, None);
    for replay in replay::open(file)?.episodes() {
        let replay = replay.map_err(in_file)?;
        all += 1;
        let Some((column, par)) = sorter.column(&replay) else {
            stray.get_or_insert(replay.setup);
            continue;
        };
        let key = (replay.setup.player.clone(), identity(&replay.setup), method(&replay));
        let place = *places.entry(key).or_insert_with(|| {
            found.push(entry(file, &replay, columns));
            found.len() - 1
        });
        let (ending, mut level) = (replay.ending, DefaultHasher::new());
        match columns.test.spec().par_kind {
            Some(_) => replay.level.data().hash(&mut level),
            None => replay.seed.hash(&mut level),
        }
        let excess = par.filter(|_| ending.status == bitgym::Status::Won);
        let excess = excess.map(|par| replay.actions.len() as i64 - i64::from(par));
        found[place].played.recordable()[column].add(
            level.finish(),
            ending.status,
            ending.total_reward,
            excess,
        );
        taken += 1;
    }
    match stray {
        Some(setup) if taken == 0 => bail!(
            "{} has no episode of {}. Its first is of {setup}; a report needs the test split, \
             and takes other options with -o",
            printable_path(file),
            columns.test
        ),
        None if taken == 0 => bail!("{} has no episodes", printable_path(file)),
        Some(_) => note(format_args!(
            "Using {} of {}. The other {} have other levels or options.",
            count(taken, "episode"),
            printable_path(file),
            all - taken
        )),
        None => {}
    }
    let known = entries.len();
    for mut entry in found {
        if !entries[..known].iter_mut().any(|known| complete(known, &mut entry)) {
            entries.push(entry);
        }
    }
    Ok(())
}

/// Drops the recorded runs that have no episode of the test split, such as those of training.
pub(super) fn drop_untested(entries: &mut Vec<Entry>, columns: &Columns) -> Result<()> {
    let is_tested = |entry: &Entry| entry.recorded.is_none() || entry.played.test.episodes > 0;
    let (tested, untested): (Vec<_>, Vec<_>) = entries.drain(..).partition(is_tested);
    let files = Vec::from_iter(tested.iter().flat_map(|it| &it.recorded).flat_map(|it| &it.files));
    if let Some(entry) = untested.iter().find(|entry| !files.contains(&&entry.source)) {
        bail!(
            "{} has no episode of {}, and no other file has one of its player and run",
            printable_path(&entry.source),
            columns.test
        );
    }
    *entries = tested;
    Ok(())
}

/// What tells a recorded run from others.
fn identity(setup: &Setup) -> Option<String> {
    setup.run_id.clone().or_else(|| setup.run.clone())
}

/// All that a recording tells of a method, besides the player's name.
fn method(replay: &Replay) -> BTreeMap<String, String> {
    let (setup, help) = (&replay.setup, replay.help);
    let help = [(help.undo, "undo"), (help.hints, "hints"), (help.bot, "bot")];
    let help = Vec::from_iter(help.into_iter().filter_map(|(used, name)| used.then_some(name)));
    let parts = [
        ("class", setup.class.map_or(String::new(), |class| class.name().into())),
        ("tags", setup.tags.join(",")),
        ("steps", replay.training_step.map_or(String::new(), |steps| steps.to_string())),
        ("help", help.join(",")),
    ];
    parts.into_iter().filter(|(_, it)| !it.is_empty()).map(|(key, it)| (key.into(), it)).collect()
}

fn entry(file: &Path, replay: &Replay, columns: &Columns) -> Entry {
    let (setup, run) = (Setup::clone(&replay.setup), replay.setup.run.clone());
    Entry {
        source: file.into(),
        family: setup.player.clone(),
        method: method(replay),
        // `eval` names a player after its learner, which does not say that the settings are equal.
        seed: identity(&setup).filter(|_| setup.player.parse::<Algo>().is_err()),
        steps: replay.training_step,
        info: None,
        player: None,
        recorded: Some(Recorded { run, setup, files: vec![file.into()] }),
        played: Played::new(columns.test.spec()),
    }
}

/// Moves the columns of `more` into `known`, if it is the same run on other levels.
fn complete(known: &mut Entry, more: &mut Entry) -> bool {
    let (Some(own), Some(other)) = (&mut known.recorded, &more.recorded) else { return false };
    let pairs = Vec::from_iter(known.played.recordable().into_iter().zip(more.played.recordable()));
    if (&known.family, &known.method, identity(&own.setup))
        != (&more.family, &more.method, identity(&other.setup))
        || pairs.iter().any(|(a, b)| a.figure.shares_a_level_with(&b.figure))
    {
        return false;
    }
    pairs.into_iter().for_each(|(a, b)| a.extend(b));
    own.files.push(more.source.clone());
    true
}

/// Finds the column of an episode.
struct Sorter<'a> {
    /// In the order of [`Played::recordable`]. Each task comes with its levels and their pars, but
    /// for the training pool, which is too large to build.
    tasks: Vec<Option<(&'a Task, Option<Pars>)>>,
}

type Pars = HashMap<Vec<u8>, Option<u32>>;

impl<'a> Sorter<'a> {
    fn new(
        Columns { test, train, next_difficulty, builtin_levels, .. }: &'a Columns,
    ) -> Result<Self> {
        let tasks = [Some(test), Some(train), next_difficulty.as_ref(), builtin_levels.as_ref()];
        let with_levels = |task: &'a Task| -> Result<_> {
            let level = |index| task.level(index).map(|it| (it.data().to_vec(), it.par()));
            let is_listed = !task.ptr_eq(train) || task.pool().is_none();
            let levels =
                is_listed.then(|| (0..task.num_levels()).map(level).collect::<Result<_, _>>());
            Ok((task, levels.transpose()?))
        };
        let tasks = tasks.into_iter().map(|task| task.map(with_levels).transpose());
        Ok(Self { tasks: tasks.collect::<Result<_>>()? })
    }

    /// The index of its column, and the par of its level.
    fn column(&self, replay: &Replay) -> Option<(usize, Option<u32>)> {
        let options = || replay.setup.options.iter().map(|(k, v)| (k.as_str(), v.as_str()));
        self.tasks.iter().enumerate().find_map(|(index, column)| {
            let (task, levels) = column.as_ref()?;
            let (spec, own) = (task.spec(), Vec::from_iter(task.options().iter()));
            // Where the level itself tells the split, the option only picks the stream of chance.
            let is_told = levels.is_some() && spec.par_kind.is_some();
            let matters = |&(name, _): &(&str, &str)| match name {
                "obs" | "size" => false,
                "split" => !is_told,
                name => !chooses_levels(spec, name),
            };
            if replay.setup.env != spec.id
                || !options().filter(matters).eq(own.clone().into_iter().filter(matters))
            {
                return None;
            }
            match levels {
                Some(levels) => levels.get(replay.level.data()).map(|&par| (index, par)),
                None => (pool_of(spec, options()) == pool_of(spec, own)).then_some((index, None)),
            }
        })
    }
}
