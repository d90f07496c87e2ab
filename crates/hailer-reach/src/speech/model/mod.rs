//! The Whisper model: fetched by name from Hugging Face or read from a folder, and kept in whisper.cpp's format.

mod convert;
mod hub;
mod numbers;

use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use hailer_core::text::quoted;
use hailer_core::{Refusal, refusal};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const WEIGHTS: &str = "model.safetensors";
const MOST_JSON: u64 = 16 << 20;

/// Where whisper.cpp reads it. A ggml file is used where it lies.
fn place(model: &str, models: &Path) -> PathBuf {
    let path = Path::new(model);
    if !path.is_absolute() || path.join(WEIGHTS).is_file() {
        return models.join(format!("{}.bin", model.trim_matches('/').replace('/', "--")));
    }
    let files = std::fs::read_dir(path).into_iter().flatten().flatten();
    let names = files.filter_map(|entry| entry.file_name().into_string().ok());
    let ggml = names.filter(|name| name.starts_with("ggml") && name.ends_with(".bin")).min();
    ggml.map_or_else(|| path.to_owned(), |name| path.join(name))
}

pub fn find(model: &str, models: &Path) -> Result<PathBuf, Refusal> {
    Some(place(model, models)).filter(|path| path.is_file()).ok_or_else(|| {
        refusal!(NoModel, "the speech model {} is not here", quoted(model))
            .hint("the human fetches it with `hailer notify setup sip`")
    })
}

/// Makes the model ready, unless it is. A terminal is shown the progress.
pub fn fetch(model: &str, models: &Path) -> Result<PathBuf, Refusal> {
    if let Ok(path) = find(model, models) {
        return Ok(path);
    }
    let (path, folder) = (place(model, models), Path::new(model));
    let open = |file: &str| -> io::Result<(Box<dyn Read>, Option<u64>)> {
        let opened = if folder.is_absolute() {
            File::open(folder.join(file)).and_then(|file| {
                let size = file.metadata()?.len();
                Ok((Box::new(file) as Box<dyn Read>, Some(size)))
            })
        } else {
            hub::open(model, file)
        };
        opened.map_err(|error| io::Error::other(format!("{file}: {error}")))
    };
    let json = |file: &str| -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        open(file)?.0.take(MOST_JSON).read_to_end(&mut bytes).map(|_| bytes)
    };
    let draft = path.with_extension("part");
    let make = || {
        let (shape, vocabulary) = (json("config.json")?, json("vocab.json")?);
        let (weights, size) = open(WEIGHTS)?;
        let bar = progress(model, size);
        std::fs::create_dir_all(models)?;
        let mut out = BufWriter::new(File::create(&draft)?);
        convert::convert(&shape, &vocabulary, &mut bar.wrap_read(weights), &mut out)?;
        out.into_inner()?.sync_all()?;
        std::fs::rename(&draft, &path)
    };
    make().map(|()| path.clone()).map_err(|error| {
        // There is none if the fault came early.
        std::fs::remove_file(&draft).ok();
        refusal!(NoModel, "the speech model {} cannot be had: {error}", quoted(model)).hint(
            "give --model a name such as openai/whisper-base, a folder with config.json, \
             vocab.json and model.safetensors, or a ggml file",
        )
    })
}

fn progress(model: &str, size: Option<u64>) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    size.map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(model.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
