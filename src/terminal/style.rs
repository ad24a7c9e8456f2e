//! Colours and emoji, as far as the terminal has them.

use std::env;

use bitgym::gym::scene;
use ratatui::style::{Color, Style as Ink};

/// What the terminal can show.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub emoji: bool,
    color: bool,
    true_color: bool,
}

impl Style {
    pub(super) fn detect(plain: bool) -> Self {
        let var = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(var).unwrap_or_default();
        let unicode = locale.to_lowercase().replace('-', "").contains("utf8");
        Self {
            emoji: !plain && unicode && var("TERM").as_deref() != Some("linux"),
            color: var("NO_COLOR").is_none(),
            true_color: matches!(var("COLORTERM").as_deref(), Some("truecolor" | "24bit")),
        }
    }

    pub(super) fn color(self, scene::Color([r, g, b, _]): scene::Color) -> Color {
        match (self.color, self.true_color) {
            (false, _) => Color::Reset,
            (_, true) => Color::Rgb(r, g, b),
            _ => Color::Indexed(nearest_of_256([r, g, b])),
        }
    }

    pub(super) fn ink_on(self, ink: scene::Color, paper: scene::Color) -> Ink {
        Ink::new().fg(self.color(ink)).bg(self.color(paper))
    }
}

/// The nearest of the 240 fixed colours of a 256-colour terminal: a 6×6×6 cube, then greys.
fn nearest_of_256(rgb: [u8; 3]) -> u8 {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let value = |index: u8| match index.checked_sub(232) {
        Some(grey) => [8 + 10 * grey; 3],
        None => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level),
    };
    let distance = |&index: &u8| -> u32 {
        value(index).into_iter().zip(rgb).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    (16..=255).min_by_key(distance).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_map_to_the_fixed_palette() {
        assert_eq!([[255, 0, 0], [0, 0, 0], [0x30; 3]].map(nearest_of_256), [196, 16, 236]);
    }
}
