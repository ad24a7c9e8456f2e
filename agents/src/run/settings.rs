//! The settings that depend on a network: the defaults for fine-tuning one, and which settings have
//! no effect on it, so that they are refused and not ignored.

use std::path::Path;

use bitgym_gym::Task;

use crate::archive::Archive;
use crate::network::metadata::Metadata;
use crate::{
    Algo, Architecture, Device, Error, LevelSampler, LevelScore, Network, Result, Settings,
};

impl Settings {
    /// The defaults for `task`, overridden by a TOML file and then by
    /// [`pairs`](Self::with_overrides). A run that starts `from` a network has the defaults of
    /// [fine-tuning](Self::fine_tuning). The network and the device `auto` are spelled out.
    pub fn from_file_and_overrides(
        task: &Task,
        file: Option<&Path>,
        pairs: &[(String, String)],
        from: Option<&Network>,
    ) -> Result<Self> {
        let keeps_algo = |algo: &Algo| matches!(algo, Algo::RecurrentPpo | Algo::Afterstate);
        let algo = from.map(Network::algo).filter(keeps_algo).unwrap_or_default();
        let resolve = |settings: Self| {
            let settings = settings.on_a_device();
            let network = match from {
                Some(from) if settings.network == Architecture::Auto => {
                    from.metadata.architecture()
                }
                _ => settings.network.resolve(settings.algo, settings.device, task),
            };
            Self { network, ..settings }
        };
        let defaults = |chosen: &Self| match (from, resolve(chosen.clone())) {
            (Some(from), chosen) => {
                Self::fine_tuning_on(chosen.algo, chosen.device, &from.metadata)
            }
            (None, chosen) => Self { curriculum: chosen.usual_curriculum(task), ..chosen.usual() },
        };
        Self::layered(algo, defaults, file, pairs).map(resolve)
    }

    /// The defaults with `pairs` over them, for a [`Sampler`](crate::Sampler) outside a run. A
    /// setting that has no effect on that kind of sampler is refused.
    pub fn sampling(task: &Task, pairs: &[(String, String)]) -> Result<Self> {
        let settings = Self::from_file_and_overrides(task, None, pairs, None)?;
        let metadata =
            Metadata::new(&task.to_builder().option("obs", "planes").build()?, &settings)?;
        pairs.iter().try_for_each(|(name, _)| settings.check_used(name, &metadata))?;
        Ok(settings)
    }

    /// Expert iteration works its way up to a difficulty through the easier ones.
    fn usual_curriculum(&self, task: &Task) -> Vec<String> {
        let climbs =
            self.algo == Algo::ExpertIteration && self.level_sampler == LevelSampler::Uniform;
        let (all, own) = (task.spec().difficulties(), task.options().get("difficulty"));
        match all.iter().position(|&name| Some(name) == own) {
            Some(last @ 1..) if climbs && task.pool().is_some() => {
                all[..=last].iter().map(|&it| it.into()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Replaces the device `auto` with the one that it stands for.
    pub(crate) fn on_a_device(self) -> Self {
        #[cfg(feature = "torch")]
        return Self { device: crate::learn::device::resolve(self.device), ..self };
        #[cfg(not(feature = "torch"))]
        self
    }

    /// The settings with which a run was saved.
    pub(crate) fn read(saved: &Archive) -> Result<Self> {
        let mut settings: Self = saved.section("settings")?;
        // Version 1 tells of a GRU only by the learner.
        settings.recurrent |= settings.algo == Algo::RecurrentPpo;
        Ok(settings.naming(&Metadata::read(saved)?))
    }

    /// Replaces the network `auto`, whose meaning may differ between releases, with that of a run.
    pub(crate) fn naming(self, network: &Metadata) -> Self {
        match (self.network, &network.module) {
            (Architecture::Auto, None) => Self { network: network.architecture(), ..self },
            _ => self,
        }
    }

    /// The defaults of a learner that starts from the weights of `network`: its layers and its
    /// discount, a smaller learning rate that warms up, and less exploration.
    pub fn fine_tuning(algo: Algo, network: &Network) -> Self {
        Self::fine_tuning_on(algo, Device::Cpu, &network.metadata)
    }

    pub(crate) fn fine_tuning_on(algo: Algo, device: Device, metadata: &Metadata) -> Self {
        let usual = Self::defaults(algo, metadata.architecture(), device);
        let (channels, blocks) =
            metadata.tower.map_or((usual.channels, usual.blocks), |t| t.size());
        // The checkpoint has the discount as an `f32`, and this gives the digits that were typed.
        let gamma = metadata.gamma.to_string().parse().ok().filter(|&gamma| gamma > 0.0);
        Self {
            hidden: metadata.hidden.clone(),
            view_radius: metadata.view.radius().map_or(usual.view_radius, |radius| radius.max(1)),
            channels,
            blocks,
            layer_norm: metadata.layer_norm,
            recurrent: metadata.recurrent || usual.recurrent,
            symmetric: metadata.symmetric,
            gamma: gamma.unwrap_or(usual.gamma),
            learning_rate: match algo {
                Algo::Ppo | Algo::RecurrentPpo => 1e-4,
                Algo::Imitation => 3e-4,
                Algo::ExpertIteration => 1e-3,
                Algo::Dqn | Algo::Afterstate => 3e-5,
            },
            ent_coef: 0.005,
            warmup_updates: 100,
            start_e: usual.end_e,
            ..usual
        }
    }

    /// What a run needs for the setting `name` to have an effect, if this one lacks it.
    fn requirement(&self, name: &str, metadata: &Metadata) -> Option<&'static str> {
        let algo = self.algo;
        let is_ppo = matches!(algo, Algo::Ppo | Algo::RecurrentPpo);
        let (is_imitation, is_dqn) = (algo == Algo::Imitation, algo == Algo::Dqn);
        let (is_dagger, searches) =
            (is_imitation && self.corrections, algo == Algo::ExpertIteration);
        let (is_met, requirement) = match name {
            "network" | "hidden" | "view_radius" | "channels" | "blocks" | "layer_norm"
            | "recurrent" | "symmetric" | "kernels" | "bf16"
                if metadata.module.is_some() =>
            {
                (false, "bitgym's own networks")
            }
            "kernels" => (!self.device.is_gpu() || !self.kernels, "device=cpu"),
            "bf16" => (!self.uses_kernels() || !self.bf16, "a GPU, or kernels=false"),
            "promote_at" | "review_share" => {
                (self.curriculum.len() > 1, "a `curriculum` of two or more difficulties")
            }
            "level_sampler" => (!is_imitation || is_dagger, "a learner that plays"),
            "level_score" => (self.uses_level_score(), "level_sampler=plr or accel"),
            "level_buffer_size" | "level_replay_rate" | "level_temperature" | "staleness_coef" => (
                self.level_sampler != LevelSampler::Uniform,
                "a `level_sampler` other than uniform",
            ),
            "mutation_rate" | "num_edits" => {
                (self.level_sampler == LevelSampler::Accel, "level_sampler=accel")
            }
            "view_radius" => (metadata.view.is_centred(), "a game with a player on the board"),
            "channels" | "blocks" => (metadata.tower.is_some(), "a network with a tower"),
            "symmetric" => (
                metadata.symmetric || !self.symmetric,
                "a symmetric game, with network=mlp or flood",
            ),
            "novelty_coef" => {
                (!algo.has_expert(), "every learner but imitation and expert-iteration")
            }
            "gae_lambda"
                if self.uses_level_score() && self.level_score == LevelScore::PositiveValueLoss =>
            {
                return None;
            }
            "num_minibatches" | "update_epochs" | "gae_lambda" => {
                (is_ppo || algo == Algo::Afterstate, "ppo, recurrent-ppo and afterstate")
            }
            "clip_coef" | "ent_coef" => (is_ppo, "ppo and recurrent-ppo"),
            "vf_coef" => {
                (is_ppo || algo.has_expert(), "ppo, recurrent-ppo, imitation and expert-iteration")
            }
            "start_e" | "end_e" | "exploration_fraction" => (
                is_dqn || is_dagger || algo == Algo::Afterstate,
                "dqn, afterstate, and imitation with `corrections`",
            ),
            "buffer_size" | "batch_size" | "replay_ratio" => {
                (is_dqn || algo.has_expert(), "dqn, imitation and expert-iteration")
            }
            "temperature" | "n_step" | "target_network_frequency" => (is_dqn, "dqn"),
            "corrections" => (is_imitation, "imitation"),
            "solver_states" => (is_dagger, "imitation with `corrections`"),
            "keep_known" => (
                searches || is_dagger && !metadata.recurrent,
                "expert-iteration, and imitation with `corrections` and no GRU",
            ),
            "trail_coef" => (
                algo.has_expert() && metadata.architecture() == Architecture::Flood,
                "imitation and expert-iteration with network=flood",
            ),
            "beam_width" => (searches, "expert-iteration"),
            "eval_every" => (self.eval_episodes > 0, "a run whose `eval_episodes` is above 0"),
            _ => return None,
        };
        (!is_met).then_some(requirement)
    }

    /// Refuses a setting that has no effect on a run of `network`.
    pub(crate) fn check_used(&self, name: &str, network: &Metadata) -> Result<()> {
        let name = Self::key(name);
        match self.requirement(&name, network) {
            Some(requirement) => Err(Error::UnusedSetting { name, requirement }),
            None => Ok(()),
        }
    }

    /// Refuses a setting that has no effect, unless it has the value that one of `usual` gives it.
    /// So a file that lists every setting stays usable.
    pub(crate) fn check_all_used(&self, usual: &[Self], network: &Metadata) -> Result<()> {
        let usual = Vec::from_iter(usual.iter().map(Self::to_map));
        let own = self.to_map();
        let mut chosen =
            own.iter().filter(|&(name, value)| usual.iter().all(|u| u[name] != *value));
        chosen.try_for_each(|(name, _)| self.check_used(name, network))
    }

    /// The settings that have an effect on a run of `network`, with `auto` spelled out.
    pub(crate) fn used(&self, network: &Metadata) -> serde_json::Map<String, serde_json::Value> {
        let mut all = Self { network: network.architecture(), ..self.clone() }.to_map();
        all.retain(|name, value| !value.is_null() && self.requirement(name, network).is_none());
        all
    }
}
