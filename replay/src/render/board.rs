//! Drawing the cells of a scene.

use std::ptr;

use bitgym_gym::Size;
use bitgym_gym::scene::{Color, Look, Scene, Shape};
use hashbrown::HashMap;
use tiny_skia::{FillRule, LineCap, LineJoin, Paint, Path, PathBuilder, Pixmap, Stroke, Transform};

use super::font::Font;
use super::image::{Image, PixelPair};

/// Draws scenes at one size of cell.
///
/// Each look is rasterised once into a tile, and tiles are placed on whole pixels. Equal sprites
/// are therefore identical, and neighbours meet without a seam.
pub(super) struct BoardPainter {
    cell: usize,
    /// Keyed by the look's address, since names are only unique within a game.
    tiles: HashMap<*const Look, Pixmap>,
}

impl BoardPainter {
    pub(super) fn new(cell: usize) -> Self {
        Self { cell, tiles: HashMap::new() }
    }

    /// The width and height in pixels of a scene of this size.
    pub(super) fn extent(&self, size: Size) -> PixelPair {
        (size.width * self.cell, size.height * self.cell)
    }

    pub(super) fn draw(&mut self, scene: &Scene, image: &mut Image, corner: PixelPair) {
        let side = self.cell;
        image.fill(corner, self.extent(scene.size), scene.background);
        for sprite in &scene.sprites {
            if sprite.cell.x >= scene.size.width || sprite.cell.y >= scene.size.height {
                continue;
            }
            let (x, y) = (corner.0 + sprite.cell.x * side, corner.1 + sprite.cell.y * side);
            let look = sprite.look;
            let tile = self.tiles.entry(ptr::from_ref(look)).or_insert_with(|| tile(look, side));
            for (dy, row) in tile.data().as_chunks().0.chunks(side).enumerate() {
                image.blend((x, y + dy), row.iter().copied());
            }
            if let Some(label) = &sprite.label {
                let middle = (x + side / 2, y + side / 2);
                Font::for_label(label, side).draw_centred(image, middle, label, look.ink);
            }
        }
    }
}

fn tile(look: &Look, side: usize) -> Pixmap {
    let mut tile = Pixmap::new(side as u32, side as u32).expect("a cell has 16 to 128 pixels");
    for (path, Color([r, g, b, a])) in look.shapes.iter().filter_map(|s| outline(s, side as f32)) {
        let mut paint = Paint::default();
        paint.set_color_rgba8(r, g, b, a);
        tile.fill_path(&path, &paint, FillRule::Winding, Transform::identity(), None);
    }
    tile
}

/// The area that a shape covers in a cell of `side` pixels, if it covers any.
fn outline(shape: &Shape, side: f32) -> Option<(Path, Color)> {
    Some(match *shape {
        Shape::Rect([x, y, width, height], radius, color) => {
            let ((left, right), (top, bottom)) = (snap(x, width, side)?, snap(y, height, side)?);
            (rounded_rect([left, top, right, bottom], radius * side)?, color)
        }
        Shape::Disc([x, y], radius, color) => {
            (PathBuilder::from_circle(x * side, y * side, radius * side)?, color)
        }
        Shape::Polygon(corners, color) => (polyline(corners, side)?, color),
        Shape::Line(points, width, color) => {
            let (width, line_cap, line_join) = (width * side, LineCap::Round, LineJoin::Round);
            let stroke = Stroke { width, line_cap, line_join, ..Stroke::default() };
            (polyline(points, side)?.stroke(&stroke, 1.0)?, color)
        }
        _ => return None,
    })
}

/// Rounds both ends of a span to whole pixels, so that edges are sharp. A thin span keeps one
/// pixel.
fn snap(start: f32, length: f32, side: f32) -> Option<(f32, f32)> {
    let low = (start * side).round().min(side - 1.0);
    (length > 0.0).then(|| (low, ((start + length) * side).round().max(low + 1.0)))
}

fn polyline(points: &[[f32; 2]], side: f32) -> Option<Path> {
    let (([x, y], rest), mut path) = (points.split_first()?, PathBuilder::new());
    path.move_to(x * side, y * side);
    rest.iter().for_each(|[x, y]| path.line_to(x * side, y * side));
    path.finish()
}

fn rounded_rect([left, top, right, bottom]: [f32; 4], radius: f32) -> Option<Path> {
    let r = radius.min((right - left) / 2.0).min((bottom - top) / 2.0).max(0.0);
    // A cubic is closest to a quarter circle with its control points this far from the corner.
    let k = r * (1.0 - 0.552_284_8);
    let mut path = PathBuilder::new();
    path.move_to(left, top + r);
    path.cubic_to(left, top + k, left + k, top, left + r, top);
    path.line_to(right - r, top);
    path.cubic_to(right - k, top, right, top + k, right, top + r);
    path.line_to(right, bottom - r);
    path.cubic_to(right, bottom - k, right - k, bottom, right - r, bottom);
    path.line_to(left + r, bottom);
    path.cubic_to(left + k, bottom, left, bottom - k, left, bottom - r);
    path.finish()
}
