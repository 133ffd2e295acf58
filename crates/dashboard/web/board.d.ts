// What the page is given. Times are ISO 8601. Every string may be hostile text.

export type State =
  | "runnable"
  | "active"
  | "parked"
  | "waiting_for_human"
  | "waiting_for_external_condition"
  | "timed_out_or_escalated"
  | "reconciliation_required"
  | "blocked"
  | "completed"
  | "failed";

/** What a row is about, which is also where its link leads. */
export type Subject =
  | { kind: "task"; queue: string; id: string }
  | { kind: "queue" | "loop" | "todo" | "action" | "goal" | "run" | "file"; id: string };

export interface Spend {
  tokens: number | null;
  cost_usd: number | null;
}

/** `GET /api/v1/board`, and the projection's `board`. Its size does not grow with history. */
export interface Board {
  generated_at: string;
  root: string;
  /** Oldest first; at most 200, of `needs_you_total`. */
  needs_you: Need[];
  needs_you_total: number;
  running: {
    subject: Subject;
    title: string;
    since: string | null;
    owner: string | null;
    last_event: string | null;
    last_event_at: string | null;
  }[];
  queues: { id: string; counts: Partial<Record<State, number>>; spend: Spend; next_tick_at: string | null }[];
  /** One for each of the last 30 days (UTC), oldest first. `verified` is completed with a receipt or passing checks that the engine ran. */
  days: ({ day: string; verified: number; completed: number; failed: number } & Spend)[];
  totals: { verified: number; completed: number; failed: number } & Spend;
  /** The newest 20. */
  recent: TaskRow[];
  goals: Goal[];
  runs: Run[];
  warnings: string[];
}

export interface Need {
  kind: "gate" | "question" | "unknown_action" | "stalled" | "review" | "damage";
  subject: Subject;
  title: string;
  detail: string;
  since: string | null;
  /** Ready for a shell, from any folder. Words in capitals are for the person to fill in. */
  commands: { label: string; line: string }[];
}

export interface TaskRow extends Spend {
  queue: string;
  id: string;
  title: string;
  state: State;
  /** The engine's own word, such as `needs_review`. */
  status: string;
  verified: boolean;
  rounds: number;
  updated_at: string | null;
}

/** `GET /api/v1/tasks?q=&state=&queue=&offset=&limit=`, newest first; `limit` is 50 unless given, and at most 200. */
export interface TaskPage {
  total: number;
  tasks: TaskRow[];
}

/** `GET /api/v1/tasks/<queue>/<id>`. */
export interface TaskDetail extends TaskRow {
  body: string;
  enqueued_at: string | null;
  timeline: ({
    started_at: string | null;
    finished_at: string | null;
    outcome: string;
    summary: string | null;
    checks: {
      command: string;
      passed: boolean;
      exit_code: number | null;
      duration_ms: number | null;
      tail: string | null;
    }[];
  } & Spend)[];
  diffstat: { path: string; added: number | null; removed: number | null }[];
  receipt: { verdict: string; facts: { label: string; value: string }[]; verify_command: string } | null;
}

/** An OSpec goal; also the projection's `ospec_goals`. */
export interface Goal {
  id: string;
  state: State;
  status: string;
  iteration: number;
  tokens: number | null;
  updated_at: string | null;
  stop_reason: string | null;
  /** Which evidence the engine ran, and which is only reported. */
  evidence: string[];
  /** At most 500, of `task_total`. */
  tasks: { id: string; title: string; state: State; status: string; review: string | null; depends_on: string[] }[];
  task_total: number;
}

/** A taskplane run; also the projection's `taskplane_runs`. */
export interface Run {
  id: string;
  goal: string;
  state: State;
  step: string;
  updated_at: string | null;
  /** The way from start to end, in order. */
  steps: { id: string; label: string; is_human: boolean; position: "done" | "current" | "ahead" }[];
  tasks: { id: string; state: State; status: string; fix_cycles: number; depends_on: string[] }[];
  notices: string[];
}

/** In an export, the text of `<script type="application/json" id="data">`. A served page has `null` there. */
export interface Exported {
  board: Board;
  /** The newest, as many as keep the page under 1 MB, of `task_total`. */
  tasks: TaskRow[];
  task_total: number;
  /** By `<queue>/<id>`, for the newest of those and all that need a person. */
  details: Record<string, TaskDetail>;
}
