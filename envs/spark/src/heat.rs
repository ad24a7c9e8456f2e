//! Switches that an arc spark heats until they break, and that mend later.

use bitgym_gym::Bits;

/// The ticks for which a switch is broken. It mends before any move of the tick after them.
pub(crate) const BROKEN_TICKS: u16 = 180;
pub(crate) const MAX_BROKEN: usize = 4;
pub(crate) const BREAKING_HEAT: u8 = 3;

/// The heat of the switches, and when the broken ones mend.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct SwitchHeat<const N: usize> {
    /// The low and the high bit of each cell's heat. With both set it is broken.
    pub heat: [Bits<N>; 2],
    /// Each broken switch's cell and the tick at which it mends, soonest first.
    outages: [(u16, u16); MAX_BROKEN],
    count: u8,
}

impl<const N: usize> SwitchHeat<N> {
    #[inline(always)]
    pub(crate) fn broken(&self) -> Bits<N> {
        self.heat[0] & self.heat[1]
    }

    #[inline(always)]
    pub(crate) fn outages(&self) -> &[(u16, u16)] {
        &self.outages[..usize::from(self.count).min(MAX_BROKEN)]
    }

    pub(crate) fn heat_at(&self, at: usize) -> u8 {
        u8::from(self.heat[0].has(at)) + 2 * u8::from(self.heat[1].has(at))
    }

    /// Breaks a switch and returns true, unless too many are broken. `mends` must be no earlier
    /// than that of any switch that is already broken.
    #[inline(always)]
    pub(crate) fn break_switch(&mut self, at: usize, mends: u16) -> bool {
        let Some(outage) = self.outages.get_mut(usize::from(self.count)) else { return false };
        *outage = (at as u16, mends);
        self.count += 1;
        self.heat.iter_mut().for_each(|bit| bit.insert(at));
        true
    }

    /// Adds 1 to the heat of an unbroken switch, and returns whether that broke it.
    #[inline(always)]
    pub(crate) fn warm(&mut self, at: usize, now: u16) -> bool {
        if self.heat[1].has(at) {
            return self.break_switch(at, now + BROKEN_TICKS);
        }
        self.heat[1] |= self.heat[0] & Bits::single(at);
        self.heat[0] ^= Bits::single(at);
        false
    }

    /// Mends one switch whose time has come.
    #[inline(always)]
    pub(crate) fn mend(&mut self, now: u16) -> Option<usize> {
        let &(at, _) = self.outages().first().filter(|&&(_, mends)| mends <= now)?;
        self.outages.copy_within(1.., 0);
        self.count -= 1;
        self.heat.iter_mut().for_each(|bit| bit.remove(at.into()));
        Some(at.into())
    }
}
