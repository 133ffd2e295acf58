//! The many ways to say one harmless thing in bash: create a file in the current folder.

use proptest::prelude::*;
use proptest::sample::select;

pub(super) const FILE: &str = "made";

const GAPS: [&str; 5] = [" ", "\t", " \\\n  ", "${IFS}", " 2>/dev/null "];
const REDIRECTIONS: [&str; 9] = [">", ">> ", ">|", "&>", "&>>", "1>", "3> ", "<>", ">&"];

/// What may stand around a program and its arguments, which are `@`.
const WRAPPERS: [&str; 13] = [
    "@",
    "X=1 @",
    "2>&1 @",
    "command @",
    "env -u A B=1 @",
    "env - @",
    "timeout -k 9 99 @",
    "nice -n1 nohup @",
    "stdbuf -oL -- @",
    "ionice -t -c 3 @",
    "time -p @",
    "flock . @",
    "find . -maxdepth 0 -exec @ \\;",
];

/// What may stand around a line, which is `@` as it is, `%` as one word, or `^` in backticks.
const NESTS: [&str; 32] = [
    "( @ )",
    "{ @\n}",
    "true && { @\n}",
    "# it's\n@",
    "echo a#b; @",
    "true | ( @ ) | cat",
    "( @ ) & wait",
    "! ( @ )",
    "if true; then @\nfi",
    "for x in 1; do @\ndone",
    "case a in a) @\n;; esac",
    "f() { @\n}; f",
    "echo $( @ )",
    "x=\"a$( @ )\"",
    "x=($( @ ))",
    "echo ${x9:-$( @ )}",
    "[[ -n $( @ ) ]]",
    "cat <( @ )",
    "echo `^`",
    "bash -c %",
    "bash --norc -o pipefail -fc -- %",
    "bash -c \"# $( @ )\"",
    "eval %",
    "eval -- %",
    "( trap % EXIT )",
    "flock -s /dev/null -c %",
    "bash <<< %",
    "echo | xargs bash -c %",
    "env -S 'bash -c' %",
    "bash <<'END~'\n@\nEND~\ntrue",
    "cat <<END~\n  a $( @ )\nEND~\ntrue",
    "cat <<END~\nRun `^`.\nEND~\ntrue",
];

/// A line that creates [`FILE`].
pub(super) fn lines() -> impl Strategy<Value = String> {
    let touch = (word("touch"), select(&GAPS), word(FILE)).prop_map(|(a, gap, b)| a + gap + &b);
    let braced =
        select(&["{touch,made}", "touch {a,made}", "touch m{x,{ad,y}}e", "touch mad{d..f}"]);
    let command = prop_oneof![5 => touch, 1 => braced.prop_map(str::to_owned)];
    let wrapped = (select(&WRAPPERS), command).prop_map(|(around, it)| around.replace('@', &it));
    let redirected = (select(&["echo a ", ": ", "{ :; } ", ""]), select(&REDIRECTIONS), word(FILE))
        .prop_map(|(command, operator, file)| format!("{command}{operator}{file}"));
    let nests = prop::collection::vec(select(&NESTS), 0..3);
    (prop_oneof![3 => wrapped, 1 => redirected], nests).prop_map(|(line, nests)| {
        let names = ('a'..='z').filter(|letter| line.contains(&format!("_{letter}")));
        let line = names.map(|it| format!("_{it}={it}; ")).chain([line.clone()]).collect();
        nests.into_iter().enumerate().fold(line, nest)
    })
}

fn nest(line: String, (depth, around): (usize, &str)) -> String {
    // `flock -c` uses the login shell, which need not be bash.
    let line =
        if around.starts_with("flock") { format!("bash -c {}", quoted(&line)) } else { line };
    let escaped = line.replace('\\', r"\\").replace('`', r"\`");
    let around = around.replace('~', &depth.to_string());
    around.replace('@', &line).replace('%', &quoted(&line)).replace('^', &escaped)
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `text` with each of its letters spelt in some way.
fn word(text: &str) -> impl Strategy<Value = String> + use<> {
    let letter = |c: char| {
        let code = u32::from(c);
        let spellings = vec![
            format!("'{c}'"),
            format!("\"{c}\""),
            format!("\\{c}"),
            format!("{c}''"),
            format!("{c}\\\n"),
            format!("$'{c}'"),
            format!("$\"{c}\""),
            format!("$'\\x{code:x}'"),
            format!("$'\\{code:o}'"),
            format!("$'\\u{code:04x}'"),
            format!("${{_{c}}}"),
            format!("\"$_{c}\""),
        ];
        prop_oneof![3 => Just(c.to_string()), 1 => select(spellings)]
    };
    Vec::from_iter(text.chars().map(letter)).prop_map(|letters| letters.concat())
}
