//! What macOS says of a process.

use std::ffi::OsString;

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::string_of;

pub fn all() -> Vec<u32> {
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, ProcessRefreshKind::nothing());
    system.processes().keys().map(|id| id.as_u32()).collect()
}

pub fn words(id: u32) -> Vec<OsString> {
    ask(id, |process| Some(process.cmd().to_vec())).unwrap_or_default()
}

pub fn parent(id: u32) -> Option<u32> {
    ask(id, Process::parent).map(Pid::as_u32).filter(|id| *id != 0)
}

pub fn variable(id: u32, name: &str) -> Option<OsString> {
    let value_in =
        |pair: &OsString| string_of(pair.as_encoded_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")?.into());
    ask(id, |process| process.environ().iter().find_map(value_in))
}

pub fn start(id: u32) -> Option<u64> {
    ask(id, |process| Some(process.start_time()))
}

pub fn is_traced(_: u32) -> bool {
    false
}

fn ask<T>(id: u32, question: impl FnOnce(&Process) -> Option<T>) -> Option<T> {
    let (mut system, id) = (System::new(), Pid::from_u32(id));
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, details);
    question(system.process(id)?)
}
