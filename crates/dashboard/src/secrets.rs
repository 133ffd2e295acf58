//! Recognises secrets: by the name that they are stored under, and by their looks.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex_lite::Regex;

pub(crate) const REDACTED: &str = "[REDACTED]";

/// A name is secret if one of its words, or two that follow each other, end in one of these.
const ENDINGS: [&str; 17] = [
    "secret",
    "secrets",
    "token",
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "credential",
    "credentials",
    "apikey",
    "apikeys",
    "privatekey",
    "accesskey",
    "secretkey",
    "signingkey",
    "cookie",
    "cookies",
];
/// Or if one is among these.
const WORDS: [&str; 4] = ["provider", "pwd", "jwt", "bearer"];

/// Each shape keeps its first group and loses the rest. Its cues spare most texts the search.
const SHAPES: [(&[&str], &str); 8] = [
    (&["private key"], r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$)"),
    // The tail of an output can begin inside a key.
    (&["private key"], r"()(?:[A-Za-z0-9+/=]+\s+)*-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----"),
    (&["://"], r"(://[^\s/:@]*:)[^\s/@]+(@)"),
    (
        &["authorization", "bearer "],
        r#"(?i)(authorization["']?\s*[:=]\s*["']?(?:basic|bearer|token) |bearer )[\w.~+/=-]{6,}"#,
    ),
    (
        &[
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "npm_",
            "k_live_",
            "sk-",
            "akia",
            "asia",
            "aiza",
            "eyj",
        ],
        r"()\b(?:(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_live_|sk-ant-|sk-proj-|AIza)[\w-]{16,}|(?:sk-|npm_)[A-Za-z0-9]{20,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    ),
    // A colon needs a quote or a space beside it, since ids such as `rotate-token:cp1` have neither.
    (
        NAMES,
        r#"(?i)((?:secret|token|password|passwd|passphrase|credentials?|(?:api|private|access|secret)[_-]?key)(?:["']?\s?=\s?|["']\s*:\s*))(?:"[^"\n]*"|'[^'\n]*'|[^\s"'&=][^\s"'&]*)"#,
    ),
    (
        NAMES,
        r"(?i)((?:password|passwd|passphrase|[_-]secret|[_-]token|(?:api|private|access|secret)[_-]?key):[ \t]+|--(?:password|token|secret|api-key) )\S+",
    ),
    // After a plain word, as in `unexpected token: if`, only what does not look like one.
    (NAMES, r"(?i)((?:secret|token):[ \t]+)(?:\S*[0-9]\S{3,}|\S{3,}[0-9]\S*|\S{16,})"),
];
const NAMES: &[&str] = &["secret", "token", "passw", "passphrase", "credential", "key"];

/// Whether a member called `name` holds a secret, in whatever case and with whatever separators.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let (mut joined, mut ends) = (String::with_capacity(name.len()), Vec::new());
    let letters: Vec<_> = name.chars().collect();
    for (place, letter) in letters.iter().enumerate().filter(|(_, it)| it.is_ascii_alphabetic()) {
        joined.push(letter.to_ascii_lowercase());
        let goes_on = letters.get(place + 1).is_some_and(|next| {
            let starts_word = letter.is_lowercase()
                || letters.get(place + 2).is_some_and(char::is_ascii_lowercase);
            next.is_ascii_lowercase() || next.is_ascii_uppercase() && !starts_word
        });
        ends.extend((!goes_on).then_some(joined.len()));
    }
    let starts = [0].into_iter().chain(ends.iter().copied());
    starts.zip(&ends).any(|(start, &end)| {
        WORDS.contains(&&joined[start..end])
            || ENDINGS.iter().any(|ending| joined[..end].ends_with(ending))
    })
}

/// `text` without the credentials that are evident in it.
pub(crate) fn scrub(text: &str) -> Cow<'_, str> {
    static CUES: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let cues = SHAPES
            .iter()
            .enumerate()
            .flat_map(|(shape, (cues, _))| cues.iter().map(move |cue| (*cue, shape)));
        let (cues, shapes): (Vec<_>, Vec<_>) = cues.unzip();
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(cues);
        (finder.expect("the cues are few"), shapes)
    });
    static PATTERNS: LazyLock<[Regex; SHAPES.len()]> = LazyLock::new(|| {
        SHAPES.map(|(_, pattern)| Regex::new(pattern).expect("the shapes are valid"))
    });

    let mut is_cued = [false; SHAPES.len()];
    CUES.0
        .find_overlapping_iter(text)
        .for_each(|cue| is_cued[CUES.1[cue.pattern().as_usize()]] = true);
    let mut text = Cow::Borrowed(text);
    for shape in (0..SHAPES.len()).filter(|shape| is_cued[*shape]) {
        text = PATTERNS[shape].replace_all(&text, "${1}[REDACTED]${2}").into_owned().into();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_known_in_any_spelling() {
        let secret = "accessToken x-api-key APIKey API_KEY apikey db.PASSWORD clientsecret token2 secret_input privateKeyPem provider AWSSecretAccessKey Set-Cookie";
        secret.split(' ').for_each(|name| assert!(is_secret_name(name), "{name}"));
        let open = "tokens tokens_used idempotency_key idempotency_keys secretary tokenizer é";
        open.split(' ').for_each(|name| assert!(!is_secret_name(name), "{name}"));
    }

    #[test]
    fn evident_credentials_go() {
        for text in [
            "DB_PASSWORD=hunter2 ./run",
            "export API_KEY='a hunter2'",
            r#"{"accessToken": "hunter2"}"#,
            "password: hunter2",
            "token: hunter2",
            "x-api-key: hunter2",
            "login --password hunter2",
            "postgres://me:hunter2@db/shop",
            "Authorization: Bearer hunter2",
            concat!("ghp", "_hunter2hunter2hunter2"),
            concat!("-----BEGIN RSA PRIVATE", " KEY-----\nhunter2"),
            concat!("hunter2\nabc=\n-----END PRIVATE", " KEY-----"),
        ] {
            assert!(!scrub(text).contains("hunter2"), "{text}");
        }
        assert_eq!(
            scrub("see https://me:pw@host/?token=abc&x=1"),
            "see https://me:[REDACTED]@host/?token=[REDACTED]&x=1"
        );
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "Rotate the token",
            "unexpected token: if",
            "assert token == other",
            "--gate-id 2030_reset-password:cp1 --secret-input --input-file -",
            "task-for-the-sk-learn-upgrade-to-a-new-version",
            "http://localhost:80/a@b",
        ] {
            assert_eq!(scrub(text), text);
        }
    }
}
