//! Programs that observe or change the JVM around them. Each checks that it saw nothing of the agent.

use ekstazi_toolchains::trial;
use libtest_mimic::Trial;

use crate::jvm::{Finished, Jvm, VERSIONS};

/// JDK 8 has no modules to open, and ignores the options for that.
const OPEN_JDK: [&str; 3] = [
    "-XX:+IgnoreUnrecognizedVMOptions",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    "--add-opens=java.base/java.util=ALL-UNNAMED",
];
const ALL_VARIABLES: &str = "use\tvariables\t\t";

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |name: &str, versions: &[u32], test: fn(&Jvm)| {
        for &version in versions {
            trials.push(trial(format!("{name}_on_jdk_{version}"), Jvm::of(version), move |jvm| {
                test(&jvm);
                Ok(())
            }));
        }
    };
    add("a_loader_and_its_busy_thread_are_collected", &VERSIONS, |jvm| {
        assert!(run(jvm, &[], "collect").text.contains("code\t"));
    });
    add("no_allocation_of_the_agent_is_counted", &VERSIONS, |jvm| {
        assert!(run(jvm, &[], "allocate").text.contains("use\tproperty\tshop.counted\t"));
    });
    // Java 24 removed the security manager.
    add("a_security_manager_is_asked_only_for_the_program", &[8, 17], |jvm| assert_reads(&run(jvm, &[], "guard")));
    add("no_method_of_the_programs_objects_is_called", &VERSIONS, |jvm| {
        assert!(run(jvm, &[], "subclass").text.contains("archive.zip"));
    });
    add("a_changed_user_dir_moves_no_read", &VERSIONS, |jvm| assert_reads(&run(jvm, &[], "move")));
    add("properties_that_the_jdk_reads_once_can_still_be_set", &VERSIONS, |jvm| _ = run(jvm, &[], "configure"));
    add("reads_of_a_faked_environment_count", &VERSIONS, |jvm| {
        assert!(!run(jvm, &[], "ask").text.contains(ALL_VARIABLES));
        assert!(run(jvm, &OPEN_JDK, "swap").text.contains(ALL_VARIABLES));
        assert!(run(jvm, &OPEN_JDK, "pry").text.contains(ALL_VARIABLES));
    });
    add("reads_of_replaced_properties_count", &[17], |jvm| {
        let text = run(jvm, &[], "replace").text;
        assert!(text.contains("use\tproperty\tshop.old\t") && text.contains("use\tproperty\tshop.new\t"), "{text}");
    });
    add("setting_a_property_reads_only_its_old_value", &VERSIONS, |jvm| {
        let text = run(jvm, &[], "overwrite").text;
        assert!(text.contains("use\tproperty\tshop.mode\t") && !text.contains("use\tproperties\t"), "{text}");
    });
    add("lines_count_where_they_reach_the_program", &VERSIONS, |jvm| {
        let counts = |program| run(jvm, &[], program).text.contains("use\ttype-bytes\tPlugin\t");
        assert!(counts("print") && counts("join") && !counts("catch"));
    });
    add("names_of_locals_in_a_message_count", &[17, 25], |jvm| {
        assert!(run(jvm, &[], "null").text.contains("use\ttype-bytes\tPlugin\t"));
    });
    trials
}

fn run(jvm: &Jvm, options: &[&str], program: &str) -> Finished {
    let finished = jvm.run(options, &["Programs", program]);
    assert_eq!(finished.trace.unrecordable, None);
    finished
}

/// The program has looked for one file through `java.io`, and for one through NIO.
fn assert_reads(finished: &Finished) {
    let folder = dunce::canonicalize(&finished.folder).unwrap();
    for name in ["io.txt", "nio.txt"] {
        let line = format!("\tabsent\t{}\t", folder.join(name).display());
        assert!(finished.text.contains(&line), "{line} is not in {}", finished.text);
    }
}
