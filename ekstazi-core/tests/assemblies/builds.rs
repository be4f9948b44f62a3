//! What counts for an assembly as a whole.

use std::fs;

use ekstazi_core::assembly::{Assembly, Reading};
use ekstazi_core::{Checksum, artifact};

use crate::compiler::{Built, Sdk, find_method, find_type};
use crate::edits::{changes, sides};

pub const SAMPLE: &str = include_str!("Sample.cs");

fn checksum(built: &Built) -> artifact::Artifact {
    artifact::checksum_in(&built.path, || Some(built.root())).unwrap()
}

pub fn lines_order_folder_and_symbols_do_not_count(sdk: &Sdk) {
    let [old, new] = sides(SAMPLE);
    for optimize in ["-optimize-", "-optimize+"] {
        let plain = checksum(&sdk.csharp(&old, &[optimize]));
        assert!(plain.unparsed.is_empty() && plain.members.iter().any(|(name, _)| name == "Shop.Tax.On(int)"));
        assert_eq!(checksum(&sdk.csharp(&new, &[optimize, "-debug:portable"])), plain);
        assert_eq!(checksum(&sdk.csharp(&new, &[optimize, "-debug:embedded", "-deterministic"])), plain);
    }
}

pub fn a_path_counts_outside_the_root(sdk: &Sdk) {
    let source = r#"class C { string M() => "«/one¦/two»/a.txt"; string N() => "«/one¦/two»self"; }"#;
    let [old, new] = sides(source).map(|source| sdk.csharp(&source, &[]));
    let read = |built: &Built, root| {
        let reading = Reading { root, skip_bodies: false };
        Assembly::read(&built.bytes(), reading).unwrap()
    };
    assert_eq!(changes(&read(&old, Some("/one")), &read(&new, Some("/two/")), ""), ["C.N()".to_owned()].into());
    assert_eq!(changes(&read(&old, None), &read(&new, Some("/")), "").len(), 2);
}

pub fn versions_count_only_as_stamps(sdk: &Sdk) {
    let stamps = r#"using System.Reflection; [assembly: AssemblyVersion("«1¦2».0"), AssemblyFileVersion("«1¦2».0")]
        [assembly: AssemblyInformationalVersion("1.0+«abc¦def»")] public class Rate { }"#;
    let libraries = sides(stamps).map(|source| sdk.library("Rates", &source, &[]));
    let user = "class A(System.Type t) : System.Attribute; [A(typeof(System.Lazy<Rate>))] class C : Rate { }";
    let users = libraries.each_ref().map(|library| sdk.csharp(user, &[&library.reference()]));
    for [old, new] in [libraries, users].map(|pair| pair.map(|built| built.read())) {
        assert_eq!((old.whole, old.manifest, &old.types), (new.whole, new.manifest, &new.types));
        assert_ne!(old.stamps, new.stamps);
    }
}

pub fn attributes_optimisation_platform_and_entry_point_count_in_the_manifest(sdk: &Sdk) {
    let source = r#"[assembly: System.Reflection.AssemblyMetadata("key", "«a¦b»")]
        class A { static void Main() { } } class B { static void Main() { } }"#;
    let [old, new] = sides(source);
    let read = |source, option| sdk.csharp(source, &["-target:exe", "-main:A", option]).read();
    let plain = read(&old, "-nologo");
    for other in [read(&new, "-nologo"), read(&old, "-optimize+"), read(&old, "-platform:x64"), read(&old, "-main:B")] {
        assert!(other.manifest != plain.manifest && other.whole != plain.whole);
    }
}

pub fn a_resource_counts_by_its_content(sdk: &Sdk) {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["1", "2"].map(|content| {
        let file = folder.path().join("rates.txt");
        fs::write(&file, content).unwrap();
        sdk.csharp("class C { }", &[&format!("-resource:{}", file.display())]).read()
    });
    assert_eq!((old.resources[0].0.as_str(), old.manifest), ("rates.txt", new.manifest));
    assert!(old.resources != new.resources && old.whole != new.whole);
}

pub fn the_position_of_a_test_does_not_count_but_other_positions_do(sdk: &Sdk) {
    const POSITION: &str = r#"[CallerFilePath] string file = "", [CallerLineNumber] int line = 0"#;
    let framework = format!(
        "using System.Runtime.CompilerServices; namespace Xunit;
        public class FactAttribute({POSITION}) : System.Attribute {{ public string Skip {{ get; set; }} }}"
    );
    let framework = sdk.library("Framework", &framework, &[]);
    let source = format!(
        r#"using System.Runtime.CompilerServices; using Xunit;
        class Slow(int seconds, {POSITION}) : FactAttribute(file, line);
        class Snapshot({POSITION}) : System.Attribute;
        class FileFactAttribute(string file, int count) : FactAttribute;«¦
        »class C {{
            [Fact] void Plain() {{ }} [Slow(1)] void Derived() {{ }}
            [Fact(Skip = "«a¦b»")] void Skipped() {{ }} [Slow(«1¦2»)] void Slower() {{ }}
            [Snapshot] void Other() {{ }} [FileFact("/a.cs", «1¦2»)] void Written() {{ }}
        }}"#
    );
    let [old, new] = sides(&source).map(|source| sdk.csharp(&source, &[&framework.reference()]).read());
    let expected = ["C members", "C.Skipped()", "C.Slower()", "C.Other()", "C.Written()"];
    assert_eq!(changes(&old, &new, ""), expected.map(str::to_owned).into());
}

pub fn closures_of_fsharp_keep_their_names_when_lines_move(sdk: &Sdk) {
    let source = "module Tax
let ``mail@home`` () = 1«¦\n\nlet added k = List.map (fun x -> x * k) [ 1 ]»
let on xs k = xs |> List.map (fun x -> x + k) |> List.filter (fun x -> x > «2¦3»)
let later k = async { let! a = async { return k } in return a + 1 }
let total xs = xs |> List.sumBy (fun x -> x + 1)
let data () = [| 1; 2; 3; 4; 5 |]\n";
    let [old, new] = sides(source).map(|source| sdk.fsharp(&source, &["--optimize-"]).read());
    let expected = ["Tax members", "Tax+on(FSharpList<int>,int)$on$1.Invoke(int)"];
    assert_eq!(changes(&old, &new, ""), expected.map(str::to_owned).into());
    // The compiler puts the line after any `@`, yet this is a member that a test runner can find.
    find_method(find_type(&old, "Tax"), "mail@2()");
}

pub fn what_cannot_be_parsed_is_hashed_as_bytes(sdk: &Sdk) {
    let built = sdk.csharp("class C { }", &[]);
    let good = built.bytes();
    let of = |bytes: &[u8]| {
        fs::write(&built.path, bytes).unwrap();
        let artifact = checksum(&built);
        assert_eq!(artifact.checksum, Checksum::of(bytes));
        artifact.unparsed.into_iter().map(|(_, why)| why).collect::<String>()
    };
    assert_eq!(of(b"MZ and no more"), "");
    assert_eq!(of(&good[..700]), "the CLI header ends too early");
    let header = good.windows(8).position(|bytes| bytes == [0x48, 0, 0, 0, 2, 0, 5, 0]).unwrap();
    let mut mixed = good.clone();
    mixed[header + 16] &= !1;
    assert_eq!(of(&mixed), "it holds native code");
}
