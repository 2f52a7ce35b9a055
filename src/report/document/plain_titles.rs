//! Plain titles for a terminal's tables. The CSV files and the report keep the columns' own names.

const VOTE_SIZE: &str = "The vote size is the number of answers that cost as much as the method.";

pub struct PlainTitle {
    pub title: &'static str,
    /// Shown under the table.
    pub explanation: Option<&'static str>,
}

/// `None` if the column's own name will do.
pub fn plain_title(table: &str, column: &str) -> Option<PlainTitle> {
    let titled = |title| Some(PlainTitle { title, explanation: None });
    let explained = |title, text| Some(PlainTitle { title, explanation: Some(text) });
    match table {
        "verdicts" => match column {
            "p_holm" => explained(
                "adjusted p",
                "The p-value is adjusted for the number of claims (Holm's method).",
            ),
            "tasks_to_settle" => explained(
                "needed to settle",
                "\"needed to settle\" is the sample size that gives an 80% chance of a verdict, if \
                 the difference is real.",
            ),
            _ => None,
        },
        "same_cost_vote" => match column {
            "vote_size" => explained("vote size", VOTE_SIZE),
            "prompt" => titled("name of its prompt"),
            "cost_in" => titled("cost measured in"),
            "copies" => explained(
                "repeated replies",
                "Repeated replies are the share of the vote's replies that equal another word for word.",
            ),
            _ => None,
        },
        "equal_cost" => match column {
            "vote_size" => explained("vote size", VOTE_SIZE),
            "vote_accuracy" => titled("vote accuracy"),
            "frontier" => explained(
                "best for its cost",
                "A method is best for its cost if no method or vote beats it at the same cost or less.",
            ),
            _ => None,
        },
        "lift" => match column {
            "majority_accuracy" => titled("vote accuracy"),
            "lift" => titled("difference"),
            "p_value" => titled("p"),
            _ => None,
        },
        "shapley" => match column {
            "shapley" => titled("Shapley value"),
            "sampling_error" => titled("sampling error"),
            "orders" => titled("orders of agents"),
            _ => None,
        },
        "aipw" => match column {
            "standard_error" => titled("standard error"),
            _ => None,
        },
        "counterfactual_effects" => match column {
            "exposed_answers" => titled("exposed answers"),
            "caused_agreement" => explained(
                "caused agreement",
                "Caused agreement is how much more often an agent gives the leading answer when \
                 it sees the others.",
            ),
            "helpful" => explained(
                "helpful",
                "It is helpful where that answer is correct, and harmful where it is wrong.",
            ),
            "conformity" => explained(
                "conformity",
                "Of the agents that would have disagreed alone, conformity is the share that agreed \
                 after seeing the others.",
            ),
            _ => None,
        },
        "cofailure" => match column {
            "all_wrong" => titled("all wrong"),
            "left_out" => titled("left out"),
            "beta" => titled("share all wrong"),
            "if_independent" => explained(
                "if independent",
                "\"if independent\" is the share to expect if the agents' errors were \
                 independent.",
            ),
            "ceiling" => explained(
                "ceiling",
                "The ceiling is the highest accuracy that any choice among these answers can \
                 reach.",
            ),
            "best_single" => titled("best agent"),
            "majority" => titled("majority vote"),
            _ => None,
        },
        "decorrelation" | "decorrelation_checks" => match column {
            "total_variation" => explained(
                "total variation",
                "Total variation is a distance that also counts the stated confidences.",
            ),
            "missing_rate" => titled("missing answers"),
            "measured_on" => titled("measured on"),
            "T" => explained(
                "difference",
                "The difference is the mean disagreement between groups minus that within them.",
            ),
            "smallest_p" => titled("smallest possible p"),
            "labellings" => titled("permutations"),
            _ => None,
        },
        "icg" | "icg_datasets" => match column {
            "icg" => explained(
                "ICG",
                "ICG is the number of needed pieces of evidence that the best-placed agent \
                 lacks.",
            ),
            "mean_icg" => titled("mean ICG"),
            "f1_a" => explained(
                "best agent",
                "The scores are F1: of the best isolated agent, of one reader with all the \
                 evidence, and of a vote.",
            ),
            "f1_b" => titled("one reader"),
            "delta" => explained("gain over best", "Each gain is that of the one reader."),
            "f1_a_mv" => titled("vote"),
            "delta_mv" => titled("gain over vote"),
            _ => None,
        },
        "icg_correlations" | "icg_trends" => match column {
            "icg_with" => explained(
                "ICG with",
                "delta is the one reader's gain over the best isolated agent, and delta_mv its \
                 gain over the vote.",
            ),
            "pearson" => titled("Pearson"),
            "pearson_p" => titled("Pearson p"),
            "spearman" => titled("Spearman"),
            "spearman_p" => titled("Spearman p"),
            _ => None,
        },
        "icg_protocols" | "icg_ablation" | "icg_bottleneck" => match column {
            "messages_sent" => titled("messages sent"),
            "tokens_sent" => titled("tokens sent"),
            "all_tokens" => titled("all tokens"),
            "utility" => {
                explained("utility", "Utility is accuracy minus 0.0001 for each token sent.")
            }
            "coverage" => {
                explained("coverage", "Coverage is the share of the needed evidence that was sent.")
            }
            "support_present" => titled("evidence present"),
            _ => None,
        },
        "trouble" => match column {
            "cut_off" => titled("cut off"),
            "unreadable_verdicts" => titled("unreadable verdicts"),
            "tool_errors" => titled("tool errors"),
            _ => None,
        },
        "summary" | "comparison" => match column {
            "coverage" => explained(
                "coverage",
                "Coverage is the share of traces whose predicted steps include the decisive \
                 error.",
            ),
            "coverage_std" => titled("coverage SD"),
            "removal" => explained(
                "removal",
                "Removal is the share of steps that were ruled out, so higher is better.",
            ),
            "removal_std" => titled("removal SD"),
            "repair_rate" => titled("repair rate"),
            "error_undone" => explained(
                "error redone",
                "\"error redone\" is the share of labelled traces whose error was among the \
                 redone steps.",
            ),
            "steps_redone" => titled("share of steps redone"),
            "usd" => titled("dollars"),
            "only_rollback" => titled("only rollback repaired"),
            "only_restart" => titled("only restart repaired"),
            _ => None,
        },
        "power" => match column {
            "detectable" => explained(
                "typical case",
                "The typical case is that the two methods disagree a quarter of the time.",
            ),
            "at_worst" => titled("worst case"),
            "in_sd" => titled("in standard deviations"),
            _ => None,
        },
        _ => None,
    }
}
