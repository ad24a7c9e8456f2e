//! Listing the afterstates of a batch.

use super::Core;
use super::block::Block;
use super::buffers::{FramesMut, spare_len};
use super::show::draw;
use crate::{Action, Afterstates, Bits, Error, Game, LANES, Lanes, Result, VecOptions};

/// Plays each legal action on a copy, and draws the copies a block at a time.
pub(super) fn list<G: Game, L: Lanes<G>>(
    core: &Core<G>,
    blocks: &[Block<G, L>],
    masks: &[u64],
    out: &mut Afterstates,
) -> Result<()> {
    let slots = || blocks.iter().flat_map(|block| (0..block.count).map(move |lane| (block, lane)));
    let slots = || slots().zip(masks.chunks_exact(Core::<G>::WORDS));
    let playing = slots().filter(|((block, lane), _)| !block.statuses[*lane].is_over());
    let rows: usize =
        playing.flat_map(|(_, mask)| mask).map(|word| word.count_ones() as usize).sum();
    let (planes_len, features_len) = (core.spaces.planes_len(), core.spaces.features_len());
    if rows * (planes_len + 4 * features_len) > VecOptions::MAX_BYTES {
        return Err(Error::Invalid(format!(
            "{rows} afterstates take over 4 GB; use fewer environments or obs=packed"
        )));
    }
    let Afterstates { ends, actions, rewards, statuses, planes, features, .. } = out;
    (out.planes_shape, out.features_len) = (core.spaces.planes_shape(), features_len);
    planes.resize(planes.len().max(rows * planes_len), 0);
    features.resize(features.len().max(rows * features_len), 0.0);
    ends.clear();
    actions.clear();
    rewards.clear();
    statuses.clear();

    // The blocks are drawn one after another, so they share one spare row.
    let spare = &mut vec![0; spare_len(&core.spaces)];
    let mut frames = FramesMut { planes, features, spare, planes_len, features_len, spare_len: 0 };
    let mut copies = Block::<G, L>::new(&vec![blocks[0].get(0); LANES]);
    core.settings.isa.run(
        #[inline(always)]
        || {
            for ((block, lane), mask) in slots() {
                let slot = block.get(lane);
                let words = mask.iter().enumerate().filter(|_| !slot.status.is_over());
                for action in
                    words.flat_map(|(i, &word)| Bits([word]).indices().map(move |bit| 64 * i + bit))
                {
                    let (mut state, row) = (slot.state, actions.len());
                    let outcome =
                        core.game.afterstate(slot.level.get(core), &mut state, action as Action);
                    let outcome = outcome
                        .ok_or_else(|| Error::Invalid("this game has no afterstates".into()))?;
                    let step = core.limit().apply(outcome, slot.length + 1);
                    actions.push(action as Action);
                    rewards.push(step.reward);
                    statuses.push(step.status);
                    copies.lanes.set(row % LANES, &state);
                    copies.levels[row % LANES] = slot.level;
                    if (row + 1) % LANES == 0 || row + 1 == rows {
                        let (set, rows) =
                            (u64::MAX >> (LANES - 1 - row % LANES), frames.take(LANES));
                        draw(core, &copies, set, &mut FramesMut { spare: frames.spare, ..rows });
                    }
                }
                ends.push(actions.len());
            }
            Ok(())
        },
    )
}
