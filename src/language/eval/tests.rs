use std::sync::Arc;

use super::Globals;
use crate::language::check::load;
use crate::language::check::tests::SameTextLoader;
use crate::language::value::Value;
use crate::measure::analysis::all_builtins;

#[test]
fn the_example_of_every_pure_built_in_is_true() {
    let all = all_builtins().iter();
    let claims: Vec<_> = all.filter(|builtin| builtin.example.contains(" == ")).collect();
    assert!(claims.len() > 30, "only {} examples are claims", claims.len());
    for builtin in claims {
        let source = SameTextLoader(format!("let claim: Bool = {}", builtin.example));
        let (program, diagnostics) = load("a.cider", &[], &source, all_builtins());
        assert_eq!(diagnostics, [], "{}", builtin.name);
        let claim = program.scope["claim"].unwrap();
        let value = Globals::new(Arc::new(program)).get(claim);
        assert_eq!(value, Ok(Value::Bool(true)), "{}", builtin.example);
    }
}
