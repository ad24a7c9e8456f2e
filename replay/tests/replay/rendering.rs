//! Pictures, checked by decoding them.

use std::io::Cursor;
use std::time::Duration;

use bitgym_gym::scene::{Color, Look, Scene, Shape};
use bitgym_gym::{Cell, Size};
use bitgym_replay::{About, Image, Renderer, Replay};

use crate::support::*;
use crate::trek::{self, COAT, DIG, GROUND, LEFT, RIGHT};

const BLACK: Color = Color::rgb(0);
const WHITE: Color = Color::rgb(0xffffff);

/// What a viewer shows of a GIF, frame by frame.
struct DecodedGif {
    frames: Vec<Vec<[u8; 3]>>,
    /// In hundredths of a second.
    delays: Vec<u16>,
    /// How many pixels each frame sets.
    painted: Vec<usize>,
}

fn decode_gif(renderer: Renderer, replays: &[Replay]) -> DecodedGif {
    let bytes = renderer.gif(replays, &trek::registry()).unwrap();
    let mut gif = gif::DecodeOptions::new().read_info(&bytes[..]).unwrap();
    let (width, palette) = (usize::from(gif.width()), gif.global_palette().unwrap().to_vec());
    let mut shown = vec![[1, 2, 3]; width * usize::from(gif.height())];
    let mut decoded = DecodedGif { frames: Vec::new(), delays: Vec::new(), painted: Vec::new() };
    while let Some(frame) = gif.read_next_frame().unwrap() {
        assert_eq!((&frame.palette, frame.dispose), (&None, gif::DisposalMethod::Keep));
        let set = frame.buffer.iter().enumerate().filter(|(_, i)| Some(**i) != frame.transparent);
        let [left, top, columns] = [frame.left, frame.top, frame.width].map(usize::from);
        for (at, &index) in set.clone() {
            let color = palette.as_chunks().0[usize::from(index)];
            shown[(top + at / columns) * width + left + at % columns] = color;
        }
        // The first few and the last are enough, and a long GIF would fill the memory.
        decoded.frames.truncate(9);
        decoded.frames.push(shown.clone());
        decoded.delays.push(frame.delay);
        decoded.painted.push(set.count());
    }
    decoded
}

fn pixels(image: &Image) -> &[[u8; 3]] {
    image.rgb().as_chunks().0
}

fn rgb(Color([r, g, b, _]): Color) -> [u8; 3] {
    [r, g, b]
}

fn frame(replay: &Replay, step: usize) -> Image {
    Renderer::new().frame(replay, step, &trek::registry()).unwrap()
}

/// Flat areas must be exact, and smoothed edges close.
fn assert_shows(shown: &[[u8; 3]], image: &Image) {
    assert_eq!(shown.len(), pixels(image).len());
    for (shown, drawn) in shown.iter().zip(pixels(image)) {
        let slack = if [rgb(GROUND), rgb(COAT)].contains(drawn) { 0 } else { 24 };
        assert!((0..3).all(|i| shown[i].abs_diff(drawn[i]) <= slack), "{shown:?} for {drawn:?}");
    }
}

#[test]
fn a_gif_shows_each_step_holds_its_ends_and_paints_only_changes() {
    let replays = replays(&episodes(&[(4, &[DIG, RIGHT, RIGHT])]));
    let decoded = decode_gif(Renderer::new().step_time(Duration::from_millis(100)), &replays);
    assert_eq!(decoded.delays, [60, 10, 10, 180]);
    for (step, shown) in decoded.frames.iter().enumerate() {
        assert_shows(shown, &frame(&replays[0], step));
    }
    for (pair, &painted) in decoded.frames.windows(2).zip(&decoded.painted[1..]) {
        let changed = pair[0].iter().zip(&pair[1]).filter(|(old, new)| old != new).count();
        assert!(changed > 0 && painted == changed);
    }
}

#[test]
fn episodes_of_any_sizes_follow_one_another() {
    let mut replays = replays(&episodes(&[(4, &[LEFT]), (4, &[]), (12, &[RIGHT])]));
    replays.insert(1, replays[1].clone());
    let decoded = decode_gif(Renderer::new(), &replays);
    assert_eq!((decoded.delays, decoded.painted[3]), (vec![60, 180, 180, 180, 60, 180], 0));
    assert_shows(&decoded.frames[5], &frame(&replays[3], 1));
    let none = Renderer::new().gif(&[], &trek::registry()).unwrap_err();
    assert_eq!(none.to_string(), "a picture shows 1 to 100 episodes, not 0");
}

#[test]
fn a_long_episode_is_thinned_and_keeps_its_end() {
    let replays = replays(&episodes(&[(4, &[&[DIG; 2995][..], &[LEFT]].concat())]));
    let decoded = decode_gif(Renderer::new(), &replays);
    assert_eq!(decoded.delays.len(), Renderer::MAX_FRAMES);
    assert_shows(&decoded.frames[1], &frame(&replays[0], 3));
    assert_shows(decoded.frames.last().unwrap(), &frame(&replays[0], 2996));
}

#[test]
fn an_apng_holds_each_frame_exactly() {
    let replays = replays(&episodes(&[(4, &[DIG, RIGHT, RIGHT])]));
    let bytes = Renderer::new().apng(&replays, &trek::registry()).unwrap();
    let mut png = png::Decoder::new(Cursor::new(bytes)).read_info().unwrap();
    assert_eq!(png.info().animation_control.unwrap().num_frames, 4);
    let (mut shown, width) =
        (vec![0; png.output_buffer_size().unwrap()], 3 * png.info().width as usize);
    for (step, delay) in [600, 200, 200, 1800].into_iter().enumerate() {
        let mut patch = vec![0; shown.len()];
        let line = png.next_frame(&mut patch).unwrap().line_size;
        let control = png.info().frame_control.unwrap();
        for (y, row) in patch.chunks(line).take(control.height as usize).enumerate() {
            let at = (control.y_offset as usize + y) * width + 3 * control.x_offset as usize;
            shown[at..][..line].copy_from_slice(row);
        }
        assert!(shown == frame(&replays[0], step).rgb() && control.delay_num == delay);
    }
}

#[test]
fn episodes_side_by_side_last_as_long_as_the_longer_and_the_solver_can_be_one() {
    let (registry, slow) =
        (trek::registry(), replays(&episodes(&[(4, &[DIG, DIG, RIGHT, RIGHT])])));
    let solver = slow[0].by_solver(&registry, &Default::default(), 100).unwrap();
    assert_eq!((&solver.actions[..], solver.excess()), (&[RIGHT, RIGHT][..], Some(0)));
    let pair = [slow[0].clone(), solver];
    let (decoded, renderer) =
        (decode_gif(Renderer::new().together(2), &pair), Renderer::new().cell_size(48));
    assert_eq!(decoded.delays.len(), 5);
    let both = renderer.grid(&pair, 3, &registry).unwrap();
    assert_shows(&decoded.frames[3], &both);
    let halves = pixels(&both).chunks(both.width() / 2);
    assert!(halves.skip(1).step_by(2).flatten().eq(pixels(&frame(&pair[1], 2))));
}

#[test]
fn a_contact_sheet_runs_from_the_first_frame_to_the_last() {
    let replay = &replays(&episodes(&[(4, &[DIG, DIG, DIG, RIGHT, RIGHT])]))[0];
    let sheet = Renderer::new().sheet(replay, 3, &trek::registry()).unwrap();
    for (place, step) in [0, 2, 5].into_iter().enumerate() {
        let thirds = pixels(&sheet).chunks(sheet.width() / 3).skip(place).step_by(3);
        assert!(thirds.flatten().eq(pixels(&frame(replay, step))), "step {step}");
    }
}

#[test]
fn a_name_cannot_break_out_of_a_page() {
    let about = About::new("</script><!--<script>");
    let bytes = file(|writer| play(writer, &row_task(4), &about, &[LEFT]).unwrap());
    let page = Renderer::new().html(&replays(&bytes), &trek::registry()).unwrap();
    assert_eq!((page.matches("</script>").count(), page.matches("<!--").count()), (2, 0));
}

#[test]
fn a_png_holds_the_frame_exactly() {
    let replay = &replays(&episodes(&[(4, &[LEFT])]))[0];
    let image = frame(replay, 1);
    let mut png = png::Decoder::new(Cursor::new(image.to_png())).read_info().unwrap();
    let mut decoded = vec![0; image.rgb().len()];
    let info = png.next_frame(&mut decoded).unwrap();
    assert_eq!((info.width as usize, info.height as usize), (image.width(), image.height()));
    assert!(decoded == image.rgb());
    let past = Renderer::new().frame(replay, 2, &trek::registry()).unwrap_err();
    assert_eq!(past.to_string(), "no step 2: those of episode 0 are 0 to 1");
}

#[test]
fn cells_meet_without_a_seam_at_any_size() {
    static HALF: Look =
        Look::new("glass", "  ", BLACK, &[Shape::Rect([0., 0., 1., 0.5], 0., WHITE.alpha(102))]);
    let mut scene = Scene::new(Size::new(3, 1), BLACK);
    scene.add(&HALF, scene.size.cells());
    for side in [16, 17, 25, 48] {
        let image = Renderer::new().cell_size(side as u32).scene(&scene);
        let (top, bottom) = pixels(&image).split_at(3 * side * usize::div_ceil(side, 2));
        assert_eq!((image.width(), image.height()), (3 * side, side));
        assert!(top.iter().all(|p| *p == [102; 3]), "{side}");
        assert!(bottom.iter().all(|p| *p == [0; 3]), "{side}");
    }
}

#[test]
fn each_shape_covers_its_area() {
    static LOOKS: [Look; 4] = [
        Look::new("a", "", BLACK, &[Shape::Rect([0., 0., 1., 1.], 0.25, WHITE)]),
        Look::new("b", "", BLACK, &[Shape::Disc([0.5, 0.5], 0.5, WHITE)]),
        Look::new("c", "", BLACK, &[Shape::Polygon(&[[0., 0.], [1., 0.], [0., 1.]], WHITE)]),
        Look::new("d", "", BLACK, &[Shape::Line(&[[0.25, 0.5], [0.75, 0.5]], 0.5, WHITE)]),
    ];
    let circle = std::f64::consts::FRAC_PI_4;
    for (look, area) in LOOKS.iter().zip([0.75 + circle / 4., circle, 0.5, 0.25 + circle / 4.]) {
        let mut scene = Scene::new(Size::new(1, 1), BLACK);
        scene.add(look, [Cell::new(0, 0)]);
        let image = Renderer::new().cell_size(100).scene(&scene);
        let covered = pixels(&image).iter().map(|p| f64::from(p[0])).sum::<f64>() / 255e4;
        assert!((covered - area).abs() < 0.01, "{}: {covered}, not {area}", look.name);
    }
}

#[test]
fn a_label_is_centred_within_its_cell() {
    static DOOR: Look = Look::new("door", "  ", WHITE, &[]);
    for (side, label) in [(24, "8"), (24, "888"), (32, "88"), (48, "8"), (48, "888")] {
        let mut scene = Scene::new(Size::new(3, 3), BLACK);
        scene.add_labelled(&DOOR, Cell::new(1, 1), label);
        let image = Renderer::new().cell_size(side as u32).scene(&scene);
        let inked = pixels(&image).iter().enumerate().filter(|(_, pixel)| pixel[0] > 64);
        let axes: (Vec<_>, Vec<_>) = inked.map(|(i, _)| (i % (3 * side), i / (3 * side))).unzip();
        for axis in [axes.0, axes.1] {
            let (low, high) = (*axis.iter().min().unwrap(), axis.iter().max().unwrap() + 1);
            let (within, off) = (side <= low && high <= 2 * side, (low + high).abs_diff(3 * side));
            assert!(within && off <= 2, "`{label}` in {side} pixels: {low} to {high}");
        }
    }
}

#[test]
fn long_and_strange_names_stay_inside_the_margin() {
    let level = trek::level(4).with_name("\u{1b}迷路é".repeat(500));
    let task = row_task(4).to_builder().levels(vec![level]).build().unwrap();
    let bytes = file(|writer| play(writer, &task, &About::new("a".repeat(99)), &[]).unwrap());
    let image = frame(&replays(&bytes)[0], 0);
    let paper = pixels(&image)[0];
    let clear = |row: &[[u8; 3]]| row[row.len() - 16..].iter().all(|pixel| *pixel == paper);
    assert!(pixels(&image).chunks(image.width()).all(clear));
}
