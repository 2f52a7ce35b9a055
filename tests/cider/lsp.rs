//! `cider lsp` and the TextMate grammar, tried by the Python clients in `tests/editor`.

use std::process::Command;

use crate::project::{Output, repository};

#[test]
#[ignore = "needs CIDER_TEST_PYTHON, a Python with tests/editor/requirements.txt"]
fn real_clients_can_use_the_server_and_the_grammar() {
    let python = std::env::var("CIDER_TEST_PYTHON").expect("CIDER_TEST_PYTHON is not set");
    let mut pytest = Command::new(python);
    pytest.args(["-m", "pytest", "-q", "-p", "no:cacheprovider", &repository("tests/editor")]);
    let output = pytest.env("CIDER", env!("CARGO_BIN_EXE_cider")).output().unwrap();
    Output::from(output).succeeds().prints("passed");
}
