//! Pairs scenarios with bases and toolchains, as `matrix.toml` says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;

use crate::emulation::Platform;
use crate::environment::Toolchain;
use crate::script::{self, Scenario, Step};

/// One scenario on one base with one set of toolchains.
pub struct Case {
    pub name: String,
    pub toolchains: Vec<Toolchain>,
    pub steps: Vec<Step>,
}

/// Each scenario on its own base. The `whole` matrix adds the extra scenarios, other bases and other toolchains.
pub fn cases(root: &Path, whole: bool) -> Result<Vec<Case>, String> {
    let text = fs::read_to_string(root.join("matrix.toml")).map_err(|error| format!("matrix.toml: {error}"))?;
    let matrix: Matrix = toml::from_str(&text).map_err(|error| format!("matrix.toml: {error}"))?;
    let bases = root.join("bases");
    let mut cases = Vec::new();
    for ecosystem in &matrix.ecosystem {
        for folder in [&ecosystem.folder].into_iter().chain(ecosystem.extra_folder.iter().filter(|_| whole)) {
            for path in scenario_files(&root.join(folder)).map_err(|error| format!("{folder}: {error}"))? {
                let name = format!("{folder}/{}", path.file_stem().unwrap_or_default().display());
                let scenario = script::read_scenario(&path, &bases)?;
                let found = ecosystem.cases(&name, &scenario, &bases, whole);
                cases.extend(found.map_err(|error| format!("{name}: {error}"))?);
            }
        }
    }
    Ok(cases)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Matrix {
    ecosystem: Vec<Ecosystem>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Ecosystem {
    folder: String,
    extra_folder: Option<String>,
    #[serde(default)]
    other_toolchains: Vec<String>,
    /// For each emulated platform, the scenarios that are played there too, by their names without a folder.
    #[serde(default)]
    emulated: BTreeMap<String, Vec<String>>,
    /// The toolchains that each base needs.
    bases: BTreeMap<String, Vec<String>>,
}

impl Ecosystem {
    fn cases(&self, name: &str, scenario: &Scenario, bases: &Path, whole: bool) -> Result<Vec<Case>, String> {
        let needs = toolchains(&scenario.needs)?;
        let case = |name: String, base: &str, chosen: &[Toolchain]| {
            let mut all = toolchains(self.bases.get(base).ok_or(format!("matrix.toml has no base `{base}`"))?)?;
            all.retain(|usual| !chosen.iter().any(|toolchain| toolchain.is_same_tool(*usual)));
            all.extend(chosen);
            let steps = [script::read_base(base, bases)?, scenario.steps.clone()].concat();
            Ok(Case { name, toolchains: all, steps })
        };
        let mut cases = vec![case(name.into(), &scenario.base, &needs)];
        if whole {
            let suits = |base: &&String| {
                **base != scenario.base && scenario.base_prefix.split(',').any(|it| base.starts_with(it))
            };
            cases.extend(self.bases.keys().filter(suits).map(|base| case(format!("{name}@{base}"), base, &needs)));
            let is_named = |listed: &String| name.split_once('/').is_some_and(|(_, own)| own == listed);
            for (label, _) in self.emulated.iter().filter(|(_, names)| names.iter().any(is_named)) {
                let platform =
                    Platform::ALL.into_iter().find(|it| it.name() == label).ok_or(format!("no platform `{label}`"))?;
                let toolchains = [&needs[..], &[Toolchain::Emulated(platform)]].concat();
                cases.push(case(format!("{name}@{label}"), &scenario.base, &toolchains));
            }
            for label in &self.other_toolchains {
                let mut others = label.split('+').map(str::parse).collect::<Result<Vec<Toolchain>, _>>()?;
                let is_pinned = |other: &Toolchain| needs.iter().any(|need| need.is_same_tool(*other));
                // In `a+b`, the case exists to test `a`, and `b` is only what `a` needs.
                if !is_pinned(&others[0]) {
                    others.retain(|other| !is_pinned(other));
                    cases.push(case(format!("{name}@{label}"), &scenario.base, &[&needs[..], &others].concat()));
                }
            }
        }
        cases.into_iter().collect()
    }
}

fn toolchains(names: &[String]) -> Result<Vec<Toolchain>, String> {
    names.iter().map(|name| name.parse()).collect()
}

fn scenario_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    paths.sort();
    Ok(paths)
}
