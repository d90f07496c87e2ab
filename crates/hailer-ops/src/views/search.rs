//! A search, page by page, with each hit's place in its room.

use std::ops::Range;

use hailer_core::{RoomName, refusal};
use hailer_store::Query;

use super::messages::{Entry, entry};
use crate::agents::rooms;
use crate::{Hailer, Result};

pub const LONGEST_QUERY: usize = 200;

/// What a search looks for: words, and the phrases that stood in quotes.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Terms(Vec<String>);

#[derive(Debug, Default)]
pub struct Hits {
    pub terms: Terms,
    /// Newest first.
    pub hits: Vec<Hit>,
    /// On all pages.
    pub total: usize,
}

#[derive(Debug)]
pub struct Hit {
    pub entry: Entry,
    /// Where a stretch of its room ends that has it in the middle, unless that is the latest.
    pub before: Option<i64>,
}

impl Terms {
    fn of(query: &str) -> Self {
        let query = query.replace(char::is_control, " ");
        // A phone's keyboard types curly quotes.
        let parts = query.split(['"', '“', '”']).zip([false, true].into_iter().cycle());
        let terms = parts.flat_map(|(part, is_quoted)| match is_quoted {
            true => vec![part.trim()],
            false => part.split_whitespace().collect(),
        });
        Self(terms.filter(|term| !term.is_empty()).map(str::to_owned).collect())
    }

    /// Where they occur in the text, in order and without overlap.
    pub fn places<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut end = 0;
        text.char_indices().filter_map(move |(start, _)| {
            let lengths = self.0.iter().filter_map(|term| leading(&text[start..], term));
            let length = lengths.max().filter(|_| start >= end)?;
            end = start + length;
            Some(start..end)
        })
    }
}

/// The length of the term at the start of the text, whatever its case.
fn leading(text: &str, term: &str) -> Option<usize> {
    let mut found = text.chars();
    let is_there = term.chars().all(|wanted| {
        found.next().is_some_and(|it| it == wanted || it.to_lowercase().eq(wanted.to_lowercase()))
    });
    is_there.then(|| text.len() - found.as_str().len())
}

impl Hailer {
    /// `page` counts from 0, and holds `web.messages` hits.
    pub fn hits(&mut self, query: &str, room: Option<&RoomName>, page: usize) -> Result<Hits> {
        if query.chars().count() > LONGEST_QUERY {
            return Err(refusal!(BadPattern, "a search takes up to {LONGEST_QUERY} characters")
                .hint("give a few words; messages that hold all of them are found"));
        }
        let (terms, most) = (Terms::of(query), self.config.web_messages);
        let words: Vec<_> = terms.0.iter().map(String::as_str).collect();
        if words.is_empty() {
            return Ok(Hits::default());
        }
        let room = room.map(|name| rooms::existing(&self.store.read()?, name)).transpose()?;
        let query = Query { words: &words, room: room.map(|room| room.id) };
        let (found, total) =
            self.store.search_page(query, page.saturating_mul(most as usize), most as usize)?;
        let tx = self.store.read()?;
        let hits = found.into_iter().map(|message| {
            let before =
                tx.nth_after(rooms::existing(&tx, &message.room)?.id, message.seq, most / 2)?;
            Ok(Hit { entry: entry(&tx, &self.home, message)?, before })
        });
        Ok(Hits { hits: hits.collect::<Result<_>>()?, terms, total })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_keep_words_together_and_each_place_is_found_once() {
        let terms = Terms::of("é “Disk full” disk \"\" \"open");
        assert_eq!(terms.0, ["é", "Disk full", "disk", "open"]);
        let text = "É: DISK FULL, full disk";
        let found: Vec<_> = terms.places(text).map(|place| &text[place]).collect();
        assert_eq!(found, ["É", "DISK FULL", "disk"]);
    }
}
