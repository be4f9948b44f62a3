//! Runs the programs in `java/` under the agent.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use ekstazi_base::lines;
use ekstazi_core::trace::Trace;
use ekstazi_formats::classfile::ClassFile;
use ekstazi_jvm::Maven;
use ekstazi_jvm::toolchain::{self, Hook};
use ekstazi_toolchains::{Missing, default_jdk, jdk, maven};
use tempfile::TempDir;

/// The oldest supported JDK, a middle one and the newest.
pub const VERSIONS: [u32; 3] = [8, 17, 25];

/// The one class that the instructions list as the project's.
const PROJECT_CLASS: &str = "Plugin";

/// A JDK, with the tools that build the agent and the programs.
#[derive(Clone)]
pub struct Jvm {
    home: PathBuf,
    compiler_home: PathBuf,
    maven: PathBuf,
}

/// The output and the trace of a program that ended without an error.
pub struct Finished {
    pub output: String,
    pub trace: Trace,
    /// The lines of the trace.
    pub text: String,
    pub folder: TempDir,
}

impl Jvm {
    pub fn of(version: u32) -> Result<Self, Missing> {
        Ok(Self { home: jdk(version)?, compiler_home: default_jdk()?, maven: maven()? })
    }

    /// Runs a program in an empty folder. Those in `java/boot` are in the agent's packages, on the boot class path.
    pub fn run(&self, options: &[&str], main_and_arguments: &[&str]) -> Finished {
        let (agent, classes) = self.built();
        let folder = tempfile::tempdir().unwrap();
        let instructions = folder.path().join("instructions.txt");
        fs::write(&instructions, instructions_for(classes)).unwrap();
        let output = Command::new(self.home.join("bin/java"))
            .args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"])
            .args(options)
            .arg(format!("-Xbootclasspath/a:{}", classes.join("boot").display()))
            .arg(format!("-javaagent:{}={}", agent.display(), instructions.display()))
            .arg("-cp")
            .arg(classes.join("app"))
            .args(main_and_arguments)
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let mut files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
        let text = fs::read_to_string(files.find(|path| path.extension() == Some("trace".as_ref())).unwrap()).unwrap();
        Finished {
            output: String::from_utf8(output.stdout).unwrap(),
            trace: Trace::parse(text.as_bytes()),
            text,
            folder,
        }
    }

    /// The agent's jar, and the folder of the programs' classes.
    fn built(&self) -> &'static (PathBuf, PathBuf) {
        static BUILT: OnceLock<(PathBuf, PathBuf)> = OnceLock::new();
        BUILT.get_or_init(|| {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("agent-tests");
            fs::create_dir_all(&folder).unwrap();
            let tools = || Maven::hook_tools(Hook::Agent, &folder, &self.maven);
            let agent = toolchain::ensure(Hook::Agent, &folder, tools).unwrap();
            for part in ["boot", "app"] {
                let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agent/java").join(part);
                let class_path = std::env::join_paths([agent.clone(), folder.join("boot")]).unwrap();
                let output = Command::new(self.compiler_home.join("bin/javac"))
                    .args(["-J-XX:TieredStopAtLevel=1", "--release", "8", "-g", "-cp"])
                    .arg(class_path)
                    .arg("-d")
                    .arg(folder.join(part))
                    .args(fs::read_dir(sources).unwrap().map(|file| file.unwrap().path()))
                    .output()
                    .unwrap();
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            }
            (agent, folder)
        })
    }
}

/// Instructions in which `fill` and the static initialiser build the state of the field `SEEN`.
fn instructions_for(classes: &Path) -> String {
    let bytes = fs::read(classes.join(format!("app/{PROJECT_CLASS}.class"))).unwrap();
    let methods = ClassFile::parse(&bytes).unwrap().facts().methods;
    let marked = methods.iter().map(|method| {
        let mark = if matches!(&*method.name, "fill" | "<clinit>") { "*" } else { "-" };
        [mark, &method.name, &method.descriptor].concat()
    });
    let probes = 2 + methods.len();
    lines::join([probes.to_string()]) + &lines::join(["class", PROJECT_CLASS, "0", "SEEN"]) + &lines::join(marked)
}
