//! The two verbs that only the hooks call.

use std::io::{self, Read, Write};
use std::time::Duration;

use anyhow::Result;
use base::files;
use base::home::{Entry, Home};
use base::settings::Settings;
use capture::gate::Gate;
use capture::health;
use capture::project::Project;
use capture::request::{self, Answer, Question, Request, Told};
use memory::frame::Frame;
use memory::semantic::{self, embedding};
use memory::writer::observers;
use memory::{ingest, recall, store};

/// Whatever hangs, ingest ends after this. Its work is committed in batches, and the next one goes on.
const INGEST_LIFE: Duration = Duration::from_secs(300);

pub fn answer() -> Result<()> {
    // The hook discards our stderr, so a panic's message must go out as the answer.
    std::panic::set_hook(Box::new(|panic| {
        // The answer can do without what the other threads bring.
        if std::thread::current().name() != Some("main") {
            return;
        }
        let _ = reply(&Err(format!("the memory CLI {panic}")));
        std::process::exit(0);
    }));
    let mut request = Vec::with_capacity(4 << 10);
    io::stdin().read_to_end(&mut request)?;
    match recall_for(&request) {
        Ok(recalled) => reply(&Ok(Told {
            context: recalled.text(),
            notice: recalled.notice.clone(),
        })),
        Err(error) => reply(&Err(format!("{:#}", store::error::explain(error)))),
    }
}

fn reply(answer: &Answer) -> Result<()> {
    let line = request::line_of(answer)?;
    Ok(io::stdout().write_all(line.as_bytes())?)
}

fn recall_for(request: &[u8]) -> Result<recall::Recalled> {
    let request = Request::parse(request)?;
    let home = Home::from_env()?;
    let settings = Settings::load(&home)?;
    let is_brief = matches!(request.questions.first(), Some(Question::Brief(_)));
    let has_second_memory = is_brief && settings.hive_mind.cli_path.is_some();
    std::thread::scope(|scope| {
        // The second memory is slow, so it is asked while our own store is read.
        let ask = || ask_hive_mind(&home, &Gate::load(&home)?, &request.project);
        let mut asking = has_second_memory.then(|| scope.spawn(ask));
        let elsewhere = || {
            let frames = asking.take().and_then(|asking| asking.join().ok()?.ok());
            frames.unwrap_or_default()
        };
        recall::answer(&home, &settings, &request, elsewhere)
    })
}

/// A failure is on record as a fault, and the brief goes out without it.
pub fn ask_hive_mind(home: &Home, gate: &Gate, project: &Project) -> Result<Vec<Frame>> {
    let Some(cli) = hive::Cli::configured(home, &gate.settings) else {
        return Ok(Vec::new());
    };
    health::track(
        home,
        "hive-mind-recall",
        hive::recall::frames(&cli, gate, project),
    )
}

/// Its caller names the folders, since an MCP server does not have them in its environment.
pub fn ingest() -> Result<()> {
    // A new process starts on its parent's core. Stepping aside lets the hook exit first.
    std::thread::sleep(Duration::from_millis(1));
    let given = |index| std::env::args_os().nth(index).map(Into::into);
    let home = given(2)
        .zip(given(3))
        .map_or_else(Home::from_env, |(data, config)| Ok(Home { data, config }))?;
    // The session's folder may be deleted or unmounted while this runs.
    let _ = std::env::set_current_dir(&home.data);
    std::thread::spawn(|| {
        std::thread::sleep(INGEST_LIFE);
        std::process::exit(1);
    });
    ingest::run(&home)?;
    pass_on(&home)
}

/// What follows ingest runs under locks of its own, so that neither the store nor one part waits for another.
fn pass_on(home: &Home) -> Result<()> {
    let settings = Settings::load(home)?;
    let exclusively = |part: &str, is_due: &dyn Fn() -> bool, work: &dyn Fn() -> Result<()>| {
        // Asked again once the lock is gone, so work that arrived meanwhile is not left waiting.
        while is_due() {
            let Some(_lock) = files::lock(&home.lock(part), Duration::ZERO)? else {
                break;
            };
            health::track(home, part, work())?;
        }
        anyhow::Ok(())
    };
    std::thread::scope(|scope| {
        match hive::Cli::configured(home, &settings) {
            Some(cli) => drop(scope.spawn(move || {
                exclusively(hive::PART, &|| hive::forward::is_due(home), &|| {
                    hive::forward::run(&cli).map(drop)
                })
            })),
            // Should it be set again, what happened meanwhile is history.
            None => drop(std::fs::remove_file(home.path(Entry::Forwarded))),
        }
        if sync::claim_background_turn(home, &settings) {
            scope.spawn(|| {
                let results: Vec<_> = settings
                    .sync
                    .remote
                    .iter()
                    .map(|remote| sync::run(home, &settings, remote, true))
                    .collect();
                health::track(
                    home,
                    sync::PART,
                    results.into_iter().try_for_each(|result| result.map(drop)),
                )
            });
        }
        if home.searches_by_meaning() {
            // One core is enough for a turn, and leaves the others to the user.
            let embed = || embedding::run(home, 1, drop);
            scope.spawn(move || exclusively(semantic::PART, &|| embedding::is_due(home), &embed));
        }
        for extension in &settings.extension {
            let is_due = move || !observers::waiting(home, extension).is_empty();
            scope.spawn(move || {
                exclusively(&observers::queue(extension), &is_due, &|| {
                    observers::deliver(home, extension)
                })
            });
        }
    });
    Ok(())
}
