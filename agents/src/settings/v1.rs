//! Reads the `settings.toml` of a run of version 1, which lists the defaults of its day.

use super::{Algo, Device, Settings};

/// Adds what such a file left unsaid, so that it still describes its network and its learner. The
/// file is known by having every setting but the newer ones. Other text stays as it is.
pub(super) fn migrate(text: String) -> String {
    let is_newer = ["layer_norm", "temperature"].iter().any(|name| text.contains(name));
    let Some(settings) = toml::from_str::<Settings>(&text).ok().filter(|_| !is_newer) else {
        return text;
    };
    let text = match settings.algo == Algo::Imitation || settings.device == Device::Cuda {
        true => text,
        false => text.replace("network = \"auto\"", "network = \"mlp\""),
    };
    text + "\nlayer_norm = false\ntemperature = 0.0\n"
}

impl Settings {
    /// The values that such a file has for the settings that had no effect on its run.
    pub(crate) fn unused_in_version_1() -> Self {
        Self {
            view_radius: 7,
            channels: 32,
            blocks: 4,
            gae_lambda: 0.9,
            ent_coef: 0.05,
            start_e: 1.0,
            end_e: 0.0,
            buffer_size: 50_000,
            batch_size: 256,
            temperature: 0.0,
            n_step: 3,
            target_network_frequency: 10_000,
            ..Self::default()
        }
    }
}
