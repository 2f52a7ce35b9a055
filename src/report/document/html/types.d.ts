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
  /** By `SCAN.FIELD`. */
  scans?: Record<string, ScanValue>;
}

type ScanValue = boolean | number | string;

interface Scan {
  name: string;
  model: string;
  simulated: boolean;
  fields: Record<string, unknown>;
}

/** A text, or an element with its children and its attributes. */
type Formatted = string | [string, Formatted[], Record<string, string>?];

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
  /** The place of the open result among the matches, from 1. */
  position: number | null;
  /** Results that are yet to be searched. */
  pending: number;
  /** Changes whenever the results may have. A report has none. */
  revision?: string;
}

/** What the viewer is told of a run, with each page of its results. */
interface Progress {
  state: "finished" | "running" | "stopped" | "unfinished";
  done: number;
  failed: number;
  planned: number;
  may_stop_early: boolean;
  /** Whether the results are those of an attempt that came to its end. */
  is_published: boolean;
  overview: { headline: string; parts: [string, string[]][] } | null;
  simulated: boolean;
  has_report: boolean;
  about: string;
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
  /** Another tool recorded it, and did not say what it saw. */
  saw_is_unrecorded?: boolean;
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
  scans?: Scan[];
  /** By `question`, `option N`, `reply N` or `reasoning N`. A plain text has none. */
  formatted?: Record<string, Formatted>;
}

/** Where results come from. Without a `run`, it is the one that is open. */
interface Source {
  find(route: URLSearchParams): Promise<Found>;
  transcript(address: string, run: string | null): Promise<Transcript>;
  /** Every result on the same task. */
  alike(row: Row, run: string | null): Promise<Row[]>;
  otherRuns(): Promise<string[]>;
}
