//! Splits text into the terms that are indexed and searched. The stored index depends on this
//! file: a change to what it yields needs a migration that rebuilds the index.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const STOP_WORDS: &str = "a about above after again against all also am an and any are aren as at be because been before being \
    below between both but by can could couldn d did didn do does doesn doing don dont down during each few for from further had \
    hadn has hasn have haven having he her here hers herself him himself his how i if in into is isn it its itself just let ll m \
    many me more most much my myself no nor not now of off ok okay on once only or other our ours ourselves out over own please re \
    s same she should shouldn so some such t than thank thanks that the their theirs them themselves then there these they this \
    those through to too under until up us ve very was wasn we were weren what when where which while who whom why will with would \
    wouldn yes you your yours yourself";
/// Forms that a stemmer cannot bring together.
const IRREGULAR: &str = "added:add adding:add began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build came:come \
    caught:catch chose:choose chosen:choose drew:draw drawn:draw drove:drive driven:drive ate:eat eaten:eat fell:fall felt:feel \
    flew:fly flown:fly forgot:forget forgotten:forget found:find froze:freeze frozen:freeze gave:give given:give went:go gone:go \
    got:get gotten:get grew:grow grown:grow held:hold hid:hide hidden:hide hung:hang kept:keep knew:know known:know led:lead \
    lost:lose made:make meant:mean met:meet paid:pay ran:run said:say saw:see seen:see sent:send shown:show sold:sell spent:spend \
    spoke:speak spoken:speak taught:teach thought:think threw:throw thrown:throw told:tell took:take taken:take \
    understood:understand won:win wrote:write written:write children:child indices:index decision:decide \
    failure:fail verification:verify removal:remove recovery:recover expiry:expire expiration:expire analysis:analyze \
    analyse:analyze stuck:stick slept:sleep overwrote:overwrite overwritten:overwrite rewrote:rewrite rewritten:rewrite \
    rebuilt:rebuild reran:rerun";
/// Short names, spellings and other words for one thing.
const SAME: &str = "postgresql:postgres pg:postgres mongodb:mongo k8s:kubernetes db:database authentication:auth \
    configuration:config cfg:config conf:config env:environment repository:repo repositories:repo dep:dependency \
    doc:documentation dir:directory folder:directory prod:production dev:development js:javascript ts:typescript py:python \
    nodejs:node msg:message arg:argument param:parameter var:variable func:function fn:function lib:library \
    pkg:package perf:performance req:request err:error app:application util:utility img:image tmp:temporary temp:temporary \
    init:initialize sync:synchronize async:asynchronous regexp:regex creds:credential cert:certificate spec:specification \
    admin:administrator info:information max:maximum min:minimum btn:button txn:transaction conn:connection tz:timezone \
    ram:memory mem:memory mail:email signin:login logon:login signout:logout dedupe:deduplicate \
    dedup:deduplicate colour:color behaviour:behavior favourite:favorite licence:license catalogue:catalog centre:center";
/// Longer runs are encoded data, not words.
const WORD_BYTES: usize = 64;

/// Calls `visit` with the place and lower-case form of each word: the parts of an identifier and
/// its whole, and each pair of characters in scripts that have no spaces.
pub fn each(text: &str, mut visit: impl FnMut(Range<usize>, &str)) {
    let mut folded = String::new();
    let mut start = 0;
    let mut class = Class::Gap;
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let next = Class::of(c, class);
        if next != class {
            match class {
                Class::Word if at - start <= WORD_BYTES => {
                    identifier(text, start..at, &mut folded, &mut visit)
                }
                Class::Unspaced => pairs(text, start..at, &mut visit),
                _ => {}
            }
            (start, class) = (at, next);
        }
    }
}

/// What a word is indexed under, or `None` for a stop word.
pub fn stem(word: &str) -> Option<String> {
    static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    let stem = |word: &str| Stemmer::create(Algorithm::English).stem(word).into_owned();
    let american = || {
        let (root, ending) = word.rsplit_once("is").filter(|(root, _)| root.len() >= 5)?;
        ["e", "es", "ed", "er", "ers", "ing", "ation", "ations"]
            .contains(&ending)
            .then(|| stem(&format!("{root}iz{ending}")))
    };
    (!STOP.contains(word)).then(|| {
        base_form(word)
            .map(stem)
            .or_else(american)
            .unwrap_or_else(|| stem(word))
    })
}

/// Whether a word's stem may start with other letters than the word.
pub fn is_irregular(word: &str) -> bool {
    base_form(word).is_some()
}

fn base_form(word: &str) -> Option<&'static str> {
    static FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        IRREGULAR
            .split(' ')
            .chain(SAME.split(' '))
            .filter_map(|pair| pair.split_once(':'))
            .collect()
    });
    FORMS
        .get(word)
        .or_else(|| FORMS.get(word.strip_suffix('s')?))
        .copied()
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Word,
    Unspaced,
}

impl Class {
    fn of(c: char, previous: Self) -> Self {
        match c {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => Self::Word,
            '\0'..='\x7f' => Self::Gap,
            _ if is_combining_mark(c) => previous,
            _ if !c.is_alphanumeric() => Self::Gap,
            // Thai and Lao, kana, Han, Hangul.
            '\u{e00}'..='\u{eff}'
            | '\u{3005}'..='\u{9fff}'
            | '\u{ac00}'..='\u{faff}'
            | '\u{ff66}'..='\u{ff9f}'
            | '\u{20000}'.. => Self::Unspaced,
            _ => Self::Word,
        }
    }
}

fn identifier(
    text: &str,
    range: Range<usize>,
    folded: &mut String,
    visit: &mut impl FnMut(Range<usize>, &str),
) {
    let word = &text[range.clone()];
    let bytes = word.as_bytes();
    if bytes.iter().all(u8::is_ascii_lowercase) {
        return visit(range, word);
    }
    let (mut start, mut parts) = (0, 0);
    for at in 1..bytes.len() {
        let hump = bytes[at].is_ascii_uppercase()
            && (bytes[at - 1].is_ascii_lowercase()
                || bytes
                    .get(at + 1..at + 3)
                    .is_some_and(|next| next.iter().all(u8::is_ascii_lowercase)));
        if (hump || bytes[at] == b'_') && !word[start..at].trim_matches('_').is_empty() {
            visit(
                range.start + start..range.start + at,
                fold(&word[start..at], folded),
            );
            (start, parts) = (at, parts + 1);
        }
    }
    if parts > 0 && !word[start..].trim_matches('_').is_empty() {
        visit(range.start + start..range.end, fold(&word[start..], folded));
    }
    // People leave out the number of "oauth2" and "XChaCha20".
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
    if (3..word.len()).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphabetic())
    {
        visit(range.start..range.start + name.len(), fold(name, folded));
    }
    if !fold(word, folded).is_empty() {
        visit(range, folded);
    }
}

/// Lower case, without accents and underscores.
fn fold<'a>(word: &str, folded: &'a mut String) -> &'a str {
    folded.clear();
    if word.is_ascii() {
        folded.extend(
            word.chars()
                .filter(|c| *c != '_')
                .map(|c| c.to_ascii_lowercase()),
        );
    } else {
        folded.extend(
            word.nfkd()
                .filter(|c| !matches!(c, '_' | '\u{300}'..='\u{36f}'))
                .flat_map(char::to_lowercase),
        );
    }
    folded
}

fn pairs(text: &str, range: Range<usize>, visit: &mut impl FnMut(Range<usize>, &str)) {
    let is_start =
        |(_, c): &(usize, char)| !is_combining_mark(*c) && !matches!(c, '\u{ff9e}' | '\u{ff9f}');
    let starts = text[range.clone()]
        .char_indices()
        .filter(is_start)
        .map(|(at, _)| range.start + at);
    let bounds: Vec<_> = starts.chain([range.end]).collect();
    for window in bounds.windows(bounds.len().clamp(2, 3)) {
        let pair = window[0]..window[window.len() - 1];
        visit(pair.clone(), &text[pair].nfkc().collect::<String>());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stems(text: &str) -> String {
        let mut stems = Vec::new();
        each(text, |_, word| stems.extend(stem(word)));
        stems.join(" ")
    }

    #[test]
    fn identifiers_yield_their_parts_and_their_whole() {
        assert_eq!(stems("parseHTTPHeader"), "pars http header parsehttphead");
        assert_eq!(
            stems("src/parse_http_header.rs"),
            "src pars http header parsehttphead rs"
        );
        assert_eq!(stems("the URLs were built"), "url build");
    }

    #[test]
    fn accents_fold_and_unspaced_scripts_yield_pairs() {
        assert_eq!(stems("Café cafe\u{301}"), "cafe cafe");
        assert_eq!(stems("用Redis缓存层"), "用 redi 缓存 存层");
    }
}
