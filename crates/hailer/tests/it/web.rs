//! The page over plain HTTP: its guards, its stream and its figures.

pub mod crowd;
mod views;

use std::io::ErrorKind::ConnectionRefused;
use std::io::Read;
use std::net::TcpStream;

use hailer_testkit::{HUB, Host, Signal, StandIn, Status, until};

use crate::scene::{agents, mail, said, script_name, send};
use crate::web_client::Served;

const PAGES: [&str; 8] = [
    "/",
    "/agents",
    "/tasks",
    "/tokens",
    "/timeline",
    "/controls",
    "/rooms/general",
    "/search?q=a",
];

#[test]
fn nothing_is_served_or_done_without_the_secret_our_host_and_our_origin() {
    let world = crate::world();
    let page = Served::start(world.hailer(["web", "0"]));
    let (host, base) = (format!("Host: {}", page.address), &page.base);
    let origin = format!("Origin: http://{}", page.address);
    assert!(page.address.starts_with("127.0.0.1:"));
    for path in PAGES {
        let answer = page.get(path);
        assert_eq!(answer.status, 200, "{path}");
        assert!(answer.head.contains("content-security-policy: default-src 'none'"), "{path}");
        assert!(!answer.head.contains("set-cookie"), "{}", answer.head);
        // With scripts off, a link that starts at the root would lose the secret.
        let (_, body) = answer.body.split_once("<body>").unwrap();
        assert!(!body.contains("href=\"/") && !body.contains("action=\"/"), "{body}");
        for (start, headers) in [
            ("", &[&*host][..]),
            ("", &[&host, "Accept: text/event-stream"]),
            ("/assets/..", &[&host]),
            (&format!("{base}0"), &[&host]),
            (base, &["Host: other.test"]),
            (base, &[&host, "Origin: http://127.0.0.1:1"]),
        ] {
            let refused = page.ask(&format!("GET {start}{path}"), headers, "");
            assert_eq!(refused.status, 403, "{start} {headers:?}");
        }
    }
    assert_eq!(page.ask("GET /?key=0123", &[&host], "").status, 403);
    for (start, headers) in
        [("", &[&*host, &origin][..]), (base, &[&host]), (base, &[&host, "Origin: null"])]
    {
        assert_eq!(
            page.ask(&format!("POST {start}/do/pause"), headers, "").status,
            403,
            "{headers:?}"
        );
    }
    assert_eq!(page.get("/do/pause").status, 405);
    assert!(!said(world.hailer([""; 0])).contains("paused"));
    assert_eq!(page.post("pause", "").status, 200);
    assert!(said(world.hailer([""; 0])).contains("human paused hailer"));

    let port = page.address.rsplit(':').next().unwrap();
    assert!(said(world.hailer(["web", port])).contains(&format!("port {port} is in use")));
    page.process.signal(Signal::INT);
    page.process.wait().ok();
}

#[test]
fn a_page_started_by_an_agent_shows_everything_and_changes_nothing() {
    let world = crate::world();
    let [lead, api] = agents(&world, ["lead", "api"]);
    api.prompt("the secret plan");
    let id = lead.hailer(["subscribe", "api"]).json()["approval"].as_str().unwrap().to_owned();
    let page = Served::start(lead.hailer(["web", "0"]).env_remove("CLAUDE_CODE_SESSION_ID"));
    let shown = page.get("/").body + &page.get("/rooms/general").body;
    assert!(shown.contains("wants to be woken") && shown.contains("read-only"), "{shown}");
    assert!(!shown.contains("method=\"post\""));
    let transcript = page.get("/agents/api?tab=transcript").body;
    assert!(!transcript.contains("the secret plan"), "it needs the same leave as for `subscribe`");
    for (action, fields) in [("allow", format!("subject={id}")), ("send", "text=go&to=api".into())]
    {
        let refused = page.post(action, &fields);
        assert_eq!((refused.status, refused.body.contains("read-only")), (403, true));
    }
    assert_eq!(world.hailer(["approvals"]).json()["approvals"][0]["id"], id);
    assert_eq!(mail(&world, "api"), [""; 0]);
}

#[test]
fn a_key_outlives_its_server_and_never_gains_power() {
    let world = crate::world();
    let [lead] = agents(&world, ["lead"]);
    let start = |words: &[&str]| Served::start(world.hailer(["web", "0"]).args(words));
    let (own, looking, agents) =
        (start(&[]), start(&["--read-only"]), Served::start(lead.hailer(["web", "0"])));
    let opens = |page: &Served| {
        let host = format!("Host: {}", page.address);
        [&own, &looking, &agents]
            .map(|it| page.ask(&format!("GET {}/", it.base), &[&host], "").status == 200)
    };
    assert_eq!(opens(&start(&[])), [true, false, false]);
    assert_eq!(opens(&start(&["--read-only"])), [true, true, false]);
    assert_eq!(opens(&agents), [false, false, true]);
    let kept = std::fs::read_to_string(world.hailer_home().join("human/page-keys.json")).unwrap();
    assert!(!kept.contains(&own.base[1..]), "{kept}");
    assert!(said(lead.hailer(["web", "0", "--new-key"])).contains("only the human"));
    assert_eq!(opens(&start(&["--new-key"])), [false; 3]);
}

#[test]
fn an_empty_page_says_what_to_do_and_bad_input_says_what_is_wrong() {
    let world = crate::world();
    let page = Served::start(world.hailer(["web", "0"]));
    assert!(page.get("/").body.contains("hailer setup"));
    script_name(&world, "api");
    for (path, status, says) in [
        ("/rooms/genral", 404, "did you mean 'general'"),
        ("/agents/aip", 404, "did you mean 'api'"),
        ("/messages/zzzz", 404, "no message has the id"),
        ("/rooms/general?before=soon", 404, "no such page"),
        ("/timeline?last=30d", 400, "at most 7d"),
    ] {
        let answer = page.get(path);
        assert_eq!((answer.status, answer.body.contains(says)), (status, true), "{}", answer.body);
    }
    for (fields, says) in [("text=+", "the text is empty"), ("text=hi&to=aip", "nothing was sent")]
    {
        let answer = page.post("send", fields);
        assert_eq!((answer.status, answer.body.contains(says)), (422, true), "{}", answer.body);
    }
}

#[test]
fn paging_back_meets_every_message_once() {
    let world = crate::world();
    world.config("web.messages = 2");
    for n in 0..5 {
        world.hailer(["send", "--room", "general", &format!("note-{n}")]).ok();
    }
    let page = Served::start(world.hailer(["web", "0"]));
    let (mut next, mut seen) = (Some(String::new()), String::new());
    while let Some(query) = next {
        let body = page.get(&format!("/rooms/general{query}")).body;
        seen.insert_str(0, &body.split("note-").skip(1).map(|it| &it[..1]).collect::<String>());
        let earlier = body.split_once("id=\"earlier\"").unwrap_or_default().1;
        let before = earlier.split_once("?before=").and_then(|(_, rest)| rest.split('"').next());
        next = before.map(|seq| format!("?before={seq}"));
    }
    assert_eq!(seen, "01234");
}

#[test]
fn an_answer_from_the_page_is_the_humans_and_clears_the_card() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    let id = send(api.hailer(["send", "--to", "human", "Which port?"]));
    let page = Served::start(world.hailer(["web", "0"]));
    assert!(page.get("/agents").body.contains("<title>(1) Agents"));
    assert_eq!(page.post("send", &format!("reply_to={id}&text=8080%0D%0Aor+80")).status, 200);
    let given = api.answer_ring().text();
    assert!(given.contains("your user") && given.contains("> 8080\n> or 80"), "{given}");
    assert!(page.get("/agents").body.contains("<title>Agents"));
}

#[test]
fn nudge_rings_an_agent_and_deny_refuses_its_request() {
    let world = crate::world();
    let [lead, api] = agents(&world, ["lead", "api"]);
    let page = Served::start(world.hailer(["web", "0"]));
    assert_eq!(page.press("/agents/api", "Nudge").body, "Nudged api by inbox");
    assert!(api.wait_for_rings(1)[0].contains("human nudged you"));
    api.set_status(Status::Waiting);
    let refused = page.press("/agents/api", "Nudge");
    assert_eq!((refused.status, refused.body.contains("dialog")), (422, true), "{}", refused.body);
    assert_eq!(api.rings().len(), 1);

    let id = lead.hailer(["subscribe", "api"]).json()["approval"].as_str().unwrap().to_owned();
    assert_eq!(page.press("/", "Deny").body, "Denied; lead is told");
    let told = lead.answer_ring().text();
    assert!(told.contains(&format!("Request {id} was denied")), "{told}");
    assert!(crate::subscribe::subscriptions(&world).is_empty());
    assert_eq!(page.post("allow", &format!("subject={id}")).status, 422, "it is decided once");
}

#[test]
fn a_plain_form_that_is_sent_twice_at_once_acts_once() {
    let world = crate::world();
    script_name(&world, "api");
    let page = Served::start(world.hailer(["web", "0"]));
    let sends = [(); 2].map(|()| page.submit("send", "to=api&text=go"));
    for mut socket in sends {
        let mut answer = String::new();
        socket.read_to_string(&mut answer).unwrap();
        assert!(answer.contains(&format!("location: {}/\r", page.base)), "{answer}");
    }
    assert_eq!(mail(&world, "api"), ["go"]);
}

#[test]
fn only_bind_opens_the_page_beyond_loopback_with_a_warning_and_the_same_guards() {
    // This gives the test's own network an address that is not loopback.
    let Some(Host { world, .. }) = &Host::new(crate::world()) else { return };
    let at_hub = |page: &Served| page.address.replace("127.0.0.1", HUB);
    let local = Served::start(world.hailer(["web", "0"]));
    let refused = TcpStream::connect(at_hub(&local)).unwrap_err();
    assert_eq!((refused.kind(), local.process.stderr().as_str()), (ConnectionRefused, ""));

    for (bind, shown) in [(HUB, HUB), ("0.0.0.0", "127.0.0.1")] {
        let mut page =
            Served::start(world.hailer(["web", "0", "--bind", bind, "--host", "desk.test"]));
        assert!(page.address.starts_with(shown), "{}", page.address);
        assert!(page.process.stderr().contains("its secret travels unencrypted"));
        page.address = at_hub(&page);
        assert_eq!((page.get("/").status, page.post("back", "").status), (200, 200));
        for (start, host, status) in [
            ("", &*page.address, 403),
            (&page.base, "other.test", 403),
            (&page.base, "desk.test", 200),
        ] {
            let answer = page.ask(&format!("GET {start}/"), &[&format!("Host: {host}")], "");
            assert_eq!(answer.status, status, "{host}");
        }
    }
    let foreign = said(world.hailer(["web", "0", "--bind", "192.0.2.7"]));
    assert!(foreign.contains("cannot listen on 192.0.2.7"), "{foreign}");
}

#[test]
fn a_linked_machine_and_its_agents_are_shown_and_can_be_written_to() {
    let Some((hub, other)) = crate::link_rig::two("prompt", "") else { return };
    let page = Served::start(hub.hailer(["web", "0"]));
    let mut stream = page.stream("/agents");
    let api = StandIn::named(&other, "api");
    stream.until("project on box");
    assert!(page.get("/controls").body.contains("<b>box</b> <span class=\"tag good\">up"));
    let shown = page.get("/agents/api@box?tab=screen");
    assert!(shown.status == 200 && shown.body.contains("no screen to show"), "{}", shown.body);
    assert_eq!(page.post("send", "to=api%40box&text=hello+there").status, 200);
    assert!(api.answer_ring().text().contains("> hello there"));
}

#[test]
fn questions_watchdogs_and_presence_are_settled_from_the_page() {
    let world = crate::world();
    let [api] = agents(&world, ["api"]);
    let page = Served::start(world.hailer(["web", "0"]));
    let mut stream = page.stream("/");
    let asking =
        api.hailer(["ask", "human", "Deploy?", "--choice", "Now", "--choice", "Later"]).spawn();
    stream.until(">Later</button>");
    let shown = page.get("/").body;
    assert!(shown.contains("<title>(1) "), "a question is one card");
    let id = &shown.split_once("id=\"need-").unwrap().1[..10];
    assert!(page.post("choose", &format!("subject={id}+2")).body.contains("has no choice 3"));
    assert_eq!(page.post("choose", &format!("subject={id}+1")).status, 200);
    assert!(asking.wait().ok().stdout.contains("> Later"));
    assert_eq!(page.post("answer", &format!("subject={id}&text=Now")).status, 422, "it works once");

    world
        .hailer([
            "watchdog",
            "arm",
            "Disk",
            "--priority",
            "low",
            "--check",
            "true",
            "--every",
            "1s",
        ])
        .ok();
    stream.until(">Acknowledge</button>");
    let shown = page.get("/controls").body;
    assert!(shown.contains("firing") && shown.contains("<title>(1) "), "a watchdog is one card");
    assert_eq!(
        page.post("acknowledge", "subject=w1").body,
        "Acknowledged; the watchdog is resolved"
    );
    assert!(page.get("/").body.contains("Nothing needs you"));

    let id = send(api.hailer(["send", "--to", "human", "--priority", "medium", "Look"]));
    assert_eq!(page.post("read", &format!("subject={id}")).status, 200);
    assert!(
        world.hailer(["show", &id]).ok().stdout.contains("acknowledged"),
        "it is escalated no further"
    );

    assert_eq!(page.post("away", "").status, 200);
    assert_eq!(world.hailer(["presence"]).json()["state"], "away");
    assert!(page.get("/agents").body.contains("You are away"));
}

#[test]
fn a_status_reaches_the_stream_by_the_hooks_alone() {
    let world = crate::world();
    world.config("daemon.autostart = false");
    let api = StandIn::named(&world, "api");
    let page = Served::start(world.hailer(["web", "0"]));
    let mut stream = page.stream("/agents");
    stream.until("1 idle");
    api.prompt("work");
    stream.until("1 busy");
    api.stop();
    stream.until("1 idle");
}

#[test]
fn stats_has_each_turn_and_wake_and_the_page_has_the_same_figures() {
    let world = crate::world();
    let [api, web] = agents(&world, ["api", "web"]);
    web.set_status(Status::Waiting);
    api.hailer(["send", "--to", "web", "--deadline", "100ms", "stuck?"]).ok();
    api.answer_ring();
    api.stop();
    let stats = || world.hailer(["stats", "--last", "1h"]).json();
    until("the report", || stats()["unheard"] == 1);

    let stats = stats();
    let doings = |lane: usize| -> Vec<_> {
        let spans = stats["agents"][lane]["spans"].as_array().unwrap().iter();
        spans.map(|span| span["doing"].as_str().unwrap()).collect()
    };
    assert!(doings(0).ends_with(&["busy", "idle"]) && doings(1).ends_with(&["waiting"]), "{stats}");
    assert_eq!((&stats["heard"], &stats["wakes_an_hour"]), (&1.into(), &1.0.into()), "{stats}");

    let text = world.hailer(["stats", "--last", "1h"]).ok().stdout;
    let median = text.split_once("median ").unwrap().1.split(',').next().unwrap();
    let shown = Served::start(world.hailer(["web", "0"])).get("/timeline?last=1h").body;
    assert!(shown.contains(&format!("{median}<small> median")), "{median} in {shown}");
    assert!(shown.contains("api to web at") && shown.contains("unheard for"), "{shown}");
}
