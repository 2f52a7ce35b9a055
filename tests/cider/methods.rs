//! `std.baselines` and `std.cider` on ties, unreadable replies, small panels and open answers.
//! Every expected figure is worked out from the method's formula.

use serde_json::{Value, json};

use crate::scene::{Scene, reply};

const UNREADABLE: &str = "Hard to say.";
/// The quality of an empty rationale.
const BARE: f64 = 0.65;

fn scene() -> Scene {
    Scene::new(
        "use std.baselines {
          adaptive_stability_detection, anonymous_debate, c3_style_causal_credit_analysis,
          conformal_social_choice, dar_official_adapter, dar_style_diversity_aware_retention,
          free_mad_official_adapter, majority_vote, private_first_debate, revise_alone,
          self_consistency, single_agent, split_conformal_social_choice,
        }
        use std.cider { cider_adaptive_gated, cider_full, cider_sota, cider_verified }",
    )
}

/// Replies of full confidence, without a rationale.
fn sure<const N: usize>(answers: [&str; N]) -> [String; N] {
    answers.map(|answer| reply(answer, 1.0, ""))
}

#[test]
fn a_tie_goes_by_lot_and_an_unreadable_reply_has_no_vote() {
    let tied = scene().turn(&[UNREADABLE, "C", "(b)", "y", "z"]);
    tied.play("majority_vote").draws_among(&["B", "C"]).scores(&[("C", 2.0), ("B", 2.0)]);
    tied.play("single_agent").decides(Value::Null, 0.0);
    let surest = tied.play("dar_style_diversity_aware_retention");
    assert_eq!(surest.0["prediction"], tied.play("majority_vote").0["prediction"]);
}

#[test]
fn open_answers_vote_together_however_they_are_written() {
    let scene = scene().asking("How much?").turn(&sure(["7", "1,000", "1000.0"]));
    scene.play("majority_vote").decides("1000", 2.0 / 3.0);
}

#[test]
fn samples_rotate_over_the_panel_and_stop_once_the_leader_has_settled() {
    let scene = scene().turns(&[&["A", "B"], &["B", "B"], &["C", "A"], &["A"]]);
    let sampled = scene.play("self_consistency").decides("B", 0.6);
    assert_eq!(sampled.each("agent_index"), json!([0, 1, 0, 1, 0]));
    // The leaders are A, A, B, B, B.
    scene.play("adaptive_stability_detection").calls(5).decides("B", 0.6);
    scene.play("adaptive_stability_detection(patience: 1)").calls(2).decides("A", 0.5);
}

#[test]
fn confidence_filters_a_vote_or_makes_a_prediction_set() {
    let scene = scene().turn(&[reply("A", 0.2, ""), reply("A", 0.2, ""), reply("B", 0.6, "")]);
    scene.play("conformal_social_choice").decides("B", 1.0);
    scene.play("conformal_social_choice(0.7)").decides("A", 2.0 / 3.0);
    let narrow = scene.play("split_conformal_social_choice(0.5, abstain: true)").decides("B", 0.6);
    assert_eq!(narrow.notes()["set"], json!(["B"]));
    let wide = scene.play("split_conformal_social_choice(0.7, abstain: true)");
    assert_eq!(wide.decides(Value::Null, 0.0).notes()["set"], json!(["B", "A"]));
}

#[test]
fn the_controls_differ_only_in_what_they_show() {
    let scene = scene().turns(&[&["A", "B"][..]; 3]);
    let shown_last = |method| scene.play(method).calls(6).given_to(5);
    assert_eq!(shown_last("revise_alone(3)"), [1, 3]);
    assert_eq!(shown_last("private_first_debate(3)"), [2, 3]);
    assert_eq!(shown_last("anonymous_debate(3)"), [2, 3]);
    let credited = scene.play("c3_style_causal_credit_analysis(3, chance: 1)");
    credited.scores(&[("A", 1.0 / 5.0), ("B", 1.0 / 6.0)]);
}

#[test]
fn if_nobody_switches_all_trajectories_tie() {
    let record =
        scene().turns(&[&["C", "A", "A", "A"][..]; 3]).play("free_mad_official_adapter(3)");
    let each = 20.0 + 20.0 / 2.0 + 20.0 / 3.0;
    record.draws_among(&["A", "C"]).scores(&[("C", each), ("A", each)]);
}

#[test]
fn only_dissent_and_the_leaders_first_surest_voice_are_retained() {
    let scene = scene().turn(&sure(["B", "A", "A"])).turn(&sure(["B", "A", "C"]));
    let record = scene.play("dar_official_adapter").scores(&[("B", 1.15), ("A", 1.0), ("C", 1.15)]);
    assert_eq!(record.draws_among(&["B", "C"]).given_to(5), [0, 1]);
}

#[test]
fn an_unreadable_reply_stays_in_the_panels_size_and_in_the_load() {
    let scene = scene().turn(&sure(["A", "B", "?"])).turn(&sure(["?", "A", "B"]));
    // The second agent copies A, the leader of what it saw. The third leaves no answer for B.
    let final_ = BARE * (1.0 + 1.0 / 3.0) / 3.0 * 1.1;
    let scores = [("A", 1.5 * BARE + final_ * 0.375), ("B", 1.5 * BARE + final_ * 0.8)];
    scene.play("cider_full(chance: 1)").scores(&scores);
}

#[test]
fn a_verifiers_new_answer_stays_at_nothing_unless_the_race_is_close() {
    let scene = scene().turn(&sure(["A", "B"])).turn(&sure(["A", "B"])).turn(&sure(["C"]));
    let verified = 2.0 * BARE + 0.85 * BARE * 1.5;
    scene.play("cider_verified(chance: 0)").calls(5).scores(&[("A", verified), ("B", verified)]);
    let sota = 2.35 * BARE * 1.08 + 0.95 * BARE * 1.5 * 1.18 + 0.18;
    scene.play("cider_sota(chance: 0)").calls(5).scores(&[("A", sota), ("B", sota), ("C", 0.75)]);
}

#[test]
fn a_lone_agent_is_weighed_by_reliability_and_by_the_form_of_its_answer() {
    let scene = scene().asking("Who?").seating("heavy { model: script, weight: 9 }");
    let scene = scene.turn(&sure(["Ada"])).turn(&sure(["Ada"]));
    let merit = BARE * 0.75;
    let score = 1.65 * (2.35 * merit * 1.08 + 0.95 * merit * 2.0 * 1.18 + 0.18);
    scene.play("cider_sota").calls(2).scores(&[("ada", score)]);
    scene.play("cider_adaptive_gated").calls(1).scores(&[("ada", 2.2 * merit + 0.35)]);
}

#[test]
fn the_first_critic_verifies_and_personas_weigh_and_diversify() {
    let panel = r#"a { model: script, tags: ["domain_expert"] }
        b { model: script, tags: ["adversarial_reviewer"] }
        c { model: script, tags: ["skeptical_solver"] }"#;
    let scene = scene().seating(panel).turn(&sure(["A", "A", "B"])).turn(&sure(["A", "A", "A"]));
    let record = scene.turn(&sure(["C", "C"])).play("cider_adaptive_gated");
    assert_eq!(record.each("agent")[6], "b");
    // The copy is unsupported: it costs A 1.5, and its agent still backs B.
    let backing = |weight: f64| (2.2 + 1.15) * BARE * weight + (0.35 - 0.08 * 2.0) / 3.0;
    record.scores(&[("A", backing(1.1) + backing(1.05) - 1.5), ("B", backing(1.08)), ("C", 0.9)]);
}

#[test]
fn the_questions_own_arithmetic_lets_a_switch_through_the_gate() {
    let cases = [
        ("What is 2 + 3 * 4?", true),
        ("For CO2, find (2 + 5) * 2.", true),
        ("From 1999 on, take 2**3 + 6.", true),
        ("Not 1/0, but 28 / 2", true),
        ("What is 2 + 3?", false),
    ];
    for (question, is_accepted) in cases {
        let scene = scene().asking(question).turn(&sure(["20"])).turn(&sure(["14"]));
        let record = scene.play("cider_adaptive_gated(force: true, verifier: false)");
        assert_eq!(record.0["scores"].get("14").is_some(), is_accepted, "{question}");
    }
}
