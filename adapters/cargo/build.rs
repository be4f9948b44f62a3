//! Lets cargo lint the runtime in `hooks/` on the target that it supports. On other targets that crate is empty.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_runtime)");
    if std::env::var("TARGET").is_ok_and(|target| target == ekstazi_native::TARGET) {
        println!("cargo::rustc-cfg=has_runtime");
    }
}
