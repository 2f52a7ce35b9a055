use std::fs;
use std::io::Write;

use tempfile::tempdir;

use super::{Cache, Ledger, Spend, StoreError};
use crate::record::{CallKey, Reply};

const KEY: CallKey = CallKey([7; 32]);

fn reply(text: &str) -> Reply {
    Reply { text: text.into(), usd: Some(0.1), embedding: vec![1.0 / 3.0], ..Reply::default() }
}

#[test]
fn writers_that_create_the_cache_together_agree_on_one_reply() {
    let directory = tempdir().unwrap();
    let put = |text: &str| {
        Cache::open(directory.path()).unwrap().try_put(&KEY, &reply(text)).unwrap().unwrap()
    };
    let stored = std::thread::scope(|scope| {
        let writers = ["a", "b", "c", "d", "e", "f"].map(|text| scope.spawn(move || put(text)));
        writers.map(|writer| writer.join().unwrap())
    });
    let kept = Cache::open_existing(directory.path()).unwrap().unwrap().get(&KEY).unwrap().unwrap();
    assert!(stored.iter().all(|reply| *reply == kept));
}

#[test]
fn looking_for_a_cache_creates_nothing() {
    let directory = tempdir().unwrap();
    assert!(Cache::open_existing(&directory.path().join("cache")).unwrap().is_none());
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
}

#[test]
fn a_damaged_or_newer_cache_is_refused_by_name() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("calls.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 9).unwrap();
    let error = || Cache::open(directory.path()).err().unwrap().to_string();
    assert!(error().contains("calls.sqlite` has format version 9"), "{}", error());
    fs::write(&path, "not a database, and long enough to show it".repeat(50)).unwrap();
    assert!(error().contains("calls.sqlite` is damaged"), "{}", error());
}

#[test]
fn the_ledger_adds_up_over_resumes_and_a_torn_line() {
    let directory = tempdir().unwrap();
    let open = || Ledger::open(directory.path()).unwrap();
    let spend = Spend { calls: 1, tokens: 30, usd: 0.25 };
    open().record(spend).unwrap();
    let path = directory.path().join("ledger.jsonl");
    fs::OpenOptions::new()
        .append(true)
        .open(&path)
        .unwrap()
        .write_all(b"{\"calls\":1,\"tok")
        .unwrap();
    open().record(spend).unwrap();
    assert_eq!(open().earlier(), Spend { calls: 3, tokens: 90, usd: 0.75 });
    assert!(open().check_whole().is_ok());

    let whole = fs::read_to_string(&path).unwrap();
    for damage in
        ["\0\0\0", "{}", "{\"calls\":1,\n{\"calls\":1,", r#"{"calls":1,"tokens":1,"usd":-9}"#]
    {
        fs::write(&path, format!("{whole}{damage}\n")).unwrap();
        assert!(
            matches!(open().check_whole(), Err(StoreError::Unaccounted { line: 5.., .. })),
            "{damage}"
        );
    }

    fs::write(&path, "{\"ledger_version\":3}\n").unwrap();
    assert!(matches!(Ledger::open(directory.path()), Err(StoreError::Newer { found: 3, .. })));
}

#[test]
fn an_entry_counts_at_its_worst_until_it_is_settled() {
    let directory = tempdir().unwrap();
    let first_version = "{\"ledger_version\":1}\n{\"calls\":1,\"tokens\":5,\"usd\":1.0}\n";
    fs::write(directory.path().join("ledger.jsonl"), first_version).unwrap();
    let open = || Ledger::open(directory.path()).unwrap();
    let worst = Spend { calls: 1, tokens: 100, usd: 8.0 };
    let ledger = open();
    let answered = ledger.enter("answered".into(), worst).unwrap();
    ledger.enter("lost".into(), worst).unwrap();
    ledger.settle(answered, Spend { calls: 1, tokens: 10, usd: 0.5 }).unwrap();

    let ledger = open();
    assert_eq!(ledger.earlier(), Spend { calls: 3, tokens: 115, usd: 9.5 });
    assert!(ledger.take_unsettled("answered").is_none());
    ledger.settle(ledger.take_unsettled("lost").unwrap(), Spend::default()).unwrap();
    assert_eq!(open().earlier(), Spend { calls: 2, tokens: 15, usd: 1.5 });
}
