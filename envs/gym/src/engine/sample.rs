//! Drawing uniformly among the set bits of masks.

use crate::{Action, Rng};

/// `NTH_BIT[byte][n]` is the position of the n-th set bit of `byte`.
static NTH_BIT: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut n) = (byte as u8, 0);
        while rest != 0 {
            table[byte][n] = rest.trailing_zeros() as u8;
            (rest, n) = (rest & (rest - 1), n + 1);
        }
        byte += 1;
    }
    table
};

/// The position of the n-th set bit of a word, without a branch.
#[inline(always)]
fn nth_bit(word: u64, n: u32) -> u32 {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let pairs = word - ((word >> 1) & each(0x55));
    let nibbles = (pairs & each(0x33)) + ((pairs >> 2) & each(0x33));
    // Byte k of `running` counts the set bits in bytes 0 to k.
    let running = ((nibbles + (nibbles >> 4)) & each(0x0f)).wrapping_mul(each(1));
    // A byte keeps its top bit in this subtraction where that count is at most n.
    let passed = (each(n as u8 | 0x80) - running) & each(0x80);
    let shift = 8 * passed.count_ones() % 64;
    let (byte, before) = ((word >> shift) as u8, (running << 8 >> shift) as u8);
    shift + u32::from(NTH_BIT[usize::from(byte)][usize::from(n as u8 - before) % 8])
}

/// One of the set bits of `mask`, which has `actions` bits and is not empty.
#[inline(always)]
pub(super) fn draw(mask: &[u64], actions: usize, rng: &mut Rng) -> Action {
    let mut n = rng.below(mask.iter().map(|word| word.count_ones() as usize).sum()) as u32;
    if actions <= 8 {
        return NTH_BIT[usize::from(mask[0] as u8)][n as usize % 8].into();
    }
    let (mut word, mut passing) = (0, true);
    for bits in &mask[..mask.len() - 1] {
        passing &= n >= bits.count_ones();
        n -= bits.count_ones() * u32::from(passing);
        word += usize::from(passing);
    }
    (64 * word as u32 + nth_bit(mask[word], n)) as Action
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bits;

    #[test]
    fn a_draw_is_the_nth_set_bit() {
        let mut rng = Rng::new(0);
        for _ in 0..20_000 {
            let (actions, density) = ([4, 8, 16, 64, 194][rng.below(5)], rng.range(1..=100));
            let mut legal: Vec<usize> = (0..actions).filter(|_| rng.percent(density)).collect();
            if legal.is_empty() {
                legal.push(actions - 1);
            }
            let mask = legal.iter().fold(Bits::<4>::EMPTY, |all, &a| all | Bits::single(a));
            let expected = legal[rng.clone().below(legal.len())];
            let drawn = draw(&mask.0[..actions.div_ceil(64)], actions, &mut rng);
            assert_eq!(usize::from(drawn), expected);
        }
    }
}
