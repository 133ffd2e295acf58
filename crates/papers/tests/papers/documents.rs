use loopgate_papers::{Document, checklist, has_draft_marker};
use proptest::prelude::*;

const WRITTEN: &str = "\u{feff}---\r\n# 说明\r\ncreated: 2026-01-02\r\n'title': \"a # b\"  # why\r\n\
    steps:\r\n- one\r\n- ' '\r\n- \"two\"\r\n\r\n# next\r\nnote: |\r\n  a: b\r\n  # text\r\n\
    nested: {created: x}\r\nnone:\r\ndecision: PENDING # or APPROVED\r\n---\r\n\r\nBody\r\n---\r\n";

#[test]
fn values_read_alike_however_they_are_written() {
    let document = Document::parse(WRITTEN).unwrap();
    assert_eq!(document.to_string(), WRITTEN);
    assert_eq!(document.get("created").unwrap(), "2026-01-02");
    assert_eq!(document.get("title").unwrap(), "a # b");
    assert_eq!(document.get("note").unwrap(), "a: b\n# text\n");
    assert_eq!(document.list("steps").unwrap(), ["one", "two"]);
    assert_eq!((document.get("none"), document.has("none")), (None, true));
    assert_eq!(document.body(), "\r\nBody\r\n---\r\n");
}

#[test]
fn an_edit_keeps_every_other_byte() {
    let mut document = Document::parse(WRITTEN).unwrap();
    document.set("created", &"2026-01-02");
    document.set("title", &"true");
    document.set("steps", &["a", "b"]);
    document.remove("note");
    document.set("decision", &"APPROVED");
    document.set("done", &true);
    let expected = (WRITTEN.replace("'title': \"a # b\"", "title: \"true\""))
        .replace("\r\n- one\r\n- ' '\r\n- \"two\"", r#" ["a", "b"]"#)
        .replace("note: |\r\n  a: b\r\n  # text\r\n", "")
        .replace("PENDING # or APPROVED", "APPROVED # or APPROVED\r\ndone: true");
    assert_eq!(document.to_string(), expected);
}

#[test]
fn front_matter_is_added_when_a_key_is_set() {
    for text in ["", "---\n---"] {
        let mut document = Document::parse(text).unwrap();
        document.set("a", &1);
        document.set_body("Body");
        assert_eq!(document.to_string(), "---\na: 1\n---\nBody");
    }
}

#[test]
fn bad_front_matter_is_refused_with_its_line() {
    let aliases = format!("---\na: &a {}\nb: [{}]\n---\n", "x".repeat(9000), "*a,".repeat(200));
    for (text, expected) in [
        ("---\na: 1\n", "line 1: it never ends"),
        ("---\na: 1\na: 2\n---\n", "line 3: `a` is set twice"),
        ("---\na: 1\nb: c: d\n---\n", "line 3"),
        ("---\nprose\n---\n", "`key: value`"),
        ("---\n{a: 1, b: 2}\n---\n", "`key: value`"),
        (&aliases, "limit"),
    ] {
        let error = Document::parse(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn boxes_count_at_the_start_of_a_line_and_outside_fences() {
    let text = "\u{feff}* [ ] a\r\n      + [X]中\r\n- [ ]\r\nsee - [ ] b\n````md\n```\n- [ ] c\n````\n\
                ~~~\n- [ ] d\n~~~\n```inline``` code\n- [x] e";
    let items = checklist::items(text);
    let seen = Vec::from_iter(items.iter().map(|item| (item.line, item.is_ticked, &*item.text)));
    assert_eq!(seen, [(1, false, "a"), (2, true, "中"), (3, false, ""), (13, true, "e")]);
    let ticked = text.replace("[ ] a", "[x] a").replace("[ ]\r", "[x]\r");
    assert_eq!(checklist::set(text, |_| Some(true)), ticked);
}

#[test]
fn only_whole_markers_make_a_draft() {
    assert!(["a TBD.", "见TODO项", "内容待补充"].into_iter().all(has_draft_marker));
    assert!(!["<route>.json", "todo", "TODO_LIST", "TODOS"].into_iter().any(has_draft_marker));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn what_is_set_is_read_back(value in "[ -~\n\r\t文\u{85}\u{2028}]{0,12}|[0-9a-fxo._-]{1,4}", key in "title|steps|note|new") {
        let mut document = Document::parse(WRITTEN).unwrap();
        document.set(&key, &value);
        let again = Document::parse(&document.to_string()).unwrap();
        prop_assert_eq!(again.get(&key), Some(value));
        prop_assert_eq!(again, document);
    }

    #[test]
    fn whatever_parses_is_kept_and_can_be_edited(matter in "(( {0,2}(a|b|c|文): ?|- |# |\\? )?(x|\\[x\\]|\\||'|\\.\\.\\.|~|&k |\\*k)?(\n|\r\n)){0,5}") {
        let text = format!("---\n{matter}---\nBody");
        if let Ok(mut document) = Document::parse(&text) {
            prop_assert_eq!(document.to_string(), text);
            document.set("new", &"value");
            let again = Document::parse(&document.to_string());
            prop_assert_eq!(again.map(|again| again.get("new")), Ok(Some("value".to_owned())));
        }
    }
}

#[test]
fn a_value_of_one_no_break_space_is_replaced_whole() {
    let mut document = Document::parse("---\nsteps:\n \u{a0}\n---\n").unwrap();
    document.set("steps", "none");
    assert_eq!(document.to_string(), "---\nsteps: none\n---\n");
}

#[test]
fn a_stray_byte_order_mark_is_named() {
    let error = Document::parse("---\ndecision:\n\u{feff}\n---\n").unwrap_err().to_string();
    assert!(error.contains("order mark"), "{error}");
}
