//! Reading the replay buffer of a run in format version 1.
//!
//! That stored each observation as the network's non-zero inputs. An observation that gives the
//! same inputs is rebuilt from those.

use std::sync::Arc;

use bitgym_gym::{Cell, Decoder, ObsKind, Size};

use super::buffer::{Sequence, Transition};
use crate::Result;
use crate::archive::Archive;
use crate::model::obs::ObsFormat;
use crate::model::view::View;
use crate::network::metadata::Metadata;

struct StoredObs {
    size: Size,
    player: usize,
    /// The index and the value of each input of the first layer.
    window: Vec<(usize, f32)>,
    /// For a tower, the inputs of every cell. The index of one is `cell << 16 | channel`.
    board: Vec<(usize, f32)>,
    mask: Vec<bool>,
}

/// `format` gives the format for a size of board, or an error if the network cannot take it.
pub(super) fn read(
    archive: &Archive,
    metadata: &Metadata,
    mut format: impl FnMut(Size) -> Result<Arc<ObsFormat>>,
) -> Result<Vec<Sequence>> {
    let input = &mut Decoder::new(archive.bytes("buffer")?);
    let damaged = || archive.damaged("a step in its buffer does not fit its network");
    let count = input.number()?;
    let transition = |_| {
        let (obs, action) = (StoredObs::read(input)?, input.number_to(metadata.actions - 1)?);
        let [reward_sum, discount] = halves(input)?.map(f32::from_bits);
        let (next, trail) = (StoredObs::read(input)?, StoredObs::read(input)?);
        // Imitation had no next observation, and kept its trail apart.
        let (target, discount) =
            if trail.board.is_empty() { (next, discount) } else { (trail, 1.0) };
        let format = format(obs.size)?;
        let obs = obs.pack(&metadata.view, &format).ok_or_else(damaged)?;
        let target =
            if discount == 0.0 { Some(obs.clone()) } else { target.pack(&metadata.view, &format) };
        let (target_obs, action) = (&target.ok_or_else(damaged)?, Some(action as u16));
        let states = [&[][..]; 2];
        let transition = Transition { obs: &obs, target_obs, action, reward_sum, discount, states };
        Ok(Sequence::new(&format, [transition]))
    };
    if metadata.recurrent {
        return Err(damaged());
    }
    (0..count).map(transition).collect()
}

fn halves(input: &mut Decoder<'_>) -> bitgym_gym::Result<[u32; 2]> {
    input.word().map(|word| [word as u32, (word >> 32) as u32])
}

impl StoredObs {
    fn read(input: &mut Decoder<'_>) -> bitgym_gym::Result<Self> {
        let size = Size::new(input.number_to(Size::MAX_SIDE)?, input.number_to(Size::MAX_SIDE)?);
        let player = input.number_to(size.area().saturating_sub(1))?;
        let (on_board, count) = (input.number()? as usize, input.number()?);
        let inputs =
            (0..count).map(|_| halves(input).map(|[at, bits]| (at as usize, f32::from_bits(bits))));
        let mut window = inputs.collect::<Result<Vec<_>, _>>()?;
        let board = window.split_off(window.len().saturating_sub(on_board));
        let mask = input.block()?.iter().map(|&legal| legal != 0).collect();
        Ok(Self { size, player, window, board, mask })
    }

    /// It is `None` if an input does not fit.
    fn pack(&self, view: &View, format: &ObsFormat) -> Option<Vec<u8>> {
        let (Size { width, height }, cells) = (self.size, self.size.area());
        (self.size == format.size && [0, format.actions].contains(&self.mask.len()))
            .then_some(())?;
        let channels = Vec::from_iter(view.each_channel());
        let (player, radius) = (Cell::new(self.player % width, self.player / width), view.radius());
        let corner = radius.map_or([0; 2], |it| [player.x, player.y].map(|at| at.wrapping_sub(it)));
        let in_window = |at: usize| {
            let [x, y] = [
                corner[0].wrapping_add(at % view.window[0]),
                corner[1].wrapping_add(at / view.window[0]),
            ];
            (x < width && y < height).then(|| y * width + x)
        };

        // A cell's highest channel tells its value.
        let mut planes = vec![0u8; view.planes.len() * cells];
        let mut put = |channel: usize, cell: usize, input: f32| {
            let (&(plane, level), _) = (channels.get(channel)?, (cell < cells).then_some(())?);
            let value = &mut planes[plane * cells + cell];
            *value = (*value).max((f32::from(level) + input - 1.0).exp2().round() as u8);
            Some(())
        };
        let (mut is_empty, mut features) =
            (vec![false; view.planes.len()], vec![0.0; view.features.len()]);
        for &(index, input) in &self.window {
            match index.checked_sub(view.len() - view.globals()) {
                None if index < channels.len() * view.area() => {
                    put(index / view.area(), in_window(index % view.area())?, input)?
                }
                // The distances to the edges follow from the player's cell.
                None => {}
                Some(plane) if plane < is_empty.len() => is_empty[plane] = true,
                Some(global) => {
                    let scale = view.features.get(global - is_empty.len())?.scale;
                    features[global - is_empty.len()] =
                        (input.abs() * scale).exp_m1().copysign(input);
                }
            }
        }
        self.board
            .iter()
            .try_for_each(|&(index, input)| put(index & 0xffff, index >> 16, input))?;

        // Without a tower, all that is known of the cells outside the window is that some are set.
        let is_outside = |Cell { x, y }| {
            radius.is_some_and(|it| x.abs_diff(player.x).max(y.abs_diff(player.y)) > it)
        };
        for (plane, is_empty) in planes.chunks_mut(cells).zip(is_empty) {
            if !is_empty && plane.iter().all(|&value| value == 0) {
                plane[self.size.cells().position(is_outside)?] = 1;
            }
        }
        let mut row = vec![0; format.row_len];
        format.pack(ObsKind::Planes, &planes, &features, &mut row);
        format.pack_mask(&self.mask, &mut row);
        Some(row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::first_layer_inputs;

    /// These runs have counters, features, and a window that is smaller than the board.
    #[test]
    fn a_rebuilt_observation_gives_the_inputs_that_were_stored() {
        for name in ["dqn-spark", "dqn-lava"] {
            let path = format!(
                "{}/tests/fixtures/v1/{name}/resume.safetensors",
                env!("CARGO_MANIFEST_DIR")
            );
            let archive = Archive::read(path.as_ref()).unwrap();
            let Metadata { env, options, view, .. } = Metadata::read(&archive).unwrap();
            let task =
                bitgym_suite::registry().task(&env).unwrap().options(&options).build().unwrap();
            let (format, input) =
                (ObsFormat::of(task.spaces()), &mut Decoder::new(archive.bytes("buffer").unwrap()));
            let count = input.number().unwrap();
            assert!(count >= 32);
            for _ in 0..count {
                let mut stored = StoredObs::read(input).unwrap();
                let rebuilt =
                    first_layer_inputs(&view, &format, &stored.pack(&view, &format).unwrap());
                stored.window.sort_by_key(|(index, _)| *index);
                assert_eq!(rebuilt.len(), stored.window.len(), "{name}");
                let mut pairs = rebuilt.iter().zip(&stored.window);
                assert!(pairs.all(|(a, b)| a.0 == b.0 && (a.1 - b.1).abs() < 1e-5), "{name}");
                _ = (input.number(), halves(input), StoredObs::read(input), StoredObs::read(input));
            }
        }
    }
}
