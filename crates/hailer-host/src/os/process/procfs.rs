//! Reads `/proc`, on Linux.

use std::os::unix::fs::MetadataExt;

use super::Process;

pub fn process(pid: u32) -> Option<Process> {
    parse_stat(&String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/stat")).ok()?))
}

/// This process and the leader of its session, which is 0 if that is outside the pid namespace.
pub fn own_with_session() -> Option<(Process, u32)> {
    let stat = String::from_utf8_lossy(&std::fs::read("/proc/self/stat").ok()?).into_owned();
    let leader = stat.rsplit_once(") ")?.1.split(' ').nth(3)?.parse().ok()?;
    Some((parse_stat(&stat)?, leader))
}

/// True if `/proc` is mounted so as to hide other users' processes.
pub fn hides_others() -> bool {
    let mounts = std::fs::read("/proc/self/mounts").unwrap_or_default();
    let is_it = |line: &&str| line.contains(" /proc proc ");
    String::from_utf8_lossy(&mounts).lines().rfind(is_it).is_some_and(|it| it.contains("hidepid="))
}

/// This user's processes.
pub fn own() -> Vec<Process> {
    let user = rustix::process::getuid().as_raw();
    let read = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        entry.metadata().ok().filter(|folder| folder.uid() == user).and_then(|_| process(pid))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

/// A file of entries that each end in a NUL.
pub fn list(pid: u32, file: &str) -> Option<Vec<String>> {
    let bytes = std::fs::read(format!("/proc/{pid}/{file}")).ok()?;
    Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect())
}

fn parse_stat(stat: &str) -> Option<Process> {
    let (pid, rest) = stat.split_once(" (")?;
    let (name, rest) = rest.rsplit_once(") ")?;
    // proc(5) numbers the fields from 1, and these begin with the third.
    let field = |number: usize| rest.split(' ').nth(number - 3);
    Some(Process {
        pid: pid.parse().ok()?,
        parent: field(4)?.parse().ok()?,
        start: field(22)?.to_owned(),
        name: name.to_owned(),
        zombie: matches!(field(3)?, "Z" | "X"),
        suspended: matches!(field(3)?, "T"),
        tty: field(7)?.parse().ok().filter(|&device| device != 0),
        foreground: field(5)? == field(8)? && !matches!(field(3)?, "Z" | "X" | "T"),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_may_hold_spaces_and_brackets() {
        let stat = "41 (a) (b c) S 7 41 41 0 -1 4194304 1 2 3 4 5 6 7 8 20 0 1 0 104922 5 6";
        let process = super::parse_stat(stat).unwrap();
        assert_eq!((process.name.as_str(), process.parent), ("a) (b c", 7));
        assert_eq!(process.start, "104922");
    }
}
