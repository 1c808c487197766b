//! Names from the code in a text. Unlike plain words, they rarely match by chance.

/// A paste can hold thousands.
const NAME_LIMIT: usize = 100;

/// The identifiers, file names and ticket numbers of a text.
pub fn all(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
    let words = words.map(|word| word.trim_matches(['.', '-', '_']));
    words
        .flat_map(parts)
        .filter(|part| is_name(part))
        .take(NAME_LIMIT)
}

/// Whether a text names a file of the project. `page.tsx` in another folder is another file.
pub fn names_file(text: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    text.match_indices(name)
        .any(|(at, _)| match text[..at].strip_suffix('/') {
            Some(before) => {
                let folder = path.rsplit('/').nth(1);
                folder.is_none_or(|folder| before.ends_with(folder))
            }
            None => !text[..at].ends_with(|c: char| c.is_alphanumeric() || "_-".contains(c)),
        })
}

/// A file name is one name, and `session.State` is two.
fn parts(word: &str) -> impl Iterator<Item = &str> {
    let is_file = is_file_name(word);
    word.split(move |c| c == '.' && !is_file)
}

fn is_file_name(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(stem, ending)| {
        stem.len() >= 3
            && (1..=5).contains(&ending.len())
            && ending.bytes().all(|byte| byte.is_ascii_lowercase())
    })
}

fn is_name(word: &str) -> bool {
    let has_hump = word
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_ticket = word.split_once('-').is_some_and(|(prefix, number)| {
        prefix.bytes().all(|byte| byte.is_ascii_uppercase()) && number.parse::<u32>().is_ok()
    });
    word.len() >= 5 && (has_hump || word.contains('_') || is_ticket || is_file_name(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_files_and_tickets_are_names_and_plain_words_are_not() {
        let text =
            "Fix db.openPool() in src/rate-limit.ts, e.g. for PAY-42. Keep max_age well-known.";
        assert_eq!(
            all(text).collect::<Vec<_>>(),
            ["openPool", "rate-limit.ts", "PAY-42", "max_age"]
        );
    }

    #[test]
    fn a_file_is_named_with_its_own_folder_or_with_none() {
        assert!(names_file("see blog/page.tsx", "app/blog/page.tsx"));
        assert!(names_file("see page.tsx", "app/blog/page.tsx"));
        assert!(!names_file(
            "see shop/page.tsx or homepage.tsx",
            "app/blog/page.tsx"
        ));
    }
}
