//! The limits on a language model's replies in a recording.

use bitgym_gym::Reply;

/// These keep a text under a reader's limit for one value, and a segment under that for its content.
const MAX_TEXT: usize = 60_000;
const MAX_BYTES_IN_EPISODE: usize = 3_000_000;
const MAX_IN_EPISODE: usize = 50_000;
pub(super) const MAX_IN_SEGMENT: usize = 1 << 18;

/// The most bytes that a reply's step and length take.
const OVERHEAD: usize = 8;
const GAP: &str = "\n[…]\n";

pub(super) fn stored_len(reply: &Reply) -> usize {
    OVERHEAD + reply.text.len()
}

/// Each reply must be followed by a step of its own.
pub(super) fn check_steps(replies: &[Reply], steps: usize) -> Result<(), String> {
    let is_in_order = replies.is_sorted_by(|a, b| a.step < b.step);
    let is_inside = replies.last().is_none_or(|last| (last.step as usize) < steps);
    let fault = || "the replies of an episode do not match its steps".into();
    (is_in_order && is_inside).then_some(()).ok_or_else(fault)
}

/// The replies of an episode as they are stored. If they are too long, the longest lose their middle.
pub(crate) fn within_limits(replies: &[Reply], steps: usize) -> Result<Vec<Reply>, String> {
    check_steps(replies, steps)?;
    if replies.len() > MAX_IN_EPISODE {
        return Err(format!("an episode can be recorded with at most {MAX_IN_EPISODE} replies"));
    }
    let bytes = |most: usize| -> usize {
        replies.iter().map(|reply| OVERHEAD + reply.text.len().min(most)).sum()
    };
    let mut most = MAX_TEXT;
    while bytes(most) > MAX_BYTES_IN_EPISODE {
        most = most * 7 / 8;
    }
    Ok(replies.iter().map(|it| Reply { step: it.step, text: shortened(&it.text, most) }).collect())
}

fn shortened(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.into();
    }
    let half = (most - GAP.len()) / 2;
    let (start, end) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    [&text[..start], GAP, &text[end..]].concat()
}
