//! The branch that a worktree is on.

use std::path::Path;

use super::file;

pub fn branch(git_dir: &Path) -> Option<String> {
    let head = file::text(&git_dir.join("HEAD"))?;
    let reference = match head.trim().strip_prefix("ref: ") {
        // A repository with reftables keeps this placeholder in HEAD.
        Some("refs/heads/.invalid") => head_in_reftables(git_dir).or_else(|| rebased(git_dir))?,
        Some(reference) => reference.to_owned(),
        None => rebased(git_dir)?,
    };
    Some(reference.trim().strip_prefix("refs/heads/")?.to_owned())
}

/// During a rebase HEAD is detached, but the work is still the branch's.
fn rebased(git_dir: &Path) -> Option<String> {
    let names = ["rebase-merge/head-name", "rebase-apply/head-name"];
    names
        .iter()
        .find_map(|name| file::text(&git_dir.join(name)))
}

/// The newest table that has HEAD decides.
fn head_in_reftables(git_dir: &Path) -> Option<String> {
    let folder = git_dir.join("reftable");
    let tables = file::text(&folder.join("tables.list"))?;
    tables
        .lines()
        .rev()
        .find_map(|name| head_in_table(&file::bytes(&folder.join(name))?))?
}

/// `Some(None)` for a detached HEAD. Records are sorted, so HEAD is among the first few.
/// The format is that of git's `Documentation/technical/reftable`.
fn head_in_table(table: &[u8]) -> Option<Option<String>> {
    let (header_bytes, id_bytes) = match table.strip_prefix(b"REFT")?.first()? {
        1 => (24, 20),
        _ if table.get(24..28)? == b"sha1" => (28, 20),
        _ => (28, 32),
    };
    let mut rest = table.get(header_bytes..)?.strip_prefix(b"r")?.get(3..)?;
    let mut name = Vec::new();
    while name.as_slice() < b"HEAD".as_slice() {
        name.truncate(varint(&mut rest)?);
        let length_and_kind = varint(&mut rest)?;
        name.extend(rest.split_off(..length_and_kind >> 3)?);
        let _update_index = varint(&mut rest)?;
        let is_symbolic = length_and_kind & 7 == 3;
        let value_bytes = if is_symbolic {
            varint(&mut rest)?
        } else {
            (length_and_kind & 7) * id_bytes
        };
        let value = rest.split_off(..value_bytes)?;
        if name == b"HEAD" {
            return Some(is_symbolic.then(|| String::from_utf8_lossy(value).into_owned()));
        }
    }
    None
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut byte = *bytes.split_off_first()?;
    let mut value = usize::from(byte & 0x7f);
    while byte & 0x80 != 0 {
        byte = *bytes.split_off_first()?;
        value = value.checked_add(1)?.checked_mul(0x80)? | usize::from(byte & 0x7f);
    }
    Some(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_table_that_is_cut_off_names_no_other_branch(name in "[a-z/]{1,40}", cut: prop::sample::Index) {
            let record = [&[0, 4 << 3 | 3][..], b"HEAD", &[0, name.len() as u8], name.as_bytes()].concat();
            let table = [&b"REFT\x01"[..], &[0; 19], b"r\0\0\0", &record].concat();
            prop_assert_eq!(head_in_table(&table), Some(Some(name)));
            prop_assert_eq!(head_in_table(&table[..cut.index(table.len())]), None);
        }
    }
}
