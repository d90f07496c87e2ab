//! Whether the live page or `hailer top` may act as the human.

use hailer_core::{Refusal, refusal};
use hailer_host::identity::Caller;
use hailer_host::world::{Machine, World};

#[derive(Debug, Clone)]
pub enum Access {
    Human,
    /// The human has asked for that.
    ReadOnly,
    /// An agent started it, so it is read-only too.
    Agent(Caller),
}

impl Access {
    pub fn of(caller: Caller, read_only: bool) -> Self {
        if caller.is_in_client() || caller.acting_as.is_some() || Machine.in_sandbox() {
            Self::Agent(caller)
        } else if read_only {
            Self::ReadOnly
        } else {
            Self::Human
        }
    }

    /// Who is looking. An agent is shown only the transcripts that it may read.
    pub fn viewer(&self) -> Caller {
        match self {
            Self::Agent(caller) => caller.clone(),
            _ => Caller { is_person: true, cwd: "/".into(), ..Caller::default() },
        }
    }

    /// Why it is read-only, if it is.
    pub fn limit(&self) -> Option<&'static str> {
        match self {
            Self::Human => None,
            Self::ReadOnly => Some("it was started with --read-only"),
            Self::Agent(_) => Some("it was started inside an agent's session"),
        }
    }

    pub fn require_human(&self) -> Result<(), Refusal> {
        self.limit().map_or(Ok(()), |why| Err(refusal!(ReadOnly, "This is read-only: {why}")))
    }
}
