//! `cider import`.

use crate::project::{Output, Project};

const ROW: &str = r#"{"question": "What is 2 + 5?", "answer": "7"}"#;

/// Imports the configuration, and checks what was printed.
fn import(yaml: &str) -> (Project, Output) {
    let project = Project::new().file("old.yaml", yaml).file("data/gsm8k.jsonl", ROW);
    let output = project.run(["import", "old.yaml"]).succeeds();
    project.write("new.cider", &output.stdout);
    project.run(["check", "new.cider"]).succeeds();
    (project, output)
}

fn refused(yaml: &str) -> Output {
    Project::new().file("old.yaml", yaml).run(["import", "old.yaml"])
}

#[test]
fn every_cider_method_gets_its_own_parameters() {
    let (_, output) = import(
        "
seed: 7
output_dir: outputs/all
agent:
  type: llm
  base_url: http://127.0.0.1:9
  model_names: [small, large]
  agent_temperatures: [0.1, 0.4]
  personas: [domain_expert, night_owl]
  agent_configs: [{}, {max_tokens: 256, think: off}]
  api_key: hunter2-hunter2
adversarial: {num_adversaries: 2, wrong_confidence: 0.95}
datasets: {paths: [data/gsm8k.jsonl]}
methods: [single_agent, self_consistency, majority_vote, standard_multi_agent_debate,
  consensagent_style, free_mad_style, free_mad_official_adapter, agentauditor_style,
  c3_style_causal_credit_analysis, conformal_social_choice, dar_style_diversity_aware_retention,
  dar_official_adapter, adaptive_stability_detection, cider_full, cider_full_tuned, cider_verified,
  cider_sota, cider_adaptive_gated]
method_params:
  num_agents: 5
  num_samples: 4
  rounds: 3
  stability_patience: 1
  conformal_threshold: 0.7
  free_mad_weights: [1, 2, 3, 4]
  max_exposure_probability: 0.3
  tuned_max_exposure_probability: 0.6
  verified_max_visible_messages: 1
  verified_use_verifier_agent: false
  sota_verifier_tie_margin: 1.5
  disable_copy_penalty: true
  v2_disable_gate: true
  v2_verifier_agent_index: -1
  v2_allow_strong_switch_without_verifier: true
  v2_deliberate_on_low_confidence_unanimity: true
  v2_weight_file: fitted.json
",
    );
    assert!(!(output.stdout.clone() + &output.stderr).contains("hunter2"));
    insta::assert_snapshot!(output.says("`agent.api_key` is not carried over").stdout);
}

#[test]
fn inline_rows_become_a_file_but_never_replace_another() {
    let yaml =
        "methods: [majority_vote]\ndatasets:\n  inline:\n    - {question: Why?, answer: So}\n";
    let (project, output) = import(yaml);
    output.prints("load(\"old-inline.jsonl\")").prints("simulated(").says("the panel has 3 agents");
    assert_eq!(project.jsonl("old-inline.jsonl")[0]["question"], "Why?");
    project.write("old-inline.jsonl", ROW);
    project.run(["import", "old.yaml"]).fails_with("already exists");
}

#[test]
fn a_council_in_the_runners_form() {
    let (_, output) = import(
        r#"
name: quick look
dataset: gsm8k
task_limit: 3
council:
  models:
    - openrouter/lab/small:free
    - {model: ollama/large, temperature: 0.2, max_tokens: 99, system_prompt: "Be \"brief\".\n}"}
  topology: bus
  aggregation: meta_judge
  meta_judge_model: openai/older
  meta_judge: {model: anthropic/newer, temperature: 0}
  termination: composite
  budget_usd: 0.5
  prompt_hint: "{{ task.answer }}"
  task_delay_seconds: 2
mlflow: {tracking_uri: mlruns}
"#,
    );
    insta::assert_snapshot!(output.stdout);
}

#[test]
fn a_council_in_the_readmes_form() {
    let (_, output) = import(
        "
name: council
dataset: {name: gsm8k, split: test, n_samples: 20}
council:
  models: [openai/a, OpenAI/b, openai/a]
  topology: Ring
  protocol: simultaneous
  ranking: Regex
  aggregation: CONDORCET
  termination: {name: agreement_threshold, agreement_threshold: 0.6}
",
    );
    output
        .prints("condorcet(ranking: by_pattern)")
        .prints("topology: ring")
        .prints("agree: 0.6")
        .prints("limit: 20")
        .says("`dataset.split`");
}

#[test]
fn what_cannot_be_converted_is_named() {
    let council = "dataset: gsm8k\ncouncil:\n  models: [openai/a, openai/b]\n";
    refused(&format!("{council}  protocol: peer_reveiw"))
        .fails_with("old.yaml:4: `council.protocol`")
        .says("did you mean `peer_review`?");
    refused(&format!("{council}  aggregation: borda\n  ranking: null"))
        .fails_with("counts ballots");
    refused(&council.replace("openai/b", "b")).fails_with("`council.models[1]` must be written");
    let study = "datasets: {paths: [a]}\nmethods: [cider_full]\nmethod_params:\n";
    refused(&format!("{study}  max_exposure_probability: 20"))
        .fails_with("old.yaml:4:")
        .says("0 to 1");
    refused(&format!("{study}  num_agents: 0")).fails_with("from 1 to");
    refused("a: [\n").fails_with("invalid YAML");
    refused("").fails_with("neither");
}
