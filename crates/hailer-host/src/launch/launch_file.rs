//! How a command gets into a terminal: `hailer launch FILE` is all that the terminal is told, so no prompt,
//! path or secret is ever parsed by tmux, AppleScript or a shell.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use hailer_core::agent::session::ProcessId;
use hailer_core::worker::launch::Flags;
use hailer_core::{AgentName, Client, Refusal, refusal};
use serde::{Deserialize, Serialize};

use super::Environment;
use crate::environment::{self, For};
use crate::home::Home;
use crate::os::process::Process;

const WRAPPER: &str = "hailer-launch";

/// Undoes what a killed client leaves on: the other screen, mouse, focus and paste reports, and key protocols.
pub(crate) const RESET: &str = "\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\
                                \x1b[?2004l\x1b[?2031l\x1b[<u\x1b[>4m\x1b[?25h\x1b[0m";

/// Runs the client and notes its exit code, which tells a crash from a person's quitting.
const SCRIPT: &str = r#"trap : INT QUIT; file=$1 reset=$2 stay=$3 once=$4; shift 4
"$@"; code=$?
echo $code >"$file"; stty sane
[ $code -le 128 ] || printf %s "$reset"
[ -n "$stay" ] || exit $code
unset HAILER_NAME HAILER_AS $once
exec "${SHELL:-/bin/sh}""#;

/// One command to run. Its file may hold secrets, and is removed as it is read.
#[derive(Debug, Serialize, Deserialize)]
pub struct LaunchFile {
    pub words: Vec<String>,
    pub cwd: PathBuf,
    pub env: Environment,
    /// It also gets what the shell that it is typed at has exported: of a dead client, no key was kept.
    #[serde(default)]
    pub with_shells: bool,
    /// The command is the pane's first, so a shell must follow it.
    pub is_first: bool,
    /// What to remember of it; see [`Launched`].
    pub flags: Option<Flags>,
    pub command: Vec<String>,
    #[serde(default)]
    pub added: Flags,
    pub own_pane: bool,
}

/// Removes a launch file when stdin closes, as it does even if hailer is killed.
const REVOKE: &str = r#"read -r _; exec rm -f -- "$1""#;

/// A launch file lasts only as long as this does.
#[must_use]
pub struct Issued(Child);

impl Drop for Issued {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}

/// A launch file that was taken up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launched {
    /// The shell that runs the client.
    pub wrapper: ProcessId,
    /// Absent if only the client's own command line tells.
    pub flags: Option<Flags>,
    /// The user's own command, if it starts the client in its turn.
    pub command: Vec<String>,
    /// The flags that hailer put after the user's own words.
    #[serde(default)]
    pub added: Flags,
    /// hailer opened the pane, and so may close it.
    pub own_pane: bool,
}

pub(crate) fn is_wrapper(process: &Process) -> bool {
    let arguments = process.arguments();
    arguments.get(1).is_some_and(|word| word == "-c") && arguments.iter().any(|it| it == WRAPPER)
}

impl LaunchFile {
    /// The command that runs the name's launch file.
    pub fn command_for(home: &Home, name: &AgentName) -> Result<Vec<String>, Refusal> {
        let program = crate::os::program::own().unwrap_or_else(|_| "hailer".into());
        let word = |path: &Path| {
            let plain = path.to_str().filter(|text| !text.contains(char::is_control));
            plain.map(str::to_owned).ok_or_else(|| {
                refusal!(BadPath, "{path:?} cannot be typed into a terminal")
                    .hint("keep hailer and its home at paths in UTF-8 with no control character")
            })
        };
        Ok(vec![word(&program)?, "launch".to_owned(), word(&home.launch_file(name, "ticket"))?])
    }

    /// Writes it in place of the name's last.
    pub fn issue(&self, home: &Home, name: &AgentName) -> Result<Issued, Refusal> {
        Self::clear(home, name)?;
        let (file, mut shell) =
            (home.launch_file(name, "ticket"), For::Everyone.command("/bin/sh"));
        shell.args(["-c", REVOKE, "hailer"]).arg(&file).current_dir("/").process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let issued = shell
            .spawn()
            .map(Issued)
            .map_err(|error| refusal!(NotStarted, "cannot run /bin/sh: {error}"))?;
        home.write_json(&file, self).map(|()| issued)
    }

    /// Forgets the name's last launch.
    pub fn clear(home: &Home, name: &AgentName) -> Result<(), Refusal> {
        let endings = ["ticket", "launched", "exit"];
        endings
            .iter()
            .try_for_each(|ending| home.remove_file(&home.launch_file(name, ending)).map(drop))
    }

    /// Becomes the launch file's command, or else says why not.
    pub fn run(file: &Path) -> Result<std::convert::Infallible, Refusal> {
        let home = Home::at(file.ancestors().nth(2).unwrap_or(file));
        let launch_file: Self = home.read_json(file).ok_or_else(|| {
            refusal!(NoTicket, "this launch has been run or called off")
                .hint("`hailer spawn` and `hailer respawn` start an agent")
        })?;
        home.remove_file(file)?;
        let failed = |why: &dyn std::fmt::Display| {
            refusal!(NotStarted, "cannot start in {}: {why}", launch_file.cwd.display())
        };
        let me = Process::find(std::process::id()).ok_or_else(|| failed(&"no process is seen"))?;
        let Self { flags, command, added, own_pane, .. } = &launch_file;
        let (flags, command, added) = (flags.clone(), command.clone(), added.clone());
        let launched = Launched { wrapper: me.id(), flags, command, added, own_pane: *own_pane };
        home.write_json(&file.with_extension("launched"), &launched)?;

        let mut shell =
            environment::in_terminal("/bin/sh", &launch_file.env, launch_file.with_shells);
        shell.args(["-c", SCRIPT, WRAPPER]).arg(file.with_extension("exit"));
        // A killed client's screen stays, as only that may tell of the mode that its user left it in.
        let reset = RESET.trim_start_matches("\x1b[?1049l");
        let once: Vec<_> = Client::all().map(|it| it.profile().variables.of_a_launch).collect();
        shell
            .args([reset, if launch_file.is_first { "stay" } else { "" }, &once.join(" ")])
            .args(&launch_file.words);
        shell.env("PWD", &launch_file.cwd).current_dir(&launch_file.cwd);
        Err(failed(&shell.exec()))
    }
}

impl Launched {
    pub fn read(home: &Home, name: &AgentName) -> Option<Self> {
        home.read_json(&home.launch_file(name, "launched"))
    }

    /// True until its command has ended.
    pub fn is_running(&self) -> bool {
        Process::find(self.wrapper.pid).is_some_and(|it| it.id() == self.wrapper && is_wrapper(&it))
    }

    /// True if the process runs under this launch, and not under the shell that followed it.
    pub fn started(&self, process: &Process) -> bool {
        process.lineage().any(|above| above.id() == self.wrapper && is_wrapper(&above))
    }

    /// Its command's exit code, once it has one.
    pub fn exit_code(&self, home: &Home, name: &AgentName) -> Option<i32> {
        Self::read(home, name).filter(|latest| latest == self)?;
        // A shell writes it, so it is empty for a moment.
        std::fs::read_to_string(home.launch_file(name, "exit")).ok()?.trim().parse().ok()
    }
}
