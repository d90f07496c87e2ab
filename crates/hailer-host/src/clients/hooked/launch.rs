//! Starting a [`HookClient`] in a terminal.

use std::path::PathBuf;

use hailer_core::Refusal;
use hailer_core::agent::session::{Session, SessionKey};
use hailer_core::wake::typing::Key;
use hailer_core::worker::launch::Flags;

use super::{HookClient, Hooked, Window};
use crate::launch::{self, Launcher, Line, Naming, Order, Prompting, SharedServer, Sought, Traces};
use crate::os::process::Process;
use crate::terminal::Screen;

impl<C: HookClient> Launcher for Hooked<C> {
    fn line(&self, order: &Order) -> Result<Line, Refusal> {
        launch::require_set_up(C::CLIENT, order)?;
        let resume: Vec<_> =
            order.resume.iter().flat_map(|id| [C::RESUME.to_owned(), id.clone()]).collect();
        let mut line = Line::plain(order, &resume);
        if let Some(id) = order.resume.clone().filter(|_| !C::PROMPTS_AFTER_RESUMING) {
            return Ok(Line { prompting: Prompting::Mail, naming: Naming::Known(id), ..line });
        }
        line.words.push(C::BEFORE_PROMPT.to_owned());
        Ok(line)
    }

    fn find(&self, sought: &Sought) -> Option<Session> {
        let (Naming::Known(id), Some(launched)) = (&sought.naming, &sought.launched) else {
            return None;
        };
        let (window, process) = Window::live(&sought.client_dir)
            .find(|(window, it)| window.session == *id && launched.started(it))?;
        Some(Session {
            key: SessionKey::new(C::CLIENT, id)?,
            process: Some(window.process),
            cwd: sought.cwd.clone(),
            client_dir: sought.client_dir.clone(),
            transcript: window.transcript,
            clues: Self::window_clue(&process).into_iter().collect(),
        })
    }

    fn shared_server(&self, _order: &Order) -> Option<SharedServer> {
        None
    }

    fn is_shared(&self, _process: &Process) -> bool {
        false
    }

    fn arguments(&self, session: &Session, process: &Process) -> Vec<String> {
        Self::words_of(process, &session.client_dir)
    }

    /// It finds a conversation only from the folder in which that began.
    fn folder(&self, _session: &Session, process: &Process) -> Option<PathBuf> {
        process.folder()
    }

    /// A session that never had a prompt has left nothing to resume.
    fn can_resume(&self, session: &Session) -> bool {
        session.transcript.as_ref().is_some_and(|file| file.is_file())
    }

    fn as_left(&self, flags: Flags, traces: &Traces) -> Flags {
        let Some(shown) = &traces.shown else { return flags };
        let words: Vec<_> = shown.mode.split_whitespace().map(str::to_owned).collect();
        flags.no_wider_than(C::CLIENT, Flags::of(C::CLIENT, &words))
    }

    /// It takes no option twice, and no two that choose a mode.
    fn after_own(&self, own: &Flags, left: &Flags) -> Option<Flags> {
        let added = left.without(own).only(|flag| !own.has(&flag.name));
        let modes = C::CLIENT.profile().options.modes;
        let is_stuck = modes.iter().any(|(name, ..)| own.has(name))
            && left.breadth(C::CLIENT) < own.breadth(C::CLIENT);
        (!is_stuck).then_some(added)
    }

    fn shown_mode(&self, screen: &Screen) -> Option<&'static str> {
        C::shown_mode(screen)
    }

    fn trust_key(&self, screen: &Screen) -> Option<Key> {
        C::trust_key(screen)
    }
}
