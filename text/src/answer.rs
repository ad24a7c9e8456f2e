//! Finding the answer in a reply, among its reasoning.
//!
//! The reasoning names moves too, so words are only taken for moves where they are marked as the
//! answer, or where the reply ends in nothing else. Every byte is read a fixed number of times.

use bitgym_gym::Action;

use crate::line::{Line, next_word};
use crate::moves::{Fault, Moves};

/// Labels that also occur in reasoning, and so only count if no `Answer:` is there.
const WEAK_LABELS: [&str; 6] = ["move", "moves", "action", "actions", "plan", "solution"];
/// With one of these before it, such a label is an echo of the prompt.
const ECHOES: [&str; 5] = ["legal", "possible", "available", "valid", "last"];
const MARKUP: &[char] = &['*', '_', '`', '"', '\'', ' ', '#'];

/// Moves, and the offset of the end of their last line.
type Found = (usize, Vec<Action>);

/// What follows the reasoning in `<think>` tags, or `None` if that has not ended.
pub(crate) fn after_thought(reply: &str) -> Option<&str> {
    // A chat template may have written the opening tag, so the closing one is enough.
    let rest = reply.rsplit_once("</think>").map_or(reply, |(_, rest)| rest);
    (!rest.contains("<think>")).then_some(rest)
}

pub(crate) fn find(moves: &Moves, reply: &str) -> Result<Vec<Action>, Fault> {
    let text = after_thought(reply).ok_or(Fault::UnfinishedThought)?.to_ascii_lowercase();
    let text = text.as_str();
    let boxed = text.rfind("\\boxed{").map(|at| at + "\\boxed{".len());
    let mut end = text.len();
    for (at, label) in text.rmatch_indices("answer").take_while(|(at, _)| Some(*at) > boxed) {
        let (before, after) = (&text[..at], &text[at + label.len()..end]);
        if let Some(answer) = after_label(before, after) {
            let answer = answer.split("</answer").next().unwrap_or_default();
            // A reply may open with the label, reason, and only then give its moves.
            return marked(moves, answer).map(|(_, actions)| actions).or_else(
                |(fault, has_moves)| {
                    unmarked(moves, answer).filter(|_| !has_moves).map(|it| it.1).ok_or(fault)
                },
            );
        } else if let Some(answer) = after.strip_prefix(" is") {
            match marked(moves, answer) {
                Ok((_, actions)) => return Ok(actions),
                Err((fault, true)) => return Err(fault),
                Err(_) => end = at,
            }
        }
    }
    if let Some(start) = boxed {
        let line = text[start..].lines().next().unwrap_or_default();
        return marked(moves, line).map(|(_, actions)| actions).map_err(|(fault, _)| fault);
    }
    let labelled = last_weak_label(text).map(|start| (start, marked(moves, &text[start..])));
    let (labelled, fault) = match labelled {
        Some((start, Ok((end, actions)))) => (Some((start + end, actions)), Fault::NoAnswer),
        Some((_, Err((fault, true)))) => (None, fault),
        _ => (None, Fault::NoAnswer),
    };
    let found = labelled.into_iter().chain(unmarked(moves, text));
    found.max_by_key(|(end, actions)| (*end, actions.len())).map(|it| it.1).ok_or(fault)
}

/// What follows a word, if that word is a label: before a colon, in a tag, or a heading.
fn after_label<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    if before.ends_with(char::is_alphanumeric) {
        return None;
    } else if before.ends_with('<') {
        return after.strip_prefix('>');
    }
    let rest = after.trim_start_matches(MARKUP);
    let is_heading = || {
        let before = before.trim_end_matches(MARKUP);
        let before = before.strip_suffix("final").unwrap_or(before).trim_end_matches(MARKUP);
        rest.starts_with(['\n', '\r']) && (before.is_empty() || before.ends_with('\n'))
    };
    rest.strip_prefix([':', '=', '：']).or_else(|| is_heading().then_some(rest))
}

/// The offset of what follows it.
fn last_weak_label(text: &str) -> Option<usize> {
    let last = |label| {
        text.rmatch_indices(label).find_map(|(at, label): (usize, &str)| {
            let before = text[..at].trim_end_matches(MARKUP);
            let rest = after_label(&text[..at], &text[at + label.len()..])?;
            (!ECHOES.iter().any(|echo| before.ends_with(echo))).then(|| text.len() - rest.len())
        })
    };
    WEAK_LABELS.into_iter().filter_map(last).max()
}

/// The lines that have words, each with the offset of its end. A code fence has none.
fn lines(text: &str) -> impl DoubleEndedIterator<Item = (usize, &str)> {
    let is_fence = |line: &str| line.trim().strip_prefix("```").is_some_and(|it| !it.contains('`'));
    text.split(['\n', '\r'])
        .filter(move |line| next_word(line).is_some() && !is_fence(line))
        .map(move |line| (line.as_ptr().addr() - text.as_ptr().addr() + line.len(), line))
}

fn is_list_item(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches("**");
    let after_number = line.trim_start_matches(|it: char| it.is_ascii_digit());
    let is_numbered = after_number.len() < line.len() && after_number.starts_with(['.', ')']);
    is_numbered || ["- ", "* ", "+ ", "• ", "step ", "move "].iter().any(|it| line.starts_with(it))
}

fn has_blank_line(between: &str) -> bool {
    between.matches('\n').nth(1).is_some()
}

/// The moves at the start of `text`, which follows a label. A failure comes with whether any move
/// was read before it.
fn marked(moves: &Moves, text: &str) -> Result<Found, (Fault, bool)> {
    let (mut end, mut all, mut last) = (0, Vec::new(), "");
    let mut is_below_label = false;
    for (line_end, line) in lines(text) {
        let between = &text[end..line_end - line.len()];
        let is_next_item = is_below_label && is_list_item(last) && is_list_item(line);
        let is_lone_word = || is_below_label && line.split_whitespace().nth(1).is_none();
        let is_apart = has_blank_line(between);
        // Any other line is only a part of the answer if it has nothing but moves.
        let must_have_moves = all.is_empty()
            || is_next_item
            || !is_apart && (last.trim_end().ends_with(',') || is_lone_word());
        let Line { actions, fault, has_lead } = Line::read(moves, line, must_have_moves);
        match fault {
            Some(fault) if must_have_moves => return Err((fault, all.len() + actions.len() > 0)),
            None if must_have_moves || !is_apart && !has_lead && !actions.is_empty() => {}
            _ => break,
        }
        is_below_label |= all.is_empty() && !between.is_empty();
        all.extend(actions.into_iter().take(moves.limit - all.len()));
        (end, last) = (line_end, line);
        if all.len() == moves.limit {
            break;
        }
    }
    if all.is_empty() { Err((Fault::NoAnswer, false)) } else { Ok((end, all)) }
}

/// The moves that `text` ends with: lines of nothing else, or a last sentence such as `I go up.`
fn unmarked(moves: &Moves, text: &str) -> Option<Found> {
    let only_moves = |line| {
        Some(Line::read(moves, line, false))
            .filter(|it| it.fault.is_none() && !it.actions.is_empty())
    };
    let mut above = lines(text).rev();
    let (end, last) = above.next()?;
    let Some(whole) = only_moves(last) else {
        let ends = [". ", "! ", "? "].map(|it| last.trim_end().rfind(it));
        return Some((end, only_moves(&last[ends.into_iter().max()??..])?.actions));
    };
    let (is_list, mut start) = (is_list_item(last), end - last.len());
    for (line_end, line) in above.take_while(|_| !whole.has_lead) {
        let is_joined = is_list || !has_blank_line(&text[line_end..start]);
        let is_alike = is_joined && is_list_item(line) == is_list;
        match only_moves(line) {
            Some(read) if is_alike && !read.has_lead => start = line_end - line.len(),
            // The list has an item that is no move, so the items after it are not the whole plan.
            None if is_alike && is_list => return None,
            _ => break,
        }
    }
    let mut all = Vec::new();
    for (_, line) in lines(&text[start..end]) {
        all.extend(
            Line::read(moves, line, false).actions.into_iter().take(moves.limit - all.len()),
        );
    }
    Some((end, all))
}
