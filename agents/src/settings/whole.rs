//! Reading integers that may be written as `14.0` or `1e7`, which TOML parses as floats.

use std::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Default)]
struct WholeNumber(u64);

impl WholeNumber {
    fn narrow<T: TryFrom<u64>, E: Error>(self) -> Result<T, E> {
        T::try_from(self.0).map_err(|_| E::custom(format!("{} is too large", self.0)))
    }
}

impl<'de> Deserialize<'de> for WholeNumber {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl Visitor<'_> for WholeNumber {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self, E> {
        number.try_into().map(Self).or_else(|_| self.visit_f64(number as f64))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self, E> {
        match number {
            ..0.0 => Err(E::custom(format!("expected a number from 0 up, not {number}"))),
            // Past this, a float may not be the number that was written.
            9e15.. => Err(E::custom(format!("{number:e} is too large"))),
            _ if number.fract() == 0.0 => Ok(Self(number as u64)),
            _ => Err(E::custom(format!("expected a whole number, not {number}"))),
        }
    }
}

pub(super) fn number<'de, D: Deserializer<'de>, T: TryFrom<u64>>(input: D) -> Result<T, D::Error> {
    WholeNumber::deserialize(input)?.narrow()
}

pub(super) fn optional<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    Ok(Option::<WholeNumber>::deserialize(input)?.map(|whole| whole.0))
}

pub(super) fn list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<usize>, D::Error> {
    Vec::<WholeNumber>::deserialize(input)?.into_iter().map(WholeNumber::narrow).collect()
}
