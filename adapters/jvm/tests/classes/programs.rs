//! Classpaths of several entries, with libraries, resources and modules.

use std::fs;

use ekstazi_base::{Checksum, FileCache};
use ekstazi_formats::artifact;
use ekstazi_jvm::ClasspathEntry;
use ekstazi_jvm::Role::{Library, Project, Snapshot};
use ekstazi_jvm::program::Program;
use libtest_mimic::Trial;

use crate::workshop::{FACTS_SOURCE, Workshop, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        the_width_of_instructions_does_not_count,
        parameter_names_count_where_they_are_compiled_in,
        a_jar_equals_the_folder_it_was_packed_from,
        without_smart_checksums_everything_is_bytes,
        a_supertype_is_read_from_its_library_or_every_method_counts,
        a_class_with_two_definitions_depends_on_both,
        a_library_that_defines_a_class_of_the_project_is_a_conflict,
        only_a_snapshot_is_hashed_by_meaning,
        resources_count_in_classpath_order,
        a_listing_leaves_out_numbered_classes,
        a_module_counts_without_its_version,
        a_jdk_is_known_by_its_release_file,
        the_cache_never_changes_an_answer,
    ]
}

fn the_width_of_instructions_does_not_count(workshop: &Workshop) {
    // With the pool full, `ldc` becomes `ldc_w`, which moves every offset and the switch's padding.
    let method = r#"@java.lang.annotation.Target(java.lang.annotation.ElementType.TYPE_USE) @interface T { }
        Object on(int x) { try { Object o = "a"; switch (x) { case 1: return (@T String) o; case 2: o = "b"; } }
        catch (Error e) { return "c"; } return "d"; }"#;
    let filler: String = (0..300).map(|index| format!("\"{index}\",")).collect();
    workshop.compile("narrow", &[], &format!("class A {{ {method} }}"));
    workshop.compile(
        "wide",
        &[],
        &format!("class A {{ Object fill() {{ return new String[] {{ {filler} }}; }} {method} }}"),
    );
    let checksum = |folder| workshop.project(&[folder]).method(0, "on(int)").unwrap();
    assert_eq!(checksum("narrow"), checksum("wide"));
}

fn parameter_names_count_where_they_are_compiled_in(workshop: &Workshop) {
    workshop.compile("x", &["-parameters"], "class A { void on(int x) { } }");
    workshop.compile("y", &["-parameters"], "class A { void on(int y) { } }");
    let (x, y) = (workshop.project(&["x"]), workshop.project(&["y"]));
    assert_eq!(x.shape(0), y.shape(0));
    assert_ne!(x.members(0), y.members(0));
}

fn a_jar_equals_the_folder_it_was_packed_from(workshop: &Workshop) {
    workshop.compile("classes", &[], FACTS_SOURCE);
    workshop.write("classes/app/données 1.txt", "text");
    workshop.tool("jar", &["cf", "app.jar", "-C", "classes", "."]);
    let artifact = |name| artifact::checksum(&workshop.path(name)).unwrap();
    assert_eq!(artifact("app.jar"), artifact("classes"));
    let (jar, folder) = (workshop.project(&["app.jar"]), workshop.project(&["classes"]));
    assert_eq!(jar.whole(0), folder.whole(0));
    assert_eq!(jar.listing("app"), folder.listing("app/"));
    assert_eq!(jar.resource("app/Facts.class"), folder.resource("app/Facts.class"));
    assert_eq!(jar.read_resources("app/données 1.txt"), [b"text"]);
    let members = artifact("classes/app/Facts.class").members;
    assert_eq!(members[0].0, "app.Facts");
    assert!(members.contains(&("app.Facts.write()".to_owned(), folder.method(0, "write()").unwrap())));
}

fn without_smart_checksums_everything_is_bytes(workshop: &Workshop) {
    workshop.compile("classes", &[], "class A { }");
    let bytes = Checksum::of(fs::read(workshop.path("classes/A.class")).unwrap());
    let program = workshop.load(&[("classes", Project)], false);
    fs::remove_dir_all(workshop.path("classes")).unwrap();
    let method = program.method(0, "<init>()").unwrap();
    assert_eq!([program.shape(0), program.members(0), program.whole(0), program.bytes(0), method], [bytes; 5]);
}

fn a_supertype_is_read_from_its_library_or_every_method_counts(workshop: &Workshop) {
    workshop.compile("library", &[], "class Base { void on() { } }");
    workshop.tool("jar", &["cf", "library.jar", "-C", "library", "."]);
    for (folder, method) in [("plain", ""), ("other", "void other() { }"), ("override", "void on() { }")] {
        workshop.compile(folder, &["-cp", "library"], &format!("class A extends Base {{ {method} }}"));
    }
    let shape = |folder, library| workshop.load(&[(folder, Project), (library, Library)], true).shape(0);
    for library in ["library.jar", "library"] {
        assert_eq!(shape("plain", library), shape("other", library));
        assert_ne!(shape("plain", library), shape("override", library));
    }
    assert_ne!(shape("plain", "missing.jar"), shape("other", "missing.jar"));
}

fn a_class_with_two_definitions_depends_on_both(workshop: &Workshop) {
    for (folder, value) in [("one", 1), ("two", 2), ("three", 3), ("later/META-INF/versions/11", 2)] {
        workshop.compile(folder, &[], &format!("class A {{ int on() {{ return {value}; }} }}"));
    }
    let classpaths: [&[&str]; 5] = [&["one"], &["one", "two"], &["two", "one"], &["one", "three"], &["one", "later"]];
    let programs = classpaths.map(|classpath| workshop.project(classpath));
    let checksums: std::collections::BTreeSet<_> = programs.iter().map(|it| it.method(0, "on()")).collect();
    assert_eq!(checksums.len(), classpaths.len());
    assert!(programs[1..].iter().all(|it| it.classes().len() == 1 && it.classes()[0].facts.is_none()));
    let problem = programs[4].classes()[0].problem.as_deref();
    assert_eq!(problem, Some("the JVM chooses its definition from one and later for Java 11"));
    assert!(workshop.project(&["later"]).classes()[0].facts.is_none());
    assert!(workshop.project(&["later", "two"]).classes()[0].facts.is_some(), "the two definitions are the same");
}

fn a_library_that_defines_a_class_of_the_project_is_a_conflict(workshop: &Workshop) {
    workshop.compile("library", &[], "package app; class A { }");
    workshop.compile("apart", &[], "package app; class B { }");
    workshop.tool("jar", &["cf", "library.jar", "-C", "library", "."]);
    let conflicts = |classpath: &[_]| workshop.load(classpath, true).conflicts();
    let none = conflicts(&[]);
    assert_eq!(conflicts(&[("apart", Project), ("library.jar", Library)]), none);
    let project_first = conflicts(&[("library", Project), ("library.jar", Library)]);
    assert_ne!(project_first, none);
    assert_ne!(conflicts(&[("library.jar", Library), ("library", Project)]), project_first);
    workshop.write("cache/libraries.dat", "damaged");
    assert_eq!(conflicts(&[("library", Project), ("library.jar", Library)]), project_first);
}

fn only_a_snapshot_is_hashed_by_meaning(workshop: &Workshop) {
    let [first, second] = ["-g", "-g:none"].map(|debug| {
        workshop.compile("library", &[debug], "class A { }");
        workshop.tool("jar", &["cf", "library.jar", "-C", "library", "."]);
        [(Library, true), (Snapshot, true), (Snapshot, false)]
            .map(|(role, smart)| workshop.load(&[("library.jar", role)], smart).libraries().all())
    });
    assert_eq!([0, 1, 2].map(|index| first[index] == second[index]), [false, true, false]);
}

fn resources_count_in_classpath_order(workshop: &Workshop) {
    workshop.write("one/data/a.txt", "1");
    workshop.write("two/data/a.txt", "2");
    let before = workshop.project(&["one", "missing", "two"]);
    assert_eq!(before.resource_names(), ["data/a.txt"]);
    assert_eq!(before.read_resources("data/a.txt"), [b"1", b"2"]);
    assert_eq!(before.resource("data/b.txt"), Checksum::ABSENT);
    assert_eq!(before.resource("data/../data/a.txt"), before.resource("data/a.txt"));
    assert_ne!(workshop.project(&["two", "one"]).resource("data/a.txt"), before.resource("data/a.txt"));

    workshop.write("two/data/b.txt", "");
    let after = workshop.project(&["one", "two"]);
    assert_ne!(after.resource("data/b.txt"), Checksum::ABSENT);
    assert_ne!(after.resource("data/"), Checksum::ABSENT);
    assert_eq!(after.resource("data/"), before.resource("data"));
    assert_ne!(after.everything(), before.everything());
}

fn a_listing_leaves_out_numbered_classes(workshop: &Workshop) {
    let with = |name| {
        workshop.write(name, "");
        workshop.project(&["classes"]).listing("app")
    };
    let first = with("classes/app/deep/A.class");
    assert_eq!(with("classes/app/deep/B.class"), first);
    assert_eq!(with("classes/app/A$1.class"), first);
    assert_eq!(with("classes/apple.txt"), first);
    assert_ne!(with("classes/app/A$Member.class"), first);
}

fn a_module_counts_without_its_version(workshop: &Workshop) {
    workshop.compile("one", &["--module-version", "1"], "module app { requires java.sql; uses java.sql.Driver; }");
    workshop.compile("two", &["--module-version", "2"], "module app { requires java.sql; uses java.sql.Driver; }");
    workshop.compile("open", &[], "open module app { requires java.sql; uses java.sql.Driver; }");
    workshop.tool("jar", &["-c", "-f", "two.jar", "--module-version", "3", "-C", "two", "."]);
    let descriptors = |entry| workshop.project(&[entry]).module_descriptors();
    assert_eq!(descriptors("one"), descriptors("two"));
    assert_eq!(descriptors("one"), descriptors("two.jar"));
    assert_ne!(descriptors("one"), descriptors("open"));
    assert_eq!(descriptors("none"), Checksum::ABSENT);
    assert!(workshop.project(&["one"]).classes().is_empty());
}

fn a_jdk_is_known_by_its_release_file(workshop: &Workshop) {
    let load = |home| Program::load(&[], &workshop.path(home), true, &FileCache::default(), None);
    workshop.write("here/release", "JAVA_VERSION=\"1.8.0_1\"\r\n");
    workshop.write("there/release", "JAVA_VERSION=\"1.8.0_1\"\r\n");
    workshop.write("newer/release", "JAVA_VERSION=\"1.8.0_2\"\r\n");
    assert_eq!(load("here/jre").unwrap().java_version(), "1.8.0_1");
    assert_eq!(load("here/jre").unwrap().java_release(), load("there").unwrap().java_release());
    assert_ne!(load("here").unwrap().java_release(), load("newer").unwrap().java_release());
    assert!(load("nowhere").err().unwrap().to_string().contains("set JAVA_HOME to a JDK"));
}

fn the_cache_never_changes_an_answer(workshop: &Workshop) {
    let answers = |program: Program| -> Vec<_> {
        program.classes().iter().enumerate().map(|(id, class)| (class.stable_name.clone(), program.whole(id))).collect()
    };
    // The last edit leaves the bytes of A$1$1 as they are, and changes its stable name.
    for (value, method) in [(1, "on"), (2, "on"), (2, "off")] {
        let nested = "new Object() { Object in() { return new Object() { }; } }";
        let source = format!("class A {{ int v = {value}; Object {method}() {{ return {nested}; }} }}");
        workshop.compile("classes", &[], &source);
        let classpath = [ClasspathEntry { path: workshop.path("classes"), name: "classes".into(), role: Project }];
        let fresh = answers(Program::load(&classpath, &workshop.jdk, true, &FileCache::default(), None).unwrap());
        assert_eq!(answers(workshop.project(&["classes"])), fresh);
        assert_eq!(answers(workshop.project(&["classes"])), fresh);
    }
    assert_eq!(fs::read_dir(workshop.path("cache")).unwrap().count(), 1);
}
