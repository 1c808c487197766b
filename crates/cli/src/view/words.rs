//! The page's words, grouped by the stems that `search` gives them. With these, the page's script
//! matches the other forms of a word, and need only know some common endings.

use std::collections::BTreeMap;

use foldhash::HashSet;
use memory::language::terms;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Words(HashSet<String>);

impl Words {
    pub fn add(&mut self, text: &str) {
        terms::each(text, |_, word| {
            if word.bytes().all(|byte| byte.is_ascii_lowercase()) && !self.0.contains(word) {
                self.0.insert(word.to_owned());
            }
        });
    }

    pub fn into_json(self) -> Value {
        let mut forms = BTreeMap::<String, Vec<String>>::new();
        for word in self.0 {
            if let Some(stem) = terms::stem(&word) {
                forms.entry(stem).or_default().push(word);
            }
        }
        for word in terms::irregular_words() {
            let group = terms::stem(word).and_then(|stem| forms.get_mut(&stem));
            group
                .into_iter()
                .for_each(|group| group.push(word.to_owned()));
        }
        for group in forms.values_mut() {
            group.sort_unstable();
            group.dedup();
        }
        json!({"forms": forms, "stop": terms::stop_words().collect::<Vec<_>>()})
    }
}
