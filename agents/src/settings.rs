//! The settings of a training run, and their TOML form.

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use bitgym_gym::{ParseError, text};
use serde::{Deserialize, Deserializer, Serialize};
use toml::de::DeTable;

use crate::Result;
use crate::network::symmetry::Turn;
use crate::network::view::View;

/// What decides a training run, besides its task. The names are CleanRL's where it has them.
///
/// Start from [`default`](Self::default) or a file. A run checks the values when it is created.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Sets all chance: the first weights, the episodes and the sampling.
    pub seed: u64,
    /// Train for this many steps, rounded up to a multiple of `num_envs`.
    #[serde(deserialize_with = "whole_number")]
    pub steps: Option<u64>,
    /// Train for this long. With neither this nor `steps`, a run takes five minutes.
    pub minutes: Option<f64>,
    /// Threads that share the work. The weights depend on it, but not on the number of cores.
    pub threads: usize,
    /// The time between checkpoints.
    pub checkpoint_seconds: f64,

    /// The widths of the hidden layers, which are multiples of 8.
    pub hidden: Vec<usize>,
    /// The most cells that the network sees each way from the player, in a game that has one.
    pub view_radius: usize,
    /// Whether weights are shared among the eight ways to turn and mirror the board, in a game
    /// that is the same in all of them.
    pub symmetric: bool,

    /// Environments that step together.
    pub num_envs: usize,
    /// Steps of each environment in a rollout.
    pub num_steps: usize,
    /// Gradient steps in each pass over a rollout.
    pub num_minibatches: usize,
    /// Passes over each rollout.
    pub update_epochs: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// Whether `learning_rate` and `ent_coef` fall linearly to 0 over the run.
    pub anneal: bool,
    /// The discount.
    pub gamma: f64,
    /// How far advantages trust real rewards (1) over the value estimate (0).
    pub gae_lambda: f64,
    /// How far an action's probability ratio may leave 1 before it gains nothing more.
    pub clip_coef: f64,
    /// The weight of the entropy bonus.
    pub ent_coef: f64,
    /// The weight of the value loss.
    pub vf_coef: f64,
    /// The bonus for a move that no other step of the rollout made. It is only paid while
    /// rewards are rare.
    pub novelty_coef: f64,
    /// A longer gradient is shortened to this.
    pub max_grad_norm: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            steps: None,
            minutes: None,
            threads: 2,
            checkpoint_seconds: 30.0,
            hidden: vec![128, 128],
            view_radius: 7,
            symmetric: true,
            num_envs: 512,
            num_steps: 32,
            num_minibatches: 8,
            update_epochs: 1,
            learning_rate: 0.003,
            anneal: true,
            gamma: 0.97,
            gae_lambda: 0.9,
            clip_coef: 0.2,
            ent_coef: 0.05,
            vf_coef: 1.0,
            novelty_coef: 0.05,
            max_grad_norm: 0.5,
        }
    }
}

/// A setting that is refused: its name, and what it must be.
pub(crate) struct Fault(&'static str, String);

impl Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` {}", self.0, self.1)
    }
}

impl Settings {
    const DEFAULT_MINUTES: f64 = 5.0;
    /// The most steps in a rollout, all of which are held in memory.
    const MAX_ROLLOUT: usize = 1 << 22;

    /// Reads a TOML file. What it leaves out keeps its default.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self::from_toml(&text::read(path)?).map_err(|error| error.in_file(path.display()))?)
    }

    /// Reads TOML text. What it leaves out keeps its default.
    pub fn from_toml(text: &str) -> Result<Self, ParseError> {
        let at = |span: Option<Range<usize>>, message: &dyn Display| match span {
            Some(span) => ParseError::at(text, text.get(span).unwrap_or_default(), message),
            None => ParseError::new(message),
        };
        let table = DeTable::parse(text).map_err(|e| at(e.span(), &e.message()))?.into_inner();
        let names = Self::names();
        if let Some(key) = table.keys().find(|key| !names.iter().any(|name| name == key.get_ref()))
        {
            let unknown = bitgym_gym::Error::unknown("setting", key.get_ref(), names);
            return Err(at(Some(key.span()), &unknown));
        }
        let settings: Self = toml::from_str(text).map_err(|e| at(e.span(), &e.message()))?;
        settings.check().map_err(|fault| at(table.get(fault.0).map(|v| v.span()), &fault))?;
        Ok(settings)
    }

    /// Every setting, as [`from_toml`](Self::from_toml) reads them.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("settings are plain data")
    }

    /// Sets the seed.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Trains for this many steps, in place of any other budget.
    #[must_use]
    pub fn with_steps(self, steps: u64) -> Self {
        Self { steps: Some(steps), minutes: None, ..self }
    }

    /// Trains for this long, in place of any other budget.
    #[must_use]
    pub fn with_minutes(self, minutes: f64) -> Self {
        Self { steps: None, minutes: Some(minutes), ..self }
    }

    /// A setting that differs from `before`, of those that must stay the same throughout a run.
    pub(crate) fn fixed_change(&self, before: &Self) -> Option<&'static str> {
        let changes = [
            ("hidden", self.hidden != before.hidden),
            ("view_radius", self.view_radius != before.view_radius),
            ("symmetric", self.symmetric != before.symmetric),
            ("num_envs", self.num_envs != before.num_envs),
        ];
        changes.into_iter().find_map(|(name, changed)| changed.then_some(name))
    }

    /// Spells out the default budget, so that a saved run shows it.
    pub(crate) fn with_a_budget(self) -> Self {
        match (self.steps, self.minutes) {
            (None, None) => self.with_minutes(Self::DEFAULT_MINUTES),
            _ => self,
        }
    }

    fn names() -> Vec<String> {
        // JSON, unlike TOML, keeps the fields that are `None`.
        let fields = serde_json::to_value(Self::default()).unwrap_or_default();
        fields.as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect()
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.steps.is_some() && self.minutes.is_some() {
            return Err(Fault("minutes", "cannot be set together with `steps`".into()));
        }
        self.steps.map_or(Ok(()), |steps| within("steps", steps, 1..=1_000_000_000_000_000))?;
        self.minutes.map_or(Ok(()), |minutes| positive("minutes", minutes, 1e6))?;
        within("threads", self.threads, 1..=256)?;
        within("checkpoint_seconds", self.checkpoint_seconds, 0.0..=1e6)?;
        let fits = |width: &usize| (1..=4096).contains(width) && width.is_multiple_of(Turn::COUNT);
        if !self.hidden.iter().all(fits) || !(1..=8).contains(&self.hidden.len()) {
            return Err(Fault("hidden", "must list 1 to 8 multiples of 8, up to 4096".into()));
        }
        within("view_radius", self.view_radius, 1..=View::MAX_RADIUS)?;
        within("num_envs", self.num_envs, 1..=1 << 16)?;
        within("num_steps", self.num_steps, 1..=Self::MAX_ROLLOUT / self.num_envs)?;
        within("num_minibatches", self.num_minibatches, 1..=self.num_envs * self.num_steps)?;
        within("update_epochs", self.update_epochs, 1..=100)?;
        positive("learning_rate", self.learning_rate, 1.0)?;
        within("gamma", self.gamma, 0.0..=1.0)?;
        within("gae_lambda", self.gae_lambda, 0.0..=1.0)?;
        positive("clip_coef", self.clip_coef, 1.0)?;
        within("ent_coef", self.ent_coef, 0.0..=100.0)?;
        within("vf_coef", self.vf_coef, 0.0..=100.0)?;
        within("novelty_coef", self.novelty_coef, 0.0..=100.0)?;
        positive("max_grad_norm", self.max_grad_norm, 1e6)
    }
}

fn within<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Fault> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Fault(name, format!("must be from {} to {}, not {value}", range.start(), range.end())))
}

fn positive(name: &'static str, value: f64, most: f64) -> Result<(), Fault> {
    if value > 0.0 && value <= most {
        return Ok(());
    }
    Err(Fault(name, format!("must be above 0 and at most {most}, not {value}")))
}

/// People write a budget as `1e7`, which TOML takes for a float.
fn whole_number<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    match Option::<f64>::deserialize(input)? {
        Some(number) if number < 0.0 || number.fract() != 0.0 => {
            Err(serde::de::Error::custom(format!("expected a whole number, not {number}")))
        }
        number => Ok(number.map(|number| number as u64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_survive_their_file() {
        let timed = Settings { hidden: vec![8], ..Settings::default() }.with_minutes(0.5);
        for settings in [timed, Settings::default().with_seed(u64::MAX).with_steps(123)] {
            assert_eq!(Settings::from_toml(&settings.to_toml()), Ok(settings));
        }
    }

    #[test]
    fn numbers_may_be_written_either_way() {
        let expected = Settings { gamma: 1.0, ..Settings::default() }.with_steps(10_000_000);
        assert_eq!(Settings::from_toml("steps = 1e7\ngamma = 1"), Ok(expected));
    }

    #[test]
    fn a_fault_is_named_with_its_place() {
        let cases = [
            ("seed = 1\ngama = 0.9", (2, 1), "unknown setting `gama`; did you mean `gamma`?"),
            ("[ppo]\ngamma = 0.9", (1, 2), "unknown setting `ppo`; expected one of: seed, steps"),
            ("gamma = 1.5", (1, 9), "`gamma` must be from 0 to 1, not 1.5"),
            ("gamma = nan", (1, 9), "`gamma` must be from 0 to 1, not NaN"),
            ("minutes = 0", (1, 11), "`minutes` must be above 0"),
            ("steps = 1.5", (1, 9), "expected a whole number, not 1.5"),
            ("steps = 5\nminutes = 1", (2, 11), "`minutes` cannot be set together with `steps`"),
            ("hidden = []", (1, 10), "`hidden` must list 1 to 8 multiples of 8"),
            ("num_envs = 0", (1, 12), "`num_envs` must be from 1 to 65536, not 0"),
            ("anneal = 'yes'", (1, 10), "invalid type: string \"yes\", expected a boolean"),
            ("seed = 1\nseed = 2", (2, 1), "duplicate key"),
        ];
        for (text, place, message) in cases {
            let error = Settings::from_toml(text).unwrap_err();
            assert!(error.message().starts_with(message), "{error}");
            assert_eq!(error.position(), Some(place), "{error}");
        }
    }
}
