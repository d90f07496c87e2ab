//! What the page's views show of a large team, a long history, and programs' output.

use hailer_core::worker::run::{RunId, RunState};
use hailer_store::Run;
use hailer_testkit::{eventually, until};
use serde_json::json;

use super::crowd;
use crate::scene::{agents, mail, script_name, send};
use crate::spawn_scene::{idle_pid, puppets, slowly};
use crate::web_client::Served;

/// The value of the first link whose address starts so.
fn link<'a>(body: &'a str, start: &str) -> &'a str {
    let place =
        body.find(&format!("href=\"{start}")).unwrap_or_else(|| panic!("no {start} in {body}"));
    body[place..].split('"').nth(1).unwrap()
}

#[test]
fn among_many_agents_the_hung_one_comes_first_with_its_tasks() {
    let world = crate::world();
    world.config("events.stalled_after = '300ms'");
    let [zed] = agents(&world, ["zed"]);
    crowd::names(&world, 33);
    let page = Served::start(world.hailer(["web", "0"]));
    for task in ["port it", "test it"] {
        world.hailer(["send", "--task", "--to", "zed", task]).on_terminal().ok();
    }
    zed.answer_ring();
    let shown = eventually("the need", || {
        Some(page.get("/agents").body).filter(|it| it.contains("no sign of life"))
    });
    let first = shown.split("<tr id=").nth(1).unwrap();
    assert!(
        ["agent-zed", "Stalled", "port it", "test it"].iter().all(|it| first.contains(it)),
        "{first}"
    );
    assert_eq!(page.get("/agents?q=STALLED+port").body.matches("<tr id=").count(), 1);

    assert_eq!(page.press("/", "Drop task 1").body, "Dropped the task");
    let room = page.get("/rooms/project").body;
    assert!(room.contains("closed task") && room.contains("open task"), "{room}");

    let woken = page.post("send", "room=project&wake_all=on&text=hello");
    assert_eq!(woken.body, "Sent to 34 agents; 33 cannot be woken now");
    assert!(woken.head.contains("hailer-tone: warn"), "{}", woken.head);
    zed.tool_call();
    crowd::write(&world, |tx| {
        let hello =
            tx.log(tx.agents().unwrap()[0].project.id, hailer_store::Portion::Last(9)).unwrap();
        let hello = hello.iter().find(|it| it.text == "hello").unwrap();
        let last = tx.agent_named(&"agent-032".parse().unwrap()).unwrap().unwrap();
        tx.mark_reported(hello.seq, last.id, "it is offline", hello.sent_at).unwrap();
    });
    assert!(page.get("/rooms/project").body.contains("agent-032: unheard"));
}

#[test]
fn what_was_shown_counts_as_read_and_no_outcome_has_an_id_or_a_command() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    let page = Served::start(world.hailer(["web", "0"]));
    let ids = ["First", "Second"].map(|text| send(api.hailer(["send", "--to", "human", text])));
    let shown = page.get("/agents/api").body;
    assert!(shown.contains(&format!("name=\"shown\" value=\"{}\"", ids.join(" "))), "{shown}");
    let sent = page.post("send", &format!("to=api&text=Thanks&shown={}", ids.join("+")));
    assert!(
        sent.body.starts_with("Sent to api: ") && !sent.body.contains("not read"),
        "{}",
        sent.body
    );
    assert_eq!(mail(&world, "human"), [""; 0]);
    assert!(page.get("/agents/api").body.contains("<p>Thanks</p>"));

    send(api.hailer(["send", "--to", "human", "Third"]));
    assert!(
        page.post("send", "to=api&text=Bye").body.contains("have not read"),
        "that one was not shown"
    );
    for (action, subject) in [("answer", &*ids[0]), ("drop", &ids[0]), ("cancel", "zzzzzzzzzz")] {
        let refused = page.post(action, &format!("subject={subject}&text=x"));
        assert_eq!(refused.status, 422);
        assert!(
            !refused.body.contains(subject) && !refused.body.contains("hailer "),
            "{}",
            refused.body
        );
    }
}

#[test]
fn tasks_show_what_they_wait_for_and_a_result_its_receipt_and_tokens() {
    let world = crate::world();
    let [lead, api, _web] = agents(&world, ["lead", "api", "web"]);
    let give = |words: &[&str]| send(lead.hailer(["send", "--task", "--to"]).args(words));
    let build = give(&["api", "build it"]);
    let [_, spare] = ["ship it", "spare"].map(|text| give(&["web", "--after", &build, text]));
    let page = Served::start(world.hailer(["web", "0"]));
    let list = |id: &str| {
        let body = page.get("/tasks").body;
        body.split_once(&format!("id=\"{id}\""))
            .unwrap()
            .1
            .split("</section>")
            .next()
            .unwrap()
            .to_owned()
    };
    assert!(
        list("waiting").contains("After <span class=\"tag \">unread</span> <b>api</b> build it")
    );
    assert!(list("open").contains("Holds up") && list("open").contains("<b>web</b> ship it"));
    assert_eq!(page.post("drop", &format!("subject={spare}")).body, "Dropped the task");

    api.answer_ring();
    let usage =
        json!({"id": "m", "content": [], "usage": {"input_tokens": 12_000, "output_tokens": 300}});
    let now = hailer_core::Timestamp::now();
    api.transcript().append(json!({"type": "assistant", "timestamp": now, "message": usage}));
    api.hailer(["done", &build, "It builds."]).ok();
    assert!(["It builds.", "Took", "12.3k tokens"].iter().all(|it| list("closed").contains(it)));
    assert!(list("open").contains("ship it") && list("open").contains("tag good\">done"));
    assert!(!list("waiting").contains("spare"));
    assert_eq!(
        page.get("/tokens").body.matches("<b>12.3k</b>").count(),
        3,
        "by agent, task and day"
    );
    assert!(page.get("/agents").body.contains(">12.3k</td>"));
}

#[test]
fn an_agent_that_went_down_with_its_terminal_is_brought_back_from_its_card() {
    let world = crate::world();
    let Some((tmux, puppets)) = puppets(&world, "") else { return };
    slowly(world.hailer(["spawn", "api", "--tmux"]));
    let first = idle_pid(&world);
    send(world.hailer(["--as", "lead", "send", "--task", "--to", "api", "port it"]));
    let page = Served::start(world.hailer(["web", "0"]));
    let _other = tmux.shell();
    let pane = world.hailer(["status", "api"]).json()["pane"]["id"].take();
    tmux.command(["kill-pane", "-t", pane.as_str().unwrap()]);
    until("its card", || page.get("/").body.contains(">Bring them back</button>"));
    assert_eq!(page.press("/", "Bring them back").body, "Brought back 1 of 1 agent");
    assert!(puppets.run(1).is_alive() && idle_pid(&world) != first);
}

#[test]
fn a_search_has_every_hit_its_phrases_and_each_hits_place() {
    let world = crate::world();
    script_name(&world, "api");
    crowd::posts(
        &world,
        (0..2000).map(|n| format!("build {n} left the disk full")).chain(["full disk".into()]),
    );
    let page = Served::start(world.hailer(["web", "0"]));
    assert!(page.get("/search?q=disk+full").body.contains("2001 messages"));
    let last = page.get("/search?q=%22Disk+full%22&page=40").body;
    assert!(last.contains("2000 messages") && last.contains("Page 40 of 40"), "{last}");
    assert!(last.contains("build 0 left the <mark>disk full</mark>"), "{last}");

    let found = page.get("/search?q=%22build+700+left%22").body;
    let room =
        page.get(&format!("/{}", link(&found, "rooms/project?at").replace("&amp;", "&"))).body;
    let chosen =
        room.split("class=\"message chosen\"").nth(1).unwrap().split("</li>").next().unwrap();
    assert!(
        chosen.contains("build 700 ") && room.contains("build 690 ") && room.contains("build 725 ")
    );
    let later = room.split_once("id=\"latest\"").unwrap().1;
    let later = page.get(&format!("/{}", link(later, "rooms/project?before"))).body;
    assert!(later.contains("build 726 ") && !later.contains("build 725 "));
}

#[test]
fn a_run_is_listed_for_as_long_as_it_goes_and_its_output_is_verbatim() {
    let world = crate::world();
    script_name(&world, "lead");
    let page = Served::start(world.hailer(["web", "0"]));
    let mut stream = page.stream("/agents");
    let command = "printf '# *a*\\n1. b\\n1. c\\n'; if grep -q slowly; then sleep 600; fi";
    let _worker = world.hailer(["teammate", "build", "--name", "cc", "--cmd", command]).spawn();
    stream.until("agent-cc");
    world.hailer(["send", "--to", "cc", "quickly"]).on_terminal().ok();
    let verbatim = "<pre class=\"output\" tabindex=\"0\"># *a*\n1. b\n1. c</pre>";
    until("its answer", || page.get("/agents/cc").body.contains(verbatim));

    let asked = send(world.hailer(["--as", "lead", "send", "--to", "cc", "*slowly*"]));
    assert!(page.get(&format!("/messages/{asked}?raw")).body.contains(">*slowly*</pre>"));
    stream.until("1. c");
    crowd::write(&world, |tx| {
        let going = tx.open_runs(None).unwrap().remove(0);
        for n in 0..25 {
            let (id, ended_at) = (RunId::from_random(n), Some(going.started_at));
            tx.put_run(&Run { id, ended_at, state: RunState::Done, ..going.clone() }).unwrap();
        }
    });
    let shown = page.get("/agents").body;
    assert!(shown.contains("lead → ") && shown.contains("1. c"), "{shown}");
    assert_eq!(page.press("/agents", "Cancel").body, "The run of cc is cancelled");
    assert!(page.get(&format!("/{}", link(&shown, "runs/"))).body.contains("# *a*\n1. b"));
}
