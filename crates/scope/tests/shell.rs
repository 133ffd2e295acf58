//! What shell lines run.
#![cfg(test)]

use loopgate_scope::shell::{Effect, Reach, commands, read};
use proptest::prelude::*;

/// Each command as `folder: NAME=value word|word`.
fn listed(line: &str) -> Vec<String> {
    let show = |command: loopgate_scope::shell::Command| {
        let set: String = command.assignments.iter().map(|(k, v)| format!("{k}={v} ")).collect();
        format!("{}: {set}{}", command.folder, command.words.join("|"))
    };
    commands(line).into_iter().map(show).collect()
}

#[test]
fn every_command_is_found() {
    let cases: &[(&str, &[&str])] = &[
        ("a 1 && b || c | d; e &", &[": a|1", ": b", ": c", ": d", ": e"]),
        (r#"a 'b c' "d \"$X\"" e\ f g'h'"i" >out"#, &[r#": a|b c|d "$X"|e f|ghi"#]),
        ("A='1 2' env -u X B=2 timeout -s KILL 5 nice -n 3 exec a -v", &[": A=1 2 B=2 a|-v"]),
        ("time command a; command -v b; env", &[": a", ": command|-v|b", ": env"]),
        ("A=1; export B='2' C", &[": A=1 ", ": export|B=2|C"]),
        ("a \"$(b)\" <(c) `d`", &[": a|$(b)|<(c)|`d`", ": b", ": c", ": d"]),
        ("if a; then b; fi # c", &[": a", ": b"]),
        ("cd a && cd ../b/c; d", &[": cd|a", "a: cd|../b/c", "b/c: d"]),
        ("(cd a; b); c", &[": cd|a", "a: b", ": c"]),
        ("cd a | b; cd $X; c", &[": cd|a", ": b", ": cd|$X", ": c"]),
        ("cd a && b 2>&1 | c", &[": cd|a", "a: b", "a: c"]),
        ("env -C a b; c", &["a: b", ": c"]),
        ("bash -ec 'cd a; b'; c", &[": bash|-ec|cd a; b", ": cd|a", "a: b", ": c"]),
        ("sh -c \"a $(b)\"", &[": sh|-c|a $(b)", ": a|$(b)", ": b"]),
        ("", &[]),
    ];
    for (line, expected) in cases {
        assert_eq!(listed(line), *expected, "{line}");
    }
}

#[test]
fn the_script_is_the_file_that_runs() {
    for (line, script) in [
        ("./check.sh a", Some("./check.sh")),
        ("/bin/bash -euo pipefail ci/run -c", Some("ci/run")),
        (". env.sh", Some("env.sh")),
        (".venv/bin/python3.12 -W error -u t.py", Some("t.py")),
        ("python3 -Xfaulthandler -Wonce t.py", Some("t.py")),
        ("node --require x t.js", Some("t.js")),
        ("ruby -Itest t.rb", Some("t.rb")),
        ("uv run --with x python t.py", Some("t.py")),
        ("uv run t.py", Some("t.py")),
        ("poetry run ./t", Some("./t")),
        ("npx -y tsx t.ts", Some("t.ts")),
        ("npx @scope/tool", None),
        ("python3 -m pytest t.py", None),
        ("python3 - t.py", None),
        ("sh -c true", None),
        ("sh -n program.sh", None),
        ("node -e 1", None),
        ("cargo test a/b", None),
        ("A=1", None),
    ] {
        assert_eq!(commands(line)[0].script(), script, "{line}");
    }
}

#[test]
fn deep_nesting_is_survived() {
    let line = format!("{}a{}", "( ".repeat(20_000), " )".repeat(20_000));
    assert_eq!(listed(&line), [": a"]);
}

fn effects(line: &str) -> Vec<Effect> {
    read(line, &[("HOME", "/home/me")]).effects
}

#[test]
fn a_write_is_seen_however_it_is_spelt() {
    for (line, file) in [
        ("touch src/{a,../b}", "src/../b"),
        ("mv a{,.bak}", "a"),
        ("touch a{a..c}", "ab"),
        ("tou\\\nch a", "a"),
        ("echo\n\\rm a", "a"),
        (r"$'\x72\155' a", "a"),
        (r#"r$"m" a"#, "a"),
        (r#"d=a; rm "$d"b"#, "ab"),
        ("rm${IFS}a", "a"),
        ("f=~/a; rm $f", "/home/me/a"),
        ("rm '~/a'", "~/a"),
        (": <>a", "a"),
        ("bash <<< 'rm a'", "a"),
        ("trap 'rm a' EXIT", "a"),
        ("eval -- 'rm a'", "a"),
        ("flock lock -c 'rm a'", "a"),
        ("env -S 'rm -f' a", "a"),
        ("env - ionice -c 3 rm a", "a"),
        (r##"sh -c "# $(rm a)""##, "a"),
        (r"echo `echo \`rm a\``", "a"),
        ("cat <<E\nNever run `rm a`.\nE", "a"),
        ("cat <<E\n  $(rm a)\nE", "a"),
    ] {
        let found = effects(line);
        let is_write = |effect: &Effect| matches!(effect, Effect::Write(path, _) if path == file);
        assert!(found.iter().any(is_write), "{line}: {found:?}");
    }
}

#[test]
fn a_destination_is_seen_in_a_cluster_of_options() {
    let placed = Effect::Place { to: "to".into(), name: "a".into() };
    for line in [
        "cp -rt to a",
        "cp -rtto a",
        "mv -ft to a",
        "cp --target-directory=to a",
        "install -oroot a to",
        "rsync -t a to",
    ] {
        assert!(effects(line).contains(&placed), "{line}");
    }
    for line in ["sort -uo to a", "sort -k 1 -oto a", "sort --output to a"] {
        assert_eq!(effects(line), [Effect::Write("to".into(), Reach::File)], "{line}");
    }
}

#[test]
fn an_archive_or_its_folder_is_seen_in_a_cluster_of_options() {
    for line in ["tar -czfto a", "tar -czf to a", "tar czf to a", "tar --create --file=to a"] {
        assert_eq!(effects(line), [Effect::Write("to".into(), Reach::File)], "{line}");
    }
    for line in ["tar -xzC to -f a", "tar xf a -C to", "unzip -qd to a", "unzip a -d to"] {
        assert_eq!(effects(line), [Effect::Write("to/".into(), Reach::Tree)], "{line}");
    }
}

#[test]
fn a_download_writes_the_files_that_it_names_or_implies() {
    let cases: &[(&str, &[&str])] = &[
        ("curl -oto https://h.invalid/a", &["to"]),
        ("curl -sSLo to https://h.invalid/a", &["to"]),
        ("curl -o x https://h.invalid/a --output y https://h.invalid/b", &["x", "y"]),
        ("curl -fO -H 'Accept: x/y' 'https://h.invalid/d/a?q=b/c'", &["a"]),
        ("curl --remote-name --url https://h.invalid/a --output-dir to", &["to/a"]),
        ("curl -O $BASE/a", &["a"]),
        ("curl -Dheaders -c jar https://h.invalid/a", &["headers", "jar"]),
        ("curl -XPOST -HOrigin:o -D - -o - https://h.invalid/a", &[]),
        ("wget https://h.invalid/d/a h.invalid/b", &["a", "b"]),
        ("wget -np -T 5 https://h.invalid/d/", &["index.html"]),
        ("wget -qP to https://h.invalid/a", &["to/a"]),
        ("wget -o log -Oto https://h.invalid/a", &["log", "to"]),
        ("wget -qO- https://h.invalid/a", &[]),
        ("wget --spider https://h.invalid/a", &[]),
    ];
    for (line, files) in cases {
        let written = files.iter().map(|file| Effect::Write((*file).into(), Reach::File));
        assert_eq!(effects(line), Vec::from_iter(written), "{line}");
    }
}

#[test]
fn a_download_under_unknown_names_is_not_overlooked() {
    for line in ["curl -OJ https://h.invalid/a", "wget -r https://h.invalid/", "wget -i list"] {
        assert!(matches!(effects(line)[..], [Effect::Sweep(_)]), "{line}");
    }
    for line in ["curl -O $URL", "wget $URL", "curl -K options"] {
        assert!(matches!(effects(line)[..], [Effect::Unseen(_)]), "{line}");
    }
    let mirrored = effects("wget -r -P to https://h.invalid/");
    assert_eq!(mirrored, [Effect::Write("to/".into(), Reach::Tree)]);
}

#[test]
fn what_is_only_text_does_nothing() {
    for line in [
        "cat <<'E'\nNever run `rm a` or\n  $(rm a)\nE",
        "cat <<'E'\n\\begin{a}\nE",
        "cat <<E\nNever run \\`rm a\\`.\nE",
        "echo '`rm a`' \"a <> b\" # `rm a`",
        "trap - EXIT; git log HEAD@{1} -- '{a,b}'",
    ] {
        assert_eq!(effects(line), [], "{line}");
    }
}

#[test]
fn a_line_that_is_broken_or_multiplies_is_unread() {
    for line in ["{rm,a}".to_owned(), "{a,b}".repeat(60), "eval $(".repeat(15) + &")".repeat(15)] {
        assert!(effects(&line).iter().any(|effect| matches!(effect, Effect::Unread(_))), "{line}");
    }
}

fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}

proptest! {
    #[test]
    fn a_command_is_found_however_it_is_wrapped(
        arguments in prop::collection::vec(r#"[a-c é'"$;|\\*#]{0,5}"#, 0..4),
        wrappers in prop::collection::vec(0..5, 0..4),
    ) {
        let quoted: Vec<_> = arguments.iter().map(|word| quote(word)).collect();
        let mut line = format!("env A=b timeout 5 target {}", quoted.join(" "));
        for wrapper in wrappers {
            line = match wrapper {
                0 => format!("sh -c {}", quote(&line)),
                1 => format!("( {line} )"),
                2 => format!("echo $( {line} )"),
                3 => format!("true | {line}"),
                _ => format!("true && {line}"),
            };
        }
        let found = commands(&line).into_iter().filter(|command| command.program() == "target");
        let found: Vec<_> = found.map(|command| command.words[1..].to_vec()).collect();
        prop_assert_eq!(found, [arguments]);
    }

    #[test]
    fn any_text_can_be_read(line in r#"(sh -c |env |cd |[a-cé '"$()`{}<>|&;=\\\n-]){0,24}"#) {
        for command in commands(&line) {
            prop_assert!(command.script().is_none_or(|s| command.words.iter().any(|w| w == s)));
        }
    }
}
