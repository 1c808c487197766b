//! The commands that change rules, notes and projects.

use crate::support::*;

fn other_project(lab: &Lab) -> std::path::PathBuf {
    lab.repository("acme/web", Some("https://example.com/acme/web.git"))
}

#[test]
fn an_edited_rule_replaces_the_old_one_also_in_an_open_session() {
    let lab = Lab::new();
    lab.session()
        .turn("Fix the build. From now on use npm.", "Fixed.");
    let mut open = lab.session();
    assert_has(&open.start("startup"), &["use npm"]);
    let old = lab.first_id(&["rules"]);
    assert_has(
        &lab.refused(&["rules", "edit", &old, " "]),
        &["rules retire"],
    );
    lab.run(&[
        "rules",
        "edit",
        &old[..6].to_uppercase(),
        "Install with pnpm,",
        "token=ghp_0123456789abcdefghijABCDEFGHIJ012345",
    ]);
    assert_eq!(
        lab.found(&["rules"]),
        ["Install with pnpm, token=[redacted]"]
    );
    assert_has(
        &open.ask("go on"),
        &["retired rule", "use npm", "Install with pnpm"],
    );
    lab.run(&["repair", "--rebuild"]);
    assert_eq!(lab.found(&["rules"]).len(), 1);
    assert_lacks(&lab.brief(), &["use npm"]);
}

#[test]
fn an_edit_that_is_refused_leaves_the_rule_standing() {
    let lab = Lab::new();
    lab.run(&["remember", "Use npm."]);
    let id = lab.first_id(&["rules"]);
    let by_model = feed(
        lab.cli(&["rules", "edit", &id, "Use yarn."])
            .env("CODEX_THREAD_ID", "a"),
        b"",
    );
    assert_has(&text(&by_model.stderr), &["only the user"]);
    lab.run(&["pause"]);
    assert_has(
        &lab.refused(&["rules", "edit", &id, "Use yarn."]),
        &["paused"],
    );
    assert_eq!(lab.found(&["rules"]), ["Use npm."]);
}

#[test]
fn a_rule_moves_to_all_projects_and_back_to_one() {
    let lab = Lab::new();
    let other = other_project(&lab);
    lab.run(&["remember", "Answer in British English."]);
    let id = lab.first_id(&["rules"]);
    assert_has(
        &lab.refused(&["rules", "move", &id, "--project"]),
        &["there already"],
    );
    lab.run(&["rules", "move", &id, "--global"]);
    assert_has(
        &lab.session_in(&other).start("startup"),
        &["global rule", "British"],
    );
    assert_eq!(lab.found(&["rules"]).len(), 1);
    lab.run_in(
        &other,
        &["rules", "move", &lab.first_id(&["rules"]), "--project"],
    );
    assert_has(
        &lab.session_in(&other).start("startup"),
        &[" rule] \"Answer in British"],
    );
    assert_eq!(lab.brief(), "");
}

#[test]
fn exported_rules_are_not_told_again_once_they_stand_in_agents_md() {
    let lab = Lab::new();
    let line = "Done.\nMemory rule: \"don't mock Redis here\" (when writing tests)";
    lab.session().turn("no, don't mock Redis here", line);
    lab.run(&["remember", "Keep commits small.\nSign them"]);
    lab.run(&["remember", "--global", "Answer briefly"]);
    let exported = lab.run(&["rules", "export"]);
    assert_eq!(
        exported,
        "\n## Rules\n\n- no, don't mock Redis here\n  Applies: when writing tests\n- Keep commits small. Sign them\n\n## Personal rules, for every project\n\n- Answer briefly\n"
    );
    lab.run(&["remember", "Run the linter."]);
    let rules_told = || lab.brief().matches("rule]").count() + lab.brief().matches("rule;").count();
    assert_eq!(rules_told(), 4);

    write(
        &lab.project.join("AGENTS.md"),
        &format!("\u{feff}Don't run the linter.{exported}").replace('\n', "\r\n"),
    );
    assert_eq!(rules_told(), 1);
    assert_eq!(lab.run(&["rules"]).matches("told by AGENTS.md").count(), 3);
    // Codex reads neither a file below its folder, nor one that is overridden.
    write(&lab.project.join("docs/AGENTS.md"), "Run the linter.");
    assert_eq!(rules_told(), 1);
    write(&lab.project.join("AGENTS.override.md"), "Be kind.");
    assert_eq!(rules_told(), 4);
}

#[test]
fn notes_are_listed_edited_and_forgotten_like_rules() {
    let lab = Lab::new();
    assert_has(&lab.remarks(&["notes"]), &["No notes yet"]);
    lab.run(&["remember", "Use npm."]);
    lab.session().turn(
        "Look at the limits",
        "Seen.\nMemory note: Limits are counted in Redis.",
    );
    assert_eq!(lab.found(&["notes"]), ["Limits are counted in Redis."]);
    let id = lab.first_id(&["notes"]);
    assert_has(
        &lab.refused(&["rules", "move", &id, "--global"]),
        &["one project"],
    );
    lab.run(&["rules", "edit", &id, "Limits are counted in Postgres."]);
    assert_has(&lab.brief(), &["note] \"Limits are counted in Postgres."]);
    assert_eq!(lab.found(&["notes", "--all"]).len(), 2);
    lab.run(&["forget", "--yes", &lab.first_id(&["notes"])[..5]]);
    assert!(lab.found(&["notes"]).is_empty());
    assert!(lab.files_holding("Postgres").is_empty());
}

#[test]
fn an_empty_project_names_a_similar_one_and_can_take_its_memory() {
    let lab = Lab::new();
    let old = lab.repository("old/api", Some("https://example.com/former/API.git"));
    lab.session_in(&old).turn(
        "Pick a queue. From now on use pnpm.",
        "We decided on pg-boss for the queue.",
    );
    lab.session_in(&other_project(&lab))
        .turn("Set up the build", "It uses Vite.");
    let listed = lab.json(&["projects"]);
    let old_id = listed[1]["project"].as_str().unwrap();
    assert_eq!(
        [
            &listed[1]["sessions"],
            &listed[1]["frames"],
            &listed[1]["text_bytes"]
        ],
        [1, 2, 71]
    );
    let hint = format!("hooks-codex projects merge {old_id}");
    for verb in [&["log"][..], &["search", "queue"], &["recall"], &["rules"]] {
        assert_has(&lab.remarks(verb), &[&hint]);
    }
    assert_has(&lab.run(&["status"]), &[&hint]);
    let export = lab.root.join("renamed.jsonl");
    write(
        &export,
        &lab.run_in(&old, &["export"])
            .replace(old_id, "example.com/acme/api"),
    );
    assert_has(
        &lab.run(&["import", export.to_str().unwrap()]),
        &["projects merge"],
    );

    assert_has(
        &lab.refused(&["projects", "merge", old_id]),
        &["nothing was merged"],
    );
    assert_has(
        &lab.refused(&["projects", "merge", "example.com"]),
        &["several projects"],
    );
    assert_has(
        &lab.refused(&["projects", "merge", "nowhere"]),
        &["no other project"],
    );
    assert_has(
        &lab.run(&["projects", "merge", "former/api", "--yes"]),
        &["Merged 2 frames"],
    );
    lab.run(&["import"]);
    assert_has(&lab.brief(), &["use pnpm", "Pick a queue"]);
    assert_has(&lab.session().ask("which queue did we pick?"), &["pg-boss"]);
    assert_lacks(&lab.run(&["projects"]), &["former"]);
    assert_has(
        &lab.run(&["projects"]),
        &["* example.com/acme/api  2 sessions, 3 frames"],
    );
}

#[test]
fn a_merge_that_a_forgotten_project_would_swallow_is_refused() {
    let lab = Lab::new();
    let other = other_project(&lab);
    lab.session_in(&other)
        .turn("Set up the build", "It uses Vite.");
    lab.session().turn("Paint the shed", "Painted.");
    lab.run(&["forget", "--project", "--yes"]);
    assert_has(
        &lab.refused(&["projects", "merge", other.to_str().unwrap(), "--yes"]),
        &["would be lost"],
    );
    assert_eq!(lab.texts().len(), 2);
}

#[test]
fn edits_and_merges_outlast_the_loss_of_the_store() {
    let lab = Lab::new();
    let other = other_project(&lab);
    let mut old = lab.session_in(&other);
    old.start("startup");
    old.turn(
        "Look at it. From now on use pnpm.",
        "Seen.\nMemory note: Limits are counted in Redis.",
    );
    lab.run(&[
        "projects",
        "merge",
        "https://example.com/acme/web.git",
        "--yes",
    ]);
    assert_has(
        &lab.run(&["why", "--session", &old.thread.id]),
        &["SessionStart"],
    );
    lab.run(&[
        "rules",
        "edit",
        &lab.first_id(&["notes"]),
        "Limits are counted in Postgres.",
    ]);
    lab.settle();
    lab.home
        .store_files()
        .iter()
        .for_each(|path| base::files::remove(path).unwrap());
    lab.run(&["repair"]);
    assert_eq!(lab.found(&["rules"]), ["From now on use pnpm."]);
    assert_eq!(lab.found(&["notes"]), ["Limits are counted in Postgres."]);
}

#[test]
fn a_replaced_rule_is_marked_cannot_be_edited_and_goes_with_its_moved_copy() {
    let lab = Lab::new();
    lab.run(&["remember", "Deploy with rsync."]);
    let old = lab.first_id(&["rules"]);
    write(
        &lab.project.join("AGENTS.md"),
        &lab.run(&["rules", "export"]),
    );
    assert_eq!(lab.run(&["rules", "export"]), "");
    assert_has(
        &lab.remarks(&["rules", "edit", &old, "Deploy with helm."]),
        &["still stand in AGENTS.md"],
    );
    assert_has(
        &lab.refused(&["rules", "edit", &old, "Deploy with scp."]),
        &["is retired"],
    );
    assert_has(&lab.run(&["search", "rsync"]), &["since retired"]);
    assert_lacks(&lab.run(&["search", "helm"]), &["since retired"]);
    lab.run(&["rules", "move", &lab.first_id(&["rules"]), "--global"]);
    lab.run(&["forget", "--yes", &lab.first_id(&["rules"])]);
    assert!(lab.files_holding("helm").is_empty());
}
