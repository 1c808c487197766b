//! Writes `hot-code.ld`, the list of the code that the hooks and their child run. Valgrind says
//! which addresses are run, and the linker's maps in `LINK_MAPS` say what lies there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use capture::project::Project;
use capture::request::{self, Question, Request};
use codex::event::Event;
use regex_lite::Regex;
use serde_json::json;

use crate::corpus::{self, Corpus};
use crate::measure::{self, time};
use crate::site::{Site, write_history};

const ROUNDS: usize = 12;

/// The addresses that were run, by executable.
type Trace = BTreeMap<PathBuf, BTreeSet<u64>>;

pub fn run() -> Result<()> {
    let maps = PathBuf::from(std::env::var("LINK_MAPS").context("LINK_MAPS must name a folder")?);
    let mut sections = BTreeMap::<String, BTreeSet<String>>::new();
    for (program, addresses) in play()? {
        let map = fs::read_to_string(maps.join(program.file_name().context("no name")?))?;
        for (file, section) in sections_at(&map, &addresses)? {
            sections.entry(file).or_default().insert(section);
        }
    }
    let mut script = String::from(
        "/* Generated: see \"Code layout\" in docs/performance.md. */\nSECTIONS { .text.hot : {\n",
    );
    for (file, sections) in sections {
        script += &format!("{file}(\n{}\n)\n", Vec::from_iter(sections).join("\n"));
    }
    script += "} } INSERT BEFORE .text;\n";
    Ok(fs::write(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("hot-code.ld"),
        script,
    )?)
}

fn play() -> Result<Trace> {
    let site = Site::new(1)?;
    let past = write_history(&site, 5_000)?;
    site.cli(&["import"])?;
    let (mut corpus, mut trace) = (Corpus::new(2), Trace::new());
    for round in 0..ROUNDS {
        let (_, topic, earlier_reply) = &past[round];
        let (question, reply, error) = (
            corpus.follow_up(earlier_reply),
            corpus.reply(topic),
            corpus::error(topic),
        );
        let mut thread = site.thread(past.len() + round, None);
        thread.start_turn().prompt(&question);
        let failed = thread.run("cargo test", 101, &error);
        thread
            .command("cargo update", 0, "")
            .command("cargo test", 0, "");
        thread.reply(&reply).end_turn(&reply);
        for (event, fields) in [
            (Event::SessionStart, json!({"source": "startup"})),
            (Event::UserPromptSubmit, json!({"prompt": question})),
            (Event::Stop, json!({"last_assistant_message": reply})),
            (Event::PreCompact, json!({"trigger": "auto"})),
            (Event::PostToolUse, failed),
        ] {
            follow(
                &site,
                &mut trace,
                &event.program_in(&site.bin),
                &[],
                &thread.event(event, fields)?,
            )?;
        }
        // A hook kills its child after the answer, so the child is followed by itself.
        let signature = capture::tool::errors::signature(error.trim()).context("no signature")?;
        let request = format!("{} {earlier_reply}", corpus.prompt(topic));
        for question in [
            Question::Brief("startup".into()),
            Question::Prompt(question),
            Question::Prompt(request),
            Question::Error(signature),
        ] {
            let request = Request {
                project: Project::of(&site.projects[0]),
                folder: None,
                session: Some(format!("child {round}")),
                transcript: Some(thread.rollout.clone()),
                reverts: Vec::new(),
                is_captured: true,
                questions: vec![question],
                wait_ms: 150,
            };
            let program = site.bin.join("hooks-codex");
            follow(
                &site,
                &mut trace,
                &program,
                &[request::VERB],
                &serde_json::to_string(&request)?,
            )?;
        }
    }
    Ok(trace)
}

fn follow(
    site: &Site,
    trace: &mut Trace,
    program: &Path,
    arguments: &[&str],
    stdin: &str,
) -> Result<()> {
    let report = site.path("callgrind");
    let output = format!("--callgrind-out-file={}", report.display());
    let options = [
        "--tool=callgrind",
        "--dump-instr=yes",
        "--compress-pos=no",
        &output,
    ];
    let mut valgrind = site.command("valgrind".as_ref(), &options);
    time(valgrind.arg(program).args(arguments), stdin).context("this needs Valgrind")?;
    measure::detached();
    let address =
        |line: &str| u64::from_str_radix(line.strip_prefix("0x")?.split(' ').next()?, 16).ok();
    let addresses = trace.entry(program.to_owned()).or_default();
    addresses.extend(fs::read_to_string(report)?.lines().filter_map(address));
    Ok(())
}

/// The archive and section of each stretch of code in LLD's map that holds one of the addresses.
/// What differs between builds becomes a wildcard: hashes, and the processor that libc's code is for.
fn sections_at(map: &str, addresses: &BTreeSet<u64>) -> Result<Vec<(String, String)>> {
    let entry = Regex::new(r"^ *(\w+) +\w+ +(\w+) +\d+ +.*/(lib\w+)[^/]*\((.*)\):\((\.text.*)\)$")?;
    let hashes = Regex::new(r"(17h)[0-9a-f]{16}E.*|(Cs)[0-9A-Za-z]+_")?;
    let processor = Regex::new(r"-(avx|sse|evex).*")?;
    let mut found = Vec::new();
    for parts in map.lines().filter_map(|line| entry.captures(line)) {
        let start = u64::from_str_radix(&parts[1], 16)?;
        let end = start + u64::from_str_radix(&parts[2], 16)?;
        if addresses.range(start..end).next().is_none() {
            continue;
        }
        found.push(match &parts[3] {
            "libc" | "libm" => (
                format!("*/{}*.a:{}", &parts[3], processor.replace(&parts[4], "-*")),
                ".text*".to_owned(),
            ),
            archive => (
                format!("*/{archive}[-.]*:*"),
                hashes.replace_all(&parts[5], "$1$2*").into_owned(),
            ),
        });
    }
    Ok(found)
}
