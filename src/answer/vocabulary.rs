//! The tables of words that the rules consult: English, then the other languages of MGSM (Spanish,
//! French, German, Russian, Chinese, Japanese, Thai, Swahili, Bengali, Telugu) and Korean.

use super::wording::WordList;

pub static NEGATIONS: WordList = WordList::new(
    "not|*n't|cannot|never|neither|nor|no|none|nothing|nobody|hardly|\
     ni|nunca|tampoco|pas|jamais|n'*|nicht|kein*|nie|niemals|weder|не|нет|ни|不|没|沒|并非|並非|无法|\
     ない|なく|ません|ไม่|si|sio|siyo|sijui|hapana|নয*|ন\u{9df}|না|নেই|కాదు|లేదు|아니|아닙|아님|않",
);

/// Phrases that look like negations and affirm.
pub static REASSURANCES: WordList =
    WordList::new("no doubt|no question|not hard to see|none other than|sans doute|kein zweifel");

pub static HEDGES: WordList = WordList::new(
    "either|maybe|perhaps|might|possibly|unable|sorry|unsure|unclear|uncertain|impossible|doubt|\
     doubtful|quizá*|tal vez|peut-être|vielleicht|entweder|возможно|可能是|也许|かもしれ|อาจ|labda",
);

/// Between two answers, these offer both.
pub static ALTERNATIVES: WordList =
    WordList::new("or|o|ou|oder|или|либо|或|还是|または|หรือ|au|ama|বা|অথবা|లేదా|또는|혹은");

pub static CONDITIONS: WordList = WordList::new(
    "if|unless|assume|whether|suppose|supposing|otherwise|had|were it|in case|hypothetically|without|\
     wenn|falls|wäre|sería|serait|если|бы|如果|假如|若|もし|ถ้า|หาก|ikiwa|যদি|만약",
);

/// What is said of an answer that is turned down.
pub static REJECTIONS: WordList = WordList::new(
    "wrong*|incorrect*|mistak*|erroneous*|error|invalid|flawed|unlikely|implausible|improbable|\
     least|worst|weakest|poor|bad|less likely|rule out|rules out|ruled out|ruling out|eliminat*|\
     exclud*|discard*|dismiss*|reject*|disagree*|avoid*|would drop|last thing|last one|slip|typo|remove*|ignor*|forget|irrelevant|nonsense|false|to go|throw out|thrown|struck|cross out|cross off|is out|distractor*|trap|\
     tempt*|misleading|misconception|red herring|fail*|except|apart from|other than|but for|\
     anything but|everything but|all but|\
     second-best|second best|next best|runner-up|errón*|descart*|faux|fausse|falsch*|неверн*|\
     неправильн*|ошиб*|исключ*|错|錯|排除|誤|間違|違い|ผิด|kosa|ভুল|తప్పు|틀|오답",
);

/// Who else might hold an answer.
pub static OTHERS: WordList = WordList::new(
    "agent*|they|he|she|you|other*|another|peer*|colleague*|some|someone|many|most people|people|\
     student*|majority|everyone|one might|one could|textbook*|model|assistant|solver*|expert*|\
     debater*|user|solution|response|critic*|opponent*",
);

/// The other agents of a debate, and their work.
pub static PEERS: WordList = WordList::new(
    "agent*|they|their|others|solutions|first solution|second solution|third solution|\
     fourth solution|other solution|one solution|this solution",
);

pub static REPORTS: WordList = WordList::new(
    "say*|said|claim*|argu*|think*|thought|believ*|suggest*|propos*|insist*|states|stated|wrote|\
     conclud*|assum*|guess*|maintains|answered|chose|choose*|pick*|prefer*|favo*|voted|went with|\
     got|gave|found",
);

pub static FIRST_PERSON: WordList = WordList::new("i|my|we|agree*|correctly|rightly");

/// Before "answer", these make it one that the reply does not give.
pub static NOT_MINE: WordList = WordList::new(
    "their|his|her|your|*'s|*s'|previous|earlier|initial|original|first|old|former|prior|last|\
     other|another|alternative|second|common|popular|majority|naive|intuitive|obvious|usual|\
     proposed|suggested|claimed|example|sample|intermediate|partial",
);

pub static VIEWS: WordList =
    WordList::new("answer|choice|pick|vote|guess|instinct|thought|result|estimate|conclusion");

/// These set a statement in the past, or in another's mouth.
pub static DISTANCING: WordList = WordList::new(
    "according to|at first|initially|originally|previously|earlier|i thought|used to|for example|e.g.",
);

/// After these, a sentence is back in the reply's own voice.
pub static CONNECTIVES: WordList = WordList::new("but|however|yet|now|so|therefore|thus|hence");

pub static RETRACTIONS: WordList = WordList::new(
    "wait|actually|on second thought*|on reflection|correction|i was wrong|scratch that|oops|sorry|\
     my mistake|i made a mistake|i take that back|that is wrong|that's wrong|i mean|i meant",
);

/// After an answer, these open second thoughts, as those above do.
pub static RETHINKING: WordList = WordList::new(
    "hmm|edit:|update:|revised:|\
     let me reconsider|let me redo|let me recalculate|let me recompute|let me try again",
);

/// After an answer, these say that it was wrong.
pub static CORRECTIONS: WordList =
    WordList::new("no wait|oops|i meant|scratch that|i take that back|correction:");

/// So do these, unless the answer is itself a "No".
pub static DENIALS: WordList = WordList::new("no, that's|no, that is|no, it's|no, it is");

/// Between two answers, these offer the second as well, or instead.
pub static SUCCESSIONS: WordList = WordList::new(
    ";|->|→|=>|vs|vs.|versus|, then|, now|could be|could also be|might be|may be|maybe|perhaps|possibly",
);

/// Before a choice or a year, these point away from it.
pub static RELATIONS: WordList =
    WordList::new("than|before|after|opposite of|besides|unlike|instead of|and");

/// Between a number and a number in words, these make one value of the two.
pub static OPERATORS: WordList = WordList::new("and|point|times|over|divided by|multiplied by|to");

/// These may stand between a number and its unit.
pub static UNIT_ADJECTIVES: WordList = WordList::new(
    "long|short|full|whole|entire|extra|additional|straight|nautical|business|working|calendar|metric|fluid",
);

pub static CONCLUSIONS: WordList = WordList::new(
    "therefore|thus|hence|so|consequently|in conclusion|in summary|overall|finally|based on|given|\
     this means|that leaves|this leaves|por lo tanto|donc|also|daher|итак|значит|所以|因此|故|したがって",
);

/// Small words that may stand between a marker and its answer.
pub static FILLERS: WordList = WordList::new(
    "still|now|therefore|thus|then|indeed|always|only|precisely|clearly|definitely|certainly|obviously|simply|just|\
     actually|again|most likely|likely|probably|also|donc|bien|entonces",
);

/// After "Yes", these take on the job or a peer's view, and answer nothing.
pub static ACCEPTANCES: WordList = WordList::new(
    "i can|i will|i'll|i understand|i see|i agree|i have|let me|let's|here is|here's|happy to|after examining|after reviewing|after reading",
);

/// After "Yes" or "No", these only stress it.
pub static EMPHASIS: WordList = WordList::new("never|sure|correct|sir|please|though");

/// What gives the value that follows it.
pub static LINKS: WordList = WordList::new(
    "is|are|was|were|be|equals|equal to|equivalent to|get|gets|got|gives|gives us|give us|yields|obtain|returns|return|\
     becomes|simplifies to|reduces to|evaluates to|expands to|simplified to|rationalized to|factors into|out to|sum up to|sums to|\
     add up to|adds up to|as|:",
);

/// What names the value that follows it, in a sentence whose verb gives none.
pub static NAMINGS: WordList =
    WordList::new("answer of|answers of|remainder of|total of|value of|result of");

/// These take up an answer that was given before, or by another.
pub static ENDORSEMENTS: WordList = WordList::new(
    "correct answer|correctly|agree with|is correct|are correct|also correct|indeed correct",
);

/// What opens a clause that only qualifies another.
pub static SUBORDINATORS: WordList = WordList::new(
    "that|which|who|whose|when|where|while|if|because|since|given|assuming|although|though|unless|until|\
     whether|as|based|rounded|expressed|written",
);

pub static PREPOSITIONS: WordList = WordList::new(
    "of|in|on|at|to|by|for|from|with|without|into|after|before|between|among|over|under|per|than|\
     during|within|instead|rather",
);

pub static APPROXIMATIONS: WordList = WordList::new(
    "about|approximately|approx.|around|roughly|exactly|≈|~|etwa|environ|около|约|約|共|一共|总共",
);

/// Before a number, these make it a limit and not a value.
pub static BOUNDS: WordList = WordList::new(
    "than|or equal to|least|most|up to|over|under|above|below|beyond|exceed*|almost|nearly|within|between|\
     upwards of|short of|maximum of|minimum of|max|minus|negative|negative of|half of|twice|\
     double|triple|times|times as many as|twice as many as|twice as much as|third of|quarter of|\
     square of|cube of|root of|multiple of|is -|elfu|laki|milioni|±|<|>|≤|≥|≠|\
     más de|menos de|plus de|moins de|au moins|als|mindestens|höchstens|более|менее|больше|меньше|\
     于|於|至少|最多|超过|กว่า|zaidi ya|chini ya",
);

/// The same, after a number.
pub static LATER_BOUNDS: WordList = WordList::new(
    "or more|or less|or fewer|at least|at most|very most|very least|or so|and up|below zero|以上|以下|未満|이상|이하|বেশি|কম|కంటే",
);

/// A number in a sentence with one of these is not what the sentence found.
pub static ASIDES: WordList = WordList::new(
    "agree*|convinc*|side with|endorse*|confiden*|mention*|the question|the problem|bound|limit",
);

/// A sentence about options gives one only if it has one of the second table's words.
pub static OPTIONS: WordList = WordList::new("option|choice|candidate|one");
pub static PRAISE: WordList = WordList::new(
    "correct*|right|best|only|closest|most|remaining|final|my|true|accurate|appropriate|match*|fit*|valid",
);

/// A number after one of these says who spoke, or when.
pub static COUNTED: WordList = WordList::new(
    "agent|agents|solver|expert|debater|model|assistant|speaker|participant|peer|member|judge|\
     critic|reviewer|solution|response|reply|message|candidate|round|turn|step|option|question|\
     attempt|approach|method|argument|agente|ronda|runde|агент*|раунд*|智能体|代理|エージェント",
);

pub static VERBS: WordList = WordList::new(
    "is|are|was|were|has|have|had|will|would|can|should|must|needs|equals|did|does|\
     es|son|hay|tiene|est|sont|il y a|ist|sind|hat|gibt|beträgt",
);

/// Lower-case words that a name may have before its number, as in "Treaty of Paris of 1783".
pub static NAME_JOINTS: WordList =
    WordList::new("of|the|and|in|at|on|to|de|no|no.|number|op.|vol.|part");

/// A sentence with one of these is in a language that writes 2.5 as `2,5` and 1,000 as `1.000`.
pub static DECIMAL_COMMA: WordList = WordList::new(
    "antwort|ergebnis|ist|sind|und|insgesamt|beträgt|respuesta|entonces|tanto|tiene|los|las|\
     réponse|donc|sont|une|les|ответ|итак|всего|значит|равно|составляет",
);

pub static YES: WordList = WordList::new(
    "yes|true|sí|verdadero|oui|vrai|ja|wahr|да|верно|是|是的|对|はい|ใช่|ndiyo|ndio|হ্যাঁ|అవును|네|예",
);

pub static NO: WordList = WordList::new(
    "no|false|falso|non|faux|nein|falsch|нет|否|不是|いいえ|ไม่|ไม่ใช่|hapana|না|కాదు|아니요|아니오",
);

/// The noun "answer", as a pattern.
pub const ANSWER: &str = "answer|ans|respuesta|resposta|risposta|réponse|antwort|ответ|答案|答え|回答|解答|正解|答|คำตอบ|jibu|\
    উত্তর(?:টি|টা)?|సమాధానం|జవాబు|정답|답";

/// What may follow that noun before the verb, as in "la respuesta correcta es".
pub const QUALIFIER: &str = "to (?:this|the|your) (?:question|problem)|here|therefore|then|still|now|\
    correcta|correta|final|finale|correcte|sahihi|la mwisho|ที่ถูกต้อง|ที่ถูก|สุดท้าย";

/// "Is", as a pattern.
pub const IS: &str = "is|would be|should be|must be|will be|has to be|remains|stays at|stays|est|es|é|è|ist|\
    lautet|ni|это|равен|будет|应该是|应为|就是|是|为|為|选|は|คือ|เป็น|হলো|হল|হচ্ছে|হবে|은|는";

/// What closes a sentence after its answer, where the verb comes last.
pub static CLOSING_VERBS: WordList =
    WordList::new("です|である|でした|になります|となります|だ|입니다|이다|ครับ|ค่ะ|అవుతుంది");

/// Stands before a label.
pub static LABEL_LEADS: WordList = WordList::new(
    "option|choice|letter|answer|la opción|opción|la|el|l'option|die option|die|вариант|选项|選項|\
     選択肢|ข้อ|ตัวเลือก|chaguo|বিকল্প|ఎంపిక",
);
