//! The hook and `send` as whole processes. The cases take turns, so that noise falls on all alike.

use std::path::{Path, PathBuf};
use std::process::Command;

use hailer_testkit::{Run, Sealed, StandIn};
use serde_json::{Value, json};

use crate::measure::{self, Samples};

const ROUNDS: usize = 1000;
const WORK: [&str; 3] = ["hook, nothing to do", "hook, one message", "passive `send`"];

pub struct Case {
    /// Run before each round, untimed.
    prepare: Option<Command>,
    command: Command,
    input: String,
    /// What its output holds; empty if it prints nothing.
    expect: &'static str,
    samples: Samples,
    peak_kib: i64,
    output: String,
}

impl Case {
    pub fn new(run: &Run, input: &str, expect: &'static str) -> Self {
        let (command, input, output) = (run.command(), input.to_owned(), String::new());
        Self {
            prepare: None,
            command,
            input,
            expect,
            samples: Samples::default(),
            peak_kib: 0,
            output,
        }
    }

    fn hook(session: &StandIn, expect: &'static str) -> Self {
        Self::new(
            &session.hook_command("PostToolUse", json!({})),
            &input(session).to_string(),
            expect,
        )
    }

    pub fn after(self, prepare: &Run) -> Self {
        Self { prepare: Some(prepare.command()), ..self }
    }

    pub fn take_turn(&mut self) {
        if let Some(prepare) = &mut self.prepare {
            measure::run(prepare, "");
        }
        let finished = measure::run(&mut self.command, &self.input);
        self.output = finished.stdout;
        let as_expected =
            self.output.contains(self.expect) && self.output.is_empty() == self.expect.is_empty();
        assert!(as_expected, "{:?}: {:?}", self.command, self.output);
        self.samples.0.push(finished.time);
        self.peak_kib = finished.peak_kib;
    }

    /// One more turn, as a fork. A process that is spawned the quick way inherits this one's peak memory.
    #[allow(unsafe_code)]
    fn weigh(&mut self) {
        // SAFETY: the closure does nothing.
        unsafe { std::os::unix::process::CommandExt::pre_exec(&mut self.command, || Ok(())) };
        self.take_turn();
        self.samples.0.pop();
    }

    pub fn median(&self) -> f64 {
        self.samples.quantile(0.5)
    }
}

fn input(session: &StandIn) -> Value {
    session.hook_input("PostToolUse", json!({}))
}

/// The three kinds of [`WORK`], and the sessions that they need.
fn ours(world: &Sealed) -> (Vec<Case>, [StandIn; 3]) {
    let named = |name: &str| StandIn::builder(world).name(name).cwd(world.folder(name)).start();
    let [quiet, reader, poster] = ["quiet", "reader", "poster"].map(named);
    for session in [&quiet, &reader] {
        session.prompt("work");
    }
    let cases = vec![
        Case::hook(&quiet, ""),
        Case::hook(&reader, "hello")
            .after(&poster.hailer(["send", "--quiet", "--to", "reader", "hello"])),
        Case::new(&poster.hailer(["send", "tests pass"]), "", "Posted"),
    ];
    (cases, [quiet, reader, poster])
}

/// The same work for hcom, in sessions that look as if it had launched them.
fn hcom(world: &Sealed, program: &Path, input: &Value) -> Vec<Case> {
    let session = |name: &str| {
        let hcom = world
            .program(program)
            .env("HCOM_DIR", world.home().join(".hcom"))
            .env("CLAUDECODE", "1");
        let hcom = hcom
            .env("CLAUDE_CODE_SESSION_ID", name)
            .env("HCOM_PROCESS_ID", name)
            .env("HCOM_LAUNCHED", "1");
        hcom.clone().args(["start", "--as", name]).ok();
        hcom
    };
    let [quiet, reader, poster, _] = ["quiet", "reader", "poster", "sink"].map(session);
    let hook = |hcom: Run, name: &str, expect| {
        let mut input = input.clone();
        input["session_id"] = name.into();
        Case::new(&hcom.arg("post"), &input.to_string(), expect)
    };
    vec![
        hook(quiet, "quiet", ""),
        hook(reader, "reader", "hello")
            .after(&poster.clone().args(["send", "@reader", "--", "hello"])),
        Case::new(&poster.args(["send", "@sink", "--", "tests pass"]), "", "Sent to"),
    ]
}

/// A million messages, half of them directed, and a thousand agents who are all in the poster's room.
fn fill(world: &Sealed) {
    world.hailer(["register", "first"]).cwd(world.folder("poster")).ok();
    let store =
        rusqlite::Connection::open(world.hailer_home().join("mail/store.db")).expect("open");
    let count = |most: u32| {
        format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {most})")
    };
    let (agents, messages) = (count(1000), count(1_000_000));
    let sql = format!(
        "BEGIN;
         {agents} INSERT INTO agents (name, project_room, registered_at, collected_at) SELECT 'agent' || i, 2, 0, 0 FROM n;
         {messages} INSERT INTO messages (id, room, sender, post, kind, priority, sent_at, text)
            SELECT lower(hex(randomblob(1))) || printf('%08x', i), 1 + i / 2 % 2, 'agent' || (1 + i % 1000), i % 2,
            'chat', 'normal', i, 'The tests pass on my branch now; please have a look at change ' || i FROM n;
         INSERT INTO receipts (message, agent, queued_at, delivered_at, via)
            SELECT seq, 3 + seq % 1000, seq, seq, 'read' FROM messages WHERE NOT post;
         REPLACE INTO members (agent, room, cursor)
            SELECT a.id, r.id, (SELECT max(seq) FROM messages) FROM agents a, rooms r WHERE a.id > 1;
         COMMIT"
    );
    store.execute_batch(&sql).expect("fill the store");
}

pub fn run() {
    let [world, large, alone, rival] = [(); 4].map(|()| crate::world());
    fill(&large);
    alone.hailer(["register", "poster"]).ok();
    let ((mut empty, sessions), (mut full, _sessions)) = (ours(&world), ours(&large));
    let (nameless, input) = (StandIn::start(&world), input(&sessions[0]));
    let floor = measure::floor_program();
    let mut others = vec![
        Case::new(&nameless.program(floor), &input.to_string(), ""),
        Case::hook(&nameless, ""),
        Case::new(&alone.hailer(["send", "--as", "poster", "tests pass"]), "", "Posted"),
    ];
    let program = PathBuf::from(std::env::var_os("HAILER_BENCH_HCOM").expect("run scripts/bench"));
    let mut theirs = hcom(&rival, &crate::install(&program), &input);
    for _ in 0..ROUNDS {
        [&mut others, &mut empty, &mut full, &mut theirs]
            .into_iter()
            .flatten()
            .for_each(Case::take_turn);
    }

    others.iter_mut().chain(&mut empty).for_each(Case::weigh);

    println!(
        "| Process | Median ms | p99 ms | Peak MiB | × floor | hcom, × floor | Faster than hcom | Large store, × empty |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let floor = others[0].median();
    let row = |title: &str, case: &Case, rest: &str| {
        let (median, p99, peak) =
            (case.median(), case.samples.quantile(0.99), case.peak_kib as f64 / 1024.0);
        println!(
            "| {title} | {median:.2} | {p99:.2} | {peak:.1} | {:.2} | {rest} |",
            median / floor
        );
    };
    row("floor: reads stdin and exits", &others[0], "| |");
    row("hook, session with no name", &others[1], "| |");
    for (at, title) in WORK.iter().enumerate() {
        let (ours, hcom, large) = (empty[at].median(), theirs[at].median(), full[at].median());
        row(
            title,
            &empty[at],
            &format!("{:.2} | {:.1}× | {:.2}", hcom / floor, hcom / ours, large / ours),
        );
    }
    row("passive `send`, no daemon holding the store open", &others[2], "| |");
    let added = |case: &Case| {
        let answer: Value = serde_json::from_str(&case.output).expect("JSON");
        answer["hookSpecificOutput"]["additionalContext"].as_str().expect("text").chars().count()
            - "hello".len()
    };
    println!(
        "\nAround one short message, hailer gives the model {} characters, and hcom {}.",
        added(&empty[1]),
        added(&theirs[1])
    );
}
