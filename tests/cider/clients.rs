//! Runs the tests in `tests/clients`, which use other people's clients, servers and browsers.

use std::process::Command;

use crate::project::{Output, repository};

#[track_caller]
pub fn pytest(name: &str, variables: &[(&str, &str)]) {
    let python = std::env::var("CIDER_TEST_PYTHON").expect("`.ci/clients` sets CIDER_TEST_PYTHON");
    let mut pytest = Command::new(python);
    pytest.args(["-m", "pytest", "-q", "-p", "no:cacheprovider"]);
    pytest.arg(repository(&format!("tests/clients/test_{name}.py")));
    pytest.env("CIDER", env!("CARGO_BIN_EXE_cider")).envs(variables.iter().copied());
    Output::from(pytest.output().unwrap()).succeeds().prints("passed");
}
