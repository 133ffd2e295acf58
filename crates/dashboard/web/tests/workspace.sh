#!/usr/bin/env bash
# Fills the current, empty folder with a night's work, done by the real programs and a scripted
# agent. They must be on PATH, and HOME must be a scratch folder. Each argument is one more title
# for a task, a question and a step of the goal.
set -euo pipefail
cases=$(cd "$(dirname "$0")/../../../../fixtures/conformance" && pwd)
export GIT_CONFIG_NOSYSTEM=1 GIT_{AUTHOR,COMMITTER}_NAME=Test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com

# The conformance cases' stand-in for an agent, which reports 25 cents a turn.
mkdir -p "$HOME/bin"
install "$cases/loop-engineering/agent.sh" "$HOME/bin/claude"
PATH=$HOME/bin:$PATH

json() { node -p 'JSON.stringify(process.argv[1])' -- "$1"; }

# checkpoint STATUS SUMMARY [BLOCKER]: what the next worker hands in.
checkpoint() {
  echo "{\"status\": \"$1\", \"summary\": $(json "$2"), \"verification\": [\"read it back\"],
    \"risks\": [], \"blockers\": [${3:+$(json "$3")}]}" > "$HOME/checkpoint.json"
}

# enqueue QUEUE TITLE [FLAG...]
enqueue() {
  loop-engineering enqueue --queue "$1" --title="$2" --task="$2. Keep the change small." "${@:3}"
}

# work QUEUE: runs the next task, which may well fail.
work() {
  loop-engineering run-queue --queue "$1" \
    --dispatcher "cp '$HOME/checkpoint.json' \"\$LOOP_CHECKPOINTS_DIR/cp1.json\"" || (($? == 1))
}

# approved QUEUE TITLE [FLAG...]: a task that is run, and then approved by a person.
approved() {
  local id
  id=$(enqueue "$@" --json | node -p 'JSON.parse(fs.readFileSync(0, "utf8")).task.id')
  work "$1"
  loop-engineering queue-human-decision --queue "$1" --task-id "$id" --decision approve
}

# asks QUEUE TITLE QUESTION
asks() {
  checkpoint needs_human_input 'Stopped for an answer.' "$3"
  enqueue "$1" "$2" --source-channel chat --source-target team
  work "$1"
  loop-engineering queue-human-input-notify --queue "$1" --notify-command true
}

project() {
  mkdir -p src/{cart,api,mail} tests specs
  touch src/{cart,api,mail}/main.py
  echo 1998 > src/cart/total.txt
  cat > tests/total.sh <<'END'
total=$(cat src/cart/total.txt)
test "$total" = 1999 || { echo "expected 1999 cents, found $total"; exit 1; }
END
  echo 'Customers can pay with a gift card.' > specs/spec.md
  echo /runtime > .git/info/exclude
  ospec init .
  git add -A
  git commit -qm 'Start the shop'
}

two_rounds() {
  echo 'echo 2000 > src/cart/total.txt; finish "Rounded each line up."' > "$HOME/turn1"
  echo 'echo 1999 > src/cart/total.txt; seq 5 > src/cart/main.py; finish "Rounded once, on the total."' > "$HOME/turn2"
  loop-engineering 'do' 'Fix the rounding of cart totals' --agent claude --check 'sh tests/total.sh'
}

queues() {
  checkpoint ready_for_acceptance 'Done, and read back.'
  for title in 'Remove the unused coupon flags' 'Log slow checkout requests' "$@"; do
    approved nightly "$title" --check 'test -e specs/spec.md'
  done
  enqueue nightly 'Regenerate the API reference' --check 'cat docs/api.md'
  work nightly
  approved reports 'Read the error logs'
  asks reports 'Write the sales report' 'Which region should the report cover?'
  for title in "$@"; do asks reports "$title" "$title"; done
  enqueue nightly 'Upgrade the image library'
  enqueue nightly 'Retry failed webhooks'
}

unknown_action() {
  loop-engineering action-reserve --idempotency-key deploy-staging --kind deployment --authorization-scope ops
  loop-engineering action-claim --idempotency-key deploy-staging --owner nightly --lease-ms 1
  until loop-engineering action-claim --idempotency-key deploy-staging --owner next | grep reconcile_required; do
    sleep 0.01
  done
}

goal() {
  ospec goal saved-carts . --target codex --harness-interactive true --native-subagents supported
  node - "$(find . -path '*/saved-carts/*' -name task-graph.json)" "$@" <<'END'
const fs = require("node:fs");
const [file, ...more] = process.argv.slice(2);
const graph = JSON.parse(fs.readFileSync(file, "utf8").replaceAll("TBD", "Written"));
graph.tasks = [
  ["Add the carts table", "DONE"],
  ["Save a cart", "DONE", 1],
  ["Expire old carts", "PENDING", 1],
  ["Restore a cart at sign-in", "PENDING", 2],
  ["Test from end to end", "PENDING", 3, 4],
  ...more.map((title) => [title, "PENDING", 1]),
].map(([title, status, ...after], at) => ({
  ...graph.tasks[0],
  id: `task-${at + 1}`,
  title,
  status,
  depends_on: after.map((number) => `task-${number}`),
  target_files: [`src/cart/${at}.txt`],
  verification_commands: ["true"],
}));
fs.writeFileSync(file, JSON.stringify(graph));
END
}

# The run stops where a person must approve its plan.
run() {
  row() { echo "{\"id\": \"$1\", \"scope\": [\"src/$2/**\"], \"tests\": \"true\", \"criteria\": [\"it works\"], \"deps\": [${3:-}]}"; }
  tp init
  mkdir -p plan
  echo 'Keep balances, then redeem them and send receipts.' > plan/plan.md
  echo "{\"tasks\": [$(row balances cart), $(row redeem api '"balances"'), $(row receipts mail '"balances"')]}" > plan/tasks.json
  tp loop init --spec specs/spec.md 'Accept gift cards at checkout'
  tp loop next
  tp loop gate pass
}

git init -q -b main
project
two_rounds
queues "$@"
unknown_action
goal "$@"
run
