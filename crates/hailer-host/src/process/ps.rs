//! Asks `ps`, on macOS.

use std::process::{Command, Stdio};

use super::Process;

const COLUMNS: [&str; 11] =
    ["-ww", "-o", "ppid=", "-o", "state=", "-o", "tty=", "-o", "lstart=", "-o", "comm="];

fn ps(pid: u32, options: &[&str]) -> Option<String> {
    run(&[options, &["-p", &pid.to_string()]].concat())
}

fn run(options: &[&str]) -> Option<String> {
    let mut command = Command::new("/bin/ps");
    command.args(options).env_clear().env("LC_ALL", "C").env("TZ", "UTC");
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
    let line = ps(pid, &[if with_environment { "-wwE" } else { "-ww" }, "-o", "command="])?;
    Some(line.split_whitespace().map(str::to_owned).collect())
}

fn parse(pid: u32, line: &str) -> Option<Process> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let program = words.get(8..)?.join(" ");
    Some(Process {
        pid,
        parent: words[0].parse().ok()?,
        zombie: words[1].starts_with('Z'),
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
    fn the_real_ps_knows_this_process() {
        let process = super::process(std::process::id()).expect("/bin/ps is needed");
        assert_eq!(process.parent, std::os::unix::process::parent_id());
        assert!(super::own().iter().any(|listed| listed.pid == process.pid));
    }
}
