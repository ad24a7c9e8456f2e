//! Playing an upload again, and working out what to store of it. Nothing here touches the database.

mod pools;
mod ranking;

use std::io::Cursor;
use std::time::Instant;

use axum::http::StatusCode;
use bitgym_gym::{Registry, Status};
use hashbrown::HashMap;

pub(super) use self::pools::{Origin, Pools};
use self::ranking::Ranking;
pub(super) use self::ranking::{Contestant, TEST_EPISODES, Test, Try};
use super::limits;
use super::problem::{Answer, Problem};
use crate::format::{Place, Row, Segment};
use crate::reader::Packed;
use crate::{Assists, Reader, Setup, verify};

/// An upload that has been verified.
#[derive(Default)]
pub(super) struct Upload {
    pub setups: Vec<Setup>,
    pub levels: Vec<LevelKey>,
    pub segments: Vec<Checked>,
    pub ranking: Ranking,
    pub steps: u64,
    pub bytes: usize,
}

/// What tells one level from another. Those that do not ship are known by their name alone.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct LevelKey {
    pub env: &'static str,
    pub name: String,
    pub shipped: bool,
    pub par: Option<u32>,
}

pub(super) struct Checked {
    pub digest: blake3::Hash,
    pub body: Vec<u8>,
    pub facts: Vec<Fact>,
}

/// An episode, with indices into its upload's setups and levels.
pub(super) struct Fact {
    pub setup: usize,
    pub level: usize,
    pub seed: u64,
    pub help: Assists,
    pub measure: Measure,
    /// What it is in a test, if it is part of one.
    pub test: Option<Try>,
}

/// What is summed and sorted of an episode.
#[derive(Debug, Clone, Copy)]
pub(super) struct Measure {
    pub status: Status,
    pub steps: i64,
    pub total_reward: f64,
    pub score: Option<i64>,
    pub excess: Option<i64>,
    pub time: i64,
    pub training_step: Option<i64>,
}

impl Measure {
    fn new(row: &Row, par: Option<u32>) -> Self {
        let (ending, steps) = (row.ending, row.actions.len() as i64);
        Self {
            status: ending.status,
            steps,
            total_reward: ending.total_reward,
            score: ending.score,
            excess: par.filter(|_| ending.status == Status::Won).map(|par| steps - i64::from(par)),
            time: row.time as i64,
            training_step: row.training_step.map(|step| step.min(1 << 53) as i64),
        }
    }

    /// What `sort=score` goes by.
    pub(super) fn merit(&self) -> f64 {
        self.score.map_or(self.total_reward, |score| score as f64)
    }
}

struct Intake<'a> {
    registry: &'a Registry,
    pools: &'a Pools,
    upload: Upload,
    levels: HashMap<LevelKey, usize>,
}

pub(super) fn check(body: Vec<u8>, registry: &Registry, pools: &Pools) -> Answer<Upload> {
    let (began, bytes) = (Instant::now(), body.len());
    if body.starts_with(b"--") {
        return Err(Problem::bad_request(
            "send the file itself as the body, and not a form: --data-binary in curl",
        ));
    }
    // The sizes are known before anything is unpacked.
    let segments = Reader::new(Cursor::new(body))?
        .segments(Place::START)
        .take(limits::EPISODES as usize + 1)
        .collect::<Result<Vec<_>, _>>()?;
    let total = |each: fn(&Packed) -> u64| segments.iter().map(each).sum::<u64>();
    if total(|packed| Segment::unpacked_len(&packed.body)) > limits::UNPACKED {
        return Err(Problem::too_large("MiB unpacked", limits::UNPACKED >> 20));
    }
    match total(|packed| packed.episodes.into()) {
        0 => return Err(Problem::bad_request("the file holds no episode")),
        1..=limits::EPISODES => {}
        _ => return Err(Problem::too_large("episodes", limits::EPISODES)),
    }
    let upload = Upload { bytes, ..Upload::default() };
    let mut intake = Intake { registry, pools, upload, levels: HashMap::new() };
    for packed in segments {
        if began.elapsed() > limits::TIME {
            return Err(Problem::too_large("seconds to verify", limits::TIME.as_secs()));
        }
        intake.add(packed)?;
    }
    Ok(intake.upload)
}

impl Intake<'_> {
    fn add(&mut self, packed: Packed) -> Answer<()> {
        let (first, segment) = packed.unpack()?;
        self.upload.steps += segment.rows.iter().map(|row| row.actions.len() as u64).sum::<u64>();
        if self.upload.steps > limits::STEPS {
            return Err(Problem::too_large("steps", limits::STEPS));
        }
        // From here on the file's outcomes are those that the rules have just given.
        verify::segment(self.registry, &segment, first)?;

        let (mut setups, mut levels) =
            (vec![None; segment.setups.len()], vec![None; segment.levels.len()]);
        let mut facts = Vec::with_capacity(segment.rows.len());
        for (number, row) in (first..).zip(&segment.rows) {
            let (own_setup, level) = &segment.levels[row.level];
            let (setup, origin) = match &mut setups[*own_setup] {
                Some(known) => known,
                unknown => {
                    let setup = self.setup(&segment.setups[*own_setup])?;
                    unknown.insert((
                        setup,
                        self.pools.origin(self.registry, &self.upload.setups[setup])?,
                    ))
                }
            };
            let (index, place, par) = match levels[row.level] {
                Some(known) => known,
                None => {
                    check_name("level's name", level.name())?;
                    let (place, par) = origin.find(level).unzip();
                    let (env, name, par) = (origin.env, level.name().to_owned(), par.flatten());
                    if place.is_some() && level.par() != par {
                        return Err(forged_par(number, &name, level.par(), par));
                    }
                    let index = self.level(LevelKey { env, name, shipped: place.is_some(), par });
                    *levels[row.level].insert((index, place, par))
                }
            };
            let (measure, seed, help) = (Measure::new(row, par), row.seed, row.help);
            let test = self.upload.ranking.test(*setup).zip(place);
            let test = test.and_then(|(test, place)| test.try_of(&segment, row, place));
            let fact = Fact { setup: *setup, level: index, seed, help, measure, test };
            if !self.upload.setups[*setup].training {
                self.upload.ranking.add(&fact, place);
            }
            facts.push(fact);
        }
        let digest = blake3::hash(&packed.body);
        self.upload.segments.push(Checked { digest, body: packed.body, facts });
        Ok(())
    }

    fn setup(&mut self, given: &Setup) -> Answer<usize> {
        let env = self.registry.task(&given.env).map_err(Problem::bad_request)?.spec().id.into();
        let setup =
            Setup { env, run: given.run.clone().filter(|run| !run.is_empty()), ..given.clone() };
        if let Some(known) = self.upload.setups.iter().position(|known| *known == setup) {
            return Ok(known);
        }
        if matches!(setup.run.as_deref(), Some("." | "..")) {
            return Err(Problem::bad_request(
                "a run cannot be called `.` or `..`, which no address can hold",
            ));
        }
        check_name("player's name", &setup.player)?;
        setup.run.iter().try_for_each(|run| check_name("run's name", run))?;
        setup
            .tags
            .iter()
            .chain(setup.options.values())
            .try_for_each(|tag| check_name("tag or option", tag))?;
        if setup.tags.len() > limits::TAGS {
            return Err(Problem::too_large("tags on an episode", limits::TAGS));
        } else if self.upload.setups.len() == limits::SETUPS {
            return Err(Problem::too_large(
                "combinations of game, options, player, run and tags",
                limits::SETUPS,
            ));
        }
        self.upload.ranking.add_setup(self.registry, &setup);
        self.upload.setups.push(setup);
        Ok(self.upload.setups.len() - 1)
    }

    fn level(&mut self, key: LevelKey) -> usize {
        *self.levels.entry(key).or_insert_with_key(|key| {
            self.upload.levels.push(key.clone());
            self.upload.levels.len() - 1
        })
    }
}

fn check_name(what: &str, name: &str) -> Answer<()> {
    match name.len() {
        ..=limits::NAME => Ok(()),
        _ => Err(Problem::too_large(&format!("bytes in a {what}"), limits::NAME)),
    }
}

fn forged_par(episode: u64, level: &str, claimed: Option<u32>, own: Option<u32>) -> Problem {
    let [claimed, own] = [claimed, own].map(|par| par.map_or("none".into(), |par| par.to_string()));
    let message =
        format!("episode {episode} gives level `{level}` a par of {claimed}, and its par is {own}");
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "wrong_par", message)
}
