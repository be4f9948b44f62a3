//! What the profiler asks of the CLR about modules and method bodies.

use super::{
    Guid, MAX_NAME, Metadata, ModuleId, Object, QUERY_INTERFACE, RELEASE, Token, bytes, call, checked, narrow,
};

static PROFILER_INFO_6: Guid = Guid(0xF30A_070D, 0xBFFB, 0x46A7, 0xB1D8_8781_EF7B_698A_u64.to_be_bytes());
static METADATA_IMPORT: Guid = Guid(0x7DAC_8207, 0xD3AE, 0x4C75, 0x9B67_9280_1A49_7D44_u64.to_be_bytes());
static METADATA_EMIT: Guid = Guid(0xBA3F_EE4C, 0xECB9, 0x4E41, 0x83B7_183F_A41C_D859_u64.to_be_bytes());

/// `ICorProfilerInfo6`
#[derive(Clone, Copy)]
pub struct Runtime(Object);

impl Runtime {
    const GET_FUNCTION_INFO: usize = 15;
    const SET_EVENT_MASK: usize = 16;
    const GET_MODULE_METADATA: usize = 21;
    const GET_IL_FUNCTION_BODY: usize = 22;
    const GET_IL_FUNCTION_BODY_ALLOCATOR: usize = 23;
    const SET_IL_FUNCTION_BODY: usize = 24;
    const SET_IL_INSTRUMENTED_CODE_MAP: usize = 29;
    const GET_MODULE_INFO_2: usize = 70;
    const ENUM_NGEN_MODULE_METHODS_INLINING_THIS_METHOD: usize = 83;

    /// None if the CLR lacks this version of the interface.
    pub(super) fn of(unknown: Object) -> Option<Self> {
        let mut runtime = Self(0);
        (call!(unknown, QUERY_INTERFACE, &raw const PROFILER_INFO_6, &raw mut runtime.0) >= 0).then_some(runtime)
    }

    /// Asks for the callbacks that the profiler needs, and gives the CLR's status.
    pub(super) fn subscribe(self) -> i32 {
        const MODULE_LOADS: u32 = 0x4;
        const JIT_COMPILATION: u32 = 0x20;
        const CACHE_SEARCHES: u32 = 0x2_0000;
        call!(self.0, Self::SET_EVENT_MASK, MODULE_LOADS | JIT_COMPILATION | CACHE_SEARCHES)
    }

    /// The module and the method that a function's id stands for.
    pub fn function(self, function: usize) -> Option<(ModuleId, Token)> {
        let (mut module, mut method) = (0, 0);
        (call!(self.0, Self::GET_FUNCTION_INFO, function, 0, &raw mut module, &raw mut method) >= 0)
            .then_some((module, method))
    }

    /// None for a module that was emitted at run time.
    pub fn module_path(self, module: ModuleId) -> Option<String> {
        const DYNAMIC: u32 = 4;
        let (mut path, mut length, mut flags) = ([0; MAX_NAME], 0_u32, 0_u32);
        call!(
            self.0,
            Self::GET_MODULE_INFO_2,
            module,
            0,
            MAX_NAME - 1,
            &raw mut length,
            path.as_mut_ptr(),
            0,
            &raw mut flags
        );
        (flags & DYNAMIC == 0).then(|| narrow(&path))
    }

    pub fn metadata(self, module: ModuleId) -> Result<Metadata, String> {
        const FOR_WRITING: usize = 1;
        let mut metadata = Metadata { import: 0, emit: 0 };
        let status = call!(
            self.0,
            Self::GET_MODULE_METADATA,
            module,
            FOR_WRITING,
            &raw const METADATA_IMPORT,
            &raw mut metadata.import
        );
        checked(status, "open a module")?;
        checked(
            call!(metadata.import, QUERY_INTERFACE, &raw const METADATA_EMIT, &raw mut metadata.emit),
            "change a module",
        )?;
        Ok(metadata)
    }

    /// None for a method without IL. The bytes last as long as the module.
    pub fn body(self, module: ModuleId, method: Token) -> Option<&'static [u8]> {
        let (mut start, mut size) = (0, 0_u32);
        (call!(self.0, Self::GET_IL_FUNCTION_BODY, module, method, &raw mut start, &raw mut size) >= 0)
            .then(|| bytes(start, size))
    }

    pub fn set_body(self, module: ModuleId, method: Token, body: &[u8]) -> Result<(), String> {
        const ALLOC: usize = 3;
        let mut heap: Object = 0;
        checked(call!(self.0, Self::GET_IL_FUNCTION_BODY_ALLOCATOR, module, &raw mut heap), "allocate a body")?;
        let place = call!(@returning *mut u8; heap, ALLOC, body.len());
        call!(heap, RELEASE);
        checked(-i32::from(place.is_null()), "allocate a body")?;
        // SAFETY: this much was just allocated.
        unsafe { place.copy_from_nonoverlapping(body.as_ptr(), body.len()) };
        checked(call!(self.0, Self::SET_IL_FUNCTION_BODY, module, method, place), "replace a body")
    }

    pub fn set_offsets(self, function: usize, offsets: &[(u32, u32)]) {
        let map: Vec<[u32; 3]> = offsets.iter().map(|&(old, new)| [old, new, 1]).collect();
        call!(self.0, Self::SET_IL_INSTRUMENTED_CODE_MAP, function, 1, map.len(), map.as_ptr());
    }

    /// The methods of the same module whose precompiled code has inlined this method.
    pub fn inliners(self, module: ModuleId, method: Token) -> Vec<Token> {
        const NEXT: usize = 7;
        let (mut is_incomplete, mut list, mut inliners) = (0_i32, 0, Vec::new());
        let slot = Self::ENUM_NGEN_MODULE_METHODS_INLINING_THIS_METHOD;
        if call!(self.0, slot, module, module, method, &raw mut is_incomplete, &raw mut list) >= 0 {
            let (mut entry, mut count) = ([0_usize; 2], 0_u32);
            while call!(list, NEXT, 1, entry.as_mut_ptr(), &raw mut count) == 0 && count == 1 {
                inliners.push(entry[1] as Token);
            }
            call!(list, RELEASE);
        }
        inliners
    }
}
