//! What hailer promises of every client. The conformance suite proves each with the real program.

words! {
    pub enum Ability {
        Naming = "naming",
        MailMidTurn = "mail_mid_turn",
        IdleWake = "idle_wake",
        FailedTurn = "failed_turn",
        Dialog = "dialog",
        Permission = "permission",
        Question = "question",
        Escape = "escape",
        Guard = "guard",
        NewConversation = "new_conversation",
        Resume = "resume",
        SetUp = "set_up",
        Spawn = "spawn",
        HeadlessRun = "headless_run",
    }
}

impl Ability {
    /// The promise, for the table in the docs.
    pub fn promise(self) -> &'static str {
        match self {
            Self::Naming => "`HAILER_NAME` names a session, and its model is told the name.",
            Self::MailMidTurn => {
                "A busy agent gets mail after its tool call, or before its turn ends."
            }
            Self::IdleWake => "Mail wakes an idle agent for one turn, and a draft stays.",
            Self::FailedTurn => "The sender is told when the turn that its mail started fails.",
            Self::Dialog => "Mail waits behind a dialog, and the sender is told why.",
            Self::Permission => {
                "A request for permission is allowed or denied from a terminal or the phone."
            }
            Self::Question => "A question in a dialog is answered from elsewhere.",
            Self::Escape => "Mail still wakes an agent whose turn was interrupted.",
            Self::Guard => {
                "Its edits are known, and a command that would discard another agent's is refused once."
            }
            Self::NewConversation => "The name follows its window into a new conversation.",
            Self::Resume => "Mail to a closed session is kept, and arrives once it is resumed.",
            Self::SetUp => "`setup` satisfies `doctor`, and `setup --remove` undoes it.",
            Self::Spawn => "`spawn` starts an agent with a task, and `respawn` replaces it.",
            Self::HeadlessRun => "A run answers for a teammate, or for a session that has ended.",
        }
    }
}

/// Something that a client cannot do, or that one edition of it cannot.
#[derive(Debug)]
pub struct Lack {
    pub ability: Ability,
    /// With none, every edition lacks it.
    pub edition: Option<&'static str>,
    /// What happens instead, for the table in the docs.
    pub instead: &'static str,
}
