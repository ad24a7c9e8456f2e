//! Which settings have an effect on a run, so that the others are refused and not ignored.

use super::{Algo, Settings};
use crate::{Architecture, Error, Network, Result};

impl Settings {
    /// What a run needs for the setting `name` to have an effect, if this one lacks it.
    fn requirement(&self, name: &str, network: &Network) -> Option<&'static str> {
        let (about, algo) = (&network.about, self.algo);
        let is_ppo = matches!(algo, Algo::Ppo | Algo::RecurrentPpo);
        let (is_imitation, is_dqn) = (algo == Algo::Imitation, algo == Algo::Dqn);
        let is_dagger = is_imitation && self.corrections;
        let (is_met, requirement) = match name {
            "promote_at" | "review_share" => {
                (self.curriculum.len() > 1, "a `curriculum` of two or more difficulties")
            }
            "view_radius" => (about.view.is_centred(), "a game with a player on the board"),
            "channels" | "blocks" => (about.tower.is_some(), "network=flood or resnet"),
            "symmetric" => {
                (about.symmetric || !self.symmetric, "a symmetric game, with network=mlp or flood")
            }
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
                is_imitation && about.architecture() == Architecture::Flood,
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

    /// Refuses a setting that has no effect, unless it has its value from one of `usual`. So a
    /// file that lists every setting stays usable.
    pub(crate) fn check_all_used(&self, usual: &[Self], network: &Network) -> Result<()> {
        let usual = Vec::from_iter(usual.iter().map(Self::to_map));
        let own = self.to_map();
        let mut chosen =
            own.iter().filter(|&(name, value)| usual.iter().all(|u| u[name] != *value));
        chosen.try_for_each(|(name, _)| self.check_used(name, network))
    }

    /// The settings that have an effect on a run of `network`, with `auto` spelled out.
    pub(crate) fn used(&self, network: &Network) -> serde_json::Map<String, serde_json::Value> {
        let mut all = Self { network: network.about.architecture(), ..self.clone() }.to_map();
        all.retain(|name, value| !value.is_null() && self.requirement(name, network).is_none());
        all
    }
}
