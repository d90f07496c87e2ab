//! A made-up client process, and the record that it keeps of its conversation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hailer_core::agent::session::{ProcessId, Session, SessionKey, TurnRecord};
use hailer_core::wake::Route;
use hailer_core::{AgentName, Message, MessageId, Timestamp};
use hailer_host::clients::opencode;
use hailer_host::identity::Caller;

use crate::sim::{FOLDER, Sim, Tick};

pub const ROUTES: [Route; 3] = [Route::Inbox, Route::Api, Route::Typed];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Idle,
    /// Waiting for the model's next step.
    Thinking,
    InTool,
    AtDialog,
    /// Its last hook has run, and it still calls itself busy.
    Ending,
    Gone,
}

/// What a route does with a ring.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conduct {
    Works,
    Closed,
    Refuses,
    /// Takes it and does nothing.
    Lies,
    Late,
}

/// What the model does with directed mail from a peer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Temper {
    Silent,
    /// Answers all but answers.
    Polite,
    AnswersForEver,
    /// Writes to the next of the first three names, for ever.
    Relays,
}

pub struct Client {
    pub name: AgentName,
    pub kind: hailer_core::Client,
    pub pid: u32,
    /// False if hailer has only its hooks to judge it by.
    pub reports_status: bool,
    pub id: RefCell<String>,
    pub temper: Cell<Temper>,
    pub routes: Cell<[Conduct; 3]>,
    pub activity: Cell<Activity>,
    /// When its status last changed, by the wall clock.
    pub since: Cell<Timestamp>,
    /// When its activity is over, or when it went.
    pub until: Cell<Tick>,
    /// True while it waits for a hook or command of its own.
    pub blocked: Cell<bool>,
    /// Its last hook has told hailer that it was quit.
    pub said_goodbye: Cell<bool>,
    pub tools_left: Cell<u32>,
    pub stop_blocked: Cell<bool>,
    /// When each ring that it took arrives.
    pub doorbells: RefCell<Vec<Tick>>,
    /// A ring with no mail has come. A client with no hooks starts a turn on that too.
    pub was_rung: Cell<bool>,
    pub to_answer: RefCell<Option<Message>>,
}

impl Client {
    pub fn session(&self) -> Session {
        let id = self.id.borrow();
        Session {
            key: SessionKey::new(self.kind, &id).unwrap(),
            process: Some(ProcessId { pid: self.pid, start: "1".into(), namespace: String::new() }),
            cwd: FOLDER.into(),
            client_dir: "/nowhere/client".into(),
            transcript: Some(format!("/nowhere/{id}").into()),
            clues: Default::default(),
        }
    }

    pub fn caller(&self) -> Caller {
        Caller { session: Some(self.session().key), cwd: FOLDER.into(), ..Caller::default() }
    }

    pub fn has_hooks(&self) -> bool {
        self.kind != opencode::CLIENT
    }

    pub fn is(&self, activity: Activity) -> bool {
        self.activity.get() == activity
    }

    /// When it next does something by itself.
    pub fn due(&self) -> Option<Tick> {
        match self.activity.get() {
            Activity::Gone => None,
            Activity::Idle => self.doorbells.borrow().iter().copied().min(),
            _ => Some(self.until.get()),
        }
    }
}

impl std::fmt::Display for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.name, self.id.borrow())
    }
}

pub enum Line {
    Prompt,
    /// A message, and the number of its hand-over in the ledger.
    Given(Box<Message>, usize),
    /// It went with a prompt that was taken back.
    Orphan(MessageId),
    Step,
    Failed,
}

#[derive(Default)]
pub struct Transcript {
    pub lines: Vec<Line>,
    pub injections: Vec<crate::injections::Kept>,
}

impl Transcript {
    pub fn judge(&self, from: usize, id: &MessageId) -> TurnRecord {
        let (mut given, mut orphaned) = (false, false);
        for line in self.lines.iter().skip(from) {
            match line {
                Line::Given(message, _) => given |= message.id == *id,
                Line::Orphan(orphan) => orphaned |= orphan == id,
                Line::Prompt if orphaned => return TurnRecord::Dropped,
                Line::Step if given => return TurnRecord::Stepped,
                Line::Failed if given => return TurnRecord::Failed("cut short".to_owned()),
                _ => {}
            }
        }
        TurnRecord::Silent
    }

    /// The mail that the model has yet to take a step with.
    pub fn unseen(&self) -> Vec<(Message, usize)> {
        let recent =
            self.lines.rsplit(|line| matches!(line, Line::Step)).next().unwrap_or_default();
        let given = |line: &Line| match line {
            Line::Given(message, number) => Some((*message.clone(), *number)),
            _ => None,
        };
        recent.iter().filter_map(given).collect()
    }

    /// Takes back the last prompt with its hook's context. False if the model has begun to answer it.
    pub fn take_back(&mut self) -> bool {
        let last = self.lines.iter().rposition(|line| !matches!(line, Line::Given(..)));
        let Some(prompt) = last.filter(|&at| matches!(self.lines[at], Line::Prompt)) else {
            return false;
        };
        for line in &mut self.lines[prompt..] {
            if let Line::Given(message, _) = line {
                *line = Line::Orphan(message.id.clone());
            }
        }
        true
    }
}

impl Sim {
    pub fn new_session_id(&self) -> String {
        let mut transcripts = self.transcripts.borrow_mut();
        let id = format!("s{}", transcripts.len());
        transcripts
            .insert(id.clone(), Transcript { lines: vec![Line::Step], injections: Vec::new() });
        id
    }

    /// A new process on the conversation `id`. No hook has run yet.
    pub fn launch_as(&self, kind: hailer_core::Client, name: &AgentName, id: String) -> Rc<Client> {
        use Temper::{AnswersForEver, Polite, Relays, Silent};
        let pid = self.clients.borrow().len() as u32;
        let routes = match kind {
            _ if kind == opencode::CLIENT => [Conduct::Closed, Conduct::Works, Conduct::Closed],
            _ => [Conduct::Works, Conduct::Closed, Conduct::Closed],
        };
        let client = Rc::new(Client {
            name: name.clone(),
            kind,
            pid,
            reports_status: kind == opencode::CLIENT || !self.one_in(4),
            id: id.into(),
            temper: self.pick([Silent, Polite, Polite, AnswersForEver, Relays]).unwrap().into(),
            routes: routes.into(),
            said_goodbye: false.into(),
            activity: Activity::Idle.into(),
            since: self.now().into(),
            until: self.tick().into(),
            blocked: false.into(),
            tools_left: 0.into(),
            stop_blocked: false.into(),
            doorbells: Default::default(),
            was_rung: false.into(),
            to_answer: Default::default(),
        });
        self.clients.borrow_mut().push(client.clone());
        client
    }

    pub fn transcript<T>(&self, client: &Client, with: impl FnOnce(&mut Transcript) -> T) -> T {
        with(self.transcripts.borrow_mut().get_mut(&*client.id.borrow()).unwrap())
    }

    pub fn record(&self, client: &Client, line: Line) {
        if !client.is(Activity::Gone) {
            self.transcript(client, |transcript| transcript.lines.push(line));
        }
    }

    /// The live clients that can act now. One whose name is in another's hook would wait for that hook's lock.
    pub fn free_clients(&self) -> Vec<Rc<Client>> {
        let clients = self.clients.borrow();
        let held = |name| clients.iter().any(|other| other.name == name && other.blocked.get());
        let free = |client: &&Rc<Client>| !client.is(Activity::Gone) && !held(client.name.clone());
        clients.iter().filter(free).cloned().collect()
    }

    /// True if the store has the client's present session as the holder of its name.
    pub fn holds_name(&self, client: &Client) -> bool {
        self.inspect(|tx| tx.agent_of(&client.session().key)).is_some()
    }
}
