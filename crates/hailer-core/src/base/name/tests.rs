use super::*;
use crate::ErrorCode;

#[test]
fn case_and_sigil_do_not_matter() {
    assert_eq!("@API".parse::<AgentName>().unwrap().key(), "api");
    assert_eq!("#Db-Migration".parse::<RoomName>().unwrap().as_str(), "db-migration");
}

#[test]
fn a_name_may_carry_one_machine() {
    let name: AgentName = "@API@Build-Box".parse().unwrap();
    assert_eq!((name.key(), name.local().key()), ("api@build-box", "api"));
    assert_eq!(name.machine().unwrap().as_str(), "build-box");
    assert!(!"human@box".parse::<AgentName>().unwrap().is_human());
    for text in ["api@", "a@b@c", "@@box", "api@../up"] {
        assert_eq!(text.parse::<AgentName>().unwrap_err().code, ErrorCode::BadName, "{text}");
    }
}

#[test]
fn a_bad_name_is_refused() {
    for text in ["", "@", "two words", "../up", "-x", "x.", "humаn", "a\nb", &"a".repeat(65)] {
        assert_eq!(text.parse::<AgentName>().unwrap_err().code, ErrorCode::BadName, "{text}");
    }
    assert!("a".repeat(64).parse::<AgentName>().is_ok());
}

#[test]
fn a_name_may_carry_one_project() {
    let address: Address = "@Shop/API@box".parse().unwrap();
    assert_eq!((address.to_string().as_str(), address.plain()), ("shop/api@box", "api@box"));
    for text in ["/api", "shop/", "a/b/c", "shop/@api", "shop/human", "../api"] {
        assert!(text.parse::<Address>().is_err(), "{text}");
    }
}

#[test]
fn a_name_is_short_where_that_means_it_and_is_stored_as_its_key() {
    let name = |is_unique| {
        let called = Called {
            project: "shop".parse().unwrap(),
            plain: "api".into(),
            is_registered: true,
            is_unique,
        };
        "shop/otter".parse::<AgentName>().unwrap().called(Some(called))
    };
    let read_in = |project: &'static str, name: AgentName| {
        shown_to(|| project.parse().ok(), || name.to_string())
    };
    assert_eq!(
        [name(true).to_string(), read_in("blog", name(true)), read_in("shop", name(false))],
        ["api"; 3]
    );
    assert_eq!([name(false).to_string(), read_in("blog", name(false))], ["shop/api"; 2]);
    assert_eq!(name(true).key(), "shop/otter");
}
