//! Reading text files, whatever their line endings and kinds of space.

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use crate::printable::{printable, printable_path};
use crate::{Error, ParseError, Result};

/// The largest text file that is read. A 32×32 level in indented JSON takes about 150 kB.
pub const MAX_FILE_BYTES: usize = 4 << 20;

/// Reads a text file and [`decode`]s it.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::read(path, cause))?;
    Ok(decode(&bytes).map_err(|error| error.in_file(path.display()))?)
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and [`normalize`]s the result. Invalid bytes
/// become U+FFFD.
pub fn decode(bytes: &[u8]) -> Result<String, ParseError> {
    check_size(bytes)?;
    check(&encoding_rs::UTF_8.decode(bytes).0)
}

/// As [`decode`], for a file that a browser has decoded already.
pub fn accept(text: &str) -> Result<String, ParseError> {
    check_size(text.as_bytes()).and_then(|()| check(text))
}

fn check_size(bytes: &[u8]) -> Result<(), ParseError> {
    if bytes.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(ParseError::new(format!("the file is larger than the limit of {limit} MiB")));
    }
    Ok(())
}

fn check(text: &str) -> Result<String, ParseError> {
    if text.contains('\0') {
        return Err(ParseError::new("this is not a text file, or not one saved as UTF-8"));
    }
    Ok(normalize(text))
}

/// Makes every line end `\n` and every kind of space but the tab a plain one, and drops invisible
/// marks.
pub fn normalize(text: &str) -> String {
    // A data set has a hundred megabytes of text, and this test is vectorised.
    if text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n')) {
        return text.into();
    }
    let plain = |c| match c {
        '\u{feff}' | '\u{200b}' | '\u{1a}' => None,
        '\n' | '\r' | '\u{85}' | '\u{2028}' => Some('\n'),
        c if c.is_whitespace() && c != '\t' => Some(' '),
        c => Some(c),
    };
    text.replace("\r\n", "\n").chars().filter_map(plain).collect()
}

/// A whole number, also when it is written as `14.0`, `1e3` or `100_000`.
pub fn whole_number(text: &str) -> Option<i64> {
    let text = text.trim().replace('_', "");
    let exact = |number: &f64| number.fract() == 0.0 && number.abs() < 9e15;
    text.parse().ok().or_else(|| text.parse().ok().filter(exact).map(|number: f64| number as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let typed = "\u{feff}U\u{a0}.\r\n#\u{2003}G\r";
        let little: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = typed.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [typed.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), "U .\n# G\n");
        }
        assert_eq!(decode(b"Caf\xe9").unwrap(), "Caf\u{fffd}");
        assert!(decode(&little[2..]).unwrap_err().message().contains("saved as UTF-8"));
    }

    #[test]
    fn binary_and_huge_files_are_refused() {
        assert!(decode(b"\x89PNG\0\0\0").unwrap_err().message().contains("not a text file"));
        assert!(decode(&vec![b'.'; MAX_FILE_BYTES + 1]).unwrap_err().message().contains("4 MiB"));
    }

    #[test]
    fn whole_numbers() {
        let read = ["14", " 14.0", "1e3", "100_000", "-2", "1.5", "nan", ""].map(whole_number);
        assert_eq!(
            read,
            [Some(14), Some(14), Some(1000), Some(100_000), Some(-2), None, None, None]
        );
    }
}
