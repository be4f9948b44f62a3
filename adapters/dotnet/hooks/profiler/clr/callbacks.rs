//! The `ICorProfilerCallback` object, through which the CLR calls the profiler.

use std::ptr;

use super::{Guid, ModuleId, Object, QUERY_INTERFACE, Runtime};
use crate::modules;

/// The first words of the ids of `IUnknown` and of `ICorProfilerCallback` 1 to 4.
const CALLBACKS: [u32; 5] = [0, 0x176F_BED1, 0x8A8C_C829, 0x4FD2_ED52, 0x7B63_B2E3];

const NO_INTERFACE: i32 = 0x8000_4002_u32 as i32;
const CANCEL_ACTIVATION: i32 = 0x8013_1375_u32 as i32;

/// The CLR asks here for the factory of its `ICorProfilerCallback`.
#[unsafe(export_name = "DllGetClassObject")]
extern "system" fn class_object(_: &Guid, _: &Guid, factory: &mut Object) -> i32 {
    extern "system" fn any(this: Object, _: &Guid, result: &mut Object) -> i32 {
        *result = this;
        0
    }
    extern "system" fn create(_: Object, _: Object, _: &Guid, result: &mut Object) -> i32 {
        let methods = [
            (QUERY_INTERFACE, query as *const ()),
            (3, initialize as _),
            (14, module_load_finished as _),
            (15, module_unload_started as _),
            (23, jit_compilation_started as _),
            (25, jit_cached_function_search_started as _),
            (28, jit_inlining as _),
        ];
        *result = object(&methods);
        0
    }
    *factory = object(&[(QUERY_INTERFACE, any as _), (3, create as _)]);
    0
}

/// A COM object with these methods in these slots. It is never freed, and its other methods succeed and do nothing.
fn object(methods: &[(usize, *const ())]) -> Object {
    extern "system" fn succeed() -> i32 {
        0
    }
    let mut table = vec![succeed as *const (); 128];
    for &(slot, method) in methods {
        table[slot] = method;
    }
    ptr::from_ref(Box::leak(Box::new(table.leak().as_ptr()))) as Object
}

extern "system" fn query(this: Object, id: &Guid, result: &mut Object) -> i32 {
    *result = if CALLBACKS.contains(&id.0) { this } else { 0 };
    if *result == 0 { NO_INTERFACE } else { 0 }
}

extern "system" fn initialize(_: Object, unknown: Object) -> i32 {
    match Runtime::of(unknown) {
        Some(runtime) if modules::start(runtime).is_some() => runtime.subscribe(),
        _ => CANCEL_ACTIVATION,
    }
}

extern "system" fn module_load_finished(_: Object, module: ModuleId, status: i32) -> i32 {
    if status >= 0 {
        modules::loaded(module);
    }
    0
}

extern "system" fn module_unload_started(_: Object, module: ModuleId) -> i32 {
    modules::unloading(module);
    0
}

extern "system" fn jit_compilation_started(_: Object, function: usize, _: i32) -> i32 {
    modules::compiling(function);
    0
}

extern "system" fn jit_cached_function_search_started(_: Object, function: usize, keeps: &mut i32) -> i32 {
    *keeps = modules::keeps_precompiled(function).into();
    0
}

/// Inlining is allowed, because a method is inlined together with its probe.
extern "system" fn jit_inlining(_: Object, _: usize, _: usize, allows: &mut i32) -> i32 {
    *allows = 1;
    0
}
