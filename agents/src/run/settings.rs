//! The settings that depend on a network: the defaults for fine-tuning one, and which settings have
//! no effect on it, so that they are refused and not ignored.

use std::path::Path;

use crate::{Algo, Architecture, Error, Network, Result, Settings};

impl Settings {
    /// The learner's defaults, overridden by a TOML file and then by
    /// [`pairs`](Self::with_overrides). A run that starts `from` a network has the defaults of
    /// [fine-tuning](Self::fine_tuning).
    pub fn from_file_and_overrides(
        file: Option<&Path>,
        pairs: &[(String, String)],
        from: Option<&Network>,
    ) -> Result<Self> {
        let Some(from) = from else { return Self::layered(Algo::default(), Self::of, file, pairs) };
        // No other learner can train the layers of these two.
        let keeps_algo = matches!(from.algo(), Algo::RecurrentPpo | Algo::Afterstate);
        let algo = if keeps_algo { from.algo() } else { Algo::default() };
        Self::layered(algo, |algo| Self::fine_tuning(algo, from), file, pairs)
    }

    /// The defaults of a learner that starts from the weights of `network`: its layers and its
    /// discount, a smaller learning rate that warms up, and less exploration.
    pub fn fine_tuning(algo: Algo, network: &Network) -> Self {
        let (usual, metadata) = (Self::of(algo), &network.metadata);
        let (channels, blocks) =
            metadata.tower.map_or((usual.channels, usual.blocks), |t| t.size());
        // The checkpoint has the discount as an `f32`, and this gives the digits that were typed.
        let gamma = metadata.gamma.to_string().parse().ok().filter(|&gamma| gamma > 0.0);
        Self {
            network: metadata.architecture(),
            hidden: metadata.hidden.clone(),
            view_radius: metadata.view.radius().map_or(usual.view_radius, |radius| radius.max(1)),
            channels,
            blocks,
            symmetric: metadata.symmetric,
            gamma: gamma.unwrap_or(usual.gamma),
            learning_rate: match algo {
                Algo::Ppo | Algo::RecurrentPpo => 1e-4,
                Algo::Imitation => 3e-4,
                Algo::Dqn | Algo::Afterstate => 3e-5,
            },
            ent_coef: 0.005,
            warmup_updates: 100,
            start_e: usual.end_e,
            ..usual
        }
    }

    /// What a run needs for the setting `name` to have an effect, if this one lacks it.
    fn requirement(&self, name: &str, network: &Network) -> Option<&'static str> {
        let (metadata, algo) = (&network.metadata, self.algo);
        let is_ppo = matches!(algo, Algo::Ppo | Algo::RecurrentPpo);
        let (is_imitation, is_dqn) = (algo == Algo::Imitation, algo == Algo::Dqn);
        let is_dagger = is_imitation && self.corrections;
        let (is_met, requirement) = match name {
            "promote_at" | "review_share" => {
                (self.curriculum.len() > 1, "a `curriculum` of two or more difficulties")
            }
            "view_radius" => (metadata.view.is_centred(), "a game with a player on the board"),
            "channels" | "blocks" => (metadata.tower.is_some(), "network=flood or resnet"),
            "symmetric" => (
                metadata.symmetric || !self.symmetric,
                "a symmetric game, with network=mlp or flood",
            ),
            "novelty_coef" => (!is_imitation, "every learner but imitation"),
            "num_minibatches" | "update_epochs" | "gae_lambda" => {
                (is_ppo || algo == Algo::Afterstate, "ppo, recurrent-ppo and afterstate")
            }
            "clip_coef" | "ent_coef" => (is_ppo, "ppo and recurrent-ppo"),
            "vf_coef" => (is_ppo || is_imitation, "ppo, recurrent-ppo and imitation"),
            "start_e" | "end_e" | "exploration_fraction" => (
                !is_ppo && (is_dagger || !is_imitation),
                "dqn, afterstate, and imitation with `corrections`",
            ),
            "buffer_size" | "batch_size" | "replay_ratio" => {
                (is_dqn || is_imitation, "dqn and imitation")
            }
            "n_step" | "target_network_frequency" => (is_dqn, "dqn"),
            "corrections" => (is_imitation, "imitation"),
            "solver_states" | "keep_known" => (is_dagger, "imitation with `corrections`"),
            "trail_coef" => (
                is_imitation && metadata.architecture() == Architecture::Flood,
                "imitation with network=flood",
            ),
            "eval_every" => (self.eval_episodes > 0, "a run whose `eval_episodes` is above 0"),
            _ => return None,
        };
        (!is_met).then_some(requirement)
    }

    /// Refuses a setting that has no effect on a run of `network`.
    pub(crate) fn check_used(&self, name: &str, network: &Network) -> Result<()> {
        let name = Self::key(name);
        match self.requirement(&name, network) {
            Some(requirement) => Err(Error::UnusedSetting { name, requirement }),
            None => Ok(()),
        }
    }

    /// Refuses a setting that has no effect, unless it has the value that one of `usual` gives it.
    /// So a file that lists every setting stays usable.
    pub(crate) fn check_all_used(&self, usual: &[Self], network: &Network) -> Result<()> {
        let usual = Vec::from_iter(usual.iter().map(Self::to_map));
        let own = self.to_map();
        let mut chosen =
            own.iter().filter(|&(name, value)| usual.iter().all(|u| u[name] != *value));
        chosen.try_for_each(|(name, _)| self.check_used(name, network))
    }

    /// The settings that have an effect on a run of `network`, with `auto` spelled out.
    pub(crate) fn used(&self, network: &Network) -> serde_json::Map<String, serde_json::Value> {
        let mut all = Self { network: network.metadata.architecture(), ..self.clone() }.to_map();
        all.retain(|name, value| !value.is_null() && self.requirement(name, network).is_none());
        all
    }
}
