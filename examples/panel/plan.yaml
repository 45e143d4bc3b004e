goal: Should we adopt this proposal?
inputs:
  file: { default: proposal.md, description: the proposal to debate }
steps:
  - { id: proposal, title: Read the proposal, tool: read_file, args: { path: "{{inputs.file}}" } }

  - { id: for, role: optimist, needs: [proposal], task: Make your opening case. }
  - { id: against, role: sceptic, needs: [proposal], task: Make your opening case. }

  - { id: for_reply, role: optimist, needs: [proposal, for, against], task: Answer the sceptic's case. }
  - { id: against_reply, role: sceptic, needs: [proposal, for, against], task: Answer the optimist's case. }

  - id: verdict
    role: judge
    needs: [proposal, for, against, for_reply, against_reply]
    task: Write your recommendation in Markdown.
    check: It says to adopt, amend or reject the proposal, and answers the best point of the other side.
    gate: true

  - { id: save, title: Save it, tool: write_file, args: { path: out/recommendation.md, content: "{{verdict}}\n" } }
