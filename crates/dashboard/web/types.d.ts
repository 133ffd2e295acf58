// The scripts share one scope and cannot import, so their types are global.

type Board = import("./board").Board;
type Exported = import("./board").Exported;
type Goal = import("./board").Goal;
type Need = import("./board").Need;
type Run = import("./board").Run;
type Spend = import("./board").Spend;
type State = import("./board").State;
type Subject = import("./board").Subject;
type TaskDetail = import("./board").TaskDetail;
type TaskPage = import("./board").TaskPage;
type TaskRow = import("./board").TaskRow;
type Day = Board["days"][number];

type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined>;
type Tone = "good" | "bad" | "warn" | "busy" | "plain";
type Look = { label: string; mark: string; tone: Tone };

type Filters = { q: string; state: string; queue: string; page: number };
type Route =
  | { view: "overview" }
  | ({ view: "tasks" } & Filters)
  | { view: "task"; queue: string; id: string }
  | { view: "goal" | "run"; id: string };

/** All that one view is drawn from. */
type Scene = { route: Route; board: Board; found: TaskPage | null; task: TaskDetail | Damage | null };

type GraphTask = { id: string; title?: string; state: State; status: string; depends_on: string[] };
