//! Asks `ps`, on macOS.

use std::process::Stdio;

use super::Process;
use crate::environment::For;

const COLUMNS: [&str; 11] =
    ["-ww", "-o", "ppid=", "-o", "state=", "-o", "tty=", "-o", "lstart=", "-o", "comm="];

fn ps(pid: u32, options: &[&str]) -> Option<String> {
    run(&[options, &["-p", &pid.to_string()]].concat())
}

fn run(options: &[&str]) -> Option<String> {
    let mut command = For::Nobody.command("/bin/ps");
    command.args(options).env("LC_ALL", "C").env("TZ", "UTC");
    let output =
        command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn process(pid: u32) -> Option<Process> {
    parse(pid, &ps(pid, &COLUMNS)?)
}

/// This user's processes.
pub fn own() -> Vec<Process> {
    let user = rustix::process::getuid().as_raw().to_string();
    let listing = run(&[&["-U", &user, "-o", "pid="][..], &COLUMNS].concat()).unwrap_or_default();
    let read = |line: &str| {
        let (pid, rest) = line.trim_start().split_once(' ')?;
        parse(pid.parse().ok()?, rest)
    };
    listing.lines().filter_map(read).collect()
}

/// The words of its command line, and if asked those of its environment after them.
pub fn words(pid: u32, with_environment: bool) -> Option<Vec<String>> {
    if let Some((arguments, environment)) = exact(pid).as_deref().and_then(split_exact) {
        return Some(if with_environment { environment } else { arguments });
    }
    let line = ps(pid, &[if with_environment { "-wwE" } else { "-ww" }, "-o", "command="])?;
    Some(line.split_whitespace().map(str::to_owned).collect())
}

/// The kernel's own copy of the command line and environment, in which a word may hold spaces.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn exact(pid: u32) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, libc::c_int::try_from(pid).ok()?];
    // The kernel refuses a buffer larger than `kern.argmax`, which is 1 MiB, and was 256 KiB before macOS 11.
    [1usize << 20, 1 << 18].into_iter().find_map(|mut size| {
        let mut bytes = vec![0u8; size];
        let buffer = bytes.as_mut_ptr().cast();
        // SAFETY: `name` has three items, `buffer` has room for `size` bytes, and both outlive the call.
        let code = unsafe {
            libc::sysctl(name.as_mut_ptr(), 3, buffer, &mut size, std::ptr::null_mut(), 0)
        };
        bytes.truncate(size);
        (code == 0).then_some(bytes)
    })
}

#[cfg(not(target_os = "macos"))]
fn exact(_pid: u32) -> Option<Vec<u8>> {
    None
}

/// The count of arguments comes first, then the program's path and padding, the arguments and the environment.
fn split_exact(bytes: &[u8]) -> Option<(Vec<String>, Vec<String>)> {
    let (count, rest) = bytes.split_first_chunk()?;
    let text = String::from_utf8_lossy(rest);
    let mut words = text.split('\0').skip(1).skip_while(|word| word.is_empty()).map(str::to_owned);
    let arguments = words.by_ref().take(u32::from_ne_bytes(*count) as usize).collect();
    // A program that sets its title, as Node does, leaves zeros where its arguments were.
    let words = words.skip_while(String::is_empty);
    Some((arguments, words.take_while(|word| !word.is_empty()).collect()))
}

fn parse(pid: u32, line: &str) -> Option<Process> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let program = words.get(8..)?.join(" ");
    Some(Process {
        pid,
        parent: words[0].parse().ok()?,
        zombie: words[1].starts_with('Z'),
        suspended: words[1].starts_with('T'),
        tty: super::device(&std::path::Path::new("/dev").join(words[2])),
        foreground: words[1].contains('+') && !words[1].starts_with(['Z', 'T']),
        start: words[3..8].join(" "),
        name: program.rsplit('/').next()?.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_of_macos_ps_is_read() {
        let process = super::parse(
            9,
            "  501 S+   ttys003  Fri Dec  4 06:01:38 2026     /opt/My Tools/claude\n",
        )
        .unwrap();
        assert_eq!((process.parent, process.name.as_str()), (501, "claude"));
        assert_eq!(process.start, "Fri Dec 4 06:01:38 2026");
        assert_eq!(super::parse(9, ""), None);
    }

    #[test]
    fn the_kernels_copy_keeps_each_word_whole() {
        let bytes = [&3u32.to_ne_bytes()[..], b"/bin/c\0\0\0c\0\0be brief\0A=b c\0\0x"].concat();
        let (arguments, environment) = super::split_exact(&bytes).unwrap();
        assert_eq!(
            (arguments.join("|"), environment.join("|")),
            ("c||be brief".into(), "A=b c".into())
        );
    }

    #[test]
    fn a_title_does_not_hide_the_environment() {
        let bytes = [&2u32.to_ne_bytes()[..], b"/bin/node\0claude\0\0\0\0\0A=b\0\0x"].concat();
        assert_eq!(super::split_exact(&bytes).unwrap().1, ["A=b"]);
    }

    #[test]
    fn the_real_ps_knows_this_process() {
        let process = super::process(std::process::id()).expect("/bin/ps is needed");
        assert_eq!(process.parent, std::os::unix::process::parent_id());
        assert!(super::own().iter().any(|listed| listed.pid == process.pid));
    }
}
