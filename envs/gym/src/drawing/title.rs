//! A line above a level that stands apart, and that its game cannot tell from a row.

use crate::{Level, ParseError};

const RULES: [char; 4] = ['=', '-', '~', '_'];

/// A first line with a blank one or `===` under it.
struct Heading<'a> {
    line: &'a str,
    /// Whether it is underlined, or stands between rules as in `== One ==`.
    is_marked: bool,
    rest: &'a str,
}

impl<'a> Heading<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (line, mut rest) = text.trim_start().split_once('\n')?;
        let line = line.trim_end();
        let mut is_marked = line.starts_with("==") && line.ends_with("==");
        // Dashes alone may be a row, or stand between two boards.
        let has_double_rule = rest.trim_start().starts_with("==");
        if let Some((under, after)) = rest.split_once('\n')
            && under.trim().len() > 1
            && under.trim().chars().all(|mark| RULES.contains(&mark))
        {
            (is_marked, rest) = (true, after);
        }
        let stands_apart =
            is_marked && has_double_rule || rest.split_once('\n')?.0.trim().is_empty();
        // With a colon it may be a setting, and with a dot a row.
        let is_words = line.contains(char::is_alphanumeric) && !line.contains([':', '.', '{']);
        (stands_apart && is_words).then_some(Self { line, is_marked, rest })
    }

    /// Whether all the rows stand apart as it does.
    fn is_like_the_rest(&self) -> bool {
        let filled = Vec::from_iter(self.rest.lines().map(|line| !line.trim().is_empty()));
        filled.iter().filter(|&&is| is).count() > 1
            && !filled.windows(2).any(|two| two == [true; 2])
    }
}

/// The part of [`unwrapped`](crate::drawing::unwrapped) that is about titles.
pub(crate) fn titled(
    text: &str,
    read: impl Fn(&str) -> Result<Level, ParseError>,
) -> Result<Level, ParseError> {
    let whole = read(text);
    let Some(heading) = Heading::of(text) else { return whole };
    let Ok(bare) = read(heading.rest) else { return whole };
    let advice = "if this line is a title, underline it with `===`";
    match whole {
        Err(_) if heading.is_marked => Ok(bare),
        Err(error) => {
            Err(ParseError::at(text, heading.line, format!("{}; {advice}", error.message())))
        }
        Ok(level)
            if level != bare
                && heading.line.chars().all(char::is_alphabetic)
                && !heading.is_like_the_rest() =>
        {
            let cause = format!("{advice}; if it is a row, remove the blank line under it");
            Err(ParseError::at(text, heading.line, cause))
        }
        level => level,
    }
}
