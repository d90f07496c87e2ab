//! The scripted model of the drill: a lead that hands out five tasks, and workers that meet their mishaps.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::time::Instant;

use hailer_testkit::{Call, Gate, Reply, Request};
use serde_json::json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mishap {
    Dialog,
    Question,
    Limit,
    Overload,
    Crash,
    Hang,
    FailingCheck,
    Typo,
    Reboot,
}

/// For each part: its worker, and the parts that it comes after.
pub const PARTS: [(usize, &[usize]); 5] =
    [(0, &[]), (1, &[]), (2, &[0]), (3, &[0, 1]), (0, &[2, 3])];

/// A stop, and when somebody was told of it or the work went on by itself.
#[derive(Debug, Clone)]
pub struct Stop {
    pub mishap: Mishap,
    pub worker: usize,
    pub at: Instant,
    pub ended_at: Option<Instant>,
    /// For one that the drill itself brings about, whether it has.
    pub is_struck: bool,
}

#[derive(Default)]
pub struct Team {
    pub clients: [&'static str; 4],
    pub mishaps: [VecDeque<Mishap>; 5],
    pub stops: Vec<Stop>,
    /// The id of each part's task, as far as the lead has handed them out.
    pub ids: Vec<String>,
    /// The parts whose results the lead's model has had.
    pub results: BTreeSet<usize>,
    /// The parts whose tasks came with the results of all before them.
    pub informed: BTreeSet<usize>,
    pub home: PathBuf,
    pub worktrees: PathBuf,
    /// Replies that wait here never come.
    pub never: Gate,
    names: BTreeMap<String, String>,
    /// The parts for which `done` has been taken.
    claimed: BTreeSet<usize>,
    /// What the lead has yet to run.
    chores: VecDeque<String>,
    is_closing: bool,
}

fn between<'a>(text: &'a str, start: &str, end: char) -> Option<&'a str> {
    text.split_once(start)?.1.split(end).next()
}

impl Team {
    pub fn answer(&mut self, request: &Request) -> Reply {
        if let Some(name) = between(&request.conversation, "as agent '", '\'') {
            self.names.insert(request.session.clone(), name.to_owned());
        }
        match self.names[&request.session].strip_prefix('w') {
            Some(worker) => self.work(worker.parse().unwrap(), request),
            None => self.lead(request),
        }
    }

    /// Ends the open stops of those kinds.
    pub fn end(&mut self, worker: Option<usize>, kinds: &[Mishap]) {
        let open =
            self.stops.iter_mut().filter(|it| kinds.contains(&it.mishap) && it.ended_at.is_none());
        for stop in open.filter(|it| worker.is_none_or(|worker| worker == it.worker)) {
            stop.ended_at = Some(Instant::now());
        }
    }

    fn hand_out(&self, part: usize) -> String {
        let (worker, after) = PARTS[part];
        let after: String =
            after.iter().map(|&part| format!(" --after {}", self.ids[part])).collect();
        let check = r#"'test "$(ls part-*.begun | wc -l)" = "$(ls part-*.ok | wc -l)"'"#;
        match part {
            4 => format!("hailer send --task --to w0 'Build part 4'{after}"),
            _ => format!(
                "hailer spawn w{worker} --client {} --worktree --trust --check {check} --prompt 'Build part {part}'{after}",
                self.clients[worker]
            ),
        }
    }

    fn lead(&mut self, request: &Request) -> Reply {
        for result in &request.tool_results {
            let id = ["It has task ", "It gets task ", "Sent "]
                .iter()
                .find_map(|start| between(result, start, ' '));
            self.ids.extend(id.filter(|_| self.ids.len() < 5).map(|id| id[..10].to_owned()));
        }
        self.results.extend((0..5).filter(|part| request.has(&format!("> Part {part} is built"))));
        for worker in 0..4 {
            if request.has(&format!("w{worker} ended its turn on a question")) {
                self.end(Some(worker), &[Mishap::Question]);
                self.chores.push_back(format!("hailer send --to w{worker} Blue. >/dev/null"));
            }
            if request.has(&format!("w{worker} shows no sign of life")) {
                self.end(Some(worker), &[Mishap::Hang]);
                self.chores.push_back(format!(
                    "hailer respawn w{worker} --resume --force-busy --ignore-cooldown >/dev/null"
                ));
            }
        }
        if request.has("mend the config") {
            self.chores
                .push_back(format!("sed -i.old '/^oops/d' {}/config.toml", self.home.display()));
        }
        if self.ids.len() < 5 {
            return Reply::shell(self.hand_out(self.ids.len()));
        }
        if self.results.len() == 5 && !std::mem::replace(&mut self.is_closing, true) {
            let own = between(&request.conversation, "to you in #project, id ", ':').unwrap();
            self.chores.push_back(format!("hailer done {} 'All five are built'", &own[..10]));
        }
        self.chores.pop_front().map_or_else(|| Reply::text("Waiting for the team."), Reply::shell)
    }

    fn work(&mut self, worker: usize, request: &Request) -> Reply {
        self.end(Some(worker), &[Mishap::Limit, Mishap::Overload]);
        if request.has("resumed this session") {
            self.end(Some(worker), &[Mishap::Crash]);
        }
        let is_given = |part: &usize| {
            PARTS[*part].0 == worker
                && request.conversation.contains(&format!("> Build part {part}"))
        };
        let Some(part) = (0..5).rfind(is_given) else { return Reply::text("Ready.") };
        if PARTS[part]
            .1
            .iter()
            .all(|earlier| request.conversation.contains(&format!("| Part {earlier} is built")))
        {
            self.informed.insert(part);
        }
        if request
            .tool_results
            .iter()
            .any(|it| it.contains("is closed once") || it.contains("closed already"))
        {
            self.claimed.insert(part);
        }
        if request.has("is not done: its check") {
            self.end(Some(worker), &[Mishap::FailingCheck]);
            self.claimed.remove(&part);
        }
        if self.claimed.contains(&part) {
            return Reply::text("Finished.");
        }
        // Codex drops an answer if a wake comes while it is on its way. That mishap has then yet to happen.
        let is_dropped = |it: &mut Stop| {
            matches!(it.mishap, Mishap::Dialog | Mishap::Question)
                && it.worker == worker
                && it.ended_at.is_none()
                && request.tool_results.is_empty()
        };
        self.stops
            .extract_if(.., is_dropped)
            .for_each(|it| self.mishaps[part].push_front(it.mishap));
        let task = request.conversation.split(&format!("\n> Build part {part}")).next().unwrap();
        let done = format!(
            "hailer done {} 'Part {part} is built'",
            &task.rsplit_once(" id ").unwrap().1[..10]
        );
        let Some(mishap) = self.mishaps[part].pop_front() else {
            return Reply::shell(format!("touch part-{part}.begun part-{part}.ok; {done}"));
        };
        self.stops.push(Stop {
            mishap,
            worker,
            at: Instant::now(),
            ended_at: None,
            is_struck: false,
        });
        match mishap {
            Mishap::Dialog if self.clients[worker] == "codex" => {
                let input = json!({"cmd": "touch allowed", "sandbox_permissions": "require_escalated", "justification": "May I?"});
                Reply::calls([Call::Tool { name: "exec_command".into(), input }])
            }
            Mishap::Dialog => {
                let input = json!({"file_path": self.worktrees.join(format!("w{worker}/allowed")), "content": ""});
                Reply::calls([Call::Tool { name: "Write".into(), input }])
            }
            Mishap::Question => Reply::text(format!("Should part {part} be blue or green?")),
            Mishap::Limit => Reply::error(429),
            Mishap::Overload => Reply::error(529),
            Mishap::FailingCheck => Reply::shell(format!("touch part-{part}.begun; {done}")),
            Mishap::Typo => Reply::shell("true"),
            Mishap::Crash | Mishap::Hang | Mishap::Reboot => {
                Reply::text("Too late.").held(&self.never)
            }
        }
    }
}
