//! A trained network: its checkpoint, and running it without libtorch.

pub(crate) mod inputs;
pub(crate) mod mlp;
mod policy;
pub(crate) mod symmetry;
pub(crate) mod view;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use bitgym_gym::text::printable;
use bitgym_gym::{Action, ObsKind, Rng, Task};
use serde::{Deserialize, Serialize};

pub use policy::NetworkPolicy;

use self::mlp::Mlp;
use self::symmetry::Ties;
use self::view::{Encoder, View};
use crate::archive::Archive;
use crate::error::shown;
use crate::run::folder::CHECKPOINT;
use crate::{Error, Result, Settings};

/// A network that gives a logit for each action and a value, with what it was trained on.
#[derive(Clone, PartialEq)]
pub struct Network {
    pub(crate) about: About,
    pub(crate) mlp: Mlp,
}

/// The `network` section of a checkpoint's header.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct About {
    env: String,
    options: BTreeMap<String, String>,
    pub steps: u64,
    view: View,
    pub hidden: Vec<usize>,
    pub actions: usize,
    /// Whether the weights are tied across turns of the board. Only training needs to know.
    symmetric: bool,
    /// The last output times this is the expected return.
    pub value_scale: f32,
}

impl About {
    fn widths(&self) -> Vec<usize> {
        [&[self.view.len()], &self.hidden[..], &[self.actions + 1]].concat()
    }
}

impl Network {
    /// The most numbers that training may hold in copies of the parameters: 4 GB of them.
    const MAX_NUMBERS: usize = 1_000_000_000;

    /// An untrained network for `task`.
    pub(crate) fn new(task: &Task, settings: &Settings, seed: u64) -> Result<Self> {
        let about = About {
            env: task.spec().id.to_owned(),
            options: task.options().iter().map(|(k, v)| (k.to_owned(), v.to_owned())).collect(),
            steps: 0,
            view: View::new(&task.spaces().layout, settings.view_radius),
            hidden: settings.hidden.clone(),
            actions: task.spaces().actions,
            symmetric: settings.symmetric && symmetry::suits(task),
            value_scale: 1.0,
        };
        // Each thread has two gradients. The optimiser and saving take about ten copies more.
        let (widths, most) = (about.widths(), Self::MAX_NUMBERS / (2 * settings.threads + 10));
        let count: usize = widths.array_windows().map(|[from, to]| (from + 1) * to).sum();
        if count > most {
            return Err(Error::Invalid(format!(
                "the network would have {count} parameters, and the limit is {most}: \
                 lower `hidden`, `view_radius` or `threads`"
            )));
        }
        let mut network = Self { mlp: Mlp::new(&widths, &mut Rng::new(seed)), about };
        let (ties, parameters) = (network.ties(task), &mut network.mlp.parameters);
        ties.spread(&ties.pick(parameters), parameters);
        Ok(network)
    }

    pub(crate) fn ties(&self, task: &Task) -> Ties {
        let Self { about, mlp } = self;
        match about.symmetric {
            true => {
                Ties::symmetric(mlp, &about.view, &task.spaces().layout, symmetry::steers(task))
            }
            false => Ties::none(mlp),
        }
    }

    /// Reads a checkpoint file, or the checkpoint of a run folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = if path.is_dir() { path.join(CHECKPOINT) } else { path.to_owned() };
        if path.is_dir() && !file.exists() {
            let folder = shown(path);
            return Err(Error::Invalid(format!("{folder} holds no run: it has no {CHECKPOINT}")));
        }
        Self::read(&Archive::read(&file)?)
    }

    pub(crate) fn read(archive: &Archive) -> Result<Self> {
        let about: About = archive.section("network")?;
        let actions = 1..=usize::from(Action::MAX);
        if !about.view.is_valid() || about.hidden.contains(&0) || !actions.contains(&about.actions)
        {
            return Err(archive.damaged("its header describes no possible network"));
        }
        Ok(Self { mlp: Mlp::read(archive, &about.widths())?, about })
    }

    pub(crate) fn write(&self, archive: &mut Archive) {
        archive.put_section("network", &self.about);
        self.mlp.write(archive);
    }

    /// The id of the game that it plays, as in `Lava-v0`.
    pub fn env_id(&self) -> &str {
        &self.about.env
    }

    /// The options of the environment that it was trained in.
    pub fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.about.options.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// How many steps it was trained for.
    pub fn steps(&self) -> u64 {
        self.about.steps
    }

    /// A player for `task`, which must be the same game with the same planes and features. The
    /// size of the board may differ if the game has a player to centre the view on.
    pub fn policy(&self, task: &Task) -> Result<NetworkPolicy> {
        Ok(NetworkPolicy::new(self.mlp.clone(), self.encoder(task)?, task))
    }

    pub(crate) fn encoder(&self, task: &Task) -> Result<Encoder> {
        let (own, id) = (printable(self.env_id()), task.spec().id);
        if own != id {
            return Err(Error::Invalid(format!("the network plays {own}, not {id}")));
        }
        let (own, actions) = (self.about.actions, task.spaces().actions);
        if own != actions {
            return Err(Error::Invalid(format!("the network has {own} actions, not {actions}")));
        }
        if task.spaces().obs != ObsKind::Planes {
            return Err(Error::Invalid("a network takes observations as obs=planes".into()));
        }
        self.about.view.encoder(&task.spaces().layout)
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network").field("about", &self.about).finish_non_exhaustive()
    }
}
