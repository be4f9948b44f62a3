//! The reader of .NET assemblies, on what the real compilers write.

mod builds;
mod compiler;
mod damage;
mod edits;
mod facts;
mod flows;
mod framework;

use std::process::ExitCode;

use ekstazi_toolchains::{dotnet, trial};
use libtest_mimic::Arguments;

use compiler::Sdk;

/// Pairs each test with its name.
macro_rules! tests {
    ($($module:ident::$test:ident,)*) => {
        [$((concat!(stringify!($module), "::", stringify!($test)), $module::$test as fn(&Sdk)),)*]
    };
}

fn main() -> ExitCode {
    let tests = tests![
        builds::lines_order_folder_and_symbols_do_not_count,
        builds::a_path_counts_outside_the_root,
        builds::versions_count_only_as_stamps,
        builds::attributes_optimisation_platform_and_entry_point_count_in_the_manifest,
        builds::a_resource_counts_by_its_content,
        builds::the_position_of_a_test_does_not_count_but_other_positions_do,
        builds::the_random_namespace_of_xunits_entry_point_does_not_count,
        builds::closures_of_fsharp_keep_their_names_when_lines_move,
        builds::what_cannot_be_parsed_is_hashed_as_bytes,
        damage::a_truncated_assembly_is_refused_unless_only_padding_is_lost,
        damage::flipped_bits_cause_no_panic,
        damage::a_signature_that_nests_too_deep_is_refused,
        edits::edits_change_just_what_they_touch_in_debug_builds,
        edits::edits_change_just_what_they_touch_in_release_builds,
        facts::types_and_methods_tell_what_they_name,
        facts::skipping_bodies_keeps_the_declarations,
        flows::values_are_followed_through_stack_and_variables,
        flows::a_call_has_the_signature_of_its_definition_in_another_assembly,
        framework::the_shared_framework_reads_as_system_reflection_metadata_reads_it,
    ];
    let trials = tests.map(|(name, test)| {
        trial(name, dotnet(), move |dotnet| {
            test(&Sdk(dotnet));
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}
