//! What holds for every page of the manual.

use std::path::{Path, PathBuf};

use clap::CommandFactory;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn page(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

/// The pages that are not generated.
fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|it| it.unwrap().path());
    let is_written = |it: &PathBuf| {
        it.extension().is_some_and(|end| end == "md")
            && !it.ends_with("cli.md")
            && !it.ends_with("config.md")
    };
    docs.filter(is_written).chain([repository().join("README.md")]).collect()
}

#[test]
fn it_has_under_20_000_words() {
    let words: usize = pages().iter().map(|path| page(path).split_whitespace().count()).sum();
    assert!(words < 20_000, "{words}");
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|&c| c.is_alphanumeric() || " -".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let others =
        ["CHANGELOG.md", "CONTRIBUTING.md", "docs/config.md"].map(|it| repository().join(it));
    for path in pages().into_iter().chain(others) {
        let text = page(&path);
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|it| it.split(')').next())
            .filter(|it| !it.contains("://"))
        {
            let (file, place) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_place =
                || page(&target).lines().any(|line| line.starts_with('#') && anchor(line) == place);
            assert!(
                target.exists() && (place.is_empty() || has_place()),
                "{}: {link}",
                path.display()
            );
        }
    }
}

#[test]
fn every_command_that_it_shows_has_the_options_that_it_is_given() {
    let mut cli = hailer::cli::Cli::command();
    cli.build();
    for path in pages() {
        let text = page(&path);
        let pieces = text.split(['`', '\n']).map(|it| it.trim_start_matches(['$', ' ']));
        let in_code =
            |line: &&str| text.contains(&format!("`hailer {line}`")) || line.contains(" --");
        for line in pieces.filter_map(|it| it.strip_prefix("hailer ")).filter(in_code) {
            let mut command = &cli;
            for word in shlex::split(line)
                .unwrap_or_default()
                .iter()
                .take_while(|it| *it != "--" && *it != "#")
            {
                match word.strip_prefix("--").filter(|it| !it.contains(' ')) {
                    Some(long) => {
                        let is_known =
                            command.get_arguments().any(|it| it.get_long() == Some(long));
                        assert!(is_known, "{}: hailer {line}", path.display());
                    }
                    None => command = command.find_subcommand(word).unwrap_or(command),
                }
            }
            assert!(
                command.get_name() != "hailer" || line.starts_with("--"),
                "{}: hailer {line}",
                path.display()
            );
        }
    }
}
