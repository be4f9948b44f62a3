//! Runs the compilers of the .NET SDK on one source file, with no project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_formats::assembly::{Assembly, Method, Reading, Type};
use ekstazi_toolchains::Dotnet;
use tempfile::TempDir;

/// What the fixtures need. Each further reference slows the compiler's start.
const LIBRARIES: [&str; 12] = [
    "Microsoft.CSharp",
    "System.Collections",
    "System.Collections.Concurrent",
    "System.Collections.Immutable",
    "System.Console",
    "System.Linq",
    "System.Linq.Expressions",
    "System.Memory",
    "System.Reflection.Metadata",
    "System.Runtime",
    "System.Runtime.InteropServices",
    "System.Threading",
];

pub struct Sdk(pub Dotnet);

/// An assembly in the temporary folder that it was built in.
pub struct Built {
    pub folder: TempDir,
    pub path: PathBuf,
}

impl Sdk {
    pub fn csharp(&self, source: &str, options: &[&str]) -> Built {
        self.library("App", source, options)
    }

    pub fn library(&self, name: &str, source: &str, options: &[&str]) -> Built {
        let mut command = self.exec(&self.newest("sdk").join("Roslyn/bincore/csc.dll"));
        let references =
            LIBRARIES.map(|name| format!("-r:{}", self.references().join(format!("{name}.dll")).display()));
        command.args(["-nologo", "-noconfig", "-target:library", "-unsafe"]).args(references).args(options);
        compile(command, "-out:", name, "cs", source)
    }

    pub fn fsharp(&self, source: &str, options: &[&str]) -> Built {
        let folder = self.newest("sdk").join("FSharp");
        let mut command = self.exec(&folder.join("fsc.dll"));
        let references = files(&self.references()).into_iter().chain([folder.join("FSharp.Core.dll")]);
        command.args(["--nologo", "--target:library", "--targetprofile:netcore", "--noframework"]).args(options);
        command.args(references.filter(|path| is_dll(path)).map(|path| format!("-r:{}", path.display())));
        compile(command, "-o:", "App", "fs", source)
    }

    pub fn exec(&self, program: &Path) -> Command {
        let mut command = Command::new(self.0.program());
        command.envs(self.0.variables()).arg("exec").arg(program);
        command
    }

    /// The folder of version 10 in a folder of versions.
    pub fn newest(&self, folder: &str) -> PathBuf {
        let is_ten = |path: &PathBuf| path.file_name().unwrap().to_string_lossy().starts_with("10.");
        files(&self.0.root.join(folder)).into_iter().rfind(is_ten).unwrap()
    }

    fn references(&self) -> PathBuf {
        self.newest("packs/Microsoft.NETCore.App.Ref").join("ref/net10.0")
    }
}

impl Built {
    pub fn bytes(&self) -> Vec<u8> {
        fs::read(&self.path).unwrap()
    }

    pub fn root(&self) -> PathBuf {
        dunce::canonicalize(self.folder.path()).unwrap()
    }

    pub fn read(&self) -> Assembly {
        Assembly::read(&self.bytes(), Reading { root: self.root().to_str(), skip_bodies: false }).unwrap()
    }

    /// The option that makes another compilation refer to it.
    pub fn reference(&self) -> String {
        format!("-r:{}", self.path.display())
    }
}

fn compile(mut command: Command, output_option: &str, name: &str, extension: &str, source: &str) -> Built {
    let folder = tempfile::tempdir().unwrap();
    let file = format!("{name}.{extension}");
    fs::write(folder.path().join(&file), source).unwrap();
    run(command.current_dir(folder.path()).arg(format!("{output_option}{name}.dll")).arg(file));
    Built { path: folder.path().join(format!("{name}.dll")), folder }
}

/// What a command prints. It must succeed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

pub fn is_dll(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "dll")
}

pub fn find_type<'a>(assembly: &'a Assembly, name: &str) -> &'a Type {
    let names = || assembly.types.iter().map(|it| &it.name).collect::<Vec<_>>();
    assembly.types.iter().find(|it| &*it.name == name).unwrap_or_else(|| panic!("no {name} in {:?}", names()))
}

pub fn find_method<'a>(owner: &'a Type, name: &str) -> &'a Method {
    let names = || owner.methods.iter().map(|it| &it.name).collect::<Vec<_>>();
    owner.methods.iter().find(|it| &*it.name == name).unwrap_or_else(|| panic!("no {name} in {:?}", names()))
}
