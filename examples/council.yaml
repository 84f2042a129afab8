# yaml-language-server: $schema=../schemas/harness.schema.json
#
#   switchboard harness apply examples/council.yaml
#   switchboard harness start council --input '{"question": "Should we adopt a monorepo?"}'
name: council
description: Three members debate for two rounds and vote, and a judge writes the ruling.
type: council

input_schema:
  type: object
  required: [question]
  properties:
    question: { type: string }

default_budget:
  max_tokens: 600000

roles:
  - key: member
    name: Council member
    objective: Argue for the answer that you think right, and change your mind if another seat's case is better.
    output_schema:
      type: object
      required: [position]
      properties:
        position: { type: string }
  - key: judge
    name: Judge
    objective: Rule on the question, from the debate and the vote.
    instructions: Finish with the outcome `adopt` or `decline`. If you depart from the vote, say why.
    output_schema:
      type: object
      required: [ruling]
      properties:
        ruling: { type: string }

nodes:
  - name: debate
    type: debate
    config: { deliberation_key: question, role_key: member, seats: 3, max_rounds: 2 }
  # One identity has one seat in a vote, so this takes three different agents, or two and the time-out.
  - name: vote
    type: vote
    config:
      deliberation_key: question
      role_key: member
      seats: 3
      options: [adopt, decline]
      method: majority
      quorum: 2
      timeout_seconds: 3600
  - name: ruling
    type: judge
    config: { deliberation_key: question, role_key: judge }
  - name: decided
    type: end
  - name: undecided
    type: end

edges:
  - { from: debate, to: vote }
  - from: vote
    to: undecided
    condition: { field: outcome, op: eq, value: no_quorum }
  - { from: vote, to: ruling, label: default }
  - { from: ruling, to: decided }
