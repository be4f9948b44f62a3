//! Hooks for child processes, and for the variables that the system reads on a caller's behalf.

use super::api::{self, UnicodeString, Wide, Word};
use crate::{Recorder, format};

/// The start of an `RTL_USER_PROCESS_PARAMETERS`.
#[repr(C)]
struct Parameters {
    _before: [Word; 12],
    program: UnicodeString,
}

crate::windows_hooks! {
    in "ntdll" fn [NtCreateUserProcess](
        process: Word, thread: Word, access: Word, thread_access: Word, attributes: Word, thread_attributes: Word,
        flags: Word, thread_flags: Word, parameters: *const Parameters, result: Word, list: Word
    ) -> i32 = |real| {
        R::quietly(|| {
            let program = parameters.as_ref().map(|it| UnicodeString::text(&it.program)).unwrap_or_default();
            R::report(format::SPAWN, [0; 2], program.replace('\\', "/").as_bytes());
        });
        real(process, thread, access, thread_access, attributes, thread_attributes, flags, thread_flags, parameters, result, list)
    };
    // A program that is not found now may be on another `PATH` later.
    in "kernelbase" fn [CreateProcessW CreateProcessA](
        program: Word, line: Word, attributes: Word, thread_attributes: Word, inherits: Word, flags: Word,
        variables: Word, folder: Word, start: Word, result: Word
    ) -> i32 = |real| {
        let started = real(program, line, attributes, thread_attributes, inherits, flags, variables, folder, start, result);
        if started == 0 {
            R::quietly(|| report_variable::<R>("PATH"));
        }
        started
    };
    in "kernelbase" fn [ExpandEnvironmentStringsW](text: Wide, result: Word, room: Word) -> u32 = |real| {
        R::quietly(|| {
            let text = api::text_of_wide(text);
            let between = text.split_once('%').and_then(|(_, rest)| rest.rsplit_once('%')).unwrap_or_default().0;
            between.split('%').for_each(report_variable::<R>);
        });
        real(text, result, room)
    };
    in "kernelbase" fn [GetTempPathW GetTempPath2W GetTempPathA](room: Word, result: Word) -> u32 = |real| {
        R::quietly(|| ["TMP", "TEMP"].into_iter().for_each(report_variable::<R>));
        real(room, result)
    };
}

/// The text between two placeholders may be a secret, so only what looks like a name is reported.
fn report_variable<R: Recorder>(name: &str) {
    if !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_()-.".contains(letter)) {
        R::report(format::VARIABLE, [0; 2], name.as_bytes());
    }
}
