//! Search by meaning. `MODEL_DIR` names a folder with the published files of the real model.

use std::fs;
use std::path::PathBuf;

use base::home::Entry;

use crate::mcp::Client;
use crate::support::*;

const QUESTION: &str = "why were users getting logged out";
const CAUSE: &str = "The session cookie had the wrong path, so the browser dropped it and people had to sign in again.";
/// Of those two texts, by the unquantised model in ONNX Runtime.
const REFERENCE_SIMILARITY: f64 = 0.597;

fn published() -> PathBuf {
    std::env::var_os("MODEL_DIR").expect("MODEL_DIR").into()
}

fn turn_on(lab: &Lab) -> String {
    lab.run(&["semantic", "on", "--from", published().to_str().unwrap()])
}

fn memory() -> Lab {
    let lab = Lab::new();
    lab.session()
        .turn("Look into ticket 4412", CAUSE)
        .turn(
            "Which port does the metrics exporter listen on?",
            "9464, set in the chart.",
        )
        .turn("缓存为什么失效", "因为键里少了版本号。");
    lab
}

fn wait_for_vectors(lab: &Lab) {
    eventually("all is embedded", || {
        !memory::semantic::embedding::is_due(&lab.home)
    });
}

fn stored_vectors(lab: &Lab) -> Vec<Vec<u8>> {
    let database = lab.database();
    let sql = "SELECT list FROM vectors UNION ALL SELECT list FROM rule_vectors";
    let mut statement = database.prepare(sql).unwrap();
    let rows = statement.query_map([], |row| row.get(0)).unwrap();
    rows.map(Result::unwrap)
        .filter(|list: &Vec<u8>| !list.is_empty())
        .collect()
}

/// Whether a file of ours holds one of the vectors, or its sketch.
fn is_on_disk(lab: &Lab, vectors: &[Vec<u8>]) -> bool {
    let sketch = |vector: &Vec<u8>| -> Vec<u8> {
        let signs = |eight: &[u8]| {
            eight.iter().fold(0, |bits, value| {
                bits << 1 | u8::from(value.cast_signed() > 0)
            })
        };
        vector.chunks(8).take(48).map(signs).collect()
    };
    let starts = vectors.iter().map(|vector| vector[..48].to_vec());
    let traces: Vec<_> = starts.chain(vectors.iter().map(sketch)).collect();
    let files = lab
        .home
        .store_files()
        .map(|path| fs::read(path).unwrap_or_default());
    files.iter().any(|bytes| {
        bytes
            .windows(48)
            .any(|part| traces.iter().any(|trace| trace == part))
    })
}

/// A stand-in for the model hub, which answers each request with the file of that name in a folder.
fn hub(folder: PathBuf) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let address = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let name = request.url().rsplit('/').next().unwrap();
            let _ = match fs::File::open(folder.join(name)) {
                Ok(file) => request.respond(tiny_http::Response::from_file(file)),
                Err(_) => request.respond(tiny_http::Response::empty(404)),
            };
        }
    });
    address
}

#[test]
fn it_is_off_until_it_is_asked_for() {
    let lab = memory();
    assert_has(&lab.run(&["install"]), &["hooks-codex semantic on"]);
    assert_has(&lab.run(&["semantic"]), &["is off"]);
    assert!(lab.found(&["search", QUESTION]).is_empty());
    assert_eq!(lab.session().ask(QUESTION), "");
    assert!(stored_vectors(&lab).is_empty());
    lab.run(&["semantic", "off"]);
}

#[test]
fn other_files_than_the_model_are_refused_and_leave_it_off() {
    let lab = Lab::new();
    let folder = lab.root.join("model");
    let from_folder = ["semantic", "on", "--from", folder.to_str().unwrap()];
    let download = || {
        let mut command = lab.cli(&["semantic", "on"]);
        let output = feed(command.env("HF_ENDPOINT", hub(folder.clone())), b"");
        assert!(!output.status.success());
        text(&output.stderr)
    };
    assert_has(
        &lab.refused(&from_folder),
        &["must hold model.safetensors and vocab.txt"],
    );
    assert_has(&download(), &["cannot download", "404", "--from DIR"]);
    write(
        &folder.join("vocab.txt"),
        "<html>Sign in to use this network</html>",
    );
    assert_has(&lab.refused(&from_folder), &["vocab.txt", "SHA-256"]);
    assert_has(&download(), &["vocab.txt", "SHA-256"]);
    assert_has(&lab.run(&["semantic"]), &["is off"]);
}

#[test]
#[ignore = "needs the model; see .ci/run"]
fn a_question_in_new_words_finds_its_answer_everywhere() {
    let lab = memory();
    let mut download = lab.cli(&["semantic", "on"]);
    let said = succeeded(feed(download.env("HF_ENDPOINT", hub(published())), b""));
    assert_has(&said, &["Embedded 6 frames"]);

    assert_eq!(lab.found(&["search", QUESTION]), [CAUSE]);
    assert_has(&lab.run(&["search", QUESTION]), &["by meaning"]);
    let mut client = Client::start(&mut lab.cli(&["mcp"]));
    let call = json!({"name": "search", "arguments": {"query": QUESTION}});
    assert_has(&client.request("tools/call", call).to_string(), &[CAUSE]);

    assert_has(&lab.session().ask(QUESTION), &[CAUSE]);
    assert_has(&lab.run(&["why"]), &["near in meaning"]);
    let similarity = lab.json(&["why"])[0]["notes"][0]["similarity"]
        .as_f64()
        .unwrap();
    assert!(
        (similarity - REFERENCE_SIMILARITY).abs() < 0.02,
        "{similarity}"
    );

    let mut going_on = lab.session();
    going_on.turn("Rename the billing module", "Renamed it.");
    assert_has(&going_on.ask(QUESTION), &[CAUSE]);
}

#[test]
#[ignore = "needs the model; see .ci/run"]
fn meaning_adds_nothing_to_requests_other_subjects_languages_or_projects() {
    let lab = memory();
    turn_on(&lab);
    for prompt in [
        "Stop users from getting logged out",
        "which fonts does the landing page use",
        "谁在管理我们的服务器？",
        "Warum werden die Benutzer abgemeldet?",
    ] {
        assert_eq!(lab.session().ask(prompt), "", "{prompt}");
    }
    assert!(lab.found(&["search", "zxqvbn"]).is_empty());
    assert!(
        lab.found(&["search", "--kind", "plan", QUESTION])
            .is_empty()
    );
    let other = lab.repository("acme/web", Some("https://example.com/acme/web.git"));
    lab.session_in(&other)
        .turn("Set up the build", "It uses Vite.");
    assert_eq!(lab.session_in(&other).ask(QUESTION), "");
}

#[test]
#[ignore = "needs the model; see .ci/run"]
fn new_turns_and_imports_are_embedded_unasked_and_the_nearest_part_is_quoted() {
    let lab = Lab::new();
    turn_on(&lab);
    let padding = "The invoice template has new margins and a smaller logo. ".repeat(12);
    lab.session().turn(
        "Go through the tickets",
        &format!("{padding}\n{}\n{CAUSE}", "x".repeat(290)),
    );
    let reply = "Photos are shrunk to thumbnails before the upload.";
    lab.history(3).exchange("Ticket 17", reply).flush().unwrap();
    lab.run(&["import"]);
    wait_for_vectors(&lab);
    let told = lab.session().ask(QUESTION);
    assert_has(&told, &[CAUSE]);
    assert_lacks(&told, &["invoice"]);
    assert_has(
        &lab.found(&["search", "where do pictures get resized"])[0],
        &["thumbnails"],
    );
}

#[test]
#[ignore = "needs the model; see .ci/run"]
fn a_rule_that_did_not_fit_comes_with_a_prompt_of_the_same_meaning() {
    let lab = Lab::new();
    lab.configure("brief_bytes = 500");
    lab.run(&["remember", "Ask me before you add a new dependency."]);
    for number in 0..8 {
        lab.run(&[
            "remember",
            &format!("Keep the colour of banner {number} as it is."),
        ]);
    }
    turn_on(&lab);
    let mut session = lab.session();
    assert_lacks(&session.start("startup"), &["dependency"]);
    assert_lacks(&session.ask("The checkout page is slow"), &["dependency"]);
    assert_has(
        &session.ask("Install lodash so we can debounce"),
        &["dependency"],
    );
}

#[test]
#[ignore = "needs the model; see .ci/run"]
fn forget_retention_and_off_leave_no_vector_and_a_rebuild_makes_them_again() {
    let lab = memory();
    lab.run(&["remember", "Never deploy on Fridays."]);
    let mut old = lab.history(90);
    old.start_turn()
        .prompt("Shrink photos before the upload")
        .flush()
        .unwrap();
    lab.run(&["import"]);
    turn_on(&lab);
    let lost_by = |change: &dyn Fn()| {
        let before = stored_vectors(&lab);
        assert!(is_on_disk(&lab, &before));
        change();
        wait_for_vectors(&lab);
        let after = stored_vectors(&lab);
        let lost: Vec<_> = before
            .into_iter()
            .filter(|vector| !after.contains(vector))
            .collect();
        assert!(!is_on_disk(&lab, &lost));
        lost.len()
    };
    assert_eq!(lost_by(&|| drop(lab.run(&["repair", "--rebuild"]))), 0);
    assert_eq!(
        lost_by(&|| drop(lab.run(&["forget", "--yes", "--matching", "cookie"]))),
        1
    );
    assert!(lab.found(&["search", QUESTION]).is_empty());
    assert_eq!(
        lost_by(&|| drop(lab.run(&["forget", "--yes", "--matching", "Fridays"]))),
        2
    );
    let expire = || {
        lab.configure("retention_days = 30");
        lab.run(&["log"]);
    };
    assert_eq!(lost_by(&expire), 1);
    assert_eq!(lost_by(&|| drop(lab.run(&["semantic", "off"]))), 5);
    assert!(!lab.home.path(Entry::Model).exists());
}

#[test]
#[ignore = "needs the model; see .ci/run"]
fn a_missing_or_damaged_model_costs_only_itself_and_is_named() {
    let lab = memory();
    turn_on(&lab);
    let path = lab.home.path(Entry::Model);
    let whole = fs::read(&path).unwrap();
    let mut scrambled = whole.clone();
    fastrand::Rng::with_seed(1).fill(&mut scrambled[20_000..]);
    for (bytes, verdict) in [
        (Some(&whole[..9_000]), "damaged"),
        (Some(&scrambled[..]), "damaged"),
        (None, "missing"),
    ] {
        fs::remove_file(&path).unwrap();
        bytes
            .into_iter()
            .for_each(|bytes| fs::write(&path, bytes).unwrap());
        assert_has(
            &lab.session()
                .ask("what port does the metrics exporter use?"),
            &["9464"],
        );
        assert_has(&lab.found(&["search", "the wrong cookie"])[0], &[CAUSE]);
        assert_has(
            &lab.refused(&["verify"]),
            &["FAIL  semantic", verdict, "semantic on"],
        );
    }
    turn_on(&lab);
    assert_has(&lab.found(&["search", QUESTION]).concat(), &[CAUSE]);
}

#[cfg(unix)]
#[test]
fn a_model_that_never_loads_is_not_waited_for() {
    let lab = memory();
    write(&lab.home.path(Entry::ModelDigest), "");
    let pipe = lab.home.path(Entry::Model);
    succeeded(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .output()
            .unwrap(),
    );
    write(&lab.home.config, "deadline_ms = 6000");
    assert_has(
        &lab.session()
            .ask("what port does the metrics exporter use?"),
        &["9464"],
    );
}
