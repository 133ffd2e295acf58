//! The options that we give strace, and the lines that it writes with them.
//!
//! With `-xx` every byte of a string or a path is escaped, so none can be taken for syntax.

use std::collections::HashMap;

use anyhow::{Result, ensure};

/// All that changes a file, and what tells who does it and where. `?` marks one that a processor may lack.
const CALLS: &str = "?open,openat,?creat,write,writev,pwrite64,lseek,ftruncate,fsync,fdatasync,\
    ?mkdir,mkdirat,?rename,?renameat,renameat2,?unlink,unlinkat,?rmdir,?link,linkat,?symlink,symlinkat,\
    ?chmod,fchmod,fchmodat,copy_file_range,sendfile,chdir,fchdir,execve,?fork,?vfork,clone,clone3";

/// The options for a log in the file `log`, with up to `shown` bytes of each write.
pub(super) fn options(log: &str, shown: usize) -> Vec<String> {
    // A copy inside the kernel does not show its bytes. Without it, programs read and write.
    let line = format!(
        "-qq -y -xx -s {shown} -e signal=none -e trace={CALLS} \
         -e inject=copy_file_range,sendfile:error=ENOSYS -o"
    );
    line.split(' ').chain([log]).map(str::to_owned).collect()
}

/// One system call.
#[derive(Debug, PartialEq)]
pub(super) struct Call {
    /// Zero in a log of one thread.
    pub(super) thread: u32,
    pub(super) name: String,
    pub(super) arguments: Vec<String>,
    pub(super) result: String,
}

impl Call {
    /// What it returned, if it succeeded.
    pub(super) fn value(&self) -> Option<usize> {
        self.result.split(['<', ' ']).next()?.parse().ok()
    }

    pub(super) fn argument(&self, position: usize) -> &str {
        self.arguments.get(position).map_or("", String::as_str)
    }

    /// Whether strace stopped it with a signal, or answered it with a full disk.
    pub(super) fn was_cut(&self) -> bool {
        self.result == "?" || (self.result.contains("ENOSPC") && self.result.contains("INJECTED"))
    }
}

/// The calls in a log, in the order in which they ended.
pub(super) fn parse(log: &str) -> Result<Vec<Call>> {
    let (mut calls, mut begun) = (Vec::new(), HashMap::new());
    for line in log.lines() {
        let (thread, rest) = (line.split_once(' '))
            .and_then(|(thread, rest)| Some((thread.parse().ok()?, rest.trim_start())))
            .unwrap_or((0, line));
        if let Some(start) = rest.strip_suffix(" <unfinished ...>") {
            begun.insert(thread, start);
        } else if !(rest.starts_with("+++") || rest.ends_with("...>") || rest.starts_with("???")) {
            let whole = match rest.split_once(" resumed>") {
                Some((_, end)) => &format!("{}{end}", begun.remove(&thread).unwrap_or_default()),
                None => rest,
            };
            match call(thread, whole) {
                Some(call) => calls.push(call),
                // A thread that ends inside a call may leave only half of it.
                None => ensure!(whole.contains("= ?"), "cannot read strace's line {line:.300}"),
            }
        }
    }
    Ok(calls)
}

fn call(thread: u32, line: &str) -> Option<Call> {
    let (name, rest) = line.split_once('(')?;
    let (list, result) = rest.rsplit_once(" = ")?;
    let list = list.trim_end().strip_suffix(')')?;
    // A list or a struct is one argument, in spite of its commas.
    let (mut arguments, mut depth) = (Vec::<String>::new(), 0);
    for piece in list.split(", ") {
        match arguments.last_mut() {
            Some(last) if depth > 0 => last.extend([", ", piece]),
            _ => arguments.push(piece.to_owned()),
        }
        depth += piece.len() - piece.trim_start_matches(['[', '{']).len();
        depth = depth.saturating_sub(piece.len() - piece.trim_end_matches([']', '}']).len());
    }
    Some(Call { thread, name: name.to_owned(), arguments, result: result.to_owned() })
}

/// The bytes of all the strings in an argument.
pub(super) fn bytes(argument: &str) -> Vec<u8> {
    let digit = |byte: u8| if byte <= b'9' { byte - b'0' } else { byte - b'a' + 10 };
    let (mut rest, mut bytes) = (argument.as_bytes(), Vec::new());
    loop {
        rest = match rest {
            [b'\\', b'x', high, low, rest @ ..] => {
                bytes.push(digit(*high) << 4 | digit(*low));
                rest
            }
            [_, rest @ ..] => rest,
            [] => return bytes,
        };
    }
}

pub(super) fn text(argument: &str) -> String {
    String::from_utf8_lossy(&bytes(argument)).into_owned()
}

/// The path of an open file, such as `3</tmp/a>`, if it still has one.
pub(super) fn path_of(descriptor: &str) -> Option<String> {
    let path = descriptor.ends_with('>').then(|| text(descriptor))?;
    (path.starts_with('/') && !path.ends_with(" (deleted)")).then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_another_thread_interrupts_is_put_together() {
        let log = r#"7 writev(3<\x2f\x61>, [{iov_base="\x2c\x20", iov_len=2}, {iov_base="\x29", iov_len=1}], 2 <unfinished ...>
8  fsync(4<\x2f\x62>(deleted))   = -1 ENOSPC (No space left on device) (INJECTED)
7 <... writev resumed>)  = 3
8 +++ killed by SIGKILL +++"#;
        let [sync, write] = parse(log).unwrap().try_into().unwrap();
        assert_eq!((sync.was_cut(), sync.value(), path_of(sync.argument(0))), (true, None, None));
        assert_eq!((write.thread, write.value(), write.argument(2)), (7, Some(3), "2"));
        assert_eq!(path_of(write.argument(0)).unwrap(), "/a");
        assert_eq!(text(write.argument(1)), ", )");
    }

    #[test]
    fn a_line_that_is_not_understood_is_an_error() {
        assert!(parse("7 write(3, ").is_err());
    }
}
