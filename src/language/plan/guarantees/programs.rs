//! Draws well-typed methods at random.

use crate::stats::Draws;

pub const AGENTS: usize = 3;

pub const PRELUDE: &str = r#"
use std.rules { answers, leader, majority, said_by }

prompt plain """{{ problem }}"""
prompt hint(tip: Text) """{{ task.question }} {{ task.info.topic }} {{ tip }}"""
prompt wordy """{% for i in range(6) %}{{ task.question }}{% for c in task.choices %} Mind {{ c }}.{% endfor %}{% endfor %}"""
prompt alone """{{ problem }}{% for m in own %} You said {{ m.text }}{% endfor %}"""
prompt debate """{{ problem }}{% for m in shown %} {{ m.text }}{% if m.confidence < 0.5 %} (unsure: {{ m.text }}){% endif %}{% endfor %}"""
prompt tally(options: [Answer]) """{{ task.question }} {{ options | join(" or ") }}"""
prompt outline -> { steps: [Text] } """Steps: {{ task.question }}"""
prompt bid(stock: Number, past: [Number] = []) -> { take: Count(0, 9), move: "hold" | "fold", plan: Text } """
  {{ task.question }} Stock: {{ stock }}.{% for amount in past %} Someone took {{ amount }}.{% endfor %}
"""
prompt recall(plans: [Text]) """{{ task.question }} {{ plans | join(" ") }}"""
prompt corrupt """Spoil this: {% for m in shown %}{{ m.text }}{% endfor %}"""

topology nobody = false
topology next = abs(message.agent.index - reader.index) == 1
exposure bold { where: message.confidence > 0.5, max_messages: 2 }
exposure lossy { chance: if message.confidence > 0.5 { 0.9 } else { 0.3 } }
exposure terse { fields: [name for name in field_names(message) if name != "plan" and name != "rationale"] }
exposure tampered(rate = 0.5) {
  rewrite: if random(message.id) < rate { ask panel.verbose with corrupt seeing [message] } else { [message] }
}
exposure inspected {
  rewrite: {
    let verdict = ask agents[0] with corrupt seeing [message]
    if verdict[0].confidence > 0.5 { [message] } else { ask agents[1] with corrupt seeing verdict }
  }
}

method talk(stock = 5) {
  let prior = ask agents with bid knowing { stock: stock }
  decide majority(ask agents with debate seeing prior)
}
method relay {
  let opening = ask agents[0] with plain
  let passed = repeat 3 carrying opening as last {
    ask agents[(pass + 1) % 3] with debate seeing last[0].saw + last
  }
  decide majority(passed)
}
method vote(opening: Prompt = plain) { decide majority(ask agents with opening) }
method screen {
  let prior = ask agents with plain
  decide { ..majority(prior), notes: { sure: [m.agent for m in prior if m.confidence >= 0.5] } }
}
method rethink(earlier: [Message]) { decide majority(ask agents with alone seeing earlier through nobody) }

agents panel {
  brief[2] { model: ollama("a", max_tokens: 20, replies: "prose") }
  verbose { model: ollama("b", max_tokens: 60, replies: "json"), role: "Explain at length." }
}
"#;

/// `$M` is a list of messages, `$V` one that has a name, `$A` a list of agents, `$B` a condition,
/// `$N` a count, `$E` an exposure, `$P` a prompt and `$T` a text. The first forms of each do not recur.
const MESSAGES: &[&str] = &[
    "(ask $A with $P)",
    "(ask agents with $P)",
    "(ask $A with alone seeing $V through nobody)",
    "(ask $A with debate seeing $V)",
    "(ask $A with $P using { max_tokens: 90 })",
    "(ask $A with debate seeing $M through next in turn)",
    "(ask $A with debate seeing $V through bold)",
    "(ask $A with debate seeing $V through nobody)",
    "(ask $A with tally(answers(shown)) seeing $V)",
    "(ask $A with alone seeing [m for m in $V if m.answer != leader($V)] through nobody)",
    "(if $B { $M } else { $M })",
    "(if $B { $M } else { [] })",
    "flatten([$M for i in range($N)])",
    "flatten([ask a with $P for a in $A if $B])",
    "flatten([ask m.agent with $P for m in take($V, 3) if m.confidence < 0.5])",
    "flatten([ask agents[0] with $P for step in take((ask agents[1] with outline)[0].reply.steps ?? [], 2)])",
    "split(ask $A with outline, \"steps\", max: 2)",
    "(repeat $N as h { $M } until $B)",
    "(repeat 3 as h { ask agents[pass] with $P } until len(answers(h)) > 1)",
    "(repeat 2 from ask agents with plain as h { ask $A with $P } until len(answers(h)) == 1)",
    "(repeat 2 as h { ask agents with hint(text(pass) + $T) } until len(answers(h)) == 1)",
    "(repeat 2 from $V as h { ask agents with alone seeing h through nobody } until leader(h) == \"A\")",
    "(repeat 2 from $V as h { ask agents with alone seeing latest(h) through nobody })",
    "(ask agents[0] with debate seeing (ask agents[0] with $P))",
    "(ask agents[0] with debate seeing (ask agents[1] with $P))",
    "(ask agents[1] with debate seeing $V)",
    "(repeat 2 from ask agents[0] with hint(\"x\") as h { ask $A with hint(\"x\") } until leader(h) == \"A\")",
    "(vote(opening: $P) on $A).messages",
    "(rethink($V) on $A).messages",
    "((if $B { vote(opening: $P) } else { screen }) on agents).messages",
    "(ask $A with bid knowing { stock: $N })",
    "(ask $A with bid knowing { stock: agent.index, past: [m.confidence for m in $V] })",
    "(ask $A with bid knowing { stock: sum([m.confidence for m in $V if m.agent == agent]) })",
    "flatten([ask agents[0] with bid knowing { stock: n } for n in [m.confidence for m in take($V, 2)]])",
    "(if true {
      let bids = ask agents with bid(1)
      ask $A with recall knowing { plans: [m.reply.plan ?? \"\" for m in bids if m.agent == agent] }
    } else { [] })",
    "(repeat 3 carrying { stock: 20, month: 0, all: [] } as lake {
      let bids = ask $A with bid knowing { stock: lake.stock }
      { stock: lake.stock - sum([m.reply.take ?? 0 for m in bids]), month: lake.month + 1, all: lake.all + bids }
    } until lake.stock < 5).all",
    "(repeat 2 carrying { month: 0, sure: 0, all: [] } as lake {
      let bids = ask agents with bid knowing { stock: lake.month }
      { ..lake, month: lake.month + 1, sure: bids[0].confidence, all: lake.all + bids }
    }).all",
    "(repeat $N carrying $V as last { ask $A with debate seeing last })",
    "(ask $A with debate seeing $V through tampered)",
    "(ask agents with debate seeing $M through lossy in turn)",
    "(relay through $E through $E on agents).messages",
    "(ask $A with debate seeing flatten([m.saw for m in take($V, 2)]) + $V through inspected)",
    "(talk(stock: $N) through $E on agents).messages",
    "(talk through $E through $E on agents).messages",
    "($M + $M)",
    "latest($V)",
    "[m for m in $V if m.valid]",
];
const PLAIN_MESSAGES: usize = 5;
const AGENT_LISTS: &[&str] = &[
    "agents",
    "agents",
    "take(agents, 2)",
    "[agents[0]]",
    "take(shuffle(agents, \"order\"), 2)",
    "[m.agent for m in latest($V) if m.answer == leader($V)]",
    "[m.agent for m in take(sort($V, by: m => -m.confidence), 2)]",
    "(screen on agents).notes.sure",
    "cycle(agents, $N)",
    "(if $B { agents } else { [agents[2]] })",
    "take([s.agent for m in $V for s in m.saw], 2)",
];
const CONDITIONS: &[&str] = &[
    "leader($V) == \"A\"",
    "len(answers($V)) > 1",
    "majority($V).confidence < 0.7",
    "len(task.choices) > 2",
    "len(agents) > 2",
    "task.info.topic == \"maps\"",
    "(vote on agents).answer == \"B\"",
    "($B and len($M) > 1)",
    "($B or $B)",
];
const COUNTS: &[&str] = &[
    "2",
    "len(first_round) - 1",
    "len(take($V, 1)) * 2",
    "min(len(answers($V)), 2)",
    "len([m for m in first_round if m.confidence > 0.5])",
    "min(len(task.choices), 3)",
];
const EXPOSURES: &[&str] = &["next", "lossy", "terse", "tampered", "tampered(1)", "inspected"];
const PROMPTS: &[&str] = &["plain", "wordy", "hint($T)", "hint($T)", "hint(task.question + $T)"];

pub struct Generator {
    pub draws: Draws,
    /// The lists of messages that the method has named so far.
    pub names: Vec<String>,
}

impl Generator {
    /// It asserts of each list that it is independent, and gives the lists as its notes.
    pub fn method(&mut self, name: &str) -> String {
        self.names = vec!["first_round".into()];
        let mut body = "  let first_round = ask agents with plain\n".to_owned();
        for place in 0..2 + self.draws.below(2) {
            body += &format!("  let list_{place} = {}\n", self.expand("$M", 0));
            self.names.push(format!("list_{place}"));
        }
        let claims: String =
            self.names.iter().map(|list| format!("  assert independent({list})\n")).collect();
        let notes: Vec<_> = self.names.iter().map(|list| format!("{list}: {list}")).collect();
        format!(
            "method {name} {{\n{body}{claims}  decide {{ ..majority(first_round), notes: {{ {} }} }}\n}}\n",
            notes.join(", ")
        )
    }

    fn expand(&mut self, form: &str, depth: usize) -> String {
        let Some((before, hole)) = form.split_once('$') else { return form.into() };
        let (kind, after) = hole.split_at(1);
        let (forms, plain) = match kind {
            "M" => (MESSAGES, PLAIN_MESSAGES),
            "A" => (AGENT_LISTS, 7),
            "B" => (CONDITIONS, 6),
            "N" => (COUNTS, COUNTS.len()),
            "E" => (EXPOSURES, EXPOSURES.len()),
            _ => (PROMPTS, PROMPTS.len()),
        };
        let filling = match kind {
            "V" => self.names[self.draws.below(self.names.len())].clone(),
            "T" => format!(
                "\"tip {}{}\"",
                self.draws.below(1_000),
                " and so on".repeat(self.draws.below(40))
            ),
            _ => {
                let form = forms[self.draws.below(if depth > 1 { plain } else { forms.len() })];
                self.expand(form, depth + 1)
            }
        };
        format!("{before}{filling}{}", self.expand(after, depth))
    }
}
