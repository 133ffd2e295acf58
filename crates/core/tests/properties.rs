//! Invariants of the shared values.

use loopgate_core::json::{self, JsonError, Opaque, Verbatim};
use loopgate_core::lease::{Fence, Lease};
use loopgate_core::{Millis, Period, RelPath, TaskId, Timestamp, canonical, text};
use proptest::prelude::*;

proptest! {
    #[test]
    fn a_verbatim_value_is_written_as_any_other(rows: Vec<Vec<String>>) {
        let written = json::render(&[[&rows]]);
        prop_assert_eq!(&json::render(&[[Verbatim::at_depth(2, &rows)]]), &written);
        prop_assert_eq!(json::render(&json::parse::<[[Verbatim; 1]; 1]>(&written).unwrap()), written);
    }

    #[test]
    fn tokens_only_rise(times in prop::collection::vec(0..i64::MAX, 1..20)) {
        let mut last = Fence::default();
        for time in times {
            let lease = Lease::grant((), last, Timestamp::from_millis(time), Millis(5));
            prop_assert!(lease.fence > last);
            last = lease.fence;
        }
    }

    #[test]
    fn the_ascii_form_is_ascii_and_means_the_same(given: String) {
        let escaped = canonical::ascii(&given);
        prop_assert!(escaped.is_ascii());
        prop_assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), given);
    }

    #[test]
    fn key_order_never_changes_the_canonical_form(
        members in prop::collection::btree_map("[a-zé]{1,4}", any::<i32>(), 0..6),
    ) {
        let parse = |members: Vec<String>| {
            json::parse::<Opaque>(format!("[{{{}}}]", members.join(",")).as_bytes()).unwrap()
        };
        let forward = parse(members.iter().map(|(k, v)| format!("\"{k}\":{v}")).collect());
        let backward = parse(members.iter().rev().map(|(k, v)| format!("\"{k}\":{v}.0")).collect());
        prop_assert_eq!(forward.canonical(), backward.canonical());
    }

    #[test]
    fn any_title_gives_a_valid_id_in_time_order(title in ".*", at in 0..4_000_000_000_000_i64) {
        let id = TaskId::new(Timestamp::from_millis(at), &title);
        prop_assert_eq!(id.as_str().parse::<TaskId>(), Ok(id.clone()));
        prop_assert!(id < TaskId::new(Timestamp::from_millis(at + 1), ""));
    }

    #[test]
    fn a_parsed_path_never_leaves_its_root(text in "[a./]{0,12}") {
        if let Ok(path) = text.parse::<RelPath>() {
            prop_assert!(!path.as_str().starts_with('/'));
            prop_assert!(path.as_str().split('/').all(|part| part != ".."));
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }
    }

    #[test]
    fn an_excerpt_keeps_to_its_size(input in ".{0,80}", size in 0..100_usize) {
        prop_assert!(text::excerpt(&input, size).len() <= size);
        prop_assert_eq!(text::tail(&input, size).chars().count(), input.chars().count().min(size));
    }

    #[test]
    fn any_time_survives_being_written(at in any::<i64>(), later in any::<u64>()) {
        let time = Timestamp::from_millis(at) + Millis(later);
        prop_assert_eq!(time.to_string().parse(), Ok(time));
    }
}

#[test]
fn durations_take_units_and_refuse_nonsense() {
    for (text, millis) in [("250", 250), ("1.5h", 5_400_000), ("1d", 86_400_000), (" 2 S", 2000)] {
        assert_eq!(text.parse(), Ok(Millis(millis)));
    }
    for text in ["", "soon", "-1", "1e3", "5 weeks", "0"] {
        assert!(text.parse::<Period>().is_err(), "{text}");
    }
}

#[test]
fn json_is_read_as_editors_save_it() {
    let utf16: Vec<u8> = "\u{feff}[\"é\"]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["\u{feff}\r\n[\"é\"]\r\n\r\n".as_bytes(), &utf16] {
        assert_eq!(json::parse::<Vec<String>>(bytes).unwrap(), ["é"]);
    }
}

#[test]
fn deep_json_is_refused_by_name() {
    let refusal = json::parse::<Opaque>("[".repeat(50_000).as_bytes());
    assert!(matches!(refusal, Err(JsonError::TooDeep)));
}

#[test]
fn a_time_is_read_as_tools_print_it_and_never_guessed() {
    let read = |text: &str| text.parse::<loopgate_core::Timestamp>().map(|time| time.to_string());
    for text in [
        " 2025-06-03t08:00z\r",
        "2025-06-03 10:00:00+02:00",
        "2025-06-03 10:00:00 +0200",
        "2025-06-03 08:00:00.000 UTC",
        "Tue Jun  3 08:00:00 UTC 2025",
        "Tue Jun 3 10:00:00 2025 +0200",
        "Tue, 03 Jun 2025 08:00:00 GMT",
    ] {
        assert_eq!(read(text).as_deref(), Ok("2025-06-03T08:00:00.000Z"), "{text}");
    }
    for (text, cause) in [
        ("2025-06-03", "no time zone"),
        ("2025-06-03 08:00", "no time zone"),
        ("03/06/2025 08:00 UTC", "not a time"),
        ("Tue Jun  3 08:00:00 CST 2025", "not a time"),
    ] {
        assert!(read(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}
