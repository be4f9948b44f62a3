//! `ekstazi` with no command.

use crate::project::Project;

#[test]
fn outside_a_project_it_shows_the_help_as_an_error() {
    Project::new().ekstazi("").exits(2).says("Usage: ekstazi [OPTIONS]").says("Commands:");
}

#[test]
fn in_a_new_project_it_says_how_to_start_and_changes_nothing() {
    let project = Project::new();
    project.write("settings.gradle", "");
    let ran = project.ekstazi("");
    ran.exits(0).prints("Found a gradle project in ").prints("Nothing is recorded yet");
    ran.prints("  ekstazi run -- gradle test  ").prints("  ekstazi init  ").never_mentions("ekstazi status");
    assert!(!project.root.join(".ekstazi").exists());
}

#[test]
fn it_knows_of_records_and_of_init() {
    let project = Project::recorded();
    project.write("settings.gradle", "");
    project.ekstazi("init").exits(0);
    let ran = project.ekstazi("");
    ran.exits(0).prints("knows 3 tests").prints("plain `gradle test` selects too").prints("  ekstazi status  ");
    ran.never_mentions("  ekstazi init  ");
}

#[test]
fn its_commands_work_from_above_and_below_the_root() {
    let project = Project::new();
    project.write("the shop/settings.gradle", "");
    project.write("the shop/src/main/note.txt", "");
    project.write("web/pom.xml", "<project/>");
    let above = project.ekstazi("");
    above.exits(0).prints("ekstazi -C \"the shop\" run -- gradle test").prints("ekstazi -C web run -- mvn test");
    project.ekstazi("-C 'the shop/src/main'").exits(0).prints("ekstazi -C ../.. run -- gradle test");
}
