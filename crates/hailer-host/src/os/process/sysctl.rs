//! Asks the kernel of macOS. `ps` is setuid there, so a sandbox refuses to run it.
//!
//! Only [`ask`] is compiled for macOS alone, so the rest is tested everywhere.

use jiff::Timestamp;

use super::Process;

/// The size of `struct kinfo_proc` and the places of its fields, which are the same on both of macOS's
/// processors. `libc` does not declare it, and the libraries that do leave out the terminal.
const RECORD: usize = 648;
const START: usize = 0;
const STATE: usize = 36;
const PID: usize = 40;
const NAME: std::ops::Range<usize> = 243..260;
const PARENT: usize = 560;
const GROUP: usize = 564;
const TTY: usize = 572;
const FOREGROUND_GROUP: usize = 576;
const STOPPED: u8 = 4;
const ZOMBIE: u8 = 5;

#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "macos"), allow(dead_code))]
enum Question {
    Process(u32),
    OfUser(u32),
    Words(u32),
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn ask(question: Question) -> Option<Vec<u8>> {
    use libc::{CTL_KERN, KERN_PROC, KERN_PROC_PID, KERN_PROC_UID, KERN_PROCARGS2};
    let (mut name, sizes): (Vec<libc::c_int>, &[usize]) = match question {
        Question::Process(pid) => {
            (vec![CTL_KERN, KERN_PROC, KERN_PROC_PID, pid.try_into().ok()?], &[RECORD])
        }
        // A buffer that is too small is refused.
        Question::OfUser(user) => {
            (vec![CTL_KERN, KERN_PROC, KERN_PROC_UID, user.cast_signed()], &[1 << 21, 1 << 24])
        }
        // So is one larger than `kern.argmax`, which is 1 MiB, and was 256 KiB before macOS 11.
        Question::Words(pid) => {
            (vec![CTL_KERN, KERN_PROCARGS2, pid.try_into().ok()?], &[1 << 20, 1 << 18])
        }
    };
    let length = name.len().try_into().ok()?;
    sizes.iter().copied().find_map(|mut size| {
        let mut bytes = vec![0u8; size];
        let buffer = bytes.as_mut_ptr().cast();
        // SAFETY: `name` has `length` items, `buffer` has room for `size` bytes, and both outlive the call.
        let code = unsafe {
            libc::sysctl(name.as_mut_ptr(), length, buffer, &mut size, std::ptr::null_mut(), 0)
        };
        bytes.truncate(size);
        (code == 0).then_some(bytes)
    })
}

#[cfg(not(target_os = "macos"))]
fn ask(_: Question) -> Option<Vec<u8>> {
    None
}

pub fn process(pid: u32) -> Option<Process> {
    parse(ask(Question::Process(pid))?.first_chunk()?).filter(|process| process.pid == pid)
}

/// This user's processes.
pub fn own() -> Vec<Process> {
    let records = ask(Question::OfUser(rustix::process::getuid().as_raw())).unwrap_or_default();
    records.as_chunks().0.iter().filter_map(parse).collect()
}

/// Its command line and its environment. The kernel leaves out the environment of Apple's own programs.
pub fn words(pid: u32) -> Option<(Vec<String>, Vec<String>)> {
    split(&ask(Question::Words(pid))?)
}

/// The count of arguments comes first, then the program's path and padding, the arguments and the environment.
fn split(bytes: &[u8]) -> Option<(Vec<String>, Vec<String>)> {
    let (count, rest) = bytes.split_first_chunk()?;
    let text = String::from_utf8_lossy(rest);
    let mut words = text.split('\0').skip(1).skip_while(|word| word.is_empty()).map(str::to_owned);
    let arguments = words.by_ref().take(u32::from_ne_bytes(*count) as usize).collect();
    // A program that sets its title, as Node does, leaves zeros where its arguments were.
    let words = words.skip_while(String::is_empty);
    Some((arguments, words.take_while(|word| !word.is_empty()).collect()))
}

fn parse(record: &[u8; RECORD]) -> Option<Process> {
    let number = |at: usize| record[at..].first_chunk().copied().map(i32::from_ne_bytes);
    let start = Timestamp::from_second(i64::from_ne_bytes(*record[START..].first_chunk()?)).ok()?;
    let name = record[NAME].split(|&byte| byte == 0).next()?;
    let (zombie, suspended) = (record[STATE] == ZOMBIE, record[STATE] == STOPPED);
    // With no terminal, it is -1.
    let tty = u64::try_from(number(TTY)?).ok();
    let is_in_front = tty.is_some() && number(GROUP)? == number(FOREGROUND_GROUP)?;
    Some(Process {
        pid: number(PID)?.try_into().ok()?,
        parent: number(PARENT)?.try_into().ok()?,
        // As `ps -o lstart` has it in UTC, which is what Claude Code records.
        start: start.strftime("%a %b %-d %H:%M:%S %Y").to_string(),
        name: String::from_utf8_lossy(name).into_owned(),
        zombie,
        suspended,
        tty,
        foreground: is_in_front && !zombie && !suspended,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_read_with_its_start_as_ps_prints_it() {
        let mut record = [0; RECORD];
        record[..8].copy_from_slice(&1_796_364_098i64.to_ne_bytes());
        record[NAME][..6].copy_from_slice(b"claude");
        let set = |record: &mut [u8], at: usize, value: i32| {
            record[at..at + 4].copy_from_slice(&value.to_ne_bytes());
        };
        for (at, value) in [(PID, 9), (PARENT, 7), (GROUP, 9), (FOREGROUND_GROUP, 9), (TTY, 3)] {
            set(&mut record, at, value);
        }
        let process = parse(&record).unwrap();
        assert_eq!((process.pid, process.parent, process.name.as_str()), (9, 7, "claude"));
        assert_eq!(process.start, "Fri Dec 4 06:01:38 2026");
        assert_eq!((process.tty, process.foreground), (Some(3), true));

        record[STATE] = STOPPED;
        assert!(parse(&record).is_some_and(|it| it.suspended && !it.foreground));
        record[STATE] = 0;
        set(&mut record, TTY, -1);
        assert!(parse(&record).is_some_and(|it| it.tty.is_none() && !it.foreground));
    }

    #[test]
    fn the_kernels_copy_keeps_each_word_whole() {
        let bytes = [&3u32.to_ne_bytes()[..], b"/bin/c\0\0\0c\0\0be brief\0A=b c\0\0x"].concat();
        let (arguments, environment) = split(&bytes).unwrap();
        assert_eq!(
            (arguments.join("|"), environment.join("|")),
            ("c||be brief".into(), "A=b c".into())
        );
    }

    #[test]
    fn a_title_does_not_hide_the_environment() {
        let bytes = [&2u32.to_ne_bytes()[..], b"/bin/node\0claude\0\0\0\0\0A=b\0\0x"].concat();
        assert_eq!(split(&bytes).unwrap().1, ["A=b"]);
    }
}
