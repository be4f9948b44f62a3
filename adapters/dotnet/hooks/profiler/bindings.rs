//! The runtime's profiling and metadata interfaces, called by their slots in `corprof.idl` and `cor.h`, and the
//! functions that the runtime and the managed half call. Apart from the C library's hooks, all unsafe code is here.

use std::cell::Cell;
use std::ffi::c_int;
use std::{mem, ptr, slice};

use crate::shared::{SHARED, Shared};
use crate::{log, modules, sys};

pub type Token = u32;
pub type ModuleId = usize;

/// The address of a COM object, which the runtime keeps alive for as long as we use it.
type Object = usize;

/// Calls a method of an object by its slot. Each argument is a number or an address.
macro_rules! call {
    ($object:expr, $slot:expr $(, $argument:expr)*) => {
        call!(@returning i32; $object, $slot $(, $argument)*)
    };
    (@returning $result:ty; $object:expr, $slot:expr $(, $argument:expr)*) => {{
        let object: Object = $object;
        // SAFETY: the slot holds a method with these parameters, and each address is valid for what it does.
        let method = unsafe {
            let table = *(object as *const *const usize);
            mem::transmute::<usize, extern "system" fn(Object $(, call!(@word $argument))*) -> $result>(*table.add($slot))
        };
        method(object $(, $argument as usize)*)
    }};
    (@word $argument:expr) => { usize };
}

#[repr(C)]
struct Guid(u32, u16, u16, [u8; 8]);

static PROFILER_INFO_6: Guid = Guid(0xF30A_070D, 0xBFFB, 0x46A7, 0xB1D8_8781_EF7B_698A_u64.to_be_bytes());
static METADATA_IMPORT: Guid = Guid(0x7DAC_8207, 0xD3AE, 0x4C75, 0x9B67_9280_1A49_7D44_u64.to_be_bytes());
static METADATA_EMIT: Guid = Guid(0xBA3F_EE4C, 0xECB9, 0x4E41, 0x83B7_183F_A41C_D859_u64.to_be_bytes());

/// The first words of the ids of `IUnknown` and of `ICorProfilerCallback` 1 to 4.
const CALLBACKS: [u32; 5] = [0, 0x176F_BED1, 0x8A8C_C829, 0x4FD2_ED52, 0x7B63_B2E3];

const NO_INTERFACE: i32 = 0x8000_4002_u32 as i32;
const CANCEL_ACTIVATION: i32 = 0x8013_1375_u32 as i32;

/// The most characters of a path or a name.
const NAME: usize = 4096;

// IUnknown
const QUERY_INTERFACE: usize = 0;
const RELEASE: usize = 2;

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

    pub fn function(self, function: usize) -> Option<(ModuleId, Token)> {
        let (mut module, mut method) = (0, 0);
        (call!(self.0, Self::GET_FUNCTION_INFO, function, 0, &raw mut module, &raw mut method) >= 0)
            .then_some((module, method))
    }

    /// None for a module that was emitted at run time.
    pub fn module_path(self, module: ModuleId) -> Option<String> {
        const DYNAMIC: u32 = 4;
        let (mut path, mut length, mut flags) = ([0; NAME], 0_u32, 0_u32);
        call!(
            self.0,
            Self::GET_MODULE_INFO_2,
            module,
            0,
            NAME - 1,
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

    /// The methods of the same module whose precompiled code holds this one's.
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

/// `IMetaDataImport` and `IMetaDataEmit` of one module.
#[derive(Clone, Copy)]
pub struct Metadata {
    import: Object,
    emit: Object,
}

impl Metadata {
    pub const GLOBAL_TYPE: Token = 0x0200_0001;

    const CLOSE_ENUM: usize = 3;
    const FIND_TYPE_DEF_BY_NAME: usize = 9;
    const GET_SCOPE_PROPS: usize = 10;
    const GET_TYPE_DEF_PROPS: usize = 12;
    const GET_TYPE_REF_PROPS: usize = 14;
    const ENUM_METHODS_WITH_NAME: usize = 19;
    const ENUM_FIELDS_WITH_NAME: usize = 21;
    const GET_METHOD_PROPS: usize = 30;
    const GET_MEMBER_REF_PROPS: usize = 31;
    const GET_SIG_FROM_TOKEN: usize = 41;
    const IS_VALID_TOKEN: usize = 61;
    const GET_NESTED_CLASS_PROPS: usize = 62;

    const GET_TOKEN_FROM_SIG: usize = 23;
    const GET_TOKEN_FROM_TYPE_SPEC: usize = 26;
    const DEFINE_USER_STRING: usize = 28;

    /// The MVID's bytes in hexadecimal.
    pub fn id(self) -> String {
        let mut id = [0_u32; 4];
        call!(self.import, Self::GET_SCOPE_PROPS, 0, 0, 0, id.as_mut_ptr());
        id.map(|word| format!("{:08x}", word.swap_bytes())).concat()
    }

    pub fn types(self) -> impl Iterator<Item = Token> {
        self.rows(Self::GLOBAL_TYPE + 1)
    }

    pub fn all_methods(self) -> impl Iterator<Item = Token> {
        self.rows(0x0600_0001)
    }

    pub fn member_references(self) -> impl Iterator<Item = Token> {
        self.rows(0x0A00_0001)
    }

    /// The type and the name of a member that the module refers to. A long name is cut.
    pub fn member_reference(self, reference: Token) -> (Token, String) {
        let (mut owner, mut name, mut start, mut size) = (0, [0; 64], 0_usize, 0_u32);
        let slot = Self::GET_MEMBER_REF_PROPS;
        call!(self.import, slot, reference, &raw mut owner, name.as_mut_ptr(), 63, 0, &raw mut start, &raw mut size);
        (owner, narrow(&name))
    }

    /// None unless the token is a plain reference to a type.
    pub fn referenced_type(self, token: Token) -> Option<String> {
        let (mut scope, mut name) = (0_u32, [0; NAME]);
        let slot = Self::GET_TYPE_REF_PROPS;
        (token >> 24 == 1 && call!(self.import, slot, token, &raw mut scope, name.as_mut_ptr(), NAME - 1, 0) >= 0)
            .then(|| narrow(&name))
    }

    pub fn outer_type(self, type_: Token) -> Option<Token> {
        let mut outer = 0;
        (call!(self.import, Self::GET_NESTED_CLASS_PROPS, type_, &raw mut outer) == 0).then_some(outer)
    }

    /// As in `Space.Outer+Inner`.
    pub fn type_name(self, type_: Token) -> String {
        const NESTED_VISIBILITIES: u32 = 6;
        let (mut name, mut flags) = ([0; NAME], 0_u32);
        call!(self.import, Self::GET_TYPE_DEF_PROPS, type_, name.as_mut_ptr(), NAME - 1, 0, &raw mut flags, 0);
        let outer = (flags & NESTED_VISIBILITIES != 0).then(|| self.outer_type(type_)).flatten();
        outer.map_or_else(String::new, |outer| self.type_name(outer) + "+") + &narrow(&name)
    }

    pub fn find_type(self, name: &str) -> Option<Token> {
        name.split('+').try_fold(0, |outer: Token, part| {
            let (part, mut token) = (wide(part), 0);
            (call!(self.import, Self::FIND_TYPE_DEF_BY_NAME, part.as_ptr(), outer, &raw mut token) == 0)
                .then_some(token)
        })
    }

    /// A type's methods in their order, or those of one name.
    pub fn methods(self, type_: Token, name: Option<&str>) -> Vec<Token> {
        self.members(Self::ENUM_METHODS_WITH_NAME, type_, name)
    }

    pub fn field(self, type_: Token, name: &str) -> Option<Token> {
        self.members(Self::ENUM_FIELDS_WITH_NAME, type_, Some(name)).pop()
    }

    /// A method's type and signature.
    pub fn method(self, method: Token) -> (Token, &'static [u8]) {
        let (mut owner, mut start, mut size) = (0, 0, 0_u32);
        call!(
            self.import,
            Self::GET_METHOD_PROPS,
            method,
            &raw mut owner,
            0,
            0,
            0,
            0,
            &raw mut start,
            &raw mut size,
            0,
            0
        );
        (owner, bytes(start, size))
    }

    /// Empty for no token.
    pub fn signature(self, token: Token) -> &'static [u8] {
        let (mut start, mut size) = (0, 0_u32);
        if token & 0x00FF_FFFF != 0 {
            call!(self.import, Self::GET_SIG_FROM_TOKEN, token, &raw mut start, &raw mut size);
        }
        bytes(start, size)
    }

    pub fn add_signature(self, signature: &[u8]) -> Result<Token, String> {
        let mut token = 0;
        let status = call!(self.emit, Self::GET_TOKEN_FROM_SIG, signature.as_ptr(), signature.len(), &raw mut token);
        checked(status, "add a signature").map(|()| token)
    }

    pub fn add_type(self, type_: &[u8]) -> Option<Token> {
        let mut token = 0;
        (call!(self.emit, Self::GET_TOKEN_FROM_TYPE_SPEC, type_.as_ptr(), type_.len(), &raw mut token) >= 0)
            .then_some(token)
    }

    pub fn add_text(self, text: &str) -> Option<Token> {
        let (text, mut token) = (wide(text), 0);
        (call!(self.emit, Self::DEFINE_USER_STRING, text.as_ptr(), text.len() - 1, &raw mut token) >= 0)
            .then_some(token)
    }

    fn rows(self, first: Token) -> impl Iterator<Item = Token> {
        (first..).take_while(move |&token| call!(self.import, Self::IS_VALID_TOKEN, token) != 0)
    }

    fn members(self, slot: usize, type_: Token, name: Option<&str>) -> Vec<Token> {
        let name = name.map(wide);
        let name = name.as_ref().map_or(ptr::null(), Vec::as_ptr);
        let (mut cursor, mut batch, mut count, mut all) = (0_usize, [0; 64], 0_u32, Vec::new());
        while call!(self.import, slot, &raw mut cursor, type_, name, batch.as_mut_ptr(), batch.len(), &raw mut count)
            == 0
        {
            all.extend(&batch[..count as usize]);
        }
        call!(self.import, Self::CLOSE_ENUM, cursor);
        all
    }
}

/// The runtime asks here for the factory of its `ICorProfilerCallback`.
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

/// An object that lives for ever, and whose other methods succeed and do nothing.
fn object(methods: &[(usize, *const ())]) -> Object {
    extern "system" fn succeed() -> i32 {
        0
    }
    let mut table = vec![succeed as *const (); 128];
    methods.iter().for_each(|&(slot, method)| table[slot] = method);
    ptr::from_ref(Box::leak(Box::new(table.leak().as_ptr()))) as Object
}

extern "system" fn query(this: Object, id: &Guid, result: &mut Object) -> i32 {
    *result = if CALLBACKS.contains(&id.0) { this } else { 0 };
    if *result == 0 { NO_INTERFACE } else { 0 }
}

extern "system" fn initialize(_: Object, unknown: Object) -> i32 {
    const MODULE_LOADS: u32 = 0x4;
    const JIT_COMPILATION: u32 = 0x20;
    const CACHE_SEARCHES: u32 = 0x2_0000;
    let mut runtime = Runtime(0);
    if call!(unknown, QUERY_INTERFACE, &raw const PROFILER_INFO_6, &raw mut runtime.0) < 0
        || modules::start(runtime).is_none()
    {
        return CANCEL_ACTIVATION;
    }
    call!(runtime.0, Runtime::SET_EVENT_MASK, MODULE_LOADS | JIT_COMPILATION | CACHE_SEARCHES)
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

/// An inlined method brings its probe along.
extern "system" fn jit_inlining(_: Object, _: usize, _: usize, allows: &mut i32) -> i32 {
    *allows = 1;
    0
}

#[unsafe(no_mangle)]
extern "C" fn ekstazi_shared() -> &'static Shared {
    &SHARED
}

#[unsafe(no_mangle)]
extern "C" fn ekstazi_log(start: usize, size: u32) {
    log::line(bytes(start, size));
}

#[unsafe(no_mangle)]
extern "C" fn ekstazi_set_scope(scope: i32) {
    log::SCOPE.set(scope);
}

/// Adds to the count of the bytes that the recorder has allocated on this thread, and gives it.
#[unsafe(no_mangle)]
extern "C" fn ekstazi_add_hidden_bytes(bytes: i64) -> i64 {
    thread_local!(static HIDDEN: Cell<i64> = const { Cell::new(0) });
    HIDDEN.set(HIDDEN.get() + bytes);
    HIDDEN.get()
}

/// The body that a rewritten method had, or null. `id` is the MVID of its module.
#[unsafe(no_mangle)]
extern "C" fn ekstazi_original_body(id: &[u8; 16], method: Token, size: &mut u32) -> *const u8 {
    let body = modules::original_body(&format!("{:032x}", u128::from_be_bytes(*id)), method);
    *size = body.map_or(0, |body| body.len() as u32);
    body.map_or(ptr::null(), <[u8]>::as_ptr)
}

unsafe extern "C" {
    fn getpeername(socket: c_int, address: *mut u8, length: *mut u32) -> c_int;
}

hooks! {
    fn [send](socket: c_int, data: sys::Pointer, size: usize, flags: c_int) -> isize = |real| {
        log::quietly(|| log::sent(socket, || {
            let (mut address, mut length) = ([0; 128], 128);
            let is_connected = getpeername(socket, address.as_mut_ptr(), &mut length) == 0;
            address.get(..length as usize).filter(|_| is_connected).map(<[u8]>::to_vec)
        }));
        real(socket, data, size, flags)
    };
}

pub fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: this is the thread's own `errno`.
    unsafe {
        let errno = *sys::__errno_location();
        work();
        *sys::__errno_location() = errno;
    }
}

fn checked(status: i32, action: &str) -> Result<(), String> {
    if status < 0 { Err(format!("the profiler could not {action} ({status:#x})")) } else { Ok(()) }
}

fn bytes(start: usize, size: u32) -> &'static [u8] {
    // SAFETY: the runtime or the managed half gave this place, and it is read only while they keep it.
    if start == 0 { &[] } else { unsafe { slice::from_raw_parts(start as *const u8, size as usize) } }
}

fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

fn narrow(text: &[u16]) -> String {
    String::from_utf16_lossy(text.split(|&unit| unit == 0).next().unwrap_or_default())
}
