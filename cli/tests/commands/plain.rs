//! A build that starts the hook by itself, and a supported tool whose hook sees no test.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::project::Project;

/// Runs a script with the variables that the binary would get, and tells whether it succeeded.
fn build(project: &Project, variables: &str, script: &str) -> bool {
    let model = project.command(variables);
    let mut command = Command::new("sh");
    command.env_clear().envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("EKSTAZI_BINARY", model.get_program()).current_dir(&project.root);
    // The runner does not wait for its hook, and `output` does.
    command.args(["-c", script]).output().unwrap().status.success()
}

fn modules_and_exit_code(project: &Project) -> (Vec<String>, i64) {
    let document: Value = serde_json::from_slice(&fs::read(project.root.join("out/run.json")).unwrap()).unwrap();
    let scopes = document["scopes"].as_array().unwrap().iter();
    let modules = scopes.map(|scope| scope["scope"]["module"].as_str().unwrap().to_owned());
    (modules.collect(), document["exit_code"].as_i64().unwrap())
}

/// One process that starts a hook for each of these executions, as a build tool or its daemon does.
fn tool(executions: &[&str]) -> String {
    let execution = |variables: &&str| {
        format!("export {variables}; unset IFS; eval \"$(sed '$d' runner.sh)\"; exec 3>&- 4<&-; wait; ")
    };
    executions.iter().map(execution).collect::<String>() + "exit $status"
}

#[test]
fn the_json_file_describes_all_of_this_build_and_nothing_of_an_earlier_one() {
    let project = Project::new();
    let json = "EKSTAZI_JSON=out/run.json";
    build(&project, json, &tool(&["MODULE=b MODE=broken", "MODULE=a MODE=fine"]));
    assert_eq!(modules_and_exit_code(&project), (vec!["a".into(), "b".into()], 1));
    assert!(build(&project, json, &tool(&["MODULE=c"])));
    assert_eq!(modules_and_exit_code(&project), (vec!["c".into()], 0));
    assert!(build(&project, json, &tool(&["EKSTAZI_BUILD=1 MODULE=a", "EKSTAZI_BUILD=2 MODULE=b", "MODULE=c"])));
    assert_eq!(modules_and_exit_code(&project), (vec!["b".into(), "c".into()], 0));
}

#[test]
fn a_hooks_own_warning_replaces_the_general_warning_about_no_tests() {
    let project = Project::new();
    project.write("settings.gradle", "");
    let run = |script: &str, command: &str| {
        project.write("gradlew", format!("#!/bin/sh\n{script}\nexit 0"));
        fs::set_permissions(project.root.join("gradlew"), fs::Permissions::from_mode(0o755)).unwrap();
        project.ekstazi(&format!("{command} -- ./gradlew test"))
    };
    run("", "run").exits(0).says("does the command run tests?");
    for script in ["echo nonsense | \"$EKSTAZI_BINARY\" hook", ": > \"$EKSTAZI_RUN/explained\""] {
        run(script, "run").exits(0).says("for the reason in the warning").never_mentions("does the command");
        run(script, "select").exits(1).never_mentions("does the command");
    }
}
