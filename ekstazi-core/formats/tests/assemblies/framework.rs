//! Compares the reader with `System.Reflection.Metadata` on every assembly of the shared framework.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use ekstazi_formats::assembly::{Assembly, Malformed, Reading};
use rayon::prelude::*;

use crate::compiler::{Sdk, files, is_dll, run};

const RUNTIME: &str = r#"{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}}"#;

pub fn the_shared_framework_reads_as_system_reflection_metadata_reads_it(sdk: &Sdk) {
    let oracle = sdk.library("Oracle", include_str!("Oracle.cs"), &["-target:exe"]);
    let folder = oracle.folder.path();
    fs::write(folder.join("Oracle.runtimeconfig.json"), RUNTIME).unwrap();
    let mut paths = files(&sdk.newest("shared/Microsoft.NETCore.App"));
    paths.retain(|path| is_dll(path));
    run(sdk.exec(&oracle.path).current_dir(folder).args(&paths));
    let described = |path: &Path| folder.join(path.file_name().unwrap()).with_extension("dll.txt");
    let methods: usize = paths.par_iter().map(|path| check(path, fs::read_to_string(described(path)).ok())).sum();
    assert!(methods > 100_000, "only {methods} methods were compared");
}

/// Gives the number of methods.
fn check(path: &Path, expected: Option<String>) -> usize {
    let (bytes, name) = (fs::read(path).unwrap(), path.display());
    let assembly = Assembly::read(&bytes, Reading::default());
    let Some(expected) = expected else {
        assert_eq!(assembly.err(), Some(Malformed::Unmanaged), "{name}");
        return 0;
    };
    let assembly = assembly.unwrap_or_else(|why| panic!("{name}: {why}"));
    let found = describe(&assembly);
    found.iter().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected, "{name}"));
    assert_eq!(found.len(), expected.lines().count(), "{name}");

    let flows = Assembly::flows(&bytes).unwrap_or_else(|why| panic!("{name}: {why}"));
    assert!(flows.iter().map(Vec::len).eq(assembly.types.iter().map(|it| it.methods.len())), "{name}");
    let mut names = HashSet::new();
    for owner in &assembly.types {
        assert!(names.insert((&owner.name, None)), "{name} has two types {}", owner.name);
        for method in &owner.methods {
            assert!(names.insert((&owner.name, Some(&method.name))), "{} has two of {}", owner.name, method.name);
        }
    }
    flows.iter().map(Vec::len).sum()
}

/// The lines that `Oracle.cs` writes.
fn describe(assembly: &Assembly) -> Vec<String> {
    let mut lines = vec![format!("assembly {} {:032x}", assembly.name, u128::from_be_bytes(assembly.mvid))];
    lines.extend(assembly.references.iter().map(|name| format!("reference {name}")));
    lines.extend(assembly.resources.iter().map(|(name, _)| format!("resource {name}")));
    for it in &assembly.types {
        lines.push(format!("type {} {} {} {}", it.raw_name, it.flags, it.interfaces.len(), it.attributes.len()));
        lines.extend(it.fields.iter().map(|field| {
            let is_cache =
                field.name.contains("$cache$") || it.raw_name.ends_with("<>O") || it.name.contains("$delegates$");
            let name = if is_cache { "numbered" } else { &field.name };
            format!("field {name} {} {}", field.flags, field.attributes.len())
        }));
        lines.extend(it.methods.iter().map(|method| {
            format!("method {} {} {} {}", method.raw_name, method.flags, method.attributes.len(), method.code_size)
        }));
    }
    lines
}
