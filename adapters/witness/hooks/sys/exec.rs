//! A process runs another program. That ends the dispatch, so the witness is planted in the new program, unless it would
//! show there.

use core::ffi::CStr;

use ekstazi_native::witness::{Aside, entry, uses};

use super::kernel::{self, Context, File, WORKING_FOLDER, call, peek};
use super::numbers::{EXECVE, GETEGID, GETEUID, GETRLIMIT, GETXATTR, READ};
use super::trap::Next;
use super::{log, paths, plant};

/// The number of the limit on the address space.
pub const ADDRESS_SPACE: usize = 9;
/// The kernel follows `#!` lines this deep, and reads this much of each.
const MOST_INTERPRETERS: usize = 5;
const FIRST_LINE: usize = 256;

pub fn run(number: usize, context: &Context) -> Next {
    let arguments = context.arguments();
    let [first, second, third, ..] = arguments;
    let (folder, mut path, words) =
        if number == EXECVE { (WORKING_FOLDER, first, second) } else { (first, second, third) };
    let link = paths::link_of(folder);
    // SAFETY: any bits are a word.
    if number != EXECVE && unsafe { peek::<[u8; 8]>(path & !7) }.is_some_and(|word| word[path % 8] == 0) {
        path = link.as_ptr() as usize;
    }
    if !kernel::status(folder, path)
        .is_ok_and(|status| status.mode & 0o170_000 == 0o100_000 && status.mode & 0o111 != 0)
    {
        paths::report(uses::PROBE, folder, path);
        return Next::Resume;
    }
    // SAFETY: the kernel has just read the string.
    paths::append(entry::EXECUTES, [0; 2], folder, unsafe { CStr::from_ptr(path as *const _) }.to_bytes());
    report_arguments(words);
    let planted = check_program(folder, path).and_then(|()| plant::execute(number, arguments, context.blocked));
    match planted {
        Ok(error) => {
            log::append(entry::NOT_EXECUTED, [0; 2], &[]);
            Next::Answer(error)
        }
        Err(why) => Next::LeaveThread(why),
    }
}

fn report_arguments(list: usize) {
    // SAFETY: any bits are an address, and the first word of each string is checked.
    unsafe {
        let words = (0..).map_while(|index| peek::<usize>(list + 8 * index));
        for word in words.take_while(|word| peek::<u64>(word & !7).is_some()) {
            log::append(entry::ARGUMENT, [0; 2], &[CStr::from_ptr(word as *const _).to_bytes()]);
        }
    }
}

/// Logs the program and the interpreters that the kernel will read, and checks that the witness may go with them.
#[inline(never)]
fn check_program(folder: usize, path: usize) -> Result<(), Aside> {
    const FOR_X86_64: [u8; 2] = [62, 0];
    const WITHOUT_WAITING: usize = 0o4000;
    let (mut folder, mut path, mut buffer) = (folder, path, [0; FIRST_LINE + 1]);
    for _ in 0..MOST_INTERPRETERS {
        paths::report(uses::READ, folder, path);
        let Ok(status) = kernel::status(folder, path) else { break };
        let file = File::open_at(folder, path, WITHOUT_WAITING).ok_or(Aside::OtherFormat)?;
        let length = file.fill(READ, &mut buffer[..FIRST_LINE]).len();
        match &buffer[..length] {
            [b'#', b'!', line @ ..] => {
                let start = 2 + line.iter().take_while(|byte| b" \t".contains(byte)).count();
                let end = start + buffer[start..length].iter().take_while(|byte| !b" \t\n".contains(byte)).count();
                buffer[end] = 0;
                (folder, path) = (WORKING_FOLDER, &raw const buffer[start] as usize);
            }
            start @ [0x7F, b'E', b'L', b'F', class, ..] if *class != 2 || start.get(18..20) != Some(&FOR_X86_64) => {
                return Err(Aside::OtherFormat);
            }
            _ if gains_privileges(&file, status.mode, status.owner) => return Err(Aside::Privileged),
            _ => break,
        }
    }
    if has_limited_memory() { Err(Aside::NoRoom) } else { Ok(()) }
}

/// The kernel grants no privileges to a program that is traced while it starts.
fn gains_privileges(program: &File, mode: u32, [user, group]: [u32; 2]) -> bool {
    let link = paths::link_of(program.0);
    // SAFETY: the calls only read the two strings.
    unsafe {
        let own_user = call!(GETEUID) as u32;
        (mode & 0o4000 != 0 && user != own_user)
            || (mode & 0o2000 != 0 && group != call!(GETEGID) as u32)
            || (own_user != 0 && call!(GETXATTR, link.as_ptr(), c"security.capability".as_ptr(), 0, 0) > 0)
    }
}

/// The log would count against a limit on the address space.
fn has_limited_memory() -> bool {
    let mut limits = [0_u64; 2];
    // SAFETY: the call fills in the two limits.
    unsafe { call!(GETRLIMIT, ADDRESS_SPACE, &raw mut limits) };
    limits[0] != u64::MAX
}
