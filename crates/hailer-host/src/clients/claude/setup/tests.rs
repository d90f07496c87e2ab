//! Setup and doctor against settings files in a temporary home.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::*;
use crate::setup::{Diagnosis, Level};

struct Home {
    dir: tempfile::TempDir,
    request: Request,
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

impl Home {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let program = dir.path().join("Ann's tools/hailer");
        write(&program, "");
        fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
        fs::create_dir(dir.path().join("repo")).unwrap();
        let request = Request {
            auto_register: None,
            alias: false,
            replace_agent_chat: false,
            client: crate::clients::claude::CLIENT,
            home: dir.path().into(),
            config_dir: dir.path().join(".claude"),
            scope: Scope::User,
            program,
            hailer_home: None,
            mail_dir: "/data/mail".into(),
            remove: false,
            accept_inbound: false,
            experimental: false,
        };
        Self { dir, request }
    }

    fn with(settings: &str) -> Self {
        let home = Self::new();
        write(&home.at(".claude/settings.json"), settings);
        home
    }

    fn at(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn set_up(&self) -> Plan {
        let plan = plan(&self.request).unwrap();
        plan.apply().unwrap();
        plan
    }

    fn remove(&self) -> Plan {
        let plan = plan(&Request { remove: true, ..self.request.clone() }).unwrap();
        plan.apply().unwrap();
        plan
    }

    fn text(&self) -> String {
        fs::read_to_string(self.at(".claude/settings.json")).unwrap()
    }

    fn json(&self) -> Value {
        serde_json::from_str(self.text().trim_start_matches('\u{feff}')).unwrap()
    }

    fn problems(&self) -> Vec<Diagnosis> {
        let findings = check(&self.request.config_dir, Some(&self.at("repo")));
        findings.into_iter().filter(|finding| finding.level != Level::Ok).collect()
    }
}

const LIVED_IN: &str = r#"{
  "model": "opus",

  "permissions": {
    "allow": ["Bash(ls *)", "Bash(hailer who *)"],
    "deny": []
  },
  "sandbox": { "enabled": true },
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "say 'caf\u00e9 done'" }] }
    ],
    "SessionEnd": [ ]
  }

}
"#;

#[test]
fn setup_is_idempotent_and_remove_gives_back_the_same_bytes() {
    for original in [
        LIVED_IN,
        LIVED_IN.trim_end(),
        &LIVED_IN.replace('\n', "\r\n"),
        &LIVED_IN.replace('\n', "\r"),
        &LIVED_IN.replace("  ", "\t"),
        &format!("\u{feff}{LIVED_IN}"),
        "",
        " \n",
        "\u{feff}",
        "{}",
        "{\n}\n",
        r#"{"hooks":{},"permissions":{"allow":[]}}"#,
        r#"{"hooks":{"Stop":[]},"é":1.50,"hooks":{ }}"#,
    ] {
        let home = Home::with(original);
        home.set_up();
        assert_eq!(home.problems(), [], "{original:?}");
        assert!(home.set_up().changes.is_empty(), "{original:?}");
        home.remove();
        assert_eq!(home.text(), original);
        assert!(home.remove().changes.is_empty(), "{original:?}");
    }
}

#[test]
fn new_entries_follow_the_files_indentation_and_line_ends() {
    let home = Home::with("\u{feff}{\r\n\t\"z\": 1\r\n}");
    home.set_up();
    let pretty = format!("{:#}", home.json()).replace("  ", "\t").replace('\n', "\r\n");
    assert_eq!(home.text(), format!("\u{feff}{pretty}"));
    assert!(pretty.starts_with("{\r\n\t\"z\": 1,"));
}

#[test]
fn remove_deletes_what_setup_created_and_keeps_later_edits() {
    let home = Home::new();
    home.set_up();
    home.remove();
    assert_eq!(home.request.config_dir.read_dir().unwrap().count(), 0);

    home.set_up();
    write(&home.at(".claude/settings.json"), &home.text().replacen('{', "{\n  \"a\": 1,", 1));
    home.remove();
    assert_eq!(home.text(), "{\n  \"a\": 1\n}\n");
}

#[test]
fn hooks_are_quoted_and_go_after_the_users() {
    let mut home = Home::with(LIVED_IN);
    home.request.hailer_home = Some("/my $home".into());
    home.set_up();
    let hook = &home.json()["hooks"]["Stop"][1]["hooks"][0];
    let words = shlex::split(hook["command"].as_str().unwrap()).unwrap();
    let program = home.request.program.to_str().unwrap();
    assert_eq!(words, [program, "hook", "Stop", "--home", "/my $home"]);
    assert_eq!(hook["timeout"], 10);
}

#[test]
fn a_moved_program_is_updated_in_place_and_neighbours_are_untouched() {
    let group = |commands: &[&str]| {
        let hooks: Vec<_> = commands.iter().map(|it| json!({"command": it})).collect();
        json!({"hooks": hooks})
    };
    let (old, theirs) = ("'/old dir/hailer' hook Stop --home /x", "hailer hook Stop && beep");
    let groups = [group(&["other hook Stop", old, theirs]), group(&["hailer hook Stop"])];
    let home = Home::with(&json!({"hooks": {"Stop": groups}}).to_string());
    home.set_up();
    let new = hooks::command(&home.request, "Stop").unwrap();
    assert_eq!(home.json()["hooks"]["Stop"], json!([group(&["other hook Stop", &new, theirs])]));
    home.remove();
    assert_eq!(home.json(), json!({"hooks": {"Stop": [group(&["other hook Stop", theirs])]}}));
}

#[test]
fn only_chat_is_allowed_and_only_a_sandbox_gets_a_grant() {
    let home = Home::new();
    home.set_up();
    let rules = home.json()["permissions"]["allow"].as_array().unwrap().clone();
    assert_eq!(
        (rules.len(), &rules[3]),
        (CHAT_COMMANDS.len() + TOOLS.len(), &json!("Bash(hailer send *)"))
    );
    assert_eq!(
        home.json().as_object().unwrap().keys().collect::<Vec<_>>(),
        ["hooks", "permissions"]
    );

    let home = Home::with(LIVED_IN);
    home.set_up();
    let line = r#""sandbox": { "enabled": true, "filesystem": {"allowWrite": ["/data/mail"]} },"#;
    assert!(home.text().contains(line), "{}", home.text());
}

#[test]
fn broken_settings_are_refused_with_their_line() {
    for (text, expected) in [
        ("{\n\"a\": 1\n\"b\": 2}", "not valid JSON at line 3"),
        ("{\n// note\n}", "not valid JSON at line 2"),
        ("\n[]", "line 2: the whole file should be an object"),
        ("{\n\"hooks\": null}", "line 2: `hooks` should be an object"),
        ("{\"hooks\": {\n\n\"Stop\": {}}}", "line 3: `hooks.Stop` should be an array"),
        ("{\"hooks\": {},\n\"permissions\": {\"allow\": \"x\"}}", "line 2: `permissions.allow`"),
        ("{\0}\0", "not UTF-8"),
    ] {
        let error = plan(&Home::with(text).request).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_skill_of_the_users_is_neither_replaced_nor_removed() {
    let home = Home::new();
    let skill = home.at(".claude/skills/hailer/SKILL.md");
    write(&skill, "mine");
    assert!(home.set_up().notes[0].starts_with("~/.claude/skills/hailer/SKILL.md was not"));
    home.remove();
    assert_eq!(fs::read_to_string(skill).unwrap(), "mine");
}

#[test]
fn inbound_is_accepted_in_the_users_file_and_survives_removal() {
    for in_project in [false, true] {
        let mut home = Home::with(r#"{"crossSessionInbound": "hold"}"#);
        home.request.accept_inbound = true;
        if in_project {
            home.request.scope = Scope::Project(home.at("repo"));
        }
        home.set_up();
        assert!(home.remove().notes[0].contains("still \"accept\""));
        assert_eq!(home.text(), r#"{"crossSessionInbound": "accept"}"#);
    }
}

#[test]
fn project_scope_uses_the_local_file_and_leaves_nothing_behind() {
    let mut home = Home::new();
    home.request.scope = Scope::Project(home.at("repo"));
    let plan = home.set_up();
    assert_eq!(plan.changes[0].path, home.at("repo/.claude/settings.local.json"));
    assert!(plan.notes[0].contains("settings.local.json"));
    assert_eq!(home.problems(), []);
    home.remove();
    assert_eq!(home.at("repo").read_dir().unwrap().count(), 0);
    assert!(!home.request.config_dir.exists());
}

#[test]
fn doctor_names_both_files_of_a_double_but_not_the_home_folder() {
    let mut home = Home::new();
    home.set_up();
    assert_eq!(check(&home.request.config_dir, Some(home.dir.path())).len(), 1);
    home.request.scope = Scope::Project(home.at("repo"));
    assert!(home.set_up().notes[1].starts_with("~/.claude/settings.json has hailer's hooks too"));
    let [double] = &home.problems()[..] else { panic!("{:?}", home.problems()) };
    assert!(double.what.contains("settings.local.json and") && double.what.ends_with("s.json"));
    assert!(double.fix.as_ref().unwrap().contains("--project --remove"));
}

#[test]
fn doctor_gives_each_fault_once_with_a_fix() {
    for (from, to, expected) in [
        ("hook", "hoop", "none of hailer's hooks"),
        (" hook StopFailure", "", "no StopFailure hook"),
        ("tools", "gone", "no longer exists"),
        ("\"permissions\"", "\"disableAllHooks\": true, \"permissions\"", "disableAllHooks"),
        ("\"permissions\"", "permissions", "not valid JSON"),
    ] {
        let home = Home::new();
        home.set_up();
        write(&home.at(".claude/settings.json"), &home.text().replace(from, to));
        let [fault] = &home.problems()[..] else { panic!("{:?}", home.problems()) };
        assert!(fault.what.contains(expected), "{fault:?}");
        assert!(fault.level == Level::Fault && fault.fix.is_some());
    }
}
