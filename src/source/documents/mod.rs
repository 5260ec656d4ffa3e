//! Splitting JSON and YAML files into Kubernetes objects, without holding a whole file.
//! Only YAML from a pipe is held, so that an error can quote it.

mod collector;
mod json;
mod scalar;
mod syntax;
mod yaml;
mod yaml_input;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

pub use self::collector::{FromObject, ObjectText, Position};
use self::{
    collector::{Collector, ItemType, Summary},
    syntax::{ParseError, SyntaxError},
    yaml_input::YamlInput,
};

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", name(path))]
pub struct FileError {
    pub path: PathBuf,
    pub cause: Box<dyn std::error::Error + Send + Sync>,
}

/// What to call a path in a message.
pub fn name(path: &Path) -> String {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

/// The path itself or, for a folder, the JSON and YAML files below it in name order.
pub fn files_in(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let walk = walkdir::WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let mut files = Vec::new();
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let entry = entry.map_err(|error| FileError {
            path: path.into(),
            cause: error.into(),
        })?;
        if entry.file_type().is_file() && has_extension(entry.path(), &["json", "yaml", "yml"]) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Reads every object of a file, or of standard input for `-`, with lists flattened.
pub fn read<T: FromObject>(path: &Path) -> Result<Vec<(Position, T)>, FileError> {
    let mut objects = Collector::default();
    parse(path, &mut objects).map_err(|cause| FileError {
        path: path.into(),
        cause,
    })?;
    Ok(objects.0)
}

fn parse<T: FromObject>(
    path: &Path,
    objects: &mut Collector<T>,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let (bytes, can_reread): (Box<dyn Read>, _) = if path == "-" {
        (Box::new(io::stdin()), false)
    } else {
        (Box::new(File::open(path)?), path.is_file())
    };
    let mut input: Box<dyn BufRead> = Box::new(BufReader::new(decoded(bytes)));
    let reread = || match can_reread.then(|| text_of(path)) {
        Some(Ok(text)) => text,
        _ => String::new(),
    };

    // kubectl decides by the first character too.
    let starts_as_json = matches!(input.fill_buf()?.trim_ascii_start(), [b'{' | b'[', ..]);
    if starts_as_json && !has_extension(path, &["yaml", "yml"]) {
        json::read(input, objects).map_err(|error| SyntaxError::in_json(error, &reread()))?;
    } else if can_reread {
        yaml::read(YamlInput::new(input), objects)
            .map_err(|error| SyntaxError::in_yaml(error, &reread()))?;
    } else {
        let mut whole = Vec::new();
        input.read_to_end(&mut whole)?;
        let input: Box<dyn BufRead> = Box::new(&whole[..]);
        yaml::read(YamlInput::new(input), objects)
            .map_err(|error| SyntaxError::in_yaml(error, &String::from_utf8_lossy(&whole)))?;
    }
    Ok(())
}

fn decoded(bytes: impl Read) -> impl Read {
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    decoder.strip_bom(true).build(bytes)
}

/// A whole file, to tell what is wrong with it.
pub(super) fn text_of(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    decoded(File::open(path)?).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    extensions
        .iter()
        .any(|extension| found.eq_ignore_ascii_case(extension))
}
