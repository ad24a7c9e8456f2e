//! Making every particle reachable, by adding switches if that can do it.

use bitgym_gym::Bits;

use super::layout::Draft;
use crate::reach::{Poses, Ways, reachable};

/// What a board needed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Repairs {
    pub switches_added: usize,
    pub particles_moved: usize,
}

impl<const N: usize> Draft<'_, N> {
    /// It ends, since each round reaches more cells or more particles.
    pub(super) fn repair(&mut self) -> Option<Repairs> {
        let mut repairs = Repairs::default();
        loop {
            let ways = Ways::new(self.grid, &self.board);
            let poses = ways.from(self.grid, self.board.start);
            let (reached, stranded) = (poses.cells(), self.board.particles - poses.cells());
            let Some(first) = stranded.indices().next() else { return Some(repairs) };
            // A switch helps at once where a way to a stranded particle crosses a reachable one.
            let (Poses([up, right, down, left]), back) =
                (poses, ways.toward(self.grid, Poses::within(stranded), |_| {}).0);
            let crossings =
                (up | down) & (back[1] | back[3]) | (left | right) & (back[0] | back[2]);
            if self.try_switches(crossings, reached)
                || self.try_switches(reached - crossings, reached)
            {
                repairs.switches_added += 1;
            } else {
                let to = self.pick(reached)?;
                self.board.particles.remove(first);
                self.board.particles.insert(to);
                repairs.particles_moved += 1;
            }
        }
    }

    /// Adds a switch in one of `cells`, if it reaches more and strands nothing new.
    fn try_switches(&mut self, mut cells: Bits<N>, reached: Bits<N>) -> bool {
        while let Some(at) = self.pick(cells) {
            cells.remove(at);
            self.add_switch(at);
            let now = reachable(self.grid, &self.board);
            if now.count() > reached.count() && !self.board.particles.meets(reached - now) {
                return true;
            }
            self.board.slashes.remove(at);
            self.board.backslashes.remove(at);
        }
        false
    }
}
