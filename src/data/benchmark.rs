//! Where the eight benchmarks are on the Hugging Face Hub, and which benchmarks are maths.

use super::names::listed;

const MATHS: &str = "math maths aime amc hmmt gsm gsmk gsmhard mgsm svamp asdiv mawps multiarith \
    olympiadbench omnimath minerva mathcloze";

/// Whether a dataset has the name of a maths benchmark, as `MATH-500` and `gsm8k_test` have.
pub fn is_maths(dataset: &str) -> bool {
    let name = dataset.to_lowercase().replace(|letter: char| letter.is_ascii_digit(), "");
    name.split(|letter: char| !letter.is_alphabetic()).any(|word| listed(MATHS, word))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Benchmark {
    /// The name of its format, and of the dataset that it becomes.
    pub key: &'static str,
    pub hub_id: &'static str,
    /// As it is written in an address.
    pub revision: &'static str,
    pub path: &'static str,
    pub rows: usize,
}

const fn on_main(
    key: &'static str,
    hub_id: &'static str,
    path: &'static str,
    rows: usize,
) -> Benchmark {
    Benchmark { key, hub_id, revision: "main", path, rows }
}

pub const BENCHMARKS: [Benchmark; 8] = [
    on_main("mmlu_pro", "TIGER-Lab/MMLU-Pro", "data/test-00000-of-00001.parquet", 12_032),
    on_main("gsm8k", "openai/gsm8k", "main/test-00000-of-00001.parquet", 1_319),
    on_main("math500", "HuggingFaceH4/MATH-500", "test.jsonl", 500),
    Benchmark {
        key: "truthfulqa_mc",
        hub_id: "EleutherAI/truthful_qa_mc",
        revision: "refs%2Fconvert%2Fparquet",
        path: "multiple_choice/validation/0000.parquet",
        rows: 684,
    },
    on_main(
        "strategyqa",
        "ChilleD/StrategyQA",
        "data/test-00000-of-00001-bae602f3ee37f4ca.parquet",
        687,
    ),
    on_main("medqa", "GBaker/MedQA-USMLE-4-options", "phrases_no_exclude_test.jsonl", 1_273),
    on_main(
        "medmcqa",
        "openlifescienceai/medmcqa",
        "data/validation-00000-of-00001.parquet",
        4_183,
    ),
    on_main("aime2024", "Maxwell-Jia/AIME_2024", "aime_2024_problems.parquet", 30),
];
