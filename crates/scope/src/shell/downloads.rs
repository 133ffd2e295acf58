//! Where `curl` and `wget` put what they fetch.

use super::effect::{is_computed, write};
use super::writers::Arguments;
use super::{Command, Effect, Reach};

/// The options of a program that fetches. Each list is divided by blanks.
struct Fetcher {
    /// Those that name the file for what is fetched.
    output: &'static str,
    /// Those that name the folder for it.
    folder: &'static str,
    /// Those that name a log, a cookie jar or the like.
    side_files: &'static str,
    /// Those with which the names come from a server or a file.
    unnamed: &'static str,
    /// The others that take a value, which must not be mistaken for an address.
    valued: &'static str,
}

const CURL: Fetcher = Fetcher {
    output: "-o --output",
    folder: "--output-dir",
    side_files: "-D --dump-header -c --cookie-jar --trace --trace-ascii --stderr --etag-save \
                 --libcurl --hsts --alt-svc",
    unnamed: "-J --remote-header-name",
    valued: "-A -b -C -d -e -E -F -H -K -m -P -Q -r -t -T -u -U -w -x -X -y -Y -z --url --config \
             --header --request --user --user-agent --referer --cookie --data --data-raw \
             --data-binary --data-urlencode --json --form --upload-file --write-out --proxy \
             --cacert --capath --cert --key --netrc-file --unix-socket --time-cond --etag-compare",
};

const WGET: Fetcher = Fetcher {
    output: "-O --output-document",
    folder: "-P --directory-prefix",
    side_files: "-o --output-file -a --append-output --save-cookies --rejected-log",
    unnamed: "-r --recursive -m --mirror -p --page-requisites -x --force-directories -i \
              --input-file --content-disposition --trust-server-names",
    // `-n` begins an option of two letters, such as `-np`.
    valued: "-n -A -B -D -e -i -I -l -Q -R -t -T -U -w -X --input-file --header --user --password \
             --user-agent --referer --method --post-data --post-file --body-data --body-file \
             --load-cookies --tries --timeout --connect-timeout --read-timeout --wait --waitretry \
             --limit-rate --progress --level --accept --reject --execute --ca-certificate",
};

fn names(options: &str) -> Vec<&str> {
    options.split(' ').collect()
}

fn read(command: &Command) -> Option<(Fetcher, Arguments<'_>)> {
    let fetcher = match command.program() {
        "curl" => CURL,
        "wget" => WGET,
        _ => return None,
    };
    let valued = [fetcher.output, fetcher.folder, fetcher.side_files, fetcher.valued].map(names);
    Some((fetcher, Arguments::new(command.arguments(), &valued.concat())))
}

/// The folder that `command` is told to download into.
pub(super) fn folder(command: &Command) -> Option<&str> {
    let (fetcher, arguments) = read(command)?;
    arguments.values(&names(fetcher.folder)).pop()
}

pub(super) fn effects(command: &Command) -> Vec<Effect> {
    let Some((fetcher, arguments)) = read(command) else { return Vec::new() };
    if arguments.has(&["--help", "--version"]) {
        return Vec::new();
    }
    let (program, into) = (command.program(), folder(command));
    let is_curl = program == "curl";
    let file = |path: &str| write(&command.folder, path, Reach::File);
    let inside = |name: &str| match into {
        Some(into) => file(&format!("{into}/{name}")),
        None => file(name),
    };
    let outputs = arguments.values(&names(fetcher.output));
    let mut effects = Vec::new();
    for path in arguments.values(&names(fetcher.side_files)).into_iter().filter(|it| *it != "-") {
        effects.push(file(path));
    }
    for path in outputs.iter().copied().filter(|it| *it != "-") {
        effects.push(if is_curl { inside(path) } else { file(path) });
    }
    if is_curl && arguments.has(&["-K", "--config"]) {
        effects.push(Effect::Unseen("what `curl` is told in a file".to_owned()));
    }
    let picks_names = if is_curl {
        arguments.has(&["-O", "--remote-name", "--remote-name-all"])
    } else {
        outputs.is_empty() && !arguments.has(&["--spider"])
    };
    if picks_names && arguments.has(&names(fetcher.unnamed)) {
        effects.push(match into {
            Some(into) => write(&command.folder, &format!("{into}/"), Reach::Tree),
            None => Effect::Sweep(format!("this download with `{program}`")),
        });
    } else if picks_names {
        for address in arguments.operands.iter().copied().chain(arguments.values(&["--url"])) {
            effects.extend(saved_as(address, is_curl).map(inside));
        }
    }
    effects
}

/// The name that a download takes from its `address`.
fn saved_as(address: &str, is_curl: bool) -> Option<&str> {
    if is_computed(address) && (!address.contains('/') || address.ends_with([')', '}', '`'])) {
        return Some(address);
    }
    // Only wget keeps the query in the name.
    let address = address.split(|c: char| c == '#' || (is_curl && c == '?')).next()?;
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let path = rest.split_once('/').map_or("", |(_, path)| path);
    if is_curl {
        return path.rsplit('/').find(|name| !name.is_empty());
    }
    let before_query = path.split('?').next()?;
    let name = &path[before_query.rfind('/').map_or(0, |at| at + 1)..];
    Some(if name.is_empty() { "index.html" } else { name })
}
