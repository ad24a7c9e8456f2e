//! Reading replies as models write them.

use bitgym_gym::Rng;
use bitgym_text::Mode;

use crate::{every_game, task, view};

/// Each case is a reply, and its moves or else the start of the message that it gets.
fn check(game: &str, cases: &[(&str, &str)]) {
    let view = view(&task(game), Mode::Turns);
    let wrong = cases.iter().filter_map(|&(reply, expected)| {
        let found = view.parse(reply).map(|actions| {
            Vec::from_iter(actions.iter().map(|&it| view.move_name(it).unwrap())).join(" ")
        });
        let is_right = match &found {
            Ok(moves) => moves == expected,
            Err(message) => message.starts_with(expected) && message.contains("`Answer: "),
        };
        (!is_right).then(|| format!("{reply:?} gives {found:?}, not {expected:?}"))
    });
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn case_markdown_and_separators_do_no_harm() {
    let replies = [
        "up, right, right",
        "UP Right rIGHT.",
        "Answer: up; right; right",
        "**Answer:** `up`, `right`, `right`",
        "**Final Answer**: up -> right → right",
        "answer = [\"up\", \"right\", \"right\"]",
        "<answer>\nup\nright\nright\n</answer> Good luck!",
        "So $\\boxed{\\text{up, right, right}}$ it is",
        "## Answer\n\n```text\nup\nright\nright\n```\n",
        "Answer:\r\n1. Up\r\n2. Right\r\n3. Right\r\n",
        "Answer:\n\n- up (right is lava)\n\n- right - to the orb\n\n- right: it wins\n\nRight, that is all.",
        "Here it is:\n\n1) up\n2) right\n3) right",
        "Step 1: up\nStep 2: right\nStep 3: right",
        "Move: up\nMove: right\nMove: right",
        "Answer: 1. up 2. right 3. right",
        "Answer: up,\nright, right",
        "Answer: up (left is lava), right (an orb), right",
        "Answer: move up, then right and right. Left would lose.",
        "{\"moves\": [\"up\", \"right\", \"right\"], \"why\": \"left is lava\"}",
        "Answer: URR",
        "u r r",
        "up, right x2",
        "up, right*2",
        "up, right × 2",
        "up, 2x right",
        "Answer: up, right 2 times",
        "Answer: up, right (2)",
        "up | right twice",
        "Answer: up, right, right (3 moves)",
        "Answer: up, right, right (3 steps)",
        "Answer: up, right (2 times)",
        "Answer: up, right, right (URR)",
        "Answer:\n1. **Up**: Move up to (2,3).\n2. **Right**: Move right.\n3. **Right** (3,2)",
        "Answer: up (push up), right (2,3), right (2,4)",
        "Answer: move 1 step up, move 2 right",
        "Answer: up 1. Then right 2. This wins.",
        "Answer: one up, two right",
        "Answer: U1 R2",
        "\\boxed{\n\\text{up} \\to \\text{right} \\times 2\n} is left to check",
        "Answer: up to (2,3), right to the orb, avoiding lava, then right to (1,4)",
        "Answer:\n1. up\n   Position: (1,2)\n2. right\n   - now at (2,2)\n3. right",
        "Answer:\nup\n\nright\n\nright",
        "Answer (3 moves): The sequence is up, right, right",
        "Answer:\nup, right, right\nDone.",
    ];
    check("lava", &replies.map(|reply| (reply, "up right right")));
}

#[test]
fn moves_in_the_reasoning_are_not_played() {
    let replies = [
        "Going up is bad, and left is a wall.\n\nAnswer: down",
        "<think>up? left?\nAnswer: up</think>down",
        "up, up, or not</think>\nAnswer: down",
        "Answer: up\n\nNo, that is lava. Final answer: down",
        "Answer: down\nThis answer is safer than up.",
        "Answer: down\n- up is lava\n- left is a wall",
        "Up is lava, so the answer is down.",
        "Left is a wall. I will move down.",
        "Answer: down\n\nI hope this answer is right!",
        "Answer: down\n\nLet me verify the answer: up goes to the lava.",
        "Answer: down. Move down to (2,3).",
        "Answer: up\nNo. The final answer is down.",
        "Options:\n- up\n- left\n\nI choose down",
        "- up\n- left\n\ndown",
        "Plan: avoid the lava on the left.\nMove: down because up is lava",
        "Answer: let me see. Up is lava.\ndown",
        "Legal moves: up, left\nMy move: down",
    ];
    check("lava", &replies.map(|reply| (reply, "down")));
}

#[test]
fn what_is_no_move_gets_advice() {
    check(
        "lava",
        &[
            ("", "No move was found"),
            ("I won't go up", "No move was found"),
            ("Going up is bad and left is worse, while", "No move was found"),
            ("Legal moves: up, left", "No move was found"),
            ("1. up\n2. lfet\n3. down", "No move was found"),
            ("The legal moves are:\n- up\n- left", "No move was found"),
            ("Up is blocked. Right,", "No move was found"),
            ("Answer: up to the orb, dwon", "`dwon` is not"),
            ("<think>Answer: up", "Your reply ended before"),
            (
                "Answer: up, lfet, down",
                "`lfet` is not a move. The moves are up, right, down, left.",
            ),
            ("Answer:\n1. up\n2. lfet\n3. down", "`lfet` is not"),
            ("Answer:\nup\nlfet\ndown", "`lfet` is not"),
            ("Answer: up\nAnswer: wait", "`wait` is not"),
            ("Answer: 2", "`2` is not"),
            ("Answer: 上", "`\\u{4e0a}` is not"),
        ],
    );
}

#[test]
fn sparks_controls_combine_in_any_order() {
    check(
        "spark",
        &[
            ("Answer: Faster + flip, wait x2", "flip+faster wait wait"),
            ("teleport+inviso+flip x2", "flip+inviso+teleport flip+inviso+teleport"),
            ("Wait, the spark turns first.\nAnswer: flip", "flip"),
            ("Answer: 2x `flip`+`faster`", "flip+faster flip+faster"),
            ("Answer: faster+slower", "`faster+slower` is not"),
        ],
    );
}

#[test]
fn blasts_placements_are_read_in_several_forms() {
    let replies = [
        "Answer: p0(3,4), p2(0,7)",
        "Answer: P0 (3, 4); P2 (0, 7). That clears 2 rows.",
        "0 3 4, 2 0 7",
        "Answer: 1. p0(3,4) 2. p2(0,7) (2 moves)",
        "Answer: place piece 0 at (3,4) to clear row 4, then place piece 2 at (0,7)",
        "Answer:\n1. Place piece 0 at x=3, y=4 (fills row 4)\n2. piece_2 at row 7, column 0",
        "Move 1: p0(3,4)\nMove 2: p2(0,7)",
    ];
    check("blast", &replies.map(|reply| (reply, "p0(3,4) p2(0,7)")));
    check(
        "blast",
        &[
            ("**Decline**", "decline"),
            ("The piece is:\n1 1 1", "No move was found"),
            ("Answer: p3(0,0)", "The pieces are 0 to 2, x is 0 to 7"),
            ("Answer: p0(8,0)", "The pieces are"),
            ("Answer: p0(-1,0)", "The pieces are"),
            ("Answer: p0(1), p1(2,2)", "A placement needs"),
            ("Answer: p0(1,1), p1(2", "A placement needs"),
        ],
    );
}

/// Each of these would take hours in quadratic time.
#[test]
fn long_replies_are_read_and_plans_end_at_the_time_limit() {
    let parts = [
        "up ",
        "up\n",
        "answer is ",
        "answer",
        "answer ",
        "move ",
        "legal moves: ",
        "*",
        "(",
        "1. ",
        "<think>",
        "\\boxed{",
        "up (a ",
        "up (a) ",
        "\n",
        "_",
        "a_",
        "- up\n\n",
        "then\n",
        "ud",
        "up to a, ",
        "answer (",
    ];
    for task in ["lava max_steps=1000000", "blast"].map(task) {
        let view = view(&task, Mode::Turns);
        for (part, start) in parts.iter().flat_map(|part| [(part, ""), (part, "Answer: up ")]) {
            let found = view.parse(&(start.to_owned() + &part.repeat(300_000)));
            assert!(found.map_or_else(|it| it.len() < 1000, |it| it.len() <= 600_001));
        }
    }
    let plan = view(&task("lava"), Mode::Turns).parse("up x99999999999999999999, down");
    assert_eq!(plan.unwrap(), [0; 64]);
}

#[test]
fn any_text_gives_moves_in_range_or_a_message() {
    let pieces = Vec::from_iter(
        "up|flip|+|p0|x|row|3|12|.|:|(|)|,| | |\n|\r|*|-|answer| is|move|<|>|é|’|→|\\boxed{|</think>|```|\""
            .split('|'),
    );
    let mut rng = Rng::new(0);
    for task in every_game() {
        let (view, mut parsed) = (view(&task, Mode::Turns), 0);
        for _ in 0..40_000 {
            let reply =
                String::from_iter((0..rng.below(12)).map(|_| pieces[rng.below(pieces.len())]));
            let Ok(actions) = view.parse(&reply) else { continue };
            assert!(!actions.is_empty() && actions.iter().all(|&it| view.move_name(it).is_some()));
            parsed += 1;
        }
        assert!(parsed > 0 || task.spec().action_names.is_empty(), "{task}");
    }
}
