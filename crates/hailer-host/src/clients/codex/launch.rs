//! Starting and ending Codex's TUI.

mod choices;

use std::path::PathBuf;

use hailer_core::agent::session::Session;
use hailer_core::wake::typing::Key;
use hailer_core::worker::launch::Flags;
use hailer_core::{Refusal, refusal};
use serde_json::json;

use super::server::Server;
use super::thread::Thread;
use super::{Codex, window};
use crate::clients::codex::CLIENT;
use crate::launch::{self, Launcher, Line, Order, Traces};
use crate::os::process::Process;
use crate::terminal::Screen;

impl Launcher for Codex {
    /// Its threads' model calls and commands have the variables of the TUI that started it (0.177.3).
    fn shared_server(&self, order: &Order) -> Option<launch::SharedServer> {
        const APART: &str = "--no-daemon";
        let is_apart = order.flags.has(APART) || order.program.iter().any(|it| it.contains(APART));
        let folder = launch::client_dir(CLIENT, &order.env, &order.cwd);
        let process = launch::recorded_in(&folder.join("app-server-daemon/daemon.pid"), CLIENT)?;
        (!is_apart).then_some(launch::SharedServer { process, way_out: Some(APART) })
    }

    fn line(&self, order: &Order) -> Result<Line, Refusal> {
        launch::require_set_up(CLIENT, order)?;
        let resume: Vec<_> = order.resume.iter().map(|_| "resume".to_owned()).collect();
        let mut line = Line::plain(order, &resume);
        line.words.extend(["--".to_owned()].into_iter().chain(order.resume.clone()));
        Ok(line)
    }

    /// Its sandbox may write in this folder, and can register from any other. So the process decides.
    fn folder(&self, session: &Session, process: &Process) -> Option<PathBuf> {
        let started_in = process.folder()?;
        let given = Flags::value_in(CLIENT, &self.arguments(session, process), "--cd");
        let moved = given.map(|folder| started_in.join(folder)).filter(|folder| folder.is_dir());
        Some(moved.unwrap_or(started_in))
    }

    fn as_left(&self, flags: Flags, traces: &Traces) -> Flags {
        choices::as_left(flags, traces)
    }

    fn after_own(&self, own: &Flags, left: &Flags) -> Option<Flags> {
        choices::after_own(own, left)
    }

    /// It prints the command that resumes the conversation. One that is killed leaves its input box (0.177.3).
    fn shows_farewell(&self, screen: &Screen, session: &str) -> bool {
        let last = screen.lines.iter().rfind(|line| line.contains(session) || line.contains('›'));
        let command = format!("codex resume {session}");
        last.is_some_and(|line| line.trim() == command || line.contains(&format!("run {command}")))
    }

    /// The shared server and its updater. An editor's own `app-server` works where it is.
    fn is_shared(&self, process: &Process) -> bool {
        let words = process.arguments();
        words.get(1).is_some_and(|word| word == "app-server")
            && words.iter().any(|word| word == "--managed-daemon" || word == "daemon")
    }

    fn window(&self, session: &Session) -> Option<Process> {
        window::showing(&Thread::of(session).ok()?)
    }

    fn interrupt(&self, session: &Session) -> Result<(), Refusal> {
        let thread = Thread::of(session)?;
        let Ok(mut server) = Server::connect(thread.folder) else {
            return Ok(());
        };
        if !server.thread(thread.id).is_ok_and(|info| info.status.r#type == "active") {
            return Ok(());
        }
        let read =
            server.call("thread/read", &json!({"threadId": thread.id, "includeTurns": true}))?;
        let turn = read["thread"]["turns"].as_array().and_then(|turns| turns.last());
        let turn = turn.ok_or_else(|| refusal!(Unreachable, "Codex's app server lists no turn"))?;
        server
            .call("turn/interrupt", &json!({"threadId": thread.id, "turnId": turn["id"]}))
            .map(drop)
    }

    fn trust_key(&self, screen: &Screen) -> Option<Key> {
        let shows = |start: &str| screen.lines.iter().any(|line| line.trim().starts_with(start));
        let asks = shows("Trust this folder?") && screen.ruled_box('›').is_none();
        (asks && shows("› 1. Trust and continue")).then_some(Key::Enter)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Command, Stdio};

    use hailer_core::agent::session::SessionKey;

    use super::*;
    use crate::home::Home;
    use crate::launch::LaunchSpec;

    /// Where the successor starts, of a client with these arguments whose session claims another folder.
    fn successors_folder(started_in: &Path, arguments: &str) -> PathBuf {
        let mut command = Command::new("/bin/sh");
        command.arg0("codex").args(["-c", "echo; read line", "name"]).args(arguments.split(' '));
        command.env_clear().env("PWD", started_in).current_dir(started_in);
        let mut client = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        client.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let session = Session {
            key: SessionKey::new(CLIENT, "thread").unwrap(),
            process: Process::find(client.id()).map(|process| process.id()),
            cwd: "/".into(),
            client_dir: started_in.join(".codex"),
            transcript: None,
            clues: Default::default(),
        };
        let launch_spec = LaunchSpec::of(&Home::at(started_in), &"api".parse().unwrap(), &session);
        client.wait().unwrap();
        launch_spec.unwrap().cwd
    }

    #[test]
    fn a_successor_starts_where_the_process_did_whatever_folder_its_sandbox_registered_from() {
        let root = tempfile::tempdir().unwrap();
        let started_in = root.path().canonicalize().unwrap();
        let inner = started_in.join("inner");
        std::fs::create_dir(&inner).unwrap();
        for arguments in ["--cd inner", "--cd=inner", "-C inner", "-Cinner", "-C=inner"] {
            assert_eq!(successors_folder(&started_in, arguments), inner, "{arguments}");
        }
        for arguments in ["--model m", "--cd gone", "-- --cd=/"] {
            assert_eq!(successors_folder(&started_in, arguments), started_in, "{arguments}");
        }
    }
}
