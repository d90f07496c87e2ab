use std::path::Path;

use super::discard::{Discard, discards, may_discard};
use super::patched_files;

/// The folder, the changes (staged, modified, new) and the paths of each.
fn read(line: &str) -> String {
    let show = |it: &Discard| {
        let kinds = [(it.takes.staged, 's'), (it.takes.unstaged, 'm'), (it.takes.untracked, 'n')];
        let kinds: String = kinds.iter().filter(|it| it.0).map(|it| it.1).collect();
        format!("{} {kinds} {}", it.folder.display(), it.paths.join(","))
    };
    let found = discards(line, Path::new("/p"), Path::new("/h"));
    assert!(found.is_empty() || may_discard(line), "{line}");
    found.iter().map(show).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_discarding_command_is_found_wherever_it_stands() {
    for (line, expected) in [
        ("git checkout .", "/p m ."),
        ("git checkout -- a 'b c' d\\ e \"f\"g", "/p m a,b c,d e,fg"),
        ("git checkout HEAD -- src", "/p sm src"),
        ("git checkout HEAD~1 src", "/p sm HEAD~1,src"),
        ("git checkout -f main", "/p sm :/"),
        ("git checkout -fb new", "/p sm :/"),
        ("git restore .", "/p m ."),
        ("git restore -SW --source HEAD a", "/p sm a"),
        ("git restore $(git diff --name-only)", "/p m :/"),
        ("git diff --name-only | xargs git checkout --", "/p m :/"),
        ("git reset -q --hard origin/main 2>&1 | tail", "/p sm :/"),
        ("git clean -fdx -e keep", "/p n ."),
        ("git stash", "/p sm :/"),
        ("git stash -u -m wip", "/p smn :/"),
        ("git stash push -m 'two words' a", "/p sm a"),
        ("git stash save wip", "/p sm :/"),
        ("git switch --discard-changes main", "/p sm :/"),
        ("cd sub && git checkout .", "/p/sub m ."),
        ("(cd sub; make); git checkout .", "/p m ."),
        ("cd ~/x\ngit checkout .", "/h/x m ."),
        ("cd \"$(git rev-parse --show-toplevel)\" && git checkout .", "/p m :/"),
        ("git -C /q -c a=b --no-pager reset --hard", "/q sm :/"),
        ("bash -lc 'cd sub && sh -c \"git clean -f\"'", "/p/sub n ."),
        ("A=1 env B=2 timeout 5 /usr/bin/git stash", "/p sm :/"),
        ("if ! make; then eval 'git stash'; fi", "/p sm :/"),
        ("echo \"$(git stash)\"", "/p sm :/"),
        ("git reset --hard && git clean -fd", "/p sm :/; /p n ."),
    ] {
        assert_eq!(read(line), expected, "{line}");
    }
}

#[test]
fn mentions_and_harmless_forms_pass() {
    for line in [
        "echo git reset --hard",
        "git commit -m 'undo git reset --hard; git stash'",
        "grep -r 'git checkout .' docs # git clean -f",
        "cat > notes.md <<'EOF'\ngit reset --hard\nEOF",
        "git checkout -b new main",
        "git checkout \"$BRANCH\"",
        "git checkout main --",
        "git switch -c fix",
        "git reset --soft HEAD~1",
        "git restore --staged .",
        "git clean -nd",
        "git clean -fX",
        "git stash list; git stash pop; git stash show -p",
        "git stash --help",
        "git log --grep stash",
    ] {
        assert_eq!(read(line), "", "{line}");
    }
}

#[test]
fn a_line_that_nests_without_end_is_survived() {
    assert_eq!(read(&format!("{}git stash{}", "( ".repeat(20_000), " )".repeat(20_000))), "");
}

#[test]
fn a_patch_names_its_files() {
    let patch = "apply_patch <<E\n*** Begin Patch\n*** Update File: a b\r\n*** Move to: c\n+*** Add File: no\n*** Delete File: /d\n*** End Patch\nE";
    assert_eq!(Vec::from_iter(patched_files(patch)), ["a b", "c", "/d"].map(Path::new));
}
