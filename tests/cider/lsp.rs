//! `cider lsp` and the TextMate grammar, tried by real clients.

use crate::clients::pytest;

#[test]
#[ignore = "needs the Python clients"]
fn real_clients_can_use_the_server_and_the_grammar() {
    pytest("language_server", &[]);
    pytest("grammar", &[]);
}
