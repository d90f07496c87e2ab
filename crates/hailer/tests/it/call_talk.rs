//! A call that an agent leads, by MCP and by the command line.

use hailer_testkit::eventually;
use serde_json::json;

use crate::call_rig::{NO_WHISPER, Phone};
use crate::human_scene::leave;
use crate::mcp_client::Client as Mcp;
use crate::scene::{mail, script_name};

/// Takes the reply to a tool, and goes on listening as a model would until it has `wanted`.
#[track_caller]
fn wait_for(mcp: &mut Mcp, wanted: &str) -> String {
    let mut all = mcp.text(false);
    while !all.contains(wanted) {
        assert!(all.ends_with("with no text.") && all.len() < 2000, "{all}");
        all += &mcp.call("converse", json!({}));
    }
    all
}

#[test]
fn an_agent_holds_a_conversation_within_presence_and_the_hourly_limit() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g711") else { return };
    phone.configure(&format!("{NO_WHISPER}call.per_hour = 1\ncall.reply = '3s'"));
    let (mut api, mut web) = (Mcp::named(&world, "api"), Mcp::named(&world, "web"));
    let opening = json!({"opening_line": "Shall I ship? See https://ci.test/1"});

    world.hailer(["back"]).ok();
    assert!(api.refused("call_start", opening.clone()).starts_with("error=human_present"));
    leave(&world);
    assert!(api.refused("call_start", json!({"opening_line": "a1b2c3d4"})).contains("bad_line"));
    assert!(api.refused("converse", json!({})).contains("no_call"));
    assert!(api.call("call_start", opening.clone()).starts_with("Still ringing."));
    assert!(web.refused("call_start", opening.clone()).contains("a call for api is going on"));

    phone.pick_up();
    phone.wait_until_said("summary");
    assert!(web.refused("call_end", json!({})).contains("web has started no call"));
    api.begin("converse", json!({}));
    phone.say("What changed?");
    wait_for(&mut api, "human (transcribed): What changed?\nThe call is open");

    api.begin("converse", json!({"text": "One file."}));
    phone.wait_until_said("line");
    phone.press("5");
    assert!(!wait_for(&mut api, "human pressed 5").contains("What changed"));
    api.begin("call_end", json!({"text": "Bye."}));
    wait_for(&mut api, "The call is over: hailer hung up.");

    let whole = api.call("get_conversation", json!({}));
    let lines: Vec<_> =
        whole.lines().skip(3).filter_map(|it| Some(it.split_once(' ')?.1)).collect();
    let said = [
        "hailer: Shall I ship? See a link",
        "human (transcribed): What changed?",
        "hailer: One file.",
    ];
    assert_eq!((&lines[..3], lines[4]), (&said[..], "hailer: Bye."), "{whole}");
    assert!(api.refused("call_start", opening).starts_with("error=call_limit"));
    crate::scene::wait_until_settled(&world);
    assert_eq!((mail(&world, "api").len(), phone.times_rung()), (0, 1));
}

#[test]
fn a_forgotten_call_hangs_up_and_its_agent_gets_what_it_missed() {
    let world = crate::world();
    let Some(mut phone) = Phone::start(&world, "g711") else { return };
    phone.configure(&format!("{NO_WHISPER}call.reply = '1ms'\ncall.forgotten = '4s'"));
    script_name(&world, "api");
    leave(&world);
    let start = || world.hailer(["--as", "api", "call", "start", "Ship?"]);
    let sandboxed = start().env("SANDBOX_RUNTIME", "1").arg("--json").run().exits(1).json();
    assert_eq!(sandboxed["error"]["code"], "in_sandbox");

    assert_eq!(start().json()["state"], "ringing");
    phone.pick_up();
    phone.wait_until_said("summary");
    phone.say("Yes, ship it.");
    assert_eq!(phone.wait_for_end()["ending"], "forgotten");
    let missed = eventually("the missed words", || mail(&world, "api").pop());
    assert_eq!(missed, "[Transcribed from a phone call] Yes, ship it.");
}
