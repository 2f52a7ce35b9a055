//! `cider fmt`.

use crate::check::cider_files;
use crate::project::Project;

const UNTIDY: &str = r#"

use  std.rules{majority ,leader as top,}
##  Doc.
fn  f ( a :[ Number ]?=none,b= - 1e-3 )=[ x . y [0] for x in a??[ ] if not x in[1] ]#why


method m{

      # first
	let r = sort(xs,by:x=>-x)
  - 2
let all = [
1,
{..r,a:1} # last
]
decide if a>=b{ ask agents with p seeing[ m ] in   turn }else{
g (1) }

}
agents panel{ solver [ 3 ]{model:x} }
prompt p->Text """
   kept  as is
 """"#;

const TIDY: &str = r#"use std.rules { majority, leader as top }
##  Doc.
fn f(a: [Number]? = none, b = -1e-3) = [x.y[0] for x in a ?? [] if not x in [1]] #why

method m {
  # first
  let r = sort(xs, by: x => -x)
    - 2
  let all = [
    1,
    { ..r, a: 1 }, # last
  ]
  decide if a >= b { ask agents with p seeing [m] in turn } else {
    g(1)
  }
}
agents panel { solver[3] { model: x } }
prompt p -> Text """
   kept  as is
 """
"#;

#[test]
fn a_file_is_rewritten_in_the_one_style_and_check_only_reports() {
    let project = Project::new().file("a.cider", UNTIDY);
    project.run(["fmt", "--check", "a.cider"]).fails_with("a.cider is not formatted");
    assert_eq!(project.read("a.cider"), UNTIDY);
    project.run(["fmt", "a.cider"]).succeeds();
    assert_eq!(project.read("a.cider"), TIDY);
    project.run(["fmt", "--check", "a.cider"]).succeeds();
}

#[test]
fn a_file_with_a_syntax_error_is_left_alone_and_the_rest_are_formatted() {
    let project = Project::new().file("a.cider", "let  a = (").file("b.cider", "let  b=1\r\n");
    project.run(["fmt", "a.cider", "b.cider"]).fails_with("error[syntax]");
    assert_eq!([project.read("a.cider"), project.read("b.cider")], ["let  a = (", "let b = 1\n"]);
}

#[test]
fn braces_that_span_lines_open_and_close_on_lines_of_their_own() {
    let untidy = "method m { let a = 1\n  decide x }\nlet r = { a: 1, b: { c: 2 }\n}\n";
    let project = Project::new().file("a.cider", untidy);
    project.run(["fmt", "a.cider"]).succeeds();
    let tidy = "method m {\n  let a = 1\n  decide x\n}\nlet r = {\n  a: 1, b: { c: 2 }\n}\n";
    assert_eq!(project.read("a.cider"), tidy);
}

#[test]
fn the_clauses_of_games_and_interventions_continue_their_lines() {
    let tidy = r#"method m {
  let end = repeat 3
    carrying { stock: 1 } as lake {
      let bids = ask agents with p
        knowing {
          stock: lake.stock
        }
      { stock: len(bids) }
    }
  decide outcome(end)
}
exposure e { fields: ["say"], rewrite: [message] }
experiment main {
  methods: [
    m through e
      through ring as both,
  ]
}
"#;
    let lines: Vec<_> = tidy.lines().map(str::trim).collect();
    let untidy = lines.join("\n").replace("ing {", "ing{").replace(": [", ":[");
    let project = Project::new().file("a.cider", untidy);
    project.run(["fmt", "a.cider"]).succeeds();
    assert_eq!(project.read("a.cider"), tidy);
}

#[test]
fn a_dash_formats_stdin() {
    let project = Project::new().file("a.cider", UNTIDY);
    let input = std::fs::File::open(project.path("a.cider")).unwrap();
    let output = project.command(["fmt", "-"]).stdin(input).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), TIDY);
}

#[test]
fn the_standard_library_and_the_experiments_are_formatted() {
    for file in ["stdlib", "experiments"].into_iter().flat_map(cider_files) {
        Project::new().run(["fmt", "--check", &file]).succeeds();
    }
}
