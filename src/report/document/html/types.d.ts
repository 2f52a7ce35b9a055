// What the Rust code sends. A field that may be absent is left out when it has nothing to say.

/** A result in a list. */
interface Row {
  address: string;
  method: string;
  cell: number;
  swept: string;
  seed: string;
  dataset: string;
  id: string;
  question: string;
  gold: string | null;
  prediction: string | null;
  happened: string[];
  course: string;
}

interface Menu {
  name: string;
  options: { value: string; label: string }[];
}

/** A page of the results that a link asks for. */
interface Found {
  rows: Row[];
  first: number;
  page_rows: number;
  matches: number;
  events: Record<string, number>;
  menus: Menu[];
  previous: string | null;
  next: string | null;
  /** Results that are yet to be searched. */
  pending: number;
}

interface Message {
  id: number;
  agent: string;
  speaker: number;
  /** `null` if no model was called. */
  model: string | null;
  round: number;
  kind: string;
  saw: number[];
  /** The fields that it got of each message that it did not get whole. */
  saw_fields?: Record<number, string[]>;
  /** What `knowing` gave its prompt. */
  knew?: Record<string, unknown>;
  /** The first and the last of each run of messages that those values came from. */
  knew_from?: [number, number][];
  /** The message for whose rewrite it was asked. */
  rewrite_of?: number;
  /** The message in whose place readers got it. */
  stands_for?: number;
  text: string;
  answer: string | null;
  confidence: number | null;
  correct: boolean | null;
  /** Input and output; `null` if they were not recorded. */
  tokens: [number, number] | null;
  happened?: string[];
  steered?: boolean;
  parent?: number;
  prompt?: { role: string; content: string }[];
  prompt_is_unrecorded?: boolean;
  rationale?: string;
  written?: string;
  fields?: Record<string, unknown>;
  reasoning?: string;
  served?: string;
  repair?: string;
  tool_calls?: { name: string; arguments: unknown; result: string }[];
}

interface Term {
  points: number;
  message: number | null;
  source: string;
  place: string;
}

interface Score {
  answer: string;
  score: number | null;
  correct: boolean | null;
  /** `null` if they were not recorded. Empty in a report, which leaves them out. */
  terms: Term[] | null;
}

interface Cost {
  calls: number;
  input_tokens: number;
  output_tokens: number;
  usd: number | null;
}

interface Transcript {
  row: Row;
  simulated: boolean;
  question: string;
  options: string[];
  gold: string | null;
  metadata: Record<string, unknown>;
  /** The method's, and then those that rewrites made. A failed result has those that arrived. */
  messages: Message[];
  scores: Score[];
  prediction: string | null;
  outcome?: Record<string, unknown>;
  confidence: number | null;
  by_grader: boolean;
  grade: unknown;
  notes: unknown;
  injected: number | null;
  error: string | null;
  /** `null` if it was not recorded. */
  cost: Cost | null;
  rewrite_cost?: Cost;
}

/** Where results come from. Without a `run`, it is the one that is open. */
interface Source {
  find(route: URLSearchParams): Promise<Found>;
  transcript(address: string, run: string | null): Promise<Transcript>;
  /** Every result on the same task. */
  alike(row: Row, run: string | null): Promise<Row[]>;
  otherRuns(): Promise<string[]>;
}
