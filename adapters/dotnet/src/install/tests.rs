use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::*;

const FILE: &str = "Directory.Build.targets";
const LINE: &str =
    r#"<Import Project="ekstazi.targets" Condition="Exists('ekstazi.targets') and '$(EkstaziImported)' == ''" />"#;

struct Tree(TempDir);

impl Tree {
    fn of(files: &[(&str, &[u8])]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        for (name, bytes) in [(".git/HEAD", &b""[..])].iter().chain(files) {
            fs::create_dir_all(tree.path(name).parent().unwrap()).unwrap();
            fs::write(tree.path(name), bytes).unwrap();
        }
        tree
    }

    fn path(&self, name: &str) -> PathBuf {
        dunce::canonicalize(self.0.path()).unwrap().join(name).components().collect()
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = walkdir::WalkDir::new(self.path("")).into_iter().flatten().map(|entry| entry.into_path());
        paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
    }

    fn init(&self, root: &str) -> Result<(), Error> {
        for patch in file_patches(&self.path(root))? {
            fs::write(&patch.path, patch.added_to(fs::read(&patch.path).ok().as_deref())?).unwrap();
        }
        Ok(())
    }

    /// The files that `init` changes. It checks that a second one changes none, and that `--remove` restores them.
    fn changes(&self, root: &str) -> BTreeMap<String, String> {
        let before = self.files();
        self.init(root).unwrap();
        let after = self.files();
        self.init(root).unwrap();
        assert_eq!(self.files(), after);
        for patch in file_patches(&self.path(root)).unwrap() {
            match patch.taken_from(&after[&patch.path]).unwrap() {
                Some(bytes) => fs::write(&patch.path, bytes).unwrap(),
                None => fs::remove_file(&patch.path).unwrap(),
            }
        }
        assert_eq!(self.files(), before);
        let name = |path: &Path| ekstazi_base::relative_to(path, &self.path(""));
        let changed = after.iter().filter(|(path, bytes)| before.get(*path) != Some(bytes));
        changed.map(|(path, bytes)| (name(path), String::from_utf8_lossy(bytes).into_owned())).collect()
    }
}

#[test]
fn the_line_fits_into_any_file() {
    let opened = "\n  <!-- `ekstazi init` opened this empty element. -->\n  @\n</Project>";
    let cases = [
        ("<Project>\n</Project>\n", "<Project>\n  @\n</Project>\n"),
        ("<Project></Project>", "<Project>  @\n</Project>"),
        ("<Project><A/> </Project >", "<Project><A/>@\n </Project >"),
        (
            "\u{feff}<?xml version=\"1.0\"?>\r\n<Project>\r\n\t<A>é</A>\r\n</Project>\r\n<!-- </Project> -->",
            "\u{feff}<?xml version=\"1.0\"?>\r\n<Project>\r\n\t<A>é</A>\r\n\t@\r\n</Project>\r\n<!-- </Project> -->",
        ),
        ("<Project/>", &format!("<Project>{opened}")),
        (
            "<!-- é -->\r\n<Project a=\"/\" />\r\n",
            &format!("<!-- é -->\n<Project a=\"/\" >{opened}\n").replace('\n', "\r\n"),
        ),
    ];
    for (old, new) in cases {
        assert_eq!(Tree::of(&[(FILE, old.as_bytes())]).changes("")[FILE], new.replace('@', LINE));
    }
    assert!(Tree::of(&[(FILE, b"<Project>\n<!-- caf\xe9 -->\n</Project>")]).changes("")[FILE].contains(LINE));
}

#[test]
fn a_file_that_cannot_take_the_line_is_named_with_what_to_do() {
    let refusal = |name, bytes| Tree::of(&[(name, bytes)]).init("").unwrap_err().to_string();
    assert!(refusal(FILE, b"<Project>").contains("no whole <Project>"));
    assert!(refusal(FILE, b"<Other/>").contains("root element"));
    assert!(refusal(FILE, b"\xff\xfe<\0").contains("UTF-8"));
    assert!(refusal("directory.build.targets", b"<Project/>").contains("rename it"));
    assert!(refusal("ekstazi.targets", b"<Project/>").contains("rename it"));
    assert!(refusal("App.slnx", b"<Solution></Project>").contains("App.slnx"));
    let reformatted = format!("<Project>{}</Project>", LINE.replace(" Condition", "\tCondition"));
    assert!(refusal(FILE, reformatted.as_bytes()).contains("by hand"));
}

#[test]
fn a_nested_file_gets_a_line_only_if_it_hides_the_root_from_a_project() {
    let solution = r#"<Solution><Project Path="a&amp;b/A/A.csproj" /><Project Path="c\C.fsproj" /></Solution>"#;
    let tree = Tree::of(&[
        ("App.slnx", solution.as_bytes()),
        ("a&b/A/A.csproj", b""),
        (
            "a&b/Directory.Build.targets",
            b"<Project>\n<!-- <Import Project='../Directory.Build.targets'/> -->\n</Project>",
        ),
        ("c/C.fsproj", b""),
        ("c/Directory.Build.targets", b"<Project><Import Project='../Directory.Build.targets'/></Project>"),
        ("samples/Directory.Build.targets", b"<Project/>"),
    ]);
    let changes = tree.changes("");
    assert_eq!(Vec::from_iter(changes.keys()), [FILE, "a&b/Directory.Build.targets", "ekstazi.targets"]);
    assert!(changes["a&b/Directory.Build.targets"].contains(&LINE.replace("ekstazi.t", "../ekstazi.t")));
}

#[test]
fn the_files_go_above_all_projects_of_the_repository() {
    let entry = |path| format!("Project(\"{{1}}\") = \"T\", \"{path}\", \"{{2}}\"\r\nEndProject\r\n");
    let solution = entry(r"..\tests\T.csproj") + &entry(r"..\module\M.csproj");
    let tree = Tree::of(&[
        ("src/App.sln", solution.as_bytes()),
        ("tests/T.csproj", b""),
        ("module/.git", b""),
        ("module/M.csproj", b""),
        ("module/Directory.Build.targets", b"<Project/>"),
    ]);
    assert_eq!(Vec::from_iter(tree.changes("src").keys()), [FILE, "ekstazi.targets"]);
    assert_eq!(Layout::of(&tree.path("src")).unwrap().outside_projects, [tree.path("module/M.csproj")]);
}

#[test]
fn the_set_up_of_an_inner_build_is_left_alone() {
    let tree =
        Tree::of(&[("All.slnx", br#"<Solution><Project Path="in/A.csproj"/></Solution>"#), ("in/A.csproj", b"")]);
    tree.init("in").unwrap();
    assert_eq!(Vec::from_iter(tree.changes("").keys()), [FILE, "ekstazi.targets"]);
}
