//! Preloaded on Linux, this counts each call by which a process changes a file or writes to another.
//!
//! With `FAULT_KILL=N` the process dies by SIGKILL right after the Nth. With `FAULT_FULL=N`, the Nth and
//! all later ones that need space fail as on a full disk. Either first makes the folder `FAULT_MARK`.
//! With `FAULT_SYNCS` set, each file or folder that is flushed to disk is named on stderr.

#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicU32, Ordering};

static STEPS: AtomicU32 = AtomicU32::new(0);

fn variable(name: &CStr) -> Option<&'static CStr> {
    // SAFETY: hailer never changes its own environment, so the value lives as long as the process.
    unsafe { libc::getenv(name.as_ptr()).as_ref().map(|value| CStr::from_ptr(value)) }
}

/// True if the fault that the variable asks for is due at this step.
fn strikes(name: &CStr, step: u32) -> bool {
    let from = variable(name).and_then(|text| text.to_str().ok()?.parse::<u32>().ok());
    let due = from.is_some_and(|from| step >= from);
    if let Some(mark) = variable(c"FAULT_MARK").filter(|_| due) {
        // SAFETY: the path is a valid string.
        unsafe { libc::mkdirat(libc::AT_FDCWD, mark.as_ptr(), 0o700) };
    }
    due
}

/// Output and pipes are not on the disk that fills.
fn is_on_disk(descriptor: c_int) -> bool {
    // SAFETY: all zeroes is a valid stat, and the pointer outlives the call.
    unsafe {
        let mut stat: libc::stat = std::mem::zeroed();
        descriptor > 2
            && libc::fstat(descriptor, &raw mut stat) == 0
            && stat.st_mode & libc::S_IFMT == libc::S_IFREG
    }
}

fn is_new(path: *const c_char) -> bool {
    // SAFETY: the caller of the C library gave a valid string.
    unsafe { libc::access(path, libc::F_OK) != 0 }
}

fn name_synced(descriptor: c_int) {
    if variable(c"FAULT_SYNCS").is_some()
        && let Ok(path) = std::fs::read_link(format!("/proc/self/fd/{descriptor}"))
    {
        eprintln!("synced {}", path.display());
    }
}

/// Stands in for functions of the C library, each with when it is a step and when it needs space.
macro_rules! steps {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty, $counts:expr, $needs_space:expr;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> $result {
            let step = if $counts { STEPS.fetch_add(1, Ordering::Relaxed) + 1 } else { 0 };
            let is_full = strikes(c"FAULT_FULL", step) && $needs_space;
            // SAFETY: the next symbol of this name is the C library's own, which has this signature.
            unsafe {
                if is_full {
                    *libc::__errno_location() = libc::ENOSPC;
                    return -1;
                }
                let name = concat!(stringify!($name), "\0").as_ptr().cast();
                let real = libc::dlsym(libc::RTLD_NEXT, name);
                let result = std::mem::transmute::<*mut c_void, extern "C" fn($($type),*) -> $result>(real)($($argument),*);
                if strikes(c"FAULT_KILL", step) {
                    libc::raise(libc::SIGKILL);
                }
                result
            }
        }
    )+};
}

steps! {
    open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int,
        flags & libc::O_ACCMODE != libc::O_RDONLY, flags & libc::O_CREAT != 0 && is_new(path);
    write(file: c_int, bytes: *const c_void, length: usize) -> isize, true, is_on_disk(file);
    pwrite64(file: c_int, bytes: *const c_void, length: usize, at: i64) -> isize, true, true;
    send(socket: c_int, bytes: *const c_void, length: usize, flags: c_int) -> isize, true, false;
    ftruncate64(file: c_int, length: i64) -> c_int, true, false;
    fsync(file: c_int) -> c_int, { name_synced(file); true }, false;
    mkdir(path: *const c_char, mode: c_uint) -> c_int, true, is_new(path);
    mkfifo(path: *const c_char, mode: c_uint) -> c_int, true, true;
    rename(from: *const c_char, to: *const c_char) -> c_int, true, false;
    unlink(path: *const c_char) -> c_int, true, false;
}
