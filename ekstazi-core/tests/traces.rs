//! The trace reader: which unit each event counts for, and when a trace is unrecordable.

use ekstazi_core::trace::Trace;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// The text of a whole trace, given with `;` between lines and spaces between fields.
fn text(lines: &str) -> String {
    format!("ekstazi-trace 1; {lines}; exit; ").replace("; ", "\n").replace(' ', "\t")
}

fn parse(lines: &str) -> Trace {
    Trace::parse(text(lines).as_bytes())
}

fn code_of(trace: &Trace, unit: &str) -> Vec<usize> {
    assert_eq!(trace.unrecordable, None);
    let contexts = trace.closure([trace.units[unit].context, Trace::OUTSIDE_UNITS]);
    let mut code: Vec<usize> = contexts.iter().flat_map(|context| context.code.clone()).collect();
    code.sort_unstable();
    code
}

#[test]
fn work_goes_to_the_open_units_or_else_to_all() {
    let trace = parse("code 0; begin A 10; code 1; begin B 15; code 2; end A 30; code 3; end B 45; code 4");
    assert_eq!(code_of(&trace, "A"), [0, 1, 2, 4]);
    assert_eq!(code_of(&trace, "B"), [0, 2, 3, 4]);
    assert_eq!((trace.units["A"].ms, trace.units["B"].ms), (20, 30));
}

#[test]
fn state_reaches_those_who_inherit_it_in_any_order_and_through_cycles() {
    let trace = parse(
        "begin A 0; inherit cache; end A 0; begin B 0; within cache; code 1; inherit pool; \
         within pool; code 2; inherit cache; within; code 3; end B 0",
    );
    assert_eq!(code_of(&trace, "A"), [1, 2]);
    assert_eq!(code_of(&trace, "B"), [3]);
}

#[test]
fn a_unit_that_is_only_prepared_or_never_ends_is_not_complete() {
    let trace = parse("prepare A 0; code 1; end A 1; begin B 2; begin B 2; end B 3");
    assert!(!trace.units["A"].executed);
    assert_eq!(trace.units["B"].incomplete.as_deref(), Some("it did not finish"));
}

#[test]
fn a_failure_stands_after_a_second_try() {
    let trace = parse("begin A 0; fail A; end A 1; begin A 1; end A 2");
    assert!(trace.units["A"].failed && !trace.failed_outside_units);
    assert!(parse("fail").failed_outside_units);
}

#[test]
fn a_trace_cut_off_anywhere_is_unrecordable() {
    let whole = text("begin A 0; code 12 3; use variable é; end A 5");
    let whole = whole.trim_end().as_bytes();
    assert_eq!(Trace::parse(whole).unrecordable, None);
    for length in 0..whole.len() {
        assert!(Trace::parse(&whole[..length]).unrecordable.is_some(), "{length}");
    }
}

#[test]
fn a_malformed_line_is_reported_by_its_number() {
    for line in [
        "jump",
        "begin A",
        "begin A soon",
        "end Unopened 1",
        "code -1",
        "code 99999999999999999999999",
        "use gadget x",
        "file read file relative.txt",
        "file read maybe /a",
        "file burn file /a",
    ] {
        assert_eq!(parse(line).unrecordable.as_deref(), Some("line 2 of its trace is malformed"), "{line}");
    }
    assert!(Trace::parse(b"ekstazi-trace\t2\nexit\n").unrecordable.unwrap().contains("unknown format"));
}

#[test]
fn windows_line_ends_are_read() {
    let trace = Trace::parse(text("begin A 0; code 7; end A 1").replace('\n', "\r\n").as_bytes());
    assert_eq!(code_of(&trace, "A"), [7]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn shuffled_and_altered_lines_never_panic(
        lines in Just(vec![
            "begin A 0", "prepare B 1", "end A 18446744073709551615", "end B 2", "within s", "within", "inherit s",
            "code 1 2", "use file a", "file replace absent /a", "file read file /a/../a/b", "fail A",
        ]).prop_shuffle(),
        place in any::<prop::sample::Index>(),
        byte in any::<u8>(),
    ) {
        let mut bytes = text(&lines.join("; ")).into_bytes();
        *place.get_mut(&mut bytes) = byte;
        let trace = Trace::parse(&bytes);
        for unit in trace.units.values() {
            let contexts = trace.closure([unit.context]);
            prop_assert!(contexts.iter().flat_map(|context| &context.uses).all(|id| *id < trace.uses.len()));
        }
    }
}

#[test]
fn a_checked_trace_with_any_bit_flipped_or_any_end_cut_off_is_unrecordable() {
    let parts = ["ekstazi-trace\t1\n", "begin\tA\t0\ncode\t12\nend\tA\t1\n", "exit\n"];
    let check = |part: &str| format!("{part}check\t{}\n", ekstazi_base::lines::digest(part.as_bytes()));
    let whole = parts.map(check).concat().into_bytes();
    assert_eq!(Trace::parse(&whole).unrecordable, None);
    for bit in 0..whole.len() * 8 {
        let mut flipped = whole.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(Trace::parse(&flipped).unrecordable.is_some(), "{}", String::from_utf8_lossy(&flipped));
        assert!(Trace::parse(&whole[..(bit / 8).min(whole.len() - 2)]).unrecordable.is_some());
    }
}
