//! Embeds every file in the games' folders, so that a new game or level needs no code here.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn collect(folder: &Path, name: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, part) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if part.starts_with('.') || name.is_empty() && ["src", "target"].contains(&part.as_str()) {
            continue;
        }
        if path.is_dir() {
            collect(&path, &format!("{name}{part}/"), files)?;
        } else if !name.is_empty() {
            files.push((format!("{name}{part}"), path));
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut files, mut table) = (Vec::new(), String::new());
    collect(&env::current_dir()?, "", &mut files)?;
    files.sort();
    // A web page fetches the pools that it needs.
    if env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        files.retain(|(name, _)| !name.ends_with(".pool"));
    }
    for (name, path) in files {
        writeln!(table, "({name:?}, include_bytes!({path:?})),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), format!("&[{table}]"))?)
}
