# switchboard triggers add ci --file examples/ci-fix/trigger.yaml
harness: ci-fix
source: github
events: [workflow_run]

filter:
  all:
    - { field: action, op: eq, value: completed }
    - { field: workflow_run.conclusion, op: eq, value: failure }
    # Not pull requests: one from a fork would let a stranger choose the commit and the branch's name.
    - { field: workflow_run.event, op: in, value: [push, schedule, workflow_dispatch] }

title: "Fix {workflow_run.name} on {workflow_run.head_branch}"
input:
  owner: repository.owner.login
  repo: repository.name
  workflow_run_id: workflow_run.id

branch: workflow_run.head_branch
commit: workflow_run.head_sha
mandate:
  preset: github-ci
  branches: ["*"]

# A pushed fix that fails too starts another run. These keep that from going on all night.
concurrency: { key: "{workflow_run.head_branch}", mode: skip }
max_runs_per_day: 5
max_cost_usd_per_day: 20
