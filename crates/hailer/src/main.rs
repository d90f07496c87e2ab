//! The entry point.
//!
//! It stands in for Rust's own, which would turn a closed stdout into `/dev/null`. Mail written there
//! would count as delivered.

#![no_main]
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod math;

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

#[unsafe(no_mangle)]
extern "C" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: no other thread exists yet, and these calls touch no memory of ours.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        for descriptor in 0..3 {
            // Read-only, so that writes fail, and taken, so that no file of ours lands there.
            if libc::fcntl(descriptor, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY);
            }
        }
    }
    let argument = |place: isize| {
        // SAFETY: the C runtime passes `argc` valid strings that live as long as the process.
        let text = unsafe { CStr::from_ptr(*argv.offset(place)) };
        OsStr::from_bytes(text.to_bytes()).to_owned()
    };
    let arguments: Vec<OsString> = (0..argc as isize).map(argument).collect();
    hailer::run(&arguments).into()
}
