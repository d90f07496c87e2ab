//! Starting a [`HookClient`] in a terminal.

use std::path::PathBuf;

use hailer_core::Refusal;
use hailer_core::agent::session::Session;
use hailer_core::wake::typing::Key;
use hailer_core::worker::launch::Flags;

use super::{HookClient, Hooked};
use crate::launch::{self, Launcher, Line, Order, SharedServer, Traces};
use crate::os::process::Process;
use crate::terminal::Screen;

impl<C: HookClient> Launcher for Hooked<C> {
    fn line(&self, order: &Order) -> Result<Line, Refusal> {
        launch::require_set_up(C::CLIENT, order)?;
        let resume: Vec<_> =
            order.resume.iter().flat_map(|id| [C::RESUME.to_owned(), id.clone()]).collect();
        let mut line = Line::plain(order, &resume);
        line.words.push(C::BEFORE_PROMPT.to_owned());
        Ok(line)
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
