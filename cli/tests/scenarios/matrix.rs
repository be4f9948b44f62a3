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
    /// Whether ekstazi can only run or skip all its tests together.
    pub is_one_unit: bool,
}

/// Some scenarios on their own bases. The `whole` matrix adds the other scenarios, other bases and other toolchains.
///
/// On a real machine of another `platform`, there are only the scenarios for that platform, and nothing is emulated.
pub fn cases(root: &Path, whole: bool, platform: Option<&str>) -> Result<Vec<Case>, String> {
    let text = fs::read_to_string(root.join("matrix.toml")).map_err(|error| format!("matrix.toml: {error}"))?;
    let matrix: Matrix = toml::from_str(&text).map_err(|error| format!("matrix.toml: {error}"))?;
    let bases = root.join("bases");
    let mut cases = Vec::new();
    let whole = whole || platform.is_some();
    for ecosystem in &matrix.ecosystem {
        ecosystem.check_names(root)?;
        for folder in [&ecosystem.folder].into_iter().chain(ecosystem.extra_folder.iter().filter(|_| whole)) {
            for path in scenario_files(&root.join(folder)).map_err(|error| format!("{folder}: {error}"))? {
                let name = format!("{folder}/{}", path.file_stem().unwrap_or_default().display());
                let is_listed = |names: &Vec<String>| names.iter().any(|it| name == format!("{folder}/{it}"));
                if !whole && !ecosystem.always.as_ref().is_none_or(is_listed) {
                    continue;
                }
                let scenario = script::read_scenario(&path, &bases)?;
                let found = ecosystem.cases(&name, &scenario, &bases, whole, platform);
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
    /// The scenarios of `folder` that are played without the matrix too, if not all.
    always: Option<Vec<String>>,
    #[serde(default)]
    other_toolchains: Vec<String>,
    #[serde(default)]
    on: BTreeMap<String, OnPlatform>,
    /// The toolchains that each base needs.
    bases: BTreeMap<String, Vec<String>>,
}

/// What is played on another platform. Scenarios are named without their folder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct OnPlatform {
    /// `*` stands for the main folder.
    plays: Vec<String>,
    /// For each reason, the scenarios that are left out.
    #[serde(default)]
    except: BTreeMap<String, Vec<String>>,
    /// Whether the platform selects only whole programs. The main scenarios have all their tests in one.
    #[serde(default)]
    whole_programs: bool,
    /// Whether the emulator lacks the toolchain.
    #[serde(default)]
    only_real: bool,
}

impl Ecosystem {
    fn check_names(&self, root: &Path) -> Result<(), String> {
        let folders = || [&self.folder].into_iter().chain(&self.extra_folder);
        let exists = |name: &&String| folders().any(|it| root.join(it).join(format!("{name}.txt")).is_file());
        let names = self.on.values().flat_map(|on| on.plays.iter().chain(on.except.values().flatten()));
        let mut names = names.chain(self.always.iter().flatten());
        names.find(|name| *name != "*" && !exists(name)).map_or(Ok(()), |name| Err(format!("no scenario `{name}`")))
    }

    /// The platforms on which a scenario is played, each with whether all its tests are one unit there.
    fn platforms<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, bool)> {
        let (folder, own) = name.split_once('/').unwrap_or_default();
        let plays = move |on: &OnPlatform| {
            on.plays.iter().any(|it| it == own || (it == "*" && folder == self.folder))
                && !on.except.values().flatten().any(|it| it == own)
        };
        let playing = self.on.iter().filter(move |(_, on)| plays(on));
        playing.map(move |(label, on)| (label.as_str(), on.whole_programs && folder == self.folder))
    }

    fn cases(
        &self,
        name: &str,
        scenario: &Scenario,
        bases: &Path,
        whole: bool,
        real: Option<&str>,
    ) -> Result<Vec<Case>, String> {
        let needs = toolchains(&scenario.needs)?;
        let case = |name: String, base: &str, chosen: &[Toolchain]| {
            let mut all = toolchains(self.bases.get(base).ok_or(format!("matrix.toml has no base `{base}`"))?)?;
            all.retain(|usual| !chosen.iter().any(|toolchain| toolchain.is_same_tool(*usual)));
            all.extend(chosen);
            let steps = [script::read_base(base, bases)?, scenario.steps.clone()].concat();
            Ok(Case { name, toolchains: all, steps, is_one_unit: false })
        };
        let case_on = |name: String, toolchains: &[Toolchain], is_one_unit: bool| {
            case(name, &scenario.base, toolchains).map(|case| Case { is_one_unit, ..case })
        };
        let platforms = self.platforms(name);
        // A scenario that needs a platform is played only there.
        let bound =
            needs.iter().find_map(|need| if let Toolchain::Emulated(it) = need { Some(it.name()) } else { None });
        if let Some(real) = real {
            let platforms = platforms.chain(bound.map(|label| (label, false)));
            return platforms
                .filter(|(label, _)| *label == real)
                .map(|(_, it)| case_on(name.into(), &needs, it))
                .collect();
        }
        if let Some(label) = bound {
            return Ok(vec![case(format!("{name}@{label}"), &scenario.base, &needs)?]);
        }
        let mut cases = vec![case(name.into(), &scenario.base, &needs)];
        if whole {
            let suits = |base: &&String| {
                **base != scenario.base && scenario.base_prefix.split(',').any(|it| base.starts_with(it))
            };
            cases.extend(self.bases.keys().filter(suits).map(|base| case(format!("{name}@{base}"), base, &needs)));
            // macOS has no emulator.
            let platforms = platforms.filter(|(label, _)| !self.on[*label].only_real);
            for (platform, is_one_unit) in platforms.filter_map(|(label, it)| Some((Platform::named(label)?, it))) {
                let toolchains = [&needs[..], &[Toolchain::Emulated(platform)]].concat();
                cases.push(case_on(format!("{name}@{}", platform.name()), &toolchains, is_one_unit));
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
