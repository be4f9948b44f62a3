//! Damaged assemblies are refused or read, and never cause a panic.

use ekstazi_formats::assembly::{Assembly, Reading};

use crate::builds::SAMPLE;
use crate::compiler::Sdk;
use crate::edits::sides;

fn sample(sdk: &Sdk) -> Vec<u8> {
    sdk.csharp(&sides(SAMPLE)[0], &["-deterministic"]).bytes()
}

pub fn a_truncated_assembly_is_refused_unless_only_padding_is_lost(sdk: &Sdk) {
    let good = sample(sdk);
    let whole = Assembly::read(&good, Reading::default()).unwrap().whole;
    for length in (0..good.len()).step_by(29) {
        if let Ok(assembly) = Assembly::read(&good[..length], Reading::default()) {
            assert_eq!(assembly.whole, whole, "at {length} bytes");
        }
    }
}

pub fn flipped_bits_cause_no_panic(sdk: &Sdk) {
    let good = sample(sdk);
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut refused = 0;
    for _ in 0..400 {
        let mut bytes = good.clone();
        for _ in 0..=random(4) {
            bytes[random(good.len())] ^= 1 << random(8);
        }
        match (Assembly::read(&bytes, Reading { root: Some("/tmp"), skip_bodies: false }), Assembly::flows(&bytes)) {
            (Ok(assembly), Ok(flows)) => {
                assert!(assembly.types.iter().map(|it| it.methods.len()).eq(flows.iter().map(Vec::len)));
            }
            _ => refused += 1,
        }
    }
    assert!((40..360).contains(&refused), "{refused} of 400 were refused, so the flips test too little");
}

pub fn a_signature_that_nests_too_deep_is_refused(sdk: &Sdk) {
    let built = sdk.csharp(&format!("class C {{ int{} field; }}", "[]".repeat(200)), &[]);
    let refusal = Assembly::read(&built.bytes(), Reading::default()).unwrap_err();
    assert_eq!(refusal.to_string(), "it is past the limit on nesting");
}
