//! Edits a TOML file and keeps its comments, layout and line ends.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use base::files;
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// An empty document if there is no file.
pub fn read(path: &Path) -> Result<DocumentMut> {
    parse(path, &text(path)?)
}

/// Writes only if `change` changed something. True if it did.
pub fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<bool> {
    let old = text(path)?;
    let mut document = parse(path, &old)?;
    let unchanged = document.to_string();
    change(&mut document).with_context(|| format!("cannot change {}", path.display()))?;
    let new = document.to_string();
    if new == unchanged {
        return Ok(false);
    }
    files::replace(path, with_line_ends_of(&old, &new).as_bytes()).map(|()| true)
}

/// The library writes plain line feeds and no byte order mark. Lines that stayed get their own back.
fn with_line_ends_of(old: &str, new: &str) -> String {
    let (mark, old) = old
        .strip_prefix('\u{feff}')
        .map_or(("", old), |rest| ("\u{feff}", rest));
    let (whole, before, after): (Vec<_>, Vec<_>, Vec<_>) = (
        old.split_inclusive('\n').collect(),
        old.lines().collect(),
        new.lines().collect(),
    );
    let usual = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let mut ends = vec![usual; after.len()];
    for operation in similar::capture_diff_slices(similar::Algorithm::Myers, &before, &after) {
        if let (similar::DiffTag::Equal, from, to) = operation.as_tag_tuple() {
            from.zip(to)
                .filter(|(from, _)| whole[*from].ends_with('\n'))
                .for_each(|(from, to)| ends[to] = &whole[from][before[from].len()..]);
        }
    }
    if let Some(last) = ends
        .last_mut()
        .filter(|_| !old.is_empty() && !old.ends_with('\n'))
    {
        *last = "";
    }
    [mark]
        .into_iter()
        .chain(
            after
                .into_iter()
                .zip(ends)
                .flat_map(|(line, end)| [line, end]),
        )
        .collect()
}

/// The table at `keys`, created if it is missing.
pub fn table<'a>(root: &'a mut dyn TableLike, keys: &[&str]) -> Result<&'a mut dyn TableLike> {
    keys.iter().try_fold(root, |parent, key| {
        if !parent.contains_key(key) {
            let mut table = Table::new();
            table.set_implicit(true);
            parent.insert(key, Item::Table(table));
        }
        parent
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .with_context(|| format!("{key} is not a table"))
    })
}

pub fn get<'a>(document: &'a DocumentMut, keys: &[&str]) -> Option<&'a Item> {
    keys.iter()
        .try_fold(document.as_item(), |item, key| item.get(key))
}

/// Removes what is at `keys`, and the tables that this leaves empty.
pub fn remove(table: &mut dyn TableLike, keys: &[&str]) -> Option<Item> {
    let (key, rest) = keys.split_first()?;
    if rest.is_empty() {
        return table.remove(key);
    }
    let inner = table.get_mut(key)?.as_table_like_mut()?;
    let removed = remove(inner, rest)?;
    if inner.is_empty() {
        table.remove(key);
    }
    Some(removed)
}

fn text(path: &Path) -> Result<String> {
    Ok(files::found(fs_err::read_to_string(path))?.unwrap_or_default())
}

fn parse(path: &Path, text: &str) -> Result<DocumentMut> {
    // The parser's own message quotes the line, which may hold a key.
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = base::text::head(text, error.span().map_or(0, |span| span.start))
            .matches('\n')
            .count()
            + 1;
        anyhow!(
            "{} is not valid TOML at line {line}: {}",
            path.display(),
            error.message()
        )
    })
}
