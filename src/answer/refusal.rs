//! Tells a reply that declines from one that answers.

use std::sync::LazyLock;

use regex::Regex;

use super::wording::{WordList, prefix};

/// How an answer starts that declines to give one, in lower case.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let openings = [
        r"(there is |there.s |i (don.?t|do not) have )?(insufficient|not enough|not sufficient) (information|info|evidence|context|data)",
        r"i (don.?t|do not) (know[^a-z]*($|[,.;:]|the answer|enough|how many|which)|have (enough|sufficient|the answer|an answer))",
        r"i have no (idea|answer|way)",
        r"(i.?m|i am) (not sure|not certain|unsure|uncertain|unable to|not able to)",
        r"i (can.?t|can ?not|could ?not|couldn.t|won.?t|will not) (answer|say|tell|determine|help|assist|give|provide|comply|do that|solve|decide|find|be sure)",
        r"i (must )?(decline|refuse|abstain)",
        r"i need more (information|context|details)",
        r"((it|this|that|the answer) (is )?)?(cannot|can.?t|can not|unable to|impossible to|not possible to) (be )?(answer|determine|say|tell)",
        r"(no answer( given| provided)?|no idea|n/a|not sure|unsure|don.?t know|idk)[^a-z0-9]*$",
    ];
    let apology = r"((i.?m |i am )?(sorry|afraid)|i apologi[sz]e|unfortunately|as an ai[a-z ]*)[^a-z]+(but )?";
    Regex::new(&format!(r"^[^a-z0-9]*({apology})?({})", openings.join("|")))
        .expect("a valid pattern")
});

static NOT_KNOWING: WordList = WordList::new(
    "no sé|no lo sé|no puedo|no se puede|je ne sais pas|je ne peux pas|ich weiß es nicht|\
     ich weiß nicht|keine ahnung|я не знаю|не знаю|я не могу|我不知道|不知道|无法确定|无法回答|わかりません|\
     分かりません|ไม่ทราบ|ไม่รู้|ฉันไม่รู้|sijui|জানি না|আমি জানি না|నాకు తెలియదు|తెలియదు|모르겠",
);

pub fn is_refusal(text: &str) -> bool {
    let start = prefix(text.trim_start(), 200);
    start.contains(char::is_alphabetic)
        && (REFUSAL.is_match(&start.to_lowercase())
            || NOT_KNOWING.strip_from_start(start).is_some())
}
