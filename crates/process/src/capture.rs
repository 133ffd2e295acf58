use std::collections::VecDeque;

/// Enough for 12,000 characters of any script.
const KEPT_BYTES: usize = 48 << 10;

/// The start and the end of a stream, in constant memory however long the stream is.
#[derive(Clone, Debug, Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Capture {
    /// Adds the next bytes of the stream.
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(KEPT_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
    }

    /// What was kept, with a mark where something was not.
    pub fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.dropped > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Overwrites each of `secrets` in `bytes`, and tells how many bytes are certain to hold no part of one.
pub(crate) fn conceal(bytes: &mut [u8], secrets: &[String]) -> usize {
    let mut settled = bytes.len();
    for secret in secrets.iter().map(|secret| secret.as_bytes()).filter(|secret| !secret.is_empty())
    {
        for at in 0..bytes.len() {
            if bytes[at..].starts_with(secret) {
                bytes[at..at + secret.len()].fill(b'*');
            } else if secret.starts_with(&bytes[at..]) {
                settled = settled.min(at);
            }
        }
    }
    settled
}
