//! The user's own programs on lifecycle events.

use crate::support::*;

fn extension(name: &str, events: &[&str], script: &str) -> String {
    format!(
        "[[extension]]\nname = \"{name}\"\nevents = {}\ncommand = {}\n",
        json!(events),
        json!(["sh", "-c", script])
    )
}

/// What an extension that runs `cat >> heard` has received, once that is `count` messages.
fn heard(lab: &Lab, count: usize) -> Vec<Value> {
    let lines = || std::fs::read_to_string(lab.home.data.join("heard")).unwrap_or_default();
    eventually("the observer has heard it all", || {
        lines().matches('\n').count() >= count
    });
    lines()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

const OBSERVED: [&str; 6] = [
    "llm_input",
    "llm_output",
    "after_tool_call",
    "before_compaction",
    "after_compaction",
    "agent_end",
];

#[test]
fn observers_hear_live_events_once_in_order_and_a_broken_one_harms_no_other() {
    let lab = Lab::new();
    lab.configure(
        &(extension("broken", &OBSERVED, "exit 3")
            + &extension("listener", &OBSERVED, "cat >> heard")),
    );
    lab.history(3)
        .exchange("Imported", "History.")
        .flush()
        .unwrap();
    lab.run(&["import"]);
    let mut session = lab.session();
    session
        .thread
        .exchange("From before the hooks", "Resumed now.");
    session.ask("Use TOKEN=zq9leak7x");
    session
        .thread
        .reply("Looking.")
        .command("ls", 0, "src")
        .edit("a.rs");
    session.fire(Event::PreCompact, json!({"trigger": "manual"}));
    lab.settle();
    let compacted =
        json!({"timestamp": jiff::Timestamp::now(), "type": "compacted", "payload": {}});
    base::files::append(&session.thread.rollout, format!("{compacted}\n").as_bytes()).unwrap();
    session.answer("Done.").ask("Again");
    session.thread.interrupt();
    session.turn("Last", "Over.");

    let heard = heard(&lab, 12);
    let line = |message: &Value| {
        ["event", "text", "tool", "trigger", "outcome"]
            .iter()
            .filter_map(|key| message[key].as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let expected = "llm_input Use TOKEN=[redacted]|after_tool_call shell|after_tool_call apply_patch|before_compaction manual|\
        after_compaction manual|llm_output Done.|agent_end success|llm_input Again|agent_end interrupted|llm_input Last|llm_output Over.|agent_end success";
    assert_eq!(
        heard.iter().map(line).collect::<Vec<_>>().join("|"),
        expected
    );
    assert!(
        heard
            .iter()
            .all(|message| message["session"] == *session.thread.id
                && message["project"] == "example.com/acme/api")
    );
    assert_eq!(
        [&heard[3]["compacted_count"], &heard[4]["compacted_count"]],
        [-1, -1]
    );
    eventually("the failure shows", || {
        lab.run(&["status"]).contains("extension \"broken\" failed")
    });
}

#[test]
fn a_slow_observer_delays_neither_ingest_nor_another() {
    let lab = Lab::new();
    lab.configure(
        &(extension(
            "slow",
            &["llm_input"],
            "cat >> heard; while [ -e heard ]; do sleep 0.1; done",
        ) + "timeout_ms = 60000\n"
            + &extension("quick", &["llm_input"], "cat >> quick")),
    );
    lab.session().turn("One", "Stored.");
    heard(&lab, 1);
    lab.session().turn("Two", "Stored.");
    assert_eq!((lab.texts().len(), heard(&lab, 1).len()), (4, 1));
    eventually("the other has heard both", || {
        std::fs::read_to_string(lab.home.data.join("quick"))
            .is_ok_and(|heard| heard.contains("Two"))
    });
}

#[test]
fn context_is_added_to_the_prompt_and_a_hung_extension_is_left_behind() {
    let lab = Lab::new();
    let hung = extension("hung", &["before_prompt_build"], "sleep 100") + "timeout_ms = 200\n";
    lab.configure(
        &(hung
            + &extension(
                "ticket",
                &["before_prompt_build"],
                r#"grep -q invoice && echo '{"context": "Ticket 12 is open."}'; true"#,
            )),
    );
    lab.session()
        .turn("Pick one", "The invoice numbers come from a sequence.");
    let told = lab.session().ask("Where do invoice numbers originate?");
    assert!(
        told.contains("from a sequence")
            && told.ends_with("</recalled-memory>\nTicket 12 is open."),
        "{told}"
    );
    assert_eq!(lab.session().ask("Something else"), "");
}

#[test]
fn a_tools_output_is_reduced_before_it_is_kept() {
    let lab = Lab::new();
    lab.configure(&extension(
        "reducer",
        &["tool_result"],
        r#"grep -q verbose && echo '{"text": "reduced, TOKEN=zq9leak7x"}'"#,
    ));
    let mut session = lab.session();
    session.ask("Build");
    session.thread.command("make", 2, "error: a verbose dump");
    session.answer("No.");
    assert_eq!(lab.texts()[1], "make\nreduced, TOKEN=[redacted]");
}

#[test]
fn a_frame_is_changed_or_blocked_and_held_back_while_the_filter_is_broken() {
    let lab = Lab::new();
    let filter = r#"[ -e broken ] && exit 1; case $(cat) in *Secret*) echo '{"block": true}';; *Draft*) echo '{"text": "Final"}';; esac"#;
    lab.configure(&extension("filter", &["before_message_write"], filter));
    lab.session()
        .turn("Secret plan", "Draft one")
        .turn("Plain", "Kept.");
    assert_eq!(lab.texts(), ["Final", "Plain", "Kept."]);

    write(&lab.home.data.join("broken"), "");
    lab.session()
        .turn("Secret again", "Draft two")
        .turn("Regretted", "ok");
    assert_eq!(
        (lab.texts().len(), &lab.json(&["status"])["held"]),
        (3, &json!(4))
    );
    lab.run(&["forget", "--matching", "regretted", "--yes"]);
    assert!(lab.files_holding("regretted").is_empty());
    std::fs::remove_file(lab.home.data.join("broken")).unwrap();
    lab.session().turn("Later", "Too.");
    assert_eq!(
        lab.texts(),
        ["Final", "Plain", "Kept.", "Final", "ok", "Later", "Too."]
    );
    assert_eq!(lab.json(&["status"])["held"], 0);
}

#[test]
fn a_frame_on_which_the_filter_hangs_holds_up_no_others() {
    let lab = Lab::new();
    let filter = "case $(cat) in *Poison*) sleep 100;; esac";
    lab.configure(&(extension("filter", &["before_message_write"], filter) + "timeout_ms = 500"));
    lab.session().turn("Poison", "Behind it.");
    eventually("only the one is held", || {
        lab.session().turn("Later", "Too.");
        lab.texts().contains(&"Behind it.".to_owned())
    });
    assert_lacks(&lab.texts().concat(), &["Poison"]);
}

#[test]
fn duplicate_names_and_unknown_events_are_refused_by_name() {
    let lab = Lab::new();
    lab.configure(&extension("twin", &[], "true").repeat(2));
    assert_has(
        &lab.refused(&["verify"]),
        &["two extensions are named \"twin\""],
    );
    lab.configure(&extension("typo", &["llm_inptu"], "true"));
    assert_has(&lab.refused(&["verify"]), &["llm_inptu"]);
}

#[test]
fn the_documented_examples_work() {
    let (lab, page) = (Lab::new(), read(&fixture("../docs/extensions.md")));
    lab.configure(
        &page
            .split("```toml\n")
            .skip(1)
            .map(|example| example.split_once("```").unwrap().0)
            .collect::<String>(),
    );
    lab.session()
        .turn("This is off the record", "Noted, and kept.");
    assert_eq!(lab.texts(), ["Noted, and kept."]);
    eventually("the journal is written", || {
        std::fs::read_to_string(lab.home.data.join("turns.jsonl"))
            .is_ok_and(|journal| journal.contains("success"))
    });
}
