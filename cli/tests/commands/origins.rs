//! How `why` tells what a test used itself from what it inherited.

use std::fs;

use crate::project::Project;

/// `Filler` fills a cache with the code in `lib/rates`, which `User` only reads. `Direct` runs that code itself.
fn with_cache() -> Project {
    let project = Project::new();
    project.write("lib/rates", "");
    project.write("tests/Direct", "trace code 6");
    project.write("tests/Filler", "trace within rates; trace code 6; trace within; trace inherit rates");
    project.write("tests/User", "trace inherit rates");
    project
}

#[test]
fn why_tells_code_that_a_test_ran_from_code_that_it_inherited() {
    let project = with_cache();
    project.run("").exits(0);
    // A run of other tests keeps what is known of these.
    project.write("data/rate.txt", "21");
    project.run("").ran("Tax");
    let user = project.ekstazi("why User");
    user.prints("  code (1)\n    tests/User\n")
        .prints("  inherited through the shared state rates (1)\n    lib/rates\n");
    let rates = project.ekstazi("why lib/rates");
    rates
        .prints("  Direct  lib/rates (ran it)\n")
        .prints("  User  lib/rates (inherited through the shared state rates)\n");
}

#[test]
fn why_names_work_outside_tests_another_tests_output_and_a_parallel_test() {
    let project = Project::new();
    project.write("tests/A", "text a.txt; trace file replace absent \"$PWD/made\"; echo > made");
    project.write("tests/B", "text made; trace end B 0; text outside.txt; trace begin B 0");
    project.write("tests/C", "text own.txt; trace prepare Idle 0; text either.txt; trace end Idle 0");
    project.run("").exits(0);
    project
        .ekstazi("why a.txt")
        .prints("  A  file a.txt\n")
        .prints("  B  file a.txt (inherited from A, whose output it used)");
    project.ekstazi("why outside.txt").prints("  Tax  file outside.txt (inherited from work outside any test)");
    let why = project.ekstazi("why C");
    why.prints("  files (1)\n    file own.txt\n");
    why.prints("  used by it or by Idle, which ran at the same time (1)\n    file either.txt\n");
}

#[test]
fn the_origins_of_one_record_are_not_shown_for_another() {
    let project = with_cache();
    project.run("").exits(0);
    let (file, old) = (project.stored("origins.dat"), fs::read(project.stored("origins.dat")).unwrap());
    project.write("tests/User", "trace code 6");
    project.run("").ran("User");
    project.ekstazi("why lib/rates").prints("  User  lib/rates (ran it)\n");
    fs::write(file, old).unwrap();
    project.ekstazi("why lib/rates").prints("  User  lib/rates\n");
    project.ekstazi("why User").prints("does not know which of these it inherited");
}
