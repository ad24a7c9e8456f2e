//! Finding the answer in a reply, among its reasoning.
//!
//! The reasoning names moves too, so words are only taken for moves where they are marked as the
//! answer, or where the reply ends in nothing else. Every byte is read a fixed number of times.

use bitgym_gym::Action;

use crate::line::{Line, MARKUP, is_list_item, next_word};
use crate::moves::{Fault, Moves};

/// Labels that also occur in reasoning, and so only count if no sentence opens with `Answer:`.
const WEAK_LABELS: [&str; 7] = ["answer", "move", "moves", "action", "actions", "plan", "solution"];
/// With one of these before it, such a label is an echo of the prompt.
const ECHOES: [&str; 5] = ["legal", "possible", "available", "valid", "last"];
/// A list of moves is a plan if the line that introduces it has one of these.
const INTRODUCTIONS: [&str; 6] = ["move", "plan", "solution", "sequence", "step", "here"];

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
    if let Some(answer) = last_answer(text) {
        // A reply may open with the label, reason, and only then give its moves.
        return marked(moves, answer).map(|(_, actions)| actions).or_else(|(fault, has_moves)| {
            unmarked(moves, answer).filter(|_| !has_moves).map(|it| it.1).ok_or(fault)
        });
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

/// What follows the last `Answer:` that opens a sentence, `final answer` or `\boxed{`.
fn last_answer(text: &str) -> Option<&str> {
    let boxed = text.rfind("\\boxed{").map(|at| at + "\\boxed{".len());
    let mut labels = text.rmatch_indices("answer").take_while(|(at, _)| Some(*at) > boxed);
    let labelled = labels.find_map(|(at, label)| {
        let before = text[..at].trim_end_matches(MARKUP);
        let is_final = before.ends_with("final");
        let after = after_label(&text[..at], &text[at + label.len()..], is_final)?;
        (is_final || !before.ends_with(char::is_alphanumeric)).then_some(after)
    });
    let labelled = labelled.and_then(|it| it.split("</answer").next());
    labelled.or_else(|| {
        let (rest, mut depth) = (&text[boxed?..], 1);
        let closes = |it| {
            depth += i32::from(it == '{') - i32::from(it == '}');
            depth == 0
        };
        Some(&rest[..rest.find(closes).unwrap_or(rest.len())])
    })
}

/// What follows a word, if that word is a label: before a colon, in a tag, or a heading.
fn after_label<'a>(before: &str, after: &'a str, allows_is: bool) -> Option<&'a str> {
    if before.ends_with(char::is_alphanumeric) {
        return None;
    } else if before.ends_with('<') {
        return after.strip_prefix('>');
    }
    if allows_is && let Some(rest) = after.strip_prefix(" is") {
        return Some(rest);
    }
    let rest = after.trim_start_matches(MARKUP);
    let aside = rest.bytes().take(40).position(|it| it == b')').filter(|_| rest.starts_with('('));
    let rest = aside.map_or(rest, |end| rest[end + 1..].trim_start_matches(MARKUP));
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
            let rest = after_label(&text[..at], &text[at + label.len()..], label == "answer")?;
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

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_lone_word(line: &str) -> bool {
    line.split_whitespace().nth(1).is_none() && !line.trim_end().ends_with(['.', '!'])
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
        let is_in_list = is_below_label && is_list_item(last);
        if is_in_list && indent(line) > indent(last) + 1 {
            end = line_end;
            continue;
        }
        let is_apart = has_blank_line(between);
        let goes_on = last.trim_end().ends_with(',')
            || is_below_label && is_lone_word(last) && is_lone_word(line);
        // Any other line is only a part of the answer if it has nothing but moves.
        let must_have_moves =
            all.is_empty() || is_in_list && is_list_item(line) || !is_apart && goes_on;
        let may_have_moves = !is_apart || is_below_label && !is_in_list;
        let Line { actions, fault, has_lead } = Line::read(moves, line, must_have_moves);
        match fault {
            Some(fault) if must_have_moves => return Err((fault, all.len() + actions.len() > 0)),
            None if must_have_moves || may_have_moves && !has_lead && !actions.is_empty() => {}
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
    let (end, last) = above.next().filter(|(_, last)| !last.trim_end().ends_with(','))?;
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
            None if introduces_no_plan(line) => return None,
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

fn introduces_no_plan(line: &str) -> bool {
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    line.trim_end_matches(MARKUP).ends_with(':') && (has(&ECHOES) || !has(&INTRODUCTIONS))
}
