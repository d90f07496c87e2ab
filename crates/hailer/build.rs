//! Links the program at a fixed address on Linux.
//!
//! Otherwise the loader rewrites tens of thousands of pointers at each start, which takes longer than all
//! that a hook does. The stack, heap and libraries are still placed at random.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
