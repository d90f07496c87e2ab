//! The transcripts of phone calls, one file of JSON lines each.
//!
//! A call's process and the agent that leads it both append to the file, and that is all that passes between
//! them. It lies outside `mail/`, so that no sandboxed command can ring the phone or speak for the human.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hailer_core::human::call::{Ending, Entry, Event, Opening, Transcript};
use hailer_core::{Refusal, Timestamp, refusal};

use super::lock::Lock;
use super::{Home, fault, make_one_folder, private};
use crate::environment::For;

pub struct CallFile {
    pub number: i64,
    pub transcript: Transcript,
    path: PathBuf,
    file: File,
    /// How far it has been read.
    place: u64,
}

fn line(event: Event, at: Timestamp) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(&Entry { at, event })?;
    line.push(b'\n');
    Ok(line)
}

/// The whole lines from `place` on, which is moved past them.
fn read_entries(mut file: &File, place: &mut u64) -> io::Result<Vec<Entry>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(*place))?;
    file.read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    *place += bytes.len() as u64;
    Ok(bytes.split(|&it| it == b'\n').filter_map(|it| serde_json::from_slice(it).ok()).collect())
}

impl Home {
    pub fn calls_dir(&self) -> Result<PathBuf, Refusal> {
        let folder = self.root.join("calls");
        make_one_folder(&folder).map_err(|error| fault("create", &folder, &error))?;
        Ok(folder)
    }

    pub fn models_dir(&self) -> PathBuf {
        self.root.join("models")
    }

    fn call_path(&self, number: i64) -> PathBuf {
        self.root.join(format!("calls/{number}.jsonl"))
    }

    /// The lock that spans the decision to place a call and its opening.
    pub fn lock_calls(&self, wait: Duration) -> Result<Option<Lock>, Refusal> {
        Lock::take(&self.calls_dir()?.join("lock"), wait)
    }

    /// Each file of a call, with the call's number.
    fn call_files(&self) -> impl Iterator<Item = (i64, PathBuf)> {
        let entries = std::fs::read_dir(self.root.join("calls")).into_iter().flatten().flatten();
        entries.filter_map(|it| {
            Some((it.file_name().to_str()?.split_once('.')?.0.parse().ok()?, it.path()))
        })
    }

    /// Oldest first.
    pub fn call_numbers(&self) -> Vec<i64> {
        let mut numbers: Vec<_> = self.call_files().map(|(number, _)| number).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    /// `None` if there is no such call, or its opening is damaged.
    pub fn call(&self, number: i64) -> Result<Option<CallFile>, Refusal> {
        let (path, mut place) = (self.call_path(number), 0);
        let failed = |error: io::Error| fault("open", &path, &error);
        let file = match private().read(true).append(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(failed)?,
        };
        let mut entries = read_entries(&file, &mut place).map_err(failed)?.into_iter();
        let Some(Entry { at: opened_at, event: Event::Opened(opening) }) = entries.next() else {
            return Ok(None);
        };
        let transcript = Transcript { opened_at, opening, entries: entries.collect() };
        let mut call = CallFile { number, transcript, path, file, place };
        call.refresh()?;
        Ok(Some(call))
    }

    /// Opens the transcript. The call counts as going on for as long as the returned file is open.
    pub fn create_call(
        &self,
        number: i64,
        opening: Opening,
        now: Timestamp,
    ) -> Result<File, Refusal> {
        let path = self.call_path(number);
        let open = || {
            let mut file = private().append(true).create_new(true).open(&path)?;
            file.lock()?;
            file.write_all(&line(Event::Opened(opening), now)?).map(|()| file)
        };
        open().map_err(|error| fault("write", &path, &error))
    }

    /// Opens the transcript and starts the process that makes the call.
    ///
    /// The process has the locked file as its stdin, so the lock is held from the first moment to its death.
    pub fn open_call(&self, number: i64, opening: Opening, now: Timestamp) -> Result<(), Refusal> {
        let file = self.create_call(number, opening, now)?;
        let started = For::Daemon(self)
            .hailer(self)
            .and_then(|mut it| it.args(["call", "run", &number.to_string()]).stdin(file).spawn());
        let mut child =
            started.map_err(|why| refusal!(CallFailed, "the call did not start: {why}"))?;
        // The daemon and the MCP server outlive it. Without the thread it only stays a zombie.
        std::thread::Builder::new().spawn(move || child.wait()).ok();
        Ok(())
    }

    /// Removes a call's transcript and the sounds that were kept of it.
    pub fn forget_call(&self, number: i64) -> Result<(), Refusal> {
        self.call_files().filter(|(of, _)| *of == number).try_for_each(|(_, path)| {
            std::fs::remove_file(&path).map_err(|error| fault("remove", &path, &error))
        })
    }
}

impl CallFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False once it has been removed, as with the whole home.
    pub fn is_in_place(&self) -> bool {
        self.file.metadata().is_ok_and(|it| it.nlink() > 0)
    }

    fn read(&mut self) -> Result<(), Refusal> {
        let entries = read_entries(&self.file, &mut self.place);
        self.transcript.entries.extend(entries.map_err(|error| fault("read", &self.path, &error))?);
        Ok(())
    }

    /// Takes in what others have added. A call whose process has died is ended.
    pub fn refresh(&mut self) -> Result<(), Refusal> {
        let has_died = self.file.try_lock_shared().is_ok() && self.file.unlock().is_ok();
        self.read()?;
        if has_died && self.transcript.ending().is_none() {
            let cause = Some("its process has died".to_owned());
            self.add(Event::Ended { ending: Ending::Dropped, cause }, Timestamp::now())?;
        }
        Ok(())
    }

    pub fn add(&mut self, event: Event, at: Timestamp) -> Result<(), Refusal> {
        // A full disk may have left half a line, which must not swallow this one.
        self.read()?;
        let is_torn = self.file.metadata().is_ok_and(|it| it.len() > self.place);
        let start: &[u8] = if is_torn { b"\n" } else { b"" };
        let written =
            line(event, at).and_then(|line| self.file.write_all(&[start, &line].concat()));
        written.map_err(|error| fault("write", &self.path, &error))?;
        self.read()
    }
}
