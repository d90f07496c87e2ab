//! What hailer promises of every client. The conformance suite proves each with the real program.

words! {
    pub enum Ability {
        Naming = "naming",
        MailMidTurn = "mail_mid_turn",
        IdleWake = "idle_wake",
        FailedTurn = "failed_turn",
        Dialog = "dialog",
        Escape = "escape",
        NewConversation = "new_conversation",
        Resume = "resume",
        SetUp = "set_up",
        Spawn = "spawn",
        HeadlessRun = "headless_run",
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
