//! Settings as TOML, and as `key=value`.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use bitgym_gym::{ParseError, text};
use toml::de::DeTable;

use super::{Algo, Architecture, Settings, v1};
use crate::{Error, Result};

impl Settings {
    /// Reads a TOML file. What it leaves out has its learner's default.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::layered(Algo::default(), Self::usual, Some(path.as_ref()), &[])
    }

    /// Reads TOML text. What it leaves out has its learner's default.
    pub fn from_toml(text: &str) -> Result<Self, ParseError> {
        Self::default().merge_toml(text)?.usual().merge_toml(text)?.checked(text)
    }

    /// Defaults, overridden by a TOML file and then by `pairs`. `defaults` gets settings with the
    /// learner, the network and the device that those choose. The learner is `algo` if they do not.
    pub(crate) fn layered(
        algo: Algo,
        defaults: impl Fn(&Self) -> Self,
        file: Option<&Path>,
        pairs: &[(String, String)],
    ) -> Result<Self> {
        let text = v1::migrate(file.map(text::read).transpose()?.unwrap_or_default());
        let in_file = |error: ParseError| error.in_file(file.unwrap_or(Path::new("")).display());
        let chosen = Self::of(algo).merge_toml(&text).map_err(in_file)?.with_overrides(pairs)?;
        let merged = defaults(&chosen).merge_toml(&text).and_then(|merged| merged.checked(&text));
        let settings = merged.map_err(in_file)?.with_overrides(pairs)?;
        settings.check().map_err(|fault| Error::Invalid(format!("the setting {fault}")))?;
        Ok(settings)
    }

    /// Whether a TOML file gives these settings. The network `auto` stands for any.
    pub fn are_those_of(&self, file: impl AsRef<Path>) -> bool {
        let named = |own: Self| match own.network {
            Architecture::Auto => Self { network: self.network, ..own },
            _ => own,
        };
        let defaults = |own: &Self| named(own.clone()).usual();
        let own = Self::layered(Algo::default(), defaults, Some(file.as_ref()), &[]);
        own.is_ok_and(|own| named(own).with_a_budget() == *self)
    }

    /// These settings, overridden by those in a TOML file.
    pub(crate) fn with_file(&self, path: &Path) -> Result<Self> {
        let text = text::read(path)?;
        let merged = self.merge_toml(&text).and_then(|merged| merged.checked(&text));
        Ok(merged.map_err(|error| error.in_file(path.display()))?)
    }

    /// Changes settings by name. A value is written as in TOML, but strings need no quotes and
    /// lists no brackets.
    pub fn with_overrides(self, pairs: &[(String, String)]) -> Result<Self> {
        pairs.iter().try_fold(self, |all, (name, value)| all.with(name, value))
    }

    /// Every setting, as [`from_toml`](Self::from_toml) reads them.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("settings are plain data")
    }

    /// The name of a setting, however it was typed.
    pub(crate) fn key(name: &str) -> String {
        name.trim().to_lowercase().replace('-', "_")
    }

    fn with(&self, name: &str, value: &str) -> Result<Self> {
        let (name, value) = (Self::key(name), value.trim());
        let value = &value.to_ascii_lowercase();
        let fields = self.to_map();
        let usual = fields
            .get(&name)
            .ok_or_else(|| bitgym_gym::Error::unknown("setting", &name, fields.keys()))?;
        let literal = |word: &str| {
            word.trim().parse::<toml::Value>().unwrap_or_else(|_| word.trim().into()).to_string()
        };
        let written = if usual.is_array() {
            let items = value.trim_matches(['[', ']']).split_terminator(',').map(literal);
            format!("[{}]", Vec::from_iter(items).join(","))
        } else if value.parse::<u64>().is_ok() {
            // A seed may be too large for a `toml::Value`.
            value.to_owned()
        } else {
            literal(value)
        };
        self.merge_toml(&format!("{name} = {written}"))
            .map_err(|error| Error::Invalid(format!("the setting `{name}`: {}", error.message())))
    }

    /// These settings, overridden by those in `text`.
    fn merge_toml(&self, text: &str) -> Result<Self, ParseError> {
        // Names and values ignore case. ASCII lowercase keeps the byte offsets that errors give.
        let lower = text.to_ascii_lowercase();
        let table = DeTable::parse(&lower).map_err(|error| not_toml(text, &error))?.into_inner();
        let fields = self.to_map();
        if let Some(key) = table.keys().find(|key| !fields.contains_key(key.get_ref().as_ref())) {
            let unknown = bitgym_gym::Error::unknown("setting", key.get_ref(), fields.keys());
            return Err(at(text, Some(key.span()), &unknown));
        }
        let is_given = |name: &str| match name {
            "steps" | "minutes" => table.contains_key("steps") || table.contains_key("minutes"),
            _ => table.contains_key(name),
        };
        let own = self.to_toml();
        let rest = own.lines().filter(|line| !line.split(' ').next().is_some_and(is_given));
        let whole = rest.fold(lower.clone(), |whole, line| whole + "\n" + line);
        toml::from_str(&whole).map_err(|e| at(text, e.span(), &e.message()))
    }

    /// Checks the values. An error points to the setting's position in `text`.
    fn checked(self, text: &str) -> Result<Self, ParseError> {
        let lower = text.to_ascii_lowercase();
        let span = |name| Some(DeTable::parse(&lower).ok()?.get_ref().get(name)?.span());
        self.check().map_err(|fault| at(text, span(fault.0), &fault)).map(|()| self)
    }

    /// JSON, unlike TOML, keeps the fields that are `None`.
    pub(crate) fn to_map(&self) -> serde_json::Map<String, serde_json::Value> {
        serde_json::to_value(self).ok().and_then(|all| all.as_object().cloned()).unwrap_or_default()
    }
}

fn not_toml(text: &str, error: &toml::de::Error) -> ParseError {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    let line = text.lines().nth(before.matches('\n').count()).unwrap_or_default();
    let advice = match line.contains('=') {
        true => "",
        false => "; a setting is `name = value`, and a title or a comment starts with `#`",
    };
    at(text, error.span(), &format_args!("{}{advice}", error.message()))
}

fn at(text: &str, span: Option<Range<usize>>, message: &dyn Display) -> ParseError {
    match span.and_then(|span| text.get(span)) {
        Some(place) => ParseError::at(text, place, message),
        None => ParseError::new(message),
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
        let typed = "Num_Envs = 64.0\nHIDDEN = [8.0, 16]\nanneal = False\ncurriculum = ['Easy']";
        let clean = "num_envs = 64\nhidden = [8, 16]\nanneal = false\ncurriculum = ['easy']";
        assert_eq!(Settings::from_toml(typed).unwrap(), Settings::from_toml(clean).unwrap());
    }

    #[test]
    fn overrides_beat_the_file_and_both_beat_the_defaults_of_the_learner() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "algo = 'ppo'\ngamma = 0.5\nseed = 3\nsteps = 9").unwrap();
        let from_overrides = |pairs: &[(&str, &str)]| {
            let pairs = Vec::from_iter(pairs.iter().map(|&(a, b)| (a.into(), b.into())));
            Settings::layered(Algo::Ppo, Settings::usual, Some(file.path()), &pairs)
        };
        let pairs = [
            ("algo", "DQN"),
            ("device", "gpu"),
            ("Seed", "4"),
            ("minutes", "2"),
            ("hidden", "8, 16"),
            ("curriculum", "[easy]"),
        ];
        let (hidden, curriculum) = (vec![8, 16], vec!["easy".into()]);
        let (device, dqn) = (
            crate::Device::Cuda,
            Settings::defaults(Algo::Dqn, crate::Architecture::Auto, crate::Device::Cuda),
        );
        let expected = Settings { gamma: 0.5, hidden, curriculum, device, ..dqn };
        assert_eq!(from_overrides(&pairs).unwrap(), expected.with_seed(4).with_minutes(2.0));

        let error = |pair| from_overrides(&[pair]).unwrap_err().to_string();
        assert_eq!(error(("gama", "1")), "unknown setting `gama`; did you mean `gamma`?");
        assert_eq!(error(("gamma", "2")), "the setting `gamma` must be from 0 to 1, not 2");
        assert!(error(("algo", "dqm")).ends_with("did you mean `dqn`?"));
        assert!(error(("seed", "1\ngamma = 1")).starts_with("the setting `seed`: invalid type"));
    }

    #[test]
    fn an_error_gives_its_line_and_column() {
        let cases = [
            ("seed = 1\ngama = 0.9", (2, 1), "unknown setting `gama`; did you mean `gamma`?"),
            ("[ppo]\ngamma = 0.9", (1, 2), "unknown setting `ppo`; expected one of: algo, seed"),
            ("gamma = 1.5", (1, 9), "`gamma` must be from 0 to 1, not 1.5"),
            ("gamma = nan", (1, 9), "`gamma` must be from 0 to 1, not NaN"),
            ("minutes = 0", (1, 11), "`minutes` must be above 0"),
            ("steps = 1.5", (1, 9), "expected a whole number, not 1.5"),
            ("steps = 5\nminutes = 1", (2, 11), "`minutes` cannot be set together with `steps`"),
            ("hidden = []", (1, 10), "`hidden` must list 1 to 8 multiples of 8"),
            ("num_envs = 0", (1, 12), "`num_envs` must be from 1 to 65536, not 0"),
            ("anneal = 'yes'", (1, 10), "invalid type: string \"yes\", expected a boolean"),
            ("Seed = -1", (1, 8), "expected a number from 0 up, not -1"),
            ("GAMMA = 2", (1, 9), "`gamma` must be from 0 to 1, not 2"),
            ("seed = 1\nseed = 2", (2, 1), "duplicate key"),
        ];
        for (text, place, message) in cases {
            let error = Settings::from_toml(text).unwrap_err();
            assert!(error.message().starts_with(message), "{error}");
            assert_eq!(error.position(), Some(place), "{error}");
        }
    }
}
