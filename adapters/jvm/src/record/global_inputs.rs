//! The test environment, and the global inputs: what every test of a JVM depends on without reading it.

use ekstazi_base::{Checksum, paths_in};
use ekstazi_core::inputs::{Inputs, TestEnvironment};

use super::TestRun;
use crate::program::{Program, Role};

/// Prefixes of the properties that the JVM and the test frameworks read once, before or during the first test.
const PLATFORM_PROPERTIES: [&str; 10] =
    ["java.", "javax.", "jdk.", "sun.", "com.sun.", "user.", "file.", "line.", "junit.", "testng."];

/// The JVM reads these in native code, where no hook sees it.
const NATIVE_VARIABLES: [&str; 8] =
    ["TZ", "LANG", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "LD_LIBRARY_PATH", "LD_PRELOAD", "DISPLAY"];

/// The parts of a JDK and of its `lib` that people edit without a new release, such as its certificates.
const EDITABLE_IN_JDK: [&str; 4] = ["conf", "lib", "security", "tzdb.dat"];

pub(crate) fn test_environment(test_run: &TestRun) -> TestEnvironment {
    let mut properties = test_run.default_properties.clone();
    properties.extend(test_run.properties.clone());
    // Reads of these paths are not tracked as files: the JDK is tracked by its release, and a library by its content.
    let libraries =
        test_run.classpath.iter().filter(|entry| entry.role != Role::Project).map(|entry| entry.path.clone());
    let jdk = [test_run.java_home.clone(), test_run.java_home.join("lib")].map(|folder| paths_in(&folder));
    let jdk = jdk.into_iter().flatten().filter(|path| !EDITABLE_IN_JDK.iter().any(|name| path.ends_with(name)));
    let exempt = test_run.runner_paths.iter().cloned().chain(libraries).chain(jdk).collect();
    TestEnvironment { variables: test_run.variables.clone(), properties, aliases: test_run.aliases.clone(), exempt }
}

pub(crate) fn describe(test_run: &TestRun, program: &Program, inputs: &mut Inputs) {
    inputs.add_global("the JDK", Some(program.java_release()));
    inputs.add_global("a module descriptor", Some(program.module_descriptors()));
    inputs.add_global("a class that a library defines too", Some(program.conflicts()));
    inputs.add_global("a library that is no jar", Some(program.libraries().others()));
    // The JVM resolves modules and their services before any test, through no class loader that the agent can watch.
    let is_module_option = |text: &String| text.contains("--module-path") || text.contains("--add-modules");
    if program.module_descriptors() != Checksum::ABSENT
        || test_run.global_inputs.iter().any(|(_, value)| is_module_option(value))
    {
        inputs.add_global("a library on the module path", Some(program.libraries().all()));
    }
    inputs.add_global_text("the working folder", &test_run.working_folder.to_string_lossy());
    for (name, value) in &test_run.global_inputs {
        inputs.add_global_text(name, value);
    }
    for (name, path) in &test_run.global_files {
        let checksum = if path.exists() { inputs.files().content(path).ok() } else { Some(Checksum::ABSENT) };
        inputs.add_global(name, checksum);
    }
    for (name, value) in test_run.properties.iter().filter(|(name, _)| is_platforms(name)) {
        inputs.add_global_text(&format!("property {name}"), value);
    }
    inputs.add_global_variables(&test_run.variables, |name| NATIVE_VARIABLES.contains(&name));
}

/// Whether a property can change only together with the global inputs, so that it needs no key.
pub(crate) fn is_global_property(test_run: &TestRun, name: &str) -> bool {
    is_platforms(name) && !test_run.default_properties.contains_key(name)
}

fn is_platforms(property: &str) -> bool {
    // Inside the build tool's JVM, these two hold the whole command line.
    let is_command = matches!(property, "sun.java.command" | "java.class.path");
    !is_command && PLATFORM_PROPERTIES.iter().any(|prefix| property.starts_with(prefix))
}
