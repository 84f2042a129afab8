# yaml-language-server: $schema=../schemas/harness.schema.json
#
# maker-checker.yaml with authority: each claim grants its role's GitHub tools, until the step ends.
#
#   switchboard add github-ci --write
#   switchboard mandate create fix-ci --agent lead --profiles github_ci --lease 1d
#   switchboard harness apply examples/maker-checker-scoped.yaml
#   switchboard harness start maker-checker-scoped --mandate fix-ci --channel ci --input '{"task": "Fix the build"}'
name: maker-checker-scoped
description: A maker that may change the branch, and another agent that may only read it and checks the work.
type: maker_checker

input_schema:
  type: object
  required: [task]
  properties:
    task: { type: string }

default_budget:
  max_work_items: 18
  max_cost_usd: 10

# The maker sees its earlier rounds as well as the checker's last words.
# The checker also sees the gateway's record of the calls that the maker made.
context_policy:
  include: [run_input, role, all_steps, evidence]
  max_tokens: 16000

roles:
  - key: maker
    name: Maker
    objective: Do the task. In a later round, deal with every point that the checker raised.
    authority:
      profiles: [github_ci]
      allow:
        - github_ci_get_*
        - github_ci_list_*
        - github_ci_push_files
        - github_ci_actions_run_trigger
      gates:
        - { toolPattern: github_ci_push_files, reason: It changes the branch, risk: medium }
    output_schema:
      type: object
      required: [summary]
      properties:
        summary: { type: string, description: What you changed and how you tested it }
  - key: checker
    name: Checker
    objective: Check the work itself, not the maker's account of it.
    instructions: Finish with the outcome `approved` or `changes_requested`.
    distinct_from: [make]
    authority:
      profiles: [github_ci]
      allow: [github_ci_get_*, github_ci_list_*]
    output_schema:
      type: object
      required: [summary]
      properties:
        summary: { type: string }
        changes: { type: array, items: { type: string } }

nodes:
  - name: make
    type: task
    config: { role_key: maker }
    retry_policy: { max_attempts: 3, backoff_seconds: 30 }
  - name: check
    type: review
    config: { role_key: checker }
    timeout_seconds: 1800
  # A loop node comes after the steps that it repeats.
  - name: again
    type: loop
    config:
      max_iterations: 3
      exit_condition: { field: outcome, op: eq, value: approved }
  - name: escalate
    type: human_gate
    config: { prompt: Three rounds did not satisfy the checker. Accept the work as it is? }
  - name: accepted
    type: end
  - name: abandoned
    type: end

edges:
  - { from: make, to: check }
  - { from: check, to: again }
  - { from: again, to: make, label: continue }
  - from: again
    to: accepted
    label: exit
    condition: { field: outcome, op: eq, value: approved }
  - { from: again, to: escalate, label: default }
  - { from: escalate, to: accepted }
  - { from: escalate, to: abandoned, label: default }
