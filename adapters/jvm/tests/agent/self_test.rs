//! Every hook in the JDK has a check in the self-test, and a missing hook makes the trace unrecordable.

use std::collections::BTreeMap;

use ekstazi_toolchains::trial;
use libtest_mimic::{Failed, Trial};

use crate::jvm::{Jvm, VERSIONS};

pub fn trials() -> Vec<Trial> {
    let all = VERSIONS.into_iter().map(Jvm::of).collect();
    vec![
        trial("every_hook_calls_a_public_method_of_the_agent", Jvm::of(17), every_target_is_callable),
        trial("every_hook_in_the_jdk_has_a_check", all, every_hook_has_a_check),
        trial("a_hook_that_another_agent_removed_is_named", Jvm::of(17), a_removed_hook_is_named),
        trial("a_library_without_a_required_method_is_named", Jvm::of(17), a_library_without_a_method_is_named),
    ]
}

/// The hook tables name the agent's methods as text, which the compiler does not check.
fn every_target_is_callable(jvm: Jvm) -> Result<(), Failed> {
    let output = jvm.run(&[], &["org.ekstazi.agent.instrument.HookTargets"]).output;
    assert!(output.contains("JUnitHooks.failure callable"), "{output}");
    let missing: Vec<_> = output.lines().filter(|line| !line.ends_with(" callable")).collect();
    assert!(missing.is_empty(), "{missing:#?}");
    Ok(())
}

fn every_hook_has_a_check(jvms: Vec<Jvm>) -> Result<(), Failed> {
    let outputs: Vec<String> =
        jvms.iter().map(|jvm| jvm.run(&[], &["org.ekstazi.agent.instrument.HookRemover"]).output).collect();
    let mut by_class: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    let mut by_target: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for line in outputs.iter().flat_map(|output| output.lines()) {
        let [class, method, target, result] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        by_class.entry((class, method)).or_default().push(result);
        by_target.entry((target, method)).or_default().push(result);
    }
    assert!(by_class.contains_key(&("java/io/File", "exists(")), "{by_class:?}");
    by_class.retain(|_, results| results.contains(&"unchecked") && !results.contains(&"checked"));
    assert!(by_class.is_empty(), "the self-test needs checks for these hooks: {by_class:#?}");
    // A row pairs each of its classes with each of its methods, so one class with the method is enough.
    by_target.retain(|_, results| !results.contains(&"checked"));
    assert!(by_target.is_empty(), "these hooks fit nothing on any JDK: {by_target:#?}");
    Ok(())
}

fn a_removed_hook_is_named(jvm: Jvm) -> Result<(), Failed> {
    let cases = [
        ("java.io.RandomAccessFile", "RandomAccessFile on Java 17"),
        ("java.lang.ProcessImpl", "ProcessBuilder.start on Java 17"),
        ("sun.nio.ch.SocketDispatcher", "Socket.getOutputStream().write"),
        ("sun.nio.fs.UnixFileSystemProvider", "Files.newOutputStream, Files.newInputStream, Files.readAllBytes and"),
    ];
    for (class, named) in cases {
        let why = jvm.run(&[], &["OtherAgent", class]).trace.unrecordable.unwrap_or_default();
        assert!(why.contains(&format!("the agent cannot see calls of {named}")), "{class}: {why}");
    }
    assert_eq!(jvm.run(&[], &["OtherAgent", "java.util.BitSet"]).trace.unrecordable, None);
    Ok(())
}

fn a_library_without_a_method_is_named(jvm: Jvm) -> Result<(), Failed> {
    let cases = [
        ("org.slf4j.LoggerFactory", "org.slf4j.LoggerFactory.performInitialization"),
        ("org.springframework.boot.info.BuildProperties", "org.springframework.boot.info.InfoProperties"),
    ];
    for (class, named) in cases {
        let why = jvm.run(&[], &["Programs", "load", class]).trace.unrecordable.unwrap_or_default();
        assert!(why.contains(&format!("the agent needs to hook {named}, which")), "{class}: {why}");
    }
    assert_eq!(jvm.run(&[], &["Programs", "replace-logger"]).trace.unrecordable, None);
    Ok(())
}
