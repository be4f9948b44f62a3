//! Compiles the C# hooks with the SDK's own compiler, against the oldest runtime and with no project or package.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use ekstazi_adapter::AdapterError;
use ekstazi_base::TemporaryFolder;

use super::installation::{CORE, Installation, OLDEST};
use crate::error::Error;

macro_rules! sources {
    ($folder:literal: $($name:literal)*) => { &[$(($name, include_str!(concat!("../../hooks/", $folder, $name)))),*] };
}

/// Each assembly with its source files.
const ASSEMBLIES: [(&str, &[(&str, &str)]); 2] = [
    (
        "Ekstazi.Hooks.dll",
        sources! { "managed/":
            "Admission.cs" "Allocations.cs" "Bodies.cs" "BuilderCalls.cs" "Callers.cs" "Cases.cs" "Configuration.cs" "Context.cs"
            "Contexts.cs" "HeldContexts.cs" "HitTimes.cs" "HotMethods.cs" "Inputs.cs" "Instructions.cs" "MSTest.cs"
            "NUnit.cs" "Native.cs" "Probes.cs" "Questions.cs" "Recorder.cs" "Reflect.cs" "Requests.cs" "Selection.cs"
            "Session.cs" "Shim.cs" "Translations.cs" "Xunit2.cs" "Xunit3.cs"
        },
    ),
    (SELF_TEST, sources! { "": "SelfTest.cs" }),
];

pub const SELF_TEST: &str = "Ekstazi.SelfTest.dll";

pub fn sources() -> impl Iterator<Item = &'static str> {
    ASSEMBLIES.iter().flat_map(|(_, files)| files.iter().map(|(_, text)| *text))
}

/// Compiles the hooks of the .NET installation at `root` with the SDK's analyzers on and every warning an error.
pub fn lint_hooks(root: &Path) -> Result<(), AdapterError> {
    let installation = Installation { root: root.to_owned() };
    let analyzers = installation.newest_sdk().ok_or("there is no SDK")?.join("Sdks/Microsoft.NET.Sdk/analyzers");
    let options = [
        "-warn:9999".into(),
        "-warnaserror".into(),
        // CA1016 asks for an assembly version. Nothing refers to the hooks, so they need none.
        "-nowarn:CA1016".into(),
        option("-analyzer:", &analyzers.join("Microsoft.CodeAnalysis.NetAnalyzers.dll")),
        option("-analyzer:", &analyzers.join("Microsoft.CodeAnalysis.CSharp.NetAnalyzers.dll")),
        option("-analyzerconfig:", &analyzers.join("build/config/analysislevel_10_recommended.globalconfig")),
    ];
    Ok(compile(&installation, TemporaryFolder::new()?.path(), &options)?)
}

pub fn compile(installation: &Installation, folder: &Path, options: &[OsString]) -> Result<(), Error> {
    let lacking =
        || Error::Unsupported(format!("{} has no .NET {OLDEST} or later; install one", installation.root.display()));
    let compiler = installation.newest_sdk().ok_or_else(lacking)?.join("Roslyn/bincore/csc.dll");
    let oldest = installation.supported_runtimes().first().ok_or_else(lacking)?.to_string();
    let runtime = installation.framework(CORE).join(oldest);
    let files = fs::read_dir(&runtime).map_err(Error::file("list", &runtime))?.flatten().map(|entry| entry.file_name());
    let is_managed = |name: &OsString| {
        let name = name.to_str().filter(|it| it.ends_with(".dll") && !it.ends_with(".Native.dll")).unwrap_or_default();
        name.starts_with("System.") || name.starts_with("Microsoft.Win32.")
    };
    // Their full paths might not fit on a command line of Windows.
    let names = files.filter(is_managed).map(|name| option("-r:", name.as_ref()));
    let references: Vec<OsString> = names.chain([option("-lib:", &runtime)]).collect();
    for (assembly, files) in ASSEMBLIES {
        for (name, text) in files {
            fs::write(folder.join(name), text).map_err(Error::file("write in", folder))?;
        }
        let mut csc = installation.command();
        csc.arg("exec").arg(&compiler).args(["-nologo", "-noconfig", "-nostdlib", "-unsafe", "-optimize"]);
        csc.args(["-deterministic", "-nullable:enable", "-langversion:12", &format!("-out:{assembly}")]);
        csc.args(options).args(&references).args(files.iter().map(|(name, _)| name)).current_dir(folder);
        let output = csc.output().map_err(Error::start(&csc))?;
        if !output.status.success() {
            let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            return Err(Error::Compile(text.lines().take(5).collect::<Vec<_>>().join("\n")));
        }
    }
    Ok(())
}

/// The compiler splits a value at commas unless it is quoted.
fn option(name: &str, path: &Path) -> OsString {
    [name.as_ref(), "\"".as_ref(), path.as_os_str(), "\"".as_ref()].into_iter().collect()
}
