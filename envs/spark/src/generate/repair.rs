//! Making every particle reachable, by adding switches or else by moving the particle.

use bitgym_gym::Bits;

use super::layout::BoardBuilder;
use crate::reach::{MoveGraph, Poses, reachable};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Repairs {
    pub switches_added: usize,
    pub particles_moved: usize,
}

impl<const N: usize> BoardBuilder<'_, N> {
    /// The loop ends, because each round makes more cells or more particles reachable.
    pub(super) fn repair(&mut self) -> Option<Repairs> {
        let mut repairs = Repairs::default();
        loop {
            let graph = MoveGraph::new(self.grid, &self.board);
            let poses = graph.from(self.grid, self.board.start);
            let (reached, stranded) = (poses.cells(), self.board.particles - poses.cells());
            let Some(first) = stranded.indices().next() else { return Some(repairs) };
            // Try first where a path to a stranded particle crosses a reachable path.
            let (Poses([up, right, down, left]), back) =
                (poses, graph.toward(self.grid, Poses::within(stranded), |_| {}).0);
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

    /// Adds a switch in one of `cells`, if that makes more cells reachable and strands no particle.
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
