//! The rules, and those of them that know a secret by its shape.

use super::named::{self, is_lone_secret, is_placeholder, value};
use crate::text::{after_any, listed, mentions};

pub struct Rule {
    /// `|`-separated. The rule runs wherever one occurs.
    pub literals: &'static str,
    pub match_case: bool,
    /// The secret, as a slice of the hit.
    pub find: for<'a> fn(&Hit<'a>) -> Option<&'a str>,
    /// Lines with each secret between « and ». A ¦ keeps secret scanners off a made-up key.
    #[cfg_attr(not(test), expect(dead_code))]
    pub samples: &'static str,
    /// Lines that must stay as they are.
    #[cfg_attr(not(test), expect(dead_code))]
    pub counter_samples: &'static str,
}

pub struct Hit<'a> {
    pub before: &'a str,
    /// From the literal on.
    pub rest: &'a str,
    pub literal: &'a str,
}

impl<'a> Hit<'a> {
    pub fn after(&self) -> &'a str {
        &self.rest[self.literal.len()..]
    }

    /// The end of an escape, as in `\nsk-` or `%3Dsk-`, also starts a word.
    fn starts_word(&self) -> bool {
        let last = |count: usize| self.before.bytes().nth_back(count);
        !last(0).is_some_and(|byte| byte.is_ascii_alphanumeric())
            || last(1) == Some(b'\\')
            || last(2) == Some(b'%')
    }
}

pub const RULES: &[Rule] = &[
    Rule {
        literals: "sk-|sk_|rk_live_|rk_test_|whsec_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-|glrt-|gldt-|xoxa-|xoxb-|\
            xoxc-|xoxe-|xoxp-|xoxr-|xoxs-|xapp-|AKIA|ASIA|AIza|ya29.|GOCSPX-|npm_|pypi-|hf_|gsk_|xai-|pplx-|r8_|SG.|shpat_|\
            shpss_|dop_v1_|dckr_pat_|hvs.|lin_api_|ntn_|sbp_|sb_secret_|glsa_|glc_|sntrys_|PMAK-|ATATT|AGE-SECRET-KEY-|\
            tskey-|figd_|nvapi-|sq0atp-|sq0csp-|rubygems_",
        match_case: true,
        find: provider_key,
        samples: "use «sk-¦proj-Zx81kQ0aLm3Vb7Nc2Hd9_Ty4».\n«ghp_¦a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8» leaked\n\
            id «AKIA¦Q3EXAMPLE7KEY2ID»\n\"a\\n«xoxb-¦1234567890-abcdefghij»\"",
        counter_samples: "task-management-for-large-teams-2024\nsk-learn-compatible-estimators\nnpm_config_user_agent_string\n\
            commit 4ac4ed93414c5ff4d7f4ee375779d10b189d5884 in 01a2d732-21b3-7161-958c-53e0f509506f",
    },
    Rule {
        literals: "eyJ",
        match_case: true,
        find: jwt,
        samples: "jwt «eyJ¦hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl» expired",
        counter_samples: "tokens start with eyJ... as a rule",
    },
    Rule {
        literals: "://",
        match_case: true,
        find: url_credentials,
        samples: "postgres://app:«p@ss/w0rd»@db.example.com:5432/app\nredis://:«hunter2»@localhost\n\
            https://«0123456789abcdef0123456789abcdef»@example.com/a.git",
        counter_samples: "http://localhost:4873/@acme/ui\nssh://git@example.com:22/a.git\npostgres://app:${DB_PASS}@db/app",
    },
    Rule {
        literals: "hooks.slack.com/services/|discord.com/api/webhooks/|discordapp.com/api/webhooks/",
        match_case: false,
        find: |hit| Some(run(hit.after(), "/_-")).filter(|path| path.len() >= 16),
        samples: "https://hooks.slack.com¦/services/«T0000/B0000/Xy12Zw34Vu56»",
        counter_samples: "see hooks.slack.com/services/... in the docs",
    },
    Rule {
        literals: "authorization|bearer |cookie",
        match_case: false,
        find: header,
        samples: "-H 'Authorization: Basic «dXNlcjpwYXNz»'\n{\"authorization\": \"«a1b2c3d4e5f6»\"}\nsend Bearer «mF_9.B5f-4.1JqM»\n\
            Cookie: «sid=38afes7a8; theme=dark»\nCookie: «Path=/; sid=38afes7a8»",
        counter_samples: "Authorization: Bearer $TOKEN\nuse bearer authentication\nauthorization: who may do what\ncookie: too large\n\
            cookie: SameSite=Lax is the fix",
    },
    Rule {
        literals: " -p| -P | -u| --user | -a | -w | -b | --cookie ",
        match_case: true,
        find: short_flag,
        samples: "mysql -u root -p«hunter2» app\nsshpass -p «'open sesame'» ssh host\ncurl -u admin:«hunter2» example.com\n\
            docker login -u me -p «hunter2»\nsqlcmd -S db -U sa -P «hunter2»\n\
            ldapsearch -D cn=admin -w «hunter2»\ncurl -b '«session=k8Jd3Hs9»' example.com",
        counter_samples: "mkdir -p src/db\nmysql -p app\ndocker run -p 80:80 -u 1000:1000 app\ncurl -b jar.txt -w 5 example.com",
    },
    Rule {
        literals: "@tcp(|jdbc:oracle:|identified by |auth=(|basicauth(|--password-stdin|sudo -s|sqlplus ",
        match_case: false,
        find: login,
        samples: "app:«hunter2»@tcp(db:3306)/shop\njdbc:oracle:thin:app/«hunter2»@db:1521/x\nCREATE USER app IDENTIFIED BY '«hunter2»';\n\
            get(url, auth=(\"app\", \"«hunter2»\"))\necho «hunter2» | docker login --password-stdin\n\
            echo '«hunter2»' | sudo -S apt update\nsqlplus app/«hunter2»@orcl",
        counter_samples: "app@tcp(db:3306)/shop\nusers are identified by email\nget(url, auth=(user, secret))\n\
            echo $PASS | docker login --password-stdin\necho hello && sudo -s\nsqlplus / as sysdba",
    },
    Rule {
        literals: "pass|pw|secret|token|key|cred|auth|sig|_pat",
        match_case: false,
        find: named::assignment,
        samples: "export DB_PASSWORD=«swordfish»\n{\"apiKey\": \"«abc def»\", \"n\": 1}\n  client_secret: «opensesame»\n\
            STRIPE_KEY=«q8Zr2LmX»\ndeploy --token «a8f3k2m9x7» --force\nGET /a?access_token=«a8f3k2m9x7»&page=2\n\
            AWS_SECRET_ACCESS_KEY = «wJal/K7MD+bPxRfiCY»\nServer=db;Pwd=«x9!k»;\n{\\\"password\\\":\\\"«hunter2»\\\"}\n\
            const password: string = '«hunter2»';\n<password>«hunter2»</password>\nPASSWORD=«123456»\n\
            here is my api key: «k8Jd3Hs9Qw2L»\npassword = \"«пароль»\"\ntoken: “«k8Jd3Hs9é»”\npassword: «correct horse battery staple»\ndb_password: «my.secret.phrase»\n\
            DB_PASSWORD=«/k9Xq.2mZp»\nSMTP_PW=«hunter2»\nrequirepass «hunter2»\n/maps?key=«k8Jd3Hs9Qw2L»&q=x\n\
            {\"name\": \"DB_PASSWORD\", \"value\": \"«swordfish»\"}\n<add key=\"ApiKey\" value=\"«k8Jd3Hs9»\" />\n\
            define('DB_PASSWORD', '«hunter2»');\naws configure set aws_secret_access_key «k8Jd3Hs9Qw2L»\n\
            gh secret set DEPLOY_TOKEN --body «k8Jd3Hs9Qw2L»\nGH_PAT=«k8Jd3Hs9Qw2Lk8Jd3Hs9»\nkeytool -storepass «hunter2» -list\n\
            | password | «k8Jd3Hs9» |\npassword - «k8Jd3Hs9»\nSecret access key\t«k8Jd3Hs9Qw2L»\n\
            variable \"db_password\" { description = \"The default one\" default = \"«hunter2»\" }",
        counter_samples: "password: String,\nlet token = lexer.next();\nmax_tokens=4096\nPASSWORD_FILE=/run/secrets/db\n\
            password = os.environ[\"DB\"]\nAPI_KEY=$OPENAI_API_KEY\nprimary_key: user_id\nPWD=/home/dev\nif password == other {\n\
            password: it must be hashed\nconnect(password=password)\nthe --password flag\nauthor: someone1234\n\
            token_type: \"bearer\"\ntests pass: 12\ncache_key: 4ac4ed93414c5ff4d7f4ee375779d10b189d5884\nsrc/auth/token.rs:120:9\n\
            password: req.body.password\nfields = [\"password\", \"email\"]\ntest_auth.py::test_password: FAILED\nset DB_PASSWORD first\nthe key: value form\n\
            DB_PATH=data1.db\n| password | varchar(64) |\npassword - at least 12 characters\ngcc -pass-exit-codes main.c\n\
            ok app/password\t0.012s\nreset password - JIRA-1234\nFILE_PAT=*.tar.gz\nvariable \"enable_auth\" { default = \"oidc\" }",
    },
    Rule {
        literals: "password|passphrase|passcode|passwd|token|secret|key|creds|credentials",
        match_case: false,
        find: named::prose,
        samples: "my password is «swordfish».\nthe password is «Shadow123!»\nthe password for the staging db is «Tr0ub4dor&3» so use it\n\
            set the passphrase to \"«open sesame»\"\nlog in with password «hunter2»\nthe API key is «9f8e7d6c5b4a39281706»\n\
            the creds are «admin:Vx7qLm2Rt9z»\nthe password's «k8Jd3Hs9»\nthe passphrase is «correct horse battery staple».",
        counter_samples: "the password is hashed with bcrypt\nthe password is wrong.\nadd a password reset page\n\
            the key is user_id\nthe password is stored in config/db.yml\nsend the password to the server\n\
            the password is case-sensitive\nthe secret is base64-encoded\nthe password hashing is argon2id\nthe token fix is 4ac4ed93414c5ff4d7f4ee375779d10b189d5884\n\
            the passphrase is read from stdin\nthe password is sha256-hashed\nthe password's length is checked\nthe passphrase is never written anywhere",
    },
    Rule {
        literals: " as the password| as my password| as password| as the passphrase",
        match_case: false,
        find: |hit| {
            Some(
                hit.before
                    .rsplit(' ')
                    .next()?
                    .trim_matches(['"', '\'', '`']),
            )
            .filter(|word| is_lone_secret(word))
        },
        samples: "use «k8Jd3Hs9» as the password\nuse «Bcrypt4Ever» as the password",
        counter_samples: "use the token as the password\nuse argon2id as the password hash\nmark testLogin2 as passed",
    },
    Rule {
        literals: "log in|login|sign in",
        match_case: false,
        find: user_and_password,
        samples: "log in with admin / «k8Jd3Hs9»\nuse admin / «k8Jd3Hs9» to log in\nlogin: me@example.com / «k8Jd3Hs9»",
        counter_samples: "log in with google / oauth2\nthe login / signup page\nlogin takes 200 / 1500ms\n\
            login works on macOS / Windows11",
    },
];

/// The leading letters, digits and `extra` characters.
pub fn run<'a>(text: &'a str, extra: &str) -> &'a str {
    let end = text
        .bytes()
        .position(|byte| !byte.is_ascii_alphanumeric() && !extra.as_bytes().contains(&byte));
    &text[..end.unwrap_or(text.len())]
}

fn provider_key<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let key = run(
        hit.rest,
        if hit.literal.ends_with('.') {
            "_-."
        } else {
            "_-"
        },
    )
    .trim_end_matches('.');
    let body = key.get(hit.literal.len()..)?;
    let digits = body.bytes().filter(u8::is_ascii_digit).count();
    let random = body.split(['_', '-', '.']).any(|part| part.len() >= 16)
        || (body.len() >= 16 && digits >= 4);
    (hit.starts_word() && random).then_some(key)
}

fn jwt<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let token = run(hit.rest, "_-.=").trim_end_matches('.');
    (hit.starts_word() && token.len() >= 20 && (token.contains('.') || token.len() > 200))
        .then_some(token)
}

fn url_credentials<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let url = hit
        .after()
        .split(|c: char| c.is_whitespace() || c == '"')
        .next()?;
    // Passwords are often pasted unescaped, so the last @ that does not start a path segment ends one.
    let (end, _) = url
        .rmatch_indices('@')
        .find(|(at, _)| !url[..*at].ends_with('/') && !url[..*at].contains("://"))?;
    let userinfo = &url[..end];
    match userinfo.split_once(':') {
        Some((user, password)) => {
            let is_port = password
                .split_once(['/', '?'])
                .is_some_and(|(port, _)| port.parse::<u16>().is_ok());
            let token_as_user =
                user.len() >= 20 && listed("x-oauth-basic x", password) || password.is_empty();
            (!user.contains('/') && !is_port && !is_placeholder(password))
                .then_some(if token_as_user { user } else { password })
        }
        None => (userinfo.len() >= 20 && !userinfo.contains('/') && !is_placeholder(userinfo))
            .then_some(userinfo),
    }
}

fn header<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let token = |text: &'a str| Some(run(text, "_-.~+/=:").trim_end_matches(['.', ':']));
    let is_word = |token: &str| {
        token
            .bytes()
            .skip(1)
            .all(|byte| byte.is_ascii_lowercase() || byte == b'-')
    };
    if hit.literal == "bearer " {
        return token(hit.after()).filter(|token| {
            token.len() >= 8 && (!is_word(token) || token.len() >= 20) && !is_placeholder(token)
        });
    }
    let field = hit
        .after()
        .trim_start_matches(['"', '\'', '\\'])
        .strip_prefix([':', '='])?;
    let field = field.trim_start_matches([' ', '"', '\'', '\\']);
    if hit.literal == "cookie" {
        let cookies = field.split(['\n', '\r', '"', '\'']).next()?;
        return cookies[run(cookies, "_-.").len()..]
            .starts_with('=')
            .then_some(cookies)
            .filter(|_| cookies.contains(';') || !cookies.starts_with("SameSite="));
    }
    let scheme = run(field, "-");
    if listed(
        "bearer basic token apikey api-key negotiate ntlm bot",
        &scheme.to_ascii_lowercase(),
    ) {
        let secret = token(field[scheme.len()..].trim_start_matches(' '))?;
        return (secret.len() >= 6 && !is_placeholder(secret)).then_some(secret);
    }
    token(field).filter(|token| token.len() >= 8 && token.contains(|c: char| c.is_ascii_digit()))
}

/// Places where a database or a client takes a password without naming it.
fn login<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let quoted = |text: &'a str| {
        value(text.trim_start())
            .filter(|(_, quoted)| *quoted)
            .map(|(inner, _)| inner)
    };
    let secret = match hit.literal {
        "@tcp(" => {
            hit.before
                .rsplit([' ', '\n', '"', '\''])
                .next()?
                .split_once(':')?
                .1
        }
        "jdbc:oracle:" | "sqlplus " => {
            hit.after()
                .split_whitespace()
                .next()?
                .rsplit_once('@')?
                .0
                .split_once('/')?
                .1
        }
        "identified by " => quoted(hit.after())?,
        "sudo -s" if !hit.before.ends_with("| ") => return None,
        "--password-stdin" | "sudo -s" => {
            value(
                hit.before
                    .lines()
                    .next_back()?
                    .rsplit_once("echo ")?
                    .1
                    .trim_start_matches("-n "),
            )?
            .0
        }
        _ => quoted(hit.after().lines().next()?.split_once(',')?.1)?,
    };
    Some(secret).filter(|secret| !is_placeholder(secret))
}

/// "admin / X" on a line about logging in.
fn user_and_password<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let pair = after_any(hit.after(), " with | as |: ")
        .or_else(|| Some(hit.before.strip_suffix(" to ")?.rsplit_once("use ")?.1))?;
    let (user, rest) = pair.split_once(" / ")?;
    let password = value(rest)?.0.trim_end_matches('.');
    (!user.contains(char::is_whitespace) && is_lone_secret(password)).then_some(password)
}

/// Flags that carry a password only for certain programs.
fn short_flag<'a>(hit: &Hit<'a>) -> Option<&'a str> {
    let command = hit
        .before
        .rsplit(['\n', '|', ';', '&'])
        .find(|part| !part.is_empty())?;
    let word = |text: &'a str| match value(text)? {
        (inner, true) => text.get(..inner.len() + 2),
        (bare, false) => Some(bare),
    };
    let secret = match hit.literal {
        " -p" if mentions(command, "mysql|mariadb") => word(hit.after()),
        " -p" if mentions(command, " login|mongo") || command.ends_with("sshpass") => {
            word(hit.after().trim_start_matches(' '))
        }
        " -P " if mentions(command, "sqlcmd|mosquitto|bcp ") => word(hit.after()),
        " -w "
            if mentions(
                command,
                "ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami",
            ) =>
        {
            word(hit.after())
        }
        " -b " | " --cookie " if command.contains("curl") => {
            Some(value(hit.after())?.0).filter(|cookies| cookies.contains('='))
        }
        " -a " if command.contains("redis-cli") => word(hit.after()),
        " -u" | " --user " if mentions(hit.before, "curl|wget") => Some(
            value(hit.after().trim_start_matches(' '))?
                .0
                .split_once(':')?
                .1,
        ),
        _ => None,
    };
    secret.filter(|secret| {
        !is_placeholder(secret.trim_matches(['"', '\''])) && after_any(secret, "-").is_none()
    })
}
