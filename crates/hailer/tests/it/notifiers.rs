//! Each notifier's rules, and what is said when none gets through. Pushover is a stand-in written from its
//! API's documentation.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hailer_testkit::{Endpoint, Hit, Ntfy, Sealed, until};
use serde_json::{Value, json};

use crate::human_scene::*;
use crate::scene::{agents, receipt, said, script_name, wait_for_cause, wait_for_notice};

const TOKEN: &str = "aMadeUpApplicationToken0123456";
const USER: &str = "uMadeUpUserKey0123456789abcdef";

#[test]
fn with_no_notifier_the_sender_the_receipt_and_doctor_all_say_so() {
    let world = crate::world();
    world.config(QUICK);
    script_name(&world, "api");
    leave(&world);
    let id = to_human(world.hailer(["--as", "api"]), "help", "medium");
    assert_eq!(wait_for_cause(&world, &id), "no push got through: no notifier is set up");
    assert!(
        wait_for_notice(&world, "api").starts_with(&format!("The human has not been told of {id}"))
    );
    assert_eq!(receipt(&world, &id)["state"], "queued");
    for command in [&["doctor"][..], &["alert", "help"], &["notify", "test"]] {
        let told = said(world.hailer(command));
        assert!(
            told.contains("no notifier is set up") && told.contains("hailer notify setup"),
            "{told}"
        );
    }
    let asked = said(world.hailer(["--as", "api", "ask", "human", "there?"]));
    assert!(asked.contains("no answer from human: no push got through"), "{asked}");
}

#[test]
fn a_passing_fault_is_tried_again_and_a_lasting_one_is_not() {
    let world = crate::world();
    let wrong = Endpoint::start(&world, |_| (401, json!({})));
    let mut statuses = [429, 503].into_iter();
    let busy = Endpoint::start(&world, move |_| (statuses.next().unwrap_or(204), json!({})));
    let tables = [
        "\n[[notify]]\nkind = 'pigeon'".to_owned(),
        notifier("webhook", &format!("{}/secret-path", wrong.url())) + "token = 'secret-token'",
        notifier("webhook", "http://127.0.0.1:1/secret-path"),
        notifier("webhook", &busy.url()),
    ];
    world.config(&format!("{QUICK}{}", tables.concat()));
    script_name(&world, "api");
    leave(&world);
    let id = to_human(world.hailer(["--as", "api"]), "help", "medium");
    let steps = wait_for_step(&world, &id, "push: by").join("\n");
    assert_eq!((wrong.hits().len(), busy.hits().len()), (1, 3));
    assert_eq!(wrong.hits()[0].headers["authorization"], "Bearer secret-token");
    assert!(receipt(&world, &id)["cause"].is_null());
    let (notice, doctor) = (wait_for_notice(&world, "api"), said(world.hailer(["doctor"])));
    for text in [&steps, &notice, &doctor] {
        for cause in ["'kind' is 'pigeon'", "the token is wrong", "no connection"] {
            assert!(text.contains(cause), "{cause} is not in: {text}");
        }
    }
    assert!(steps.contains("HTTP 429") && notice.contains("It is tried again"));
    let listings = said(world.hailer(["config", "--json"])) + &said(world.hailer(["notify"]));
    let all = [steps, notice, doctor, listings, world.logs()].concat();
    assert!(!all.contains("secret-"), "{all}");
}

#[test]
fn a_command_gets_the_push_as_data_and_only_the_human_can_set_one_up() {
    let world = crate::world();
    world.config("# mine\nladder.show = false\n");
    let [api] = agents(&world, ["api"]);
    let script = r#"printf '%s|%s|' "$HAILER_TITLE" "$HAILER_TEXT" >got; cat >>got"#;
    assert!(said(api.hailer(["notify", "setup", "command", script])).contains("only the human"));
    world.hailer(["notify", "setup", "command", "exit 3"]).ok();
    world.hailer(["notify", "setup", "command", script]).ok();
    let alert = ["alert", "$(touch pwned)\n`x`", "--title", "Disk\n🔥"];
    let told = said(api.hailer(alert).env("HAILER_PRESENCE", "present"));
    assert!(
        told.contains("push failed: a command: it failed (exit status: 3)\n  push: by a command"),
        "{told}"
    );
    let got = std::fs::read_to_string(world.hailer_home().join("got")).unwrap();
    assert!(
        got.starts_with("Disk 🔥|$(touch pwned)\n`x`") && got.contains(r#""priority":"medium""#),
        "{got}"
    );
    assert!(!world.hailer_home().join("pwned").exists());

    world.hailer(["notify", "test"]).run().exits(1);
    world.hailer(["notify", "remove", "1"]).ok();
    world.hailer(["notify", "test"]).ok();
    assert!(said(world.hailer(["notify", "remove", "2"])).contains("there is no notifier 2"));
    assert!(
        said(world.hailer(["notify", "setup", "webhook"]).stdin("nowhere\n"))
            .contains("nothing was changed")
    );
    let file = world.hailer_home().join("config.toml");
    assert!(std::fs::read_to_string(&file).unwrap().starts_with("# mine\n"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_spent_quota_falls_to_the_next_notifier_and_a_long_push_keeps_its_buttons() {
    let world = crate::world();
    let Some(ntfy) = Ntfy::start(&world, "visitor-message-daily-limit: 2") else { return };
    let spare = Endpoint::start(&world, |_| (200, json!({})));
    let tables =
        notifier("ntfy", &format!("{}/mine", ntfy.url())) + &notifier("webhook", &spare.url());
    world.config(&format!("{QUICK}{tables}"));
    script_name(&world, "api");
    leave(&world);
    let ask = [
        "--as",
        "api",
        "ask",
        "human",
        "-",
        "--choice",
        "Ja 🚀",
        "--choice",
        "\"No\"",
        "--timeout",
        "1ms",
    ];
    world.hailer(ask).stdin("é🚀".repeat(3000)).run().exits(3);
    let push = ntfy.wait_for("mine", "api asks");
    let text = push["message"].as_str().unwrap();
    // An iPhone gets none that is much larger, with its title and buttons.
    assert!(text.len() > 1500 && push.to_string().len() < 3100, "{push}");
    assert!(push["attachment"].is_null(), "{push}");
    assert!(text.contains("…\n\n1. Ja 🚀\n2. \"No\"\n"));
    let labels: Vec<_> =
        push["actions"].as_array().unwrap().iter().map(|it| &it["label"]).collect();
    assert_eq!(labels, ["Ja 🚀", "\"No\"", "Acknowledge"]);

    // Each quote takes two bytes of the request.
    let alert =
        ["alert", &"\"".repeat(5000), "--title", "Disk\r\nX-Evil: 🔥", "--priority", "critical"];
    world.hailer(alert).ok();
    let push = ntfy.wait_for("mine", "Disk");
    assert_eq!((&push["title"], &push["priority"]), (&json!("Disk X-Evil: 🔥"), &json!(5)));

    let told = said(world.hailer(["alert", "one too many"]));
    assert!(
        told.contains("its daily quota is spent") && told.contains("push: by webhook"),
        "{told}"
    );
    assert!(said(world.hailer(["doctor"])).contains("its daily quota is spent"));
}

#[test]
fn no_button_goes_out_until_ntfy_has_said_whether_it_needs_the_token() {
    let world = crate::world();
    let mut probes = [503].into_iter();
    let ntfy = Endpoint::start(&world, move |hit: &Hit| match hit.path.as_str() {
        "/mine/auth" => (probes.next().unwrap_or(403), json!({})),
        _ => (200, json!({"id": "1"})),
    });
    let table = notifier("ntfy", &format!("{}/mine", ntfy.url()));
    world.config(&format!("{QUICK}{table}token = 'made-up'"));
    assert!(said(world.hailer(["alert", "help"])).contains("HTTP 503"));
    let button = &ntfy.wait_for("Acknowledge").json()["actions"][0];
    assert_eq!(button["headers"]["Authorization"], "Bearer made-up");
}

#[test]
fn a_server_with_a_private_authority_is_trusted_by_its_ca_file() {
    let world = crate::world();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let ca = world.write("hailer/ca.pem", made.cert.pem());
    let key = world.write("key.pem", made.signing_key.serialize_pem());
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let settings = format!("listen-https: {address}\ncert-file: {ca:?}\nkey-file: {key:?}");
    let Some(_ntfy) = Ntfy::start(&world, &settings) else { return };
    until("its other port", || std::net::TcpStream::connect(address).is_ok());
    let table = notifier("ntfy", &format!("https://{address}/mine"));
    world.config(&format!("{table}{table}ca_file = 'ca.pem'"));
    let tried = world.hailer(["notify", "list"]).json()["notifiers"].take();
    assert!(tried[0]["fault"].as_str().unwrap().contains("certificate"), "{tried}");
    assert_eq!(tried[1]["fault"], Value::Null);
}

/// Keeps to the documented limits, and has its user acknowledge once `acknowledges` is set.
fn pushover(world: &Sealed, acknowledges: Arc<AtomicBool>) -> Endpoint {
    let mut faults = 1;
    Endpoint::start(world, move |hit: &Hit| -> (u16, Value) {
        let refuse = |why: &str| (400, json!({"status": 0, "errors": [why]}));
        let number = |name| hit.field(name).and_then(|it| it.parse::<u32>().ok());
        let length = |name| hit.field(name).unwrap_or_default().chars().count();
        let is_emergency = number("priority") == Some(2);
        match hit.path.strip_prefix("/1/").unwrap_or_default() {
            _ if hit.field("token").as_deref() != Some(TOKEN) => {
                refuse("application token is invalid")
            }
            path if path.ends_with("/cancel.json") => (200, json!({"status": 1})),
            path if path.starts_with("receipts/") => (
                200,
                json!({"status": 1, "acknowledged": u8::from(acknowledges.load(Ordering::SeqCst))}),
            ),
            _ if hit.field("user").as_deref() != Some(USER) => refuse("user identifier is invalid"),
            "users/validate.json" => (200, json!({"status": 1})),
            _ if !(1..=1024).contains(&length("message")) || length("title") > 250 => {
                refuse("too long")
            }
            _ if is_emergency
                && (number("retry") < Some(30)
                    || number("expire").is_none_or(|it| it > 10_800)) =>
            {
                refuse("retry and expire must be supplied")
            }
            _ if is_emergency => {
                (200, json!({"status": 1, "receipt": format!("r{:029}", length("message"))}))
            }
            _ if std::mem::take(&mut faults) > 0 => (500, Value::Null),
            _ => (200, json!({"status": 1})),
        }
    })
}

fn use_pushover(world: &Sealed, api: &Endpoint, token: &str) {
    world.write("hailer/token", format!("{token}\n"));
    let table = notifier("pushover", &api.url());
    world.config(&format!("{QUICK}{table}token_file = 'token'\nuser = '{USER}'"));
}

#[test]
fn pushovers_receipt_resolves_a_watchdog_and_a_return_cancels_the_repeats() {
    let world = crate::world();
    let acknowledges = Arc::new(AtomicBool::new(true));
    let api = pushover(&world, acknowledges.clone());
    use_pushover(&world, &api, TOKEN);
    leave(&world);
    world.hailer(["watchdog", "arm", "deploy", "--priority", "critical", "--check", "true"]).ok();
    let stage =
        || world.hailer(["watchdog", "list", "--all"]).json()["watchdogs"][0]["stage"].take();
    until("the receipt to resolve it", || stage() == "resolved");
    assert_eq!(api.wait_for("messages").field("priority").unwrap(), "2");

    acknowledges.store(false, Ordering::SeqCst);
    world.hailer(["alert", &"🔥".repeat(2000), "--priority", "critical"]).ok();
    world.hailer(["back"]).ok();
    api.wait_for(&format!("receipts/r{:029}/cancel", 1024));
}

#[test]
fn pushover_is_asked_again_only_after_its_own_fault_and_five_seconds() {
    let world = crate::world();
    let api = pushover(&world, Arc::default());
    use_pushover(&world, &api, "aWrongApplicationToken01234567");
    for command in [&["alert", "refused"][..], &["doctor"]] {
        assert!(said(world.hailer(command)).contains("application token is invalid"));
    }
    use_pushover(&world, &api, TOKEN);
    assert!(said(world.hailer(["alert", "in the end"])).contains("it is tried again"));
    wait_for_step(&world, &wait_for_page(&world, "in the end"), "push: by Pushover");
    let sent: Vec<_> =
        api.hits().into_iter().filter(|hit| hit.path.ends_with("messages.json")).collect();
    assert_eq!(sent.len(), 3);
    assert!((sent[2].at - sent[1].at).as_secs() >= 5);
}
