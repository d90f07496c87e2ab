//! What a line of baresip's output means. The wording is the same from version 1.0 to 4.10, but where noted.
//!
//! Each pattern starts at the start of a line, which no text from the network can.

use hailer_core::human::call::Ending;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Report {
    Ready,
    Registered,
    NotRegistered(String),
    Answered,
    Key(char),
    Closed(Ending, Option<String>),
}

/// A key that comes as an RTP event, and one by SIP INFO: in version 1.0, then in later ones.
const KEYS: [&str; 4] = [
    "received event: '",
    "call: received DTMF: '",
    "received in-band DTMF event: '",
    "call: received SIP INFO DTMF: '",
];

impl Report {
    pub fn of(line: &str) -> Option<Self> {
        if line == "baresip is ready." {
            return Some(Self::Ready);
        }
        if let Some(rest) = KEYS.iter().find_map(|start| line.strip_prefix(start)) {
            return rest.chars().next().filter(|_| !rest.ends_with("(end=1)")).map(Self::Key);
        }
        let (who, what) = line.split_once(": ").filter(|(who, _)| !who.contains(' '))?;
        let is_address = who.contains('@');
        match who {
            "reg" => {
                let why = what.split_once(": ")?.1.trim_start_matches("Register: ");
                Some(Self::NotRegistered(why.split(" (").next()?.to_owned()))
            }
            "account" if what.starts_with("failed to register") => {
                Some(Self::NotRegistered(what.rsplit('(').next()?.trim_end_matches(')').to_owned()))
            }
            "menu" if what.starts_with("ua_connect failed") => {
                Some(Self::Closed(Ending::Failed, what.split_once(": ").map(|(_, why)| why.into())))
            }
            "call" if what.starts_with("error in \"audio\"") => {
                Some(Self::Closed(Ending::Dropped, Some("no sound arrived any more".into())))
            }
            _ if !is_address => None,
            _ if what.starts_with(['{', '(']) && what.contains("} 2") => Some(Self::Registered),
            _ if what.starts_with("Call established") => Some(Self::Answered),
            _ if what.starts_with("Call with ") => Some(Self::Closed(Ending::Dropped, None)),
            _ => Some(closed(what.strip_prefix("session closed")?.trim_start_matches(": "))),
        }
    }
}

fn closed(why: &str) -> Report {
    let ending = match why.split(' ').next().unwrap_or_default() {
        // This is what a BYE is called.
        _ if why.is_empty() || why.starts_with("Connection reset by peer") => {
            return Report::Closed(Ending::HungUp, None);
        }
        "486" | "600" => Ending::Busy,
        "603" => Ending::Declined,
        "408" | "480" | "487" => Ending::NoAnswer,
        _ => Ending::Failed,
    };
    Report::Closed(ending, Some(why.to_owned()))
}

/// True for a SIP status or a fault of the network that may be gone at the next try.
pub fn is_passing(why: &str) -> bool {
    let is_refusal = why.starts_with(['3', '4', '6']) || why.contains("uthentication");
    !is_refusal || why.starts_with("408") || why.starts_with("480")
}

/// The line without its colours and line end.
pub fn plain(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    let mut parts = text.trim_end().split('\u{1b}');
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once('m').map_or("", |(_, text)| text));
    std::iter::once(first).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::Report::*;
    use super::*;

    #[test]
    fn old_and_new_wordings_are_read() {
        let refused = || Some(NotRegistered("403 Forbidden".into()));
        for (line, report) in [
            ("\x1b[;m\x1b[31mreg: sip:a@h: 403 Forbidden (pbx (1))\n", refused()),
            ("reg: sip:a@h (prio 0): 403 Forbidden ()", refused()),
            ("a@h: (prio 0) {0/TLS/v4} 200 OK (pbx) [1 binding]", Some(Registered)),
            ("a@h: {0/UDP/v4} 200 OK () [1 binding]", Some(Registered)),
            ("received event: '1' (end=0)", Some(Key('1'))),
            ("received event: '1' (end=1)", None),
            ("call: received SIP INFO DTMF: '2' (duration=160)", Some(Key('2'))),
            ("received in-band DTMF event: '#' (end=0)", Some(Key('#'))),
            (
                "sip:b@h: session closed: Connection reset by peer [104]",
                Some(Closed(Ending::HungUp, None)),
            ),
            (
                "sip:b@h: session closed: 486 Busy",
                Some(Closed(Ending::Busy, Some("486 Busy".into()))),
            ),
            ("a@h: Incoming call from: received event: '1' (end=0)", None),
            ("call: SIP Progress: 180 a@h: Call established: x", None),
        ] {
            assert_eq!(Report::of(&plain(line.as_bytes())), report, "{line}");
        }
    }
}
