# yaml-language-server: $schema=../schemas/harness.schema.json
#
#   switchboard harness apply examples/review-board.yaml
#   switchboard harness start review-board --input '{"proposal": "Move sessions to Redis"}'
name: review-board
description: Two reviewers read a proposal side by side, a chair sums up, and a person approves the follow-ups.
type: review_board

input_schema:
  type: object
  required: [proposal]
  properties:
    proposal: { type: string, description: The text to review or its address }

output_schema:
  type: object
  required: [summary]

default_budget:
  max_run_duration_seconds: 7200
  max_tokens: 400000

roles:
  - key: reviewer
    name: Reviewer
    objective: Find what would go wrong, and support each finding with evidence.
    output_schema:
      type: object
      required: [summary, findings]
      properties:
        summary: { type: string }
        findings: { type: array, items: { type: string } }
  - key: chair
    name: Chair
    objective: Weigh the reviews and give one verdict.
    instructions: >-
      If the proposal can go ahead as it is, finish with the outcome `approved`. Otherwise finish with
      `changes_requested`, and put one task for each change in `flow_nodes`, as {key, type, title, body}.

nodes:
  # Neither review has an incoming edge, so both begin at once.
  - name: architecture
    type: review
    config: { role_key: reviewer, instructions: Look at boundaries and failure modes. }
  - name: security
    type: review
    config: { role_key: reviewer, instructions: Look at secrets and untrusted input. }
  - name: verdict
    type: task
    config: { role_key: chair }
  - name: sign-off
    type: human_gate
    config: { prompt: Add these follow-ups to the tracker? }
  - name: file-follow-ups
    type: create_flow_nodes
  - name: done
    type: end

edges:
  - { from: architecture, to: verdict }
  - { from: security, to: verdict }
  - from: verdict
    to: done
    condition: { field: outcome, op: eq, value: approved }
  - { from: verdict, to: sign-off, label: default }
  # Out of a gate, a plain edge is taken only on approval.
  - { from: sign-off, to: file-follow-ups }
  - { from: sign-off, to: done, label: default }
  - { from: file-follow-ups, to: done }
