//! The prover: each kind of rejection, and agreement with a plain search.

use std::collections::HashSet;

use bitgym_castle::Castle;
use bitgym_gym::{Definition, Error, Rejection, Rng};
use serde_json::json;

use crate::model::{Model, ahead, random_plan};
use crate::{level, on};

/// Why a plan is rejected. No task may be built on it, for the same reason.
fn rejection(plan: &str) -> Rejection {
    let proof = Castle.prove(&level(plan)).unwrap();
    let Err(Error::Rejected { rejection, .. }) = on(plan).build() else { panic!("{plan} loads") };
    assert!(!proof.accepted && proof.rejection.as_ref() == Some(&rejection));
    *rejection
}

#[test]
fn a_door_that_guards_its_own_key() {
    let Rejection { reason, map, .. } = rejection("#########/#S.A.aPX#/#########");
    assert_eq!(
        reason,
        "door A at (3, 1) guards its own key: key a at (5, 1) lies behind it; \
         the prisoner at (6, 1) is behind a door that cannot be opened; \
         the exit at (7, 1) is behind a door that cannot be opened"
    );
    let marked = ["#########   #########", "#S.A.aPX#   #S.!!!!!#", "#########   #########"];
    assert_eq!(Vec::from_iter(map.lines()), marked);
}

#[test]
fn the_later_of_two_locks_guards_its_own_key() {
    let Rejection { reason, map, .. } = rejection("Sa.A.B.b.X");
    assert!(reason.starts_with("door B at (5, 0) guards its own key: key b at (7, 0)"), "{reason}");
    assert_eq!(map, "Sa.A.B.b.X   Sa.A.!!!!!\n");
}

#[test]
fn the_first_of_two_doors_in_a_row_guards_their_key() {
    assert!(rejection("S.A.A.a.X").reason.starts_with("door A at (2, 0) guards its own key"));
}

#[test]
fn each_other_fault_has_its_reason() {
    let cases = [
        ("XS.#P", "the prisoner at (4, 0) is enclosed by walls"),
        ("PS.#X", "the exit at (4, 0) is enclosed by walls"),
        ("PS.", "the plan has no exit: mark one cell `X`"),
        ("S.X.P", "the prisoner at (4, 0) is beyond the exit, which is no way through"),
        ("XS.C.", "door C at (3, 0) is a dead door: the plan has no key c"),
        ("XS.A#a", "door A at (3, 0) is a dead door: key a at (5, 0) is enclosed by walls"),
        (
            "XSAbBa",
            "door A at (2, 0) guards its own key: key a at (5, 0) lies behind it; \
             door B at (4, 0) is a dead door, behind a door that cannot be opened",
        ),
        ("XSa#A", "door A at (4, 0) is a dead door, enclosed by walls"),
        (
            "bA.S.Ba/###X###",
            "door A at (1, 0) is a dead door: key a at (6, 0) is behind a door that cannot be \
             opened; door B at (5, 0) is a dead door: key b at (0, 0) is behind a door that \
             cannot be opened",
        ),
    ];
    for (plan, reason) in cases {
        assert_eq!(rejection(plan).reason, reason);
    }
    assert!(rejection("XS#PPPPPPP").reason.ends_with("by walls; and 3 more"));
}

#[test]
fn a_good_plan_is_reported_with_what_it_holds() {
    let proof = Castle.prove(&level("aSA.bBPPX/#######G#/c########")).unwrap();
    let details = json!({"prisoners": 2, "keys": 3, "doors": 2, "dead_doors": [], "guards": 1});
    assert_eq!((proof.accepted, proof.rejection, json!(proof.details)), (true, None, details));
}

/// A search over (cell, keys, prisoners): whether it gets out, and the doors that it never passes.
fn plain_search(plan: &Model) -> (bool, Vec<[i32; 2]>) {
    let (prisoners, start) = (plan.find("P"), (plan.player, 0u8, 0u32));
    let (mut seen, mut open, mut gets_out) = (HashSet::from([start]), vec![start], false);
    while let Some((cell, keys, freed)) = open.pop() {
        for to in (0..4).map(|dir| ahead(cell, dir, 1)) {
            let next = match plan.at(to) {
                '#' => continue,
                'X' => {
                    gets_out |= freed.count_ones() as usize == prisoners.len();
                    continue;
                }
                door @ 'A'..='D' if keys >> (door as u8 - b'A') & 1 == 0 => continue,
                key @ 'a'..='d' => (to, keys | 1 << (key as u8 - b'a'), freed),
                'P' => (to, keys, freed | 1 << prisoners.iter().position(|&p| p == to).unwrap()),
                _ => (to, keys, freed),
            };
            if seen.insert(next) {
                open.push(next);
            }
        }
    }
    let dead = plan.find("ABCD").into_iter().filter(|&door| seen.iter().all(|s| s.0 != door));
    (gets_out, dead.map(Into::into).collect())
}

#[test]
fn it_agrees_with_a_plain_search_on_100_000_random_plans() {
    let (mut rng, mut counts) = (Rng::new(1), [[0; 2]; 2]);
    for i in 0..100_000 {
        let plan = random_plan(&mut rng, if i % 100 == 0 { 32 } else { 8 }, 12);
        let proof = Castle.prove(&level(&plan)).unwrap();
        let (gets_out, dead) = plain_search(&Model::new(&plan, 0));
        assert_eq!(proof.details["dead_doors"], json!(dead), "{plan}");
        assert_eq!(proof.accepted, gets_out && dead.is_empty(), "{plan}");
        assert_eq!(proof.accepted, proof.rejection.is_none_or(|r| r.reason.is_empty()), "{plan}");
        counts[usize::from(gets_out)][usize::from(dead.is_empty())] += 1;
    }
    assert!(counts.as_flattened().iter().all(|&count| count > 5000), "{counts:?}");
}
