//! What a button can ask for.

use hailer_core::words;

words! {
    pub enum Action {
        Send = "send",
        /// Answers the message on a card.
        Reply = "reply",
        Read = "read",
        Allow = "allow",
        Deny = "deny",
        Answer = "answer",
        Choose = "choose",
        Acknowledge = "acknowledge",
        Disarm = "disarm",
        Away = "away",
        Back = "back",
        Unsubscribe = "unsubscribe",
        Unschedule = "unschedule",
        Nudge = "nudge",
        Retry = "retry",
        Lift = "lift",
        Cancel = "cancel",
        Drop = "drop",
        Withdraw = "withdraw",
        Respawn = "respawn",
        Stop = "stop",
        /// The same two, once the human has been told that they cut a turn short.
        RespawnBusy = "respawn-busy",
        StopBusy = "stop-busy",
        /// Those that went down with their terminal.
        RespawnAll = "respawn-all",
        Pause = "pause",
        Resume = "resume",
    }
}
