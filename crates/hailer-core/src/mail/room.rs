//! Which room a project gets, and which room a direct message lands in.

use std::path::Path;

use crate::RoomName;

/// Names for the room of the project at `root`, best first. The caller takes the first that is free.
pub fn project_names(root: &Path) -> impl Iterator<Item = RoomName> {
    let base = slug(root).unwrap_or_else(|| "project".to_owned());
    let with_parent = root.parent().and_then(slug).map(|parent| format!("{parent}-{base}"));
    let plain = [Some(base.clone()), with_parent].into_iter().flatten();
    plain.chain((2..).map(move |n| format!("{base}-{n}"))).filter_map(|name| name.parse().ok())
}

fn slug(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    let name = name.strip_suffix(".git").unwrap_or(&name);
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    Some(crate::text::prefix(&slug, 24).trim_end_matches('-').to_owned()).filter(|s| !s.is_empty())
}

/// The sender's project room if all recipients are in it, else another room that all share, else `general`.
pub fn for_direct(project: Option<&RoomName>, shared: &[RoomName]) -> RoomName {
    let general = RoomName::general();
    project
        .filter(|project| shared.contains(project))
        .or_else(|| shared.iter().find(|room| **room != general))
        .cloned()
        .unwrap_or(general)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn project_names_grow_only_as_needed() {
        let names = |root| crate::text::list(project_names(Path::new(root)).take(3));
        assert_eq!(names("/src/Acme/My App"), "my-app, acme-my-app, my-app-2");
        assert_eq!(names("/srv/shop.git"), "shop, srv-shop, shop-2");
        assert_eq!(names("/日本"), "project, project-2, project-3");
    }

    #[test]
    fn a_direct_message_prefers_the_project_then_a_topic_then_general() {
        let [shop, topic] = ["shop", "topic"].map(|name| name.parse::<RoomName>().unwrap());
        let general = RoomName::general();
        assert_eq!(for_direct(Some(&shop), &[general.clone(), topic.clone(), shop.clone()]), shop);
        assert_eq!(for_direct(Some(&shop), &[general.clone(), topic.clone()]), topic);
        assert_eq!(for_direct(Some(&shop), std::slice::from_ref(&general)), general);
    }
}
