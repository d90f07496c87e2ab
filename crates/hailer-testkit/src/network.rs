//! Cuts the test's thread, and all that it starts, off from every network but its own loopback.

/// Moves the calling thread into a new network namespace, unless it is in one of ours already.
/// That takes root on Linux; elsewhere this returns false and changes nothing.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(crate) fn isolate_thread() -> bool {
    use std::net::UdpSocket;
    use std::os::fd::AsRawFd;
    use std::path::PathBuf;
    use std::sync::OnceLock;
    use std::{fs, io};

    static OUTSIDE: OnceLock<PathBuf> = OnceLock::new();
    let Ok(current) = fs::read_link("/proc/thread-self/ns/net") else { return false };
    if *OUTSIDE.get_or_init(|| current.clone()) != current {
        return true;
    }
    // SAFETY: the call takes no pointer, and this flag leaves the descriptor table shared.
    if unsafe { libc::unshare(libc::CLONE_NEWNET) } != 0 {
        return false;
    }

    let socket = UdpSocket::bind("0.0.0.0:0").expect("open a socket in the new namespace");
    // SAFETY: `ifreq` is plain data, valid when zeroed, and outlives the call that reads it.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    assert_eq!(result, 0, "bring loopback up: {}", io::Error::last_os_error());
    true
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn isolate_thread() -> bool {
    false
}
