//! Reading many documents at once gives what reading them in turn does.
#![cfg(test)]

use loopgate_core::RelPath;
use loopgate_store::{Store, files::MemoryDisk};
use proptest::prelude::*;

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn each_document_is_found_in_its_place(
        contents in prop::collection::vec(any::<Option<u32>>(), 0..400),
    ) {
        let (store, scope) = (Store::on_disk(MemoryDisk::default()), "q".parse::<RelPath>()?);
        let paths = Vec::from_iter((0..contents.len()).map(|number| scope.json(number)));
        let mut transaction = store.begin(&scope)?;
        for (path, content) in paths.iter().zip(&contents) {
            content.iter().for_each(|content| transaction.put(path.clone(), content));
        }
        transaction.commit()?;

        let found = store.read_each(&scope, &paths, |view, path| view.get::<u32>(path).unwrap())?;
        prop_assert_eq!(found, contents);
    }
}
