//! Parsers for the values of flags, which accept units and percentages.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// A parser for a flag with `ignore_case` that takes one of these named values.
pub(super) fn one_of<T: Copy + Send + Sync>(
    named: &'static [(&str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(named.iter().map(|&(name, _)| name)).map(|given| {
        let found = named.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given));
        found.expect("clap has checked the name").1
    })
}

pub(super) fn option(text: &str) -> Result<(String, String), String> {
    let (key, value) =
        text.split_once('=').ok_or("write it as KEY=VALUE, as in difficulty=easy")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, as in 10 or 0.5".into())
}

fn fraction(text: &str) -> Option<f64> {
    let (number, whole) =
        text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let fraction = number.trim().parse().ok().map(|number: f64| number / whole);
    fraction.filter(|fraction| (0.0..=1.0).contains(fraction))
}

pub(super) fn share(text: &str) -> Result<f64, String> {
    let share = fraction(text).filter(|&share| share > 0.0);
    share.ok_or("give a share above 0 and up to 1, as in 0.01 or 1%".into())
}

pub(super) fn probability(text: &str) -> Result<f64, String> {
    fraction(text).ok_or("give a probability from 0 to 1, as in 0.1 or 10%".into())
}

/// Parses a number with an optional unit. It must be at least 1, and whole unless it has a unit.
fn scaled(text: &str, units: &[(&str, f64)]) -> Option<u64> {
    let text = text.trim().to_lowercase().replace('_', "");
    let with_unit = units.iter().find_map(|&(unit, size)| Some((text.strip_suffix(unit)?, size)));
    let (number, size) = with_unit.unwrap_or((&text, 1.0));
    let number = number.trim().parse::<f64>().ok().filter(|n| size > 1.0 || n.fract() == 0.0)?;
    Some(number * size)
        .filter(|total| (1.0..9e15).contains(total))
        .map(|total| total.round() as u64)
}

pub(super) fn count(text: &str) -> Result<u64, String> {
    scaled(text, &[("k", 1e3), ("m", 1e6), ("g", 1e9)])
        .ok_or("give a whole number from 1 up, as in 500, 20k or 1e6".into())
}

pub(super) fn bytes(text: &str) -> Result<u64, String> {
    let binary = |power| 1024f64.powi(power);
    let units = [
        [("kib", binary(1)), ("mib", binary(2)), ("gib", binary(3)), ("tib", binary(4))],
        [("kb", 1e3), ("mb", 1e6), ("gb", 1e9), ("tb", 1e12)],
        [("k", 1e3), ("m", 1e6), ("g", 1e9), ("b", 1.0)],
    ];
    scaled(text, units.as_flattened()).ok_or("give a size, as in 500MB, 2GB or 1.5GiB".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_sizes() {
        let counts = ["500", "20k", "1.5M", "1e6", "100_000", "0", "-1", "2.5", "nan", "k"];
        let valid = counts.into_iter().filter_map(|text| count(text).ok());
        assert_eq!(valid.collect::<Vec<_>>(), [500, 20_000, 1_500_000, 1_000_000, 100_000]);
        let valid =
            ["2GB", "1.5 gib", "64m", "10B", "lots"].into_iter().filter_map(|t| bytes(t).ok());
        assert_eq!(valid.collect::<Vec<_>>(), [2_000_000_000, 3 << 29, 64_000_000, 10]);
    }
}
