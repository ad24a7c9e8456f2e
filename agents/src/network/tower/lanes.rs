//! Sixteen numbers that are worked on together. Each operation becomes one instruction, or a few.

use std::ops::{Add, Mul, Sub};

pub(crate) const LANES: usize = 16;

/// It fills one cache line.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f32; LANES]);

impl Lanes {
    /// Unlike `array::from_fn`, this is always inlined, and so gets the wide instructions.
    #[inline(always)]
    pub(super) fn new(lane: impl Fn(usize) -> f32) -> Self {
        let mut lanes = [0.0; LANES];
        for (i, value) in lanes.iter_mut().enumerate() {
            *value = lane(i);
        }
        Self(lanes)
    }

    #[inline(always)]
    pub(super) fn max(self, other: Self) -> Self {
        Self::new(|i| if self.0[i] > other.0[i] { self.0[i] } else { other.0[i] })
    }

    #[inline(always)]
    pub(super) fn min(self, other: Self) -> Self {
        Self::new(|i| if self.0[i] < other.0[i] { self.0[i] } else { other.0[i] })
    }

    /// `then` where this equals `other`, and elsewhere `otherwise`.
    #[inline(always)]
    pub(super) fn where_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self::new(|i| {
            let mask = u32::from(self.0[i] == other.0[i]).wrapping_neg();
            f32::from_bits(then.0[i].to_bits() & mask | otherwise.0[i].to_bits() & !mask)
        })
    }

    /// The lanes pass through memory here, so that a loop before keeps them in one register.
    #[inline(never)]
    pub(super) fn any_above_zero(self) -> bool {
        self.0.iter().any(|&lane| lane > 0.0)
    }
}

impl From<f32> for Lanes {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([value; LANES])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::new(|i| self.0[i].$method(other.0[i]))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);
