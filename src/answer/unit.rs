//! What follows a number: whether it is only a unit, and whether two units agree.

use std::collections::BTreeSet;

use super::number;
use super::sentence::doubts_what_precedes;
use super::vocabulary::{CLOSING_VERBS, LATER_BOUNDS, OPERATORS};
use super::wording::{is_letter, is_unspaced, narrow, undecorated, words};

pub const CURRENCIES: [char; 8] = ['$', '€', '£', '¥', '₹', '₽', '฿', '৳'];

/// A counter such as 个, or a short noun, but not the rest of a sentence.
const MAX_UNSPACED_UNIT: usize = 8;

/// Units that are dropped even when they are short or follow an expression.
const SHORT_UNITS: &str = "cm mm km kg mg ml ft in yd mi lb lbs oz hr hrs min sec mph sq unit units \
    square cubic degree degrees radians meter meters metre metres centimeters inch inches feet";

/// Words that change a number's meaning, so that they cannot be dropped as a unit.
const NOT_UNITS: &str = "or and not pi sqrt sin cos tan log ln infinity plus minus squared cubed \
    factorial half halves third thirds quarter fourths fifths than bc bce pm dozen hundred \
    doubled tripled halved tenths hundredths thousandths dozens hundreds thousands mio mrd \
    thousand million billion trillion crore january february march april may june july august \
    september october november december";

/// Each row spells one unit. A plural `s` is not listed.
const MEASURES: &str = "second sec s 秒|minute min 分钟|hour hr h 小时 時間|day 天 日|week wk 周|\
    month mo 个月|year yr 年|decade|century centuries|millisecond ms|\
    millimeter millimetre mm|centimeter centimetre cm 厘米|meter metre m 米|\
    kilometer kilometre km 千米 公里|inch inches in|foot feet ft|yard yd|mile mi|acre|hectare ha|\
    microgram mcg µg μg|milligram mg|gram g 克|kilogram kilo kg 千克 公斤|tonne ton|ounce oz|\
    pound lb £ gbp|milliliter millilitre ml|liter litre l|gallon gal|cup|square sq|cubic|\
    percent % pct|radian rad|celsius centigrade|fahrenheit|kelvin|watt|kilowatt kw|volt v|\
    newton|ampere amp|joule j|kilojoule kj|\
    hertz hz|khz|mhz|ghz|byte|kilobyte kb|megabyte mb|gigabyte gb|terabyte tb|\
    dollar $ usd|cent ¢|euro € eur|yen ¥|rupee ₹";

const DIRECTIONS: &str = "north n|south|east e|west w|northeast ne|northwest nw|southeast se|\
    southwest sw|left|right|up upward|down downward|clockwise|counterclockwise anticlockwise|\
    ad ce|bc bce|am|pm|ago earlier before|later after|increase gain profit more|\
    decrease loss less fewer";

/// Spellings that stand for several words, or that only make sense after a degree sign.
const EXPANSIONS: [(&str, &str); 16] = [
    ("^{\\circ}", "°"),
    ("^\\circ", "°"),
    ("° ", "°"),
    ("°c", " celsius "),
    ("°f", " fahrenheit "),
    ("degrees c ", " celsius "),
    ("degrees f ", " fahrenheit "),
    ("°s", " south "),
    ("mph", " mile hour "),
    ("kph", " km hour "),
    ("^2", " square "),
    ("²", " square "),
    ("^3", " cubic "),
    ("³", " cubic "),
    ("per cent", "%"),
    ("a.m", "am"),
];

/// Words beside a number that name nothing.
const FILLER_WORDS: &str = "a an the of per each every total about approximately around roughly exactly \
    text mbox mathrm frac dfrac boxed times cdot degree degrees hundred thousand million billion us";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

fn without_power(unit: &str) -> &str {
    unit.strip_suffix("^2").or(unit.strip_suffix("^3")).unwrap_or(unit)
}

/// An expression without the well-known units that follow it.
pub fn without_units(mut text: &str) -> &str {
    while let Some((head, last)) = text.rsplit_once(' ') {
        let measured = head.contains(|symbol: char| symbol.is_ascii_digit()) || head.contains("pi");
        if !measured || !listed(SHORT_UNITS, without_power(last)) {
            break;
        }
        text = head;
    }
    text
}

/// Whether the lower-case text after a number leaves its value as it is.
pub fn can_be_dropped(text: &str) -> bool {
    let text = text.strip_prefix(" %").or(text.strip_prefix('%')).unwrap_or(text);
    let text = text.trim_end_matches(CURRENCIES);
    let mut names = text.split([' ', '/']).filter(|name| !name.is_empty()).map(without_power);
    let Some(first) = names.next() else { return !text.contains('/') };
    let is_word = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|symbol| is_letter(symbol) || "-'.".contains(symbol))
            && !listed(NOT_UNITS, name)
    };
    // `2x` and `2 x` are algebra, `1990s` is a word, and `2 m` is a length.
    let apart = text.starts_with([' ', '/']) && (first.len() > 2 || listed("m g s h l a", first));
    let counter = CLOSING_VERBS.strip_from_end(first).unwrap_or(first);
    let attached = first.starts_with(|symbol| symbol >= '\u{980}' && is_letter(symbol));
    let is_short = !first.starts_with(is_unspaced) || counter.chars().count() <= MAX_UNSPACED_UNIT;
    let named = (apart || attached) && is_short && is_word(first);
    let rest: Vec<&str> = names.collect();
    let article_alone = first == "a" && rest.is_empty();
    (named || listed(SHORT_UNITS, first))
        && !article_alone
        && rest.into_iter().all(is_word)
        && !doubts_what_precedes(text)
        && !LATER_BOUNDS.occur_in(text)
        && !goes_on(text)
}

/// Whether the text after a number goes on with its value in words, as "and a half" does.
pub fn goes_on(text: &str) -> bool {
    OPERATORS.strip_from_start(text.trim_start()).is_some_and(|rest| {
        let rest = undecorated(rest);
        let is_fraction = |text: &str| {
            words(text).next().is_some_and(|word| changes_number(word.trim_end_matches('s')))
        };
        // In "over two days" the second number counts something else.
        number::split_words(rest).is_some_and(|(_, after)| after.is_empty() || is_fraction(after))
            || rest.strip_prefix("a ").is_some_and(is_fraction)
    })
}

/// Whether the text after a number holds another, other than the power of a unit.
pub fn holds_number(text: &str) -> bool {
    text.match_indices(char::is_numeric)
        .any(|(at, _)| !text[..at].strip_suffix('^').is_some_and(|unit| unit.ends_with(is_letter)))
}

/// Whether a word after a number makes it something else, as "dozen" and "March" do.
pub fn changes_number(word: &str) -> bool {
    listed(NOT_UNITS, &word.to_lowercase()) && !listed("and than may", word)
}

fn row_of(table: &'static str, word: &str) -> Option<&'static str> {
    let find = |word| table.split('|').find(|row| listed(row, word));
    find(word)
        .or_else(|| find(word.strip_suffix('s').filter(|stem| stem.len() > 1 && word != "has")?))
}

/// Whether a word is in the tables of units and directions.
pub fn is_known(word: &str) -> bool {
    let word = word.to_lowercase();
    row_of(MEASURES, &word).or(row_of(DIRECTIONS, &word)).is_some()
}

/// What an answer says besides its number.
#[derive(Clone, Default)]
pub struct Units {
    measures: BTreeSet<&'static str>,
    directions: BTreeSet<&'static str>,
    /// Such as the things counted.
    others: BTreeSet<String>,
    /// The symbols of a unit of science, in which case counts: `mW` is not `MW`.
    symbols: BTreeSet<String>,
}

impl Units {
    /// From a unit such as `kJ/mol`.
    pub fn of_symbols(text: &str) -> Self {
        // In other answers, these letters are directions or articles.
        let named = match text {
            "N" => "newton",
            "W" => "watt",
            "A" => "ampere",
            other => other,
        };
        Self { symbols: words(text).map(String::from).collect(), ..Self::named_in(named) }
    }

    /// From the text that follows a number, with any currency sign.
    pub fn named_in(text: &str) -> Self {
        let narrowed: String = undecorated(text).chars().map(narrow).collect();
        let mut text = narrowed.to_lowercase().replace("p.m", "pm") + " ";
        for (short, long) in EXPANSIONS {
            text = text.replace(short, long);
        }
        if text.contains("degree") {
            text = text.replace(" s ", " south ");
        }
        let mut units = Self::default();
        let signs =
            text.matches(|symbol| CURRENCIES.contains(&symbol) || symbol == '%' || symbol == '¢');
        let mut names =
            words(&text).chain(signs).filter(|name| !listed(FILLER_WORDS, name)).peekable();
        while let Some(name) = names.next() {
            // Before another word, "in" is not inches.
            if name == "in" && names.peek().is_some_and(|next| !matches!(*next, "square" | "cubic"))
            {
                continue;
            }
            match (row_of(MEASURES, name), row_of(DIRECTIONS, name)) {
                (Some(measure), _) => units.measures.insert(measure),
                (_, Some(direction)) => units.directions.insert(direction),
                _ => units.others.insert(name.trim_end_matches('s').trim_end_matches('e').into()),
            };
        }
        if units.measures.is_empty() && (text.contains('°') || text.contains("degree")) {
            units.others.insert("degree".into());
        }
        units
    }

    /// Whether there is a unit or a direction, and nothing else.
    pub fn are_all_known(&self) -> bool {
        self.others.iter().all(|other| other == "degree")
            && self.measures.len() + self.directions.len() > 0
    }

    /// Whether the two name different measures or directions.
    pub fn contradict(&self, other: &Self) -> bool {
        let both_measure = !self.measures.is_empty() && !other.measures.is_empty();
        let both_point = !self.directions.is_empty() && !other.directions.is_empty();
        let both_have_symbols = !self.symbols.is_empty() && !other.symbols.is_empty();
        both_measure && !self.measure_alike(other) && !other.measure_alike(self)
            || both_have_symbols && self.symbols != other.symbols
            || both_point && self.directions != other.directions
    }

    /// False if the two name different things. One that names nothing agrees with any.
    pub fn agree_with(&self, other: &Self) -> bool {
        // "6 apples" is "6 apples a day", but "6 fortnights" is not "6 weeks".
        let is_within = |brief: &Self, full: &Self| {
            let says_no_more =
                brief.measures.is_empty() || !full.measures.is_empty() || full.others.is_empty();
            says_no_more && brief.others.is_subset(&full.others)
                || brief.measures.is_empty() && brief.is_degrees() && full.is_temperature()
        };
        !self.contradict(other) && (is_within(self, other) || is_within(other, self))
    }

    /// The same measures, or a price and that price as a rate.
    fn measure_alike(&self, other: &Self) -> bool {
        let is_money = |measure: &&str| measure.contains(CURRENCIES);
        self.measures == other.measures
            || self.measures.iter().all(is_money) && self.measures.is_subset(&other.measures)
    }

    fn is_temperature(&self) -> bool {
        !self.measures.is_empty()
            && self.measures.iter().all(|row| listed(row, "celsius") || listed(row, "fahrenheit"))
    }

    fn is_degrees(&self) -> bool {
        self.others.iter().all(|other| other == "degree")
    }
}
