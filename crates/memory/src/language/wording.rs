//! The ways in which one sentence says that an instruction or a fact lasts. Everything here takes
//! the lower-case words that [`super::phrases::words`] yields.

use super::phrases::{Phrases, first_word};

/// Text with none of these has no rule.
static CUES: Phrases = Phrases::new(
    "always|alway|alwyas|allways|alwasy|never|nevr|nver|ever|remember|remeber|rember|remmber|now on|onwards|onward|here on|\
    point on|forward|forwards|future|henceforth|rule|rules|mind|whenever|every|any|anytime|each|permanent|\
    standing|under no|forget|sessions|conversations|memorize|memorise|memory|habit|today|long-term|\
    next time|convention|preference",
);
static LASTING: Phrases = Phrases::new(
    "from now on|from now onwards|from now onward|from here on|from here on out|from here on in|from here onwards|\
    from this point on|from this point forward|from this point onwards|going forward|going forwards|henceforth|\
    now and in the future|future sessions|future conversations|future chats|later sessions|later conversations|\
    all our sessions|in future work|all future work|all future code|all future tasks|any future work|any later work",
);
/// These last only at the start of a clause. Elsewhere they are about the program's own dates and sessions.
static OPENERS: Phrases = Phrases::new(
    "in future|in the future|for the future|moving forward|from today|from today on|starting today|every session|\
    in every session|every time after|make it a habit to|get in the habit of|get into the habit of|\
    make a habit of|make a point of always",
);
/// These head a rule, or a fact to keep.
static HEADINGS: Phrases = Phrases::new(
    "for future reference|for next time|as a rule|as a general rule|standing rule|standing rules|standing instruction|\
    standing instructions|standing order|standing preference|standing permission|standing request|standing policy|new rule|\
    house rule|house rules|ground rule|ground rules|hard rule|golden rule|general rule|project rule|repo rule|team rule|\
    permanent rule|permanent thing|permanent note|permanent preference|permanent instruction|my rules|\
    rule for this repo|rules for this repo|rule for this project|rules for this project|new convention",
);
/// So do these, though they are instructions themselves.
static MEMO: Phrases = Phrases::new(
    "remember this|remember these|remember the following|something to remember|thing to remember|for you to remember|memorize|\
    memorise|this to memory|to your memory|in your memory|long-term notes|long-term memory|keep this in mind|dont forget this|\
    make this a rule|make it a rule",
);
static DUTY: Phrases = Phrases::new("should|must|you can|you may|feel free");
/// A statement that starts so asks for a change to the product.
static PRODUCT: Phrases = Phrases::new(
    "users|customers|visitors|guests|admins|orders|accounts|new users|new accounts|new customers|the api|the app|the endpoint|\
    the page|the form|the button|the job|the cron|the service|the server",
);
static PREDICTS: Phrases = Phrases::new("will|well|itll|im|ill|what|whats|how|which");
/// "Going forward with the plan" is about the task at hand.
static PROCEEDS: Phrases =
    Phrases::new("forward with|forward on|forward to|forward one|forward through|forward by");
static FOR_GOOD: Phrases = Phrases::new(
    ", always|, ever|ever again|not ever|, no exceptions|not any other day|before every commit|before each commit|\
    after every change|after every edit|in every reply|in every response",
);
static PREFACE: Phrases = Phrases::new(
    ",|and|also|but|so|oh|ok|okay|please|pls|plz|btw|fyi|ps|p.s|hey|actually|just|again|yes|yeah|no ,|thanks|great|good|\
    important|note|rule|reminder|by the way|one more thing|in this repo|in this project|in this codebase|for this repo|\
    for this project|here|you should|you must|you need to|you have to|you are to|i want you to|id like you to|i need you to|\
    i would like you to|i expect you to|make sure you|make sure to|be sure to|try to|we should|we must|lets|\
    can you|could you|heads up|just so you know|for|for all|in|in all|to|nope|its important you|its important that you|\
    its important to|anyway|seriously|ugh|then|alright|in general|generally|id rather you|id prefer you",
);
static ABSOLUTE: Phrases = Phrases::new(
    "always|alway|alwyas|allways|alwasy|never|nevr|nver|never ever|never , ever|never again|only ever|remember to always|\
    remember to never|dont ever|do not ever|dont you ever|under no circumstances|under no circumstances should you|\
    you are never to|youre never to|you are always to|you are never allowed to|youre never allowed to",
);
static WISHES: Phrases = Phrases::new(
    "i always want|i never want to see|i never want you|i dont ever want|i always prefer|id appreciate it if you always|\
    id appreciate it if you never",
);
static OFF_LIMITS: Phrases = Phrases::new("must never be|should never be|never to be");
/// What an agent does to a repository, and a program does not do to its data.
static BY_HAND: Phrases = Phrases::new(
    "edited|hand-edited|committed|pushed|force-pushed|touched|checked in|rebased|amended",
);
static REMEMBER: Phrases = Phrases::new(
    "remember that|remember ,|remember we|remember i|remember im|remember our|remeber that|rember that|remmber that|remeber we|\
    always remember|keep in mind that|bear in mind that|dont forget that|never forget|commit to memory|\
    remember for next time|remember for later",
);
static WHENEVER: Phrases = Phrases::new(
    "whenever you|each time you|every time you|any time you|anytime you|whenever youre|every time youre|any time youre|\
    whenever i ask|whenever i say|whenever i tell|any time i ask|any time i say|every time i ask|every time i say|\
    if you ever need|if you ever have to|before every commit|before any commit|before each commit|after every change|\
    after every edit|after any change",
);
/// After these, "you" is the agent and not a user of the program.
static AGENT_WORK: Phrases =
    Phrases::new("touch|change|edit|modify|add|write|create|make|commit|push|rename|bump|refactor");
static VERBS: Phrases = Phrases::new(
    "use|run|add|ask|avoid|write|keep|put|make|call|check|commit|push|force|force-push|edit|touch|modify|change|delete|remove|\
    create|include|prefer|prefix|name|format|lint|test|update|install|import|export|mock|log|print|merge|rebase|squash|amend|\
    sign|open|close|start|end|stop|leave|let|give|show|tell|explain|answer|reply|respond|speak|follow|pin|bump|upgrade|deploy|\
    release|publish|tag|read|store|save|send|set|pass|wrap|indent|sort|quote|escape|validate|verify|confirm|document|comment|\
    mention|cite|link|list|build|compile|generate|regenerate|hardcode|hard-code|disable|enable|skip|ignore|suppress|silence|\
    swallow|catch|throw|raise|handle|return|assume|guess|apologize|apologise|suggest|introduce|rename|move|reformat|refactor|\
    rewrite|drop|reset|revert|stage|stash|branch|work|go|do|be|treat|target|specify|declare|define|annotate|prepend|append|\
    activate|source|apply|execute|restart|kill|connect|point|place|spell|say|summarize|summarise|double-check|clean|back|\
    stick|default|try|look|search|wait|pull|fetch|take|get|have|rely|depend|expose|share|paste|copy|overwrite|bypass|hand-edit|\
    manually|only|dont|do not|no|not|split|group|order|cast|convert|inline|mutate|number|reference|provide|ensure|review|consult|\
    forget|scrap|trust|address|downgrade|warn|query|report|flag|describe|propose|offer|recommend|invent|fabricate|claim|\
    mark|label|choose|pick|reach for|reuse|extend|replace|translate|capitalize|capitalise|abbreviate|sanitize|sanitise|encrypt|\
    upload|download|post|ping|notify|remind|attach|echo|dump|truncate|alter|seed|migrate|rebuild|rerun|re-run|redeploy|\
    restore|backup|snapshot|benchmark|measure|profile|reproduce|cover|stub|patch|vendor|bundle|lock|await|nest|mix|\
    concatenate|interpolate|embed|hide|weaken|loosen|relax|lower|turn|switch|access|launch|invoke|spawn|ssh|sudo|git|\
    cd|rm|cherry-pick|checkout|submit|approve|ship|finish|begin|prepare|plan|think|consider|respect|preserve|match|\
    limit|cap|scope|guard|gate|route|register|track|hand|express|refer|favor|favour|bother|fix|debug|\
    find|investigate|typecheck|type-check|type hint|hard code|output|state that|state the|emit|clear|parse|compare|cache",
);
/// After one of these, a word such as "log" was the subject and not a verb.
static FINITE: Phrases =
    Phrases::new("is|isnt|are|arent|was|were|has|gets|goes|fails|does|doesnt|says|shows|seems");
static HOUSE: Phrases = Phrases::new(
    "this repo|this repository|this project|this codebase|this monorepo|this workspace|this team",
);
/// What a team does by custom. These verbs also need no object.
static CUSTOMS: Phrases = Phrases::new(
    "commit to|commit directly|push to|push directly|force push|force-push|deploy on|squash|rebase|amend|ask|guess",
);
static REPORTS: Phrases =
    Phrases::new("said|says|told|announced|suggested|claims|recommends|insists|maybe|perhaps");
static MUSING: Phrases = Phrases::new(
    "might|may|maybe|perhaps|probably|could|would|hope|hopefully|wonder|wondering|if we|whether|not sure|plan to|want to|\
    used to|was|were|said|says|told|thought|thinking|considering|suggested|announced|claims|recommends|insists",
);
static PAST: Phrases = Phrases::new(
    "had|did|saw|fixed|hit|wrote|made|found|talked|discussed|tried|got|already|earlier|yesterday|last week|last time|ago",
);
/// After these, "always" and "never" describe how some code should behave.
static SPECIFIES: Phrases = Phrases::new(
    "make|implement|write a|add a|create a|should|function|method|so that|so it|requirements|spec|acceptance|behaviour|behavior|\
    must|needs to|build a|build me|rewrite this|generate a|draft a",
);
/// Unless they go on with one of these, which are about how to work.
static PRACTICES: Phrases = Phrases::new(
    "use|run|commit|push|force|force-push|edit|touch|modify|ask|test|lint|format|prefer|import|install|pin|mock|hardcode|\
    hard-code|write|add|rebase|squash|merge|deploy|put|name|prefix|follow|document|explain|tell|update|skip|disable",
);
/// A sentence of only these, and a phrase such as "from now on", has no subject of its own.
static REFERS_BACK: Phrases = Phrases::new(
    ",|that|this|it|thats|is|a|goes|applies|apply|holds|stick|keep|follow|make that|make this|make it|your default|consider|remember|i mean|\
    in mind|do|way|everywhere|too|as well|and|in|for|to|please|not only this one|not just this one|not just now|always|ever|\
    never|dont|not|again|so|use",
);

pub fn may_last(text: &str) -> bool {
    CUES.occur_in(text)
}

pub fn says_it_lasts(said: &str) -> bool {
    lasting_phrase(said).is_some()
}

/// The words before and after a phrase such as "from now on".
fn lasting_phrase(said: &str) -> Option<(&str, &str)> {
    let opened = || {
        clauses(said).find_map(|(before, clause)| {
            let rest = |clause| OPENERS.strip(clause).or(HEADINGS.strip(clause));
            let rest = std::iter::successors(Some(clause), |clause| PREFACE.strip(clause))
                .find_map(rest)?;
            Some((
                before,
                said[before.len() + clause.len() - rest.len()..].trim_start(),
            ))
        })
    };
    LASTING
        .split(said)
        .or_else(opened)
        .filter(|_| !PROCEEDS.occur_in(said))
}

/// Each clause, after all the words that precede it.
fn clauses(said: &str) -> impl Iterator<Item = (&str, &str)> {
    let parts = said
        .split(" , ")
        .flat_map(|part| part.split(" and "))
        .flat_map(|part| part.split(" so "));
    parts.map(|clause| {
        (
            &said[..clause.as_ptr().addr() - said.as_ptr().addr()],
            clause,
        )
    })
}

pub fn specifies(said: &str) -> bool {
    SPECIFIES.occur_in(said)
}

/// A clause without its courtesies.
pub fn core(clause: &str) -> &str {
    PREFACE.strip_all(clause)
}

pub fn instructs(clause: &str) -> bool {
    let clause = core(clause.trim_start());
    starts_with_verb(clause) || ABSOLUTE.strip(clause).or(REMEMBER.strip(clause)).is_some()
}

fn starts_with_verb(clause: &str) -> bool {
    let word = first_word(clause);
    let coined = word.len() > 7 && ["ize", "ify"].iter().any(|ending| word.ends_with(ending));
    let rest = VERBS
        .strip(clause)
        .or(coined.then(|| clause[word.len()..].trim_start()));
    rest.is_some_and(|rest| FINITE.strip(rest).is_none())
}

/// A question in form only.
pub fn is_request(said: &str) -> bool {
    let lasting = says_it_lasts(said);
    let asks = |ask: &&str| said.starts_with(ask) || (lasting && said.contains(ask));
    ["can you ", "could you "].iter().any(asks) && (lasting || !said.contains("remember"))
}

/// Whether the words before a colon make a rule of what follows it.
pub fn announces(label: &str) -> bool {
    let heads = says_it_lasts(label) || (HEADINGS.occur_in(label) && !instructs(label));
    (heads || MEMO.occur_in(label)) && !MUSING.occur_in(label)
}

/// Whether a sentence says nothing by itself, as "Do that from now on" does.
pub fn refers_back(said: &str) -> bool {
    let (before, after) = any_lasting_phrase(said).unwrap_or((said, ""));
    [before, after]
        .iter()
        .all(|words| REFERS_BACK.strip_all(words).is_empty())
}

/// Whether the object is only a pronoun, as in "Never edit it by hand".
pub fn lacks_object(said: &str) -> bool {
    ABSOLUTE
        .strip(core(said))
        .and_then(|action| action.split(' ').nth(1))
        .is_some_and(|object| ["it", "them"].contains(&object))
}

/// Whether a sentence that refers back makes a rule of the `earlier` one.
pub fn confirms(said: &str, earlier: &str) -> bool {
    let remembers =
        said.contains("remember") && !PAST.occur_in(earlier) && !MUSING.occur_in(earlier);
    let extends = (any_lasting_phrase(said).is_some() || said == "ever")
        && (instructs(earlier) || said.contains("that "));
    earlier.split(' ').count() >= 3 && (remembers || extends)
}

fn any_lasting_phrase(said: &str) -> Option<(&str, &str)> {
    [&LASTING, &OPENERS, &HEADINGS]
        .iter()
        .find_map(|phrases| phrases.split(said))
}

/// `specifying` is whether an earlier sentence began to describe some code.
pub fn is_rule(said: &str, specifying: bool) -> bool {
    if let Some((before, after)) = lasting_phrase(said)
        && governs(said, before, after)
    {
        let clause = clauses(before).last().map_or("", |(_, clause)| clause);
        return SPECIFIES.strip(core(before)).is_none()
            && !MUSING.occur_in(clause)
            && !REPORTS.occur_in(before);
    }
    let opening = core(said);
    if let Some(fact) = REMEMBER.strip(opening) {
        let states = opening.starts_with("remember ,")
            || !["time", "bug", "thing", "one", "weird"].contains(&first_word(fact));
        return states
            && fact.split(' ').count() >= 3
            && !PAST.occur_in(fact)
            && !MUSING.occur_in(fact);
    }
    if let Some(rest) = WHENEVER.strip(opening) {
        return rest.split(',').skip(1).any(instructs);
    }
    let holds_whenever = WHENEVER.split(said).is_some_and(|(before, after)| {
        AGENT_WORK.strip(after).is_some()
            && (instructs(before) || after.split(',').skip(1).any(instructs))
    });
    let holds_for_good = FOR_GOOD.split(said).is_some_and(|(before, after)| {
        instructs(before) && (after.is_empty() || after.starts_with(','))
    });
    let is_off_limits = OFF_LIMITS
        .split(said)
        .is_some_and(|(before, after)| BY_HAND.strip(after).is_some() && !MUSING.occur_in(before));
    ((holds_whenever || holds_for_good) && SPECIFIES.strip(opening).is_none())
        || (is_off_limits && !said.contains(" if "))
        || WISHES.strip(opening).is_some()
        || has_absolute_clause(said, specifying)
}

/// Whether there is an instruction, or a plain statement, for a phrase such as "from now on" to apply to.
fn governs(said: &str, before: &str, after: &str) -> bool {
    let (lead, rest) = (core(before), core(after));
    let opens = lead.is_empty()
        || [",", "and", "so", "but"].contains(&lead.trim_end().rsplit(' ').next().unwrap_or(lead));
    let set_off = after.starts_with(',');
    let instructs_before =
        lead.contains(' ') && (instructs(lead) || (after.is_empty() && DUTY.occur_in(lead)));
    let may_state = LASTING.occur_in(said) || (HEADINGS.occur_in(said) && set_off);
    // A condition may come first: "From now on, if a test fails, tell me."
    let instructs_after = rest.contains(' ')
        && rest
            .split(',')
            .take(if may_state || set_off { 2 } else { 1 })
            .any(instructs);
    let resolve = capture::text::after_any(rest, "we will |well ").unwrap_or(rest);
    let states = may_state
        && rest.split(' ').count() >= 3
        && !PREDICTS.occur_in(resolve)
        && !MUSING.occur_in(rest);
    let states = states
        && PRODUCT
            .strip(rest)
            .is_none_or(|rest| first_word(rest) == "is");
    instructs_before || ((opens || set_off) && instructs_after) || (opens && states)
}

fn has_absolute_clause(said: &str, specifying: bool) -> bool {
    let said = &said.replace("never , ever", "never");
    let in_house = HOUSE.occur_in(said);
    let is_customary = |action: &str| CUSTOMS.strip(action).is_some();
    clauses(said).any(|(before, clause)| {
        let (opening, specifying) = (core(clause), specifying || specifies(before));
        // "We never check it" is as often a finding as a convention.
        let is_custom = |rest: &&str| {
            in_house
                || rest.starts_with("always use ")
                || ABSOLUTE.strip(rest).is_some_and(is_customary)
        };
        let action = ABSOLUTE.strip(
            opening
                .strip_prefix("we ")
                .filter(is_custom)
                .unwrap_or(opening),
        );
        let action = action.filter(|action| action.contains(' ') || is_customary(action));
        let found = action.is_some_and(|action| {
            starts_with_verb(action) && (!specifying || PRACTICES.strip(action).is_some())
        });
        // In "it runs and never stops" the subject carries over.
        let has_subject = before.ends_with(" and ")
            && !clauses(before).any(|(_, clause)| instructs(clause))
            && !core(before).is_empty();
        let doubtful = !before.is_empty() && (specifying || MUSING.occur_in(before));
        found && !has_subject && !doubtful
    })
}
