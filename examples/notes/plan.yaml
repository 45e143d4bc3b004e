goal: Sum up my notes by theme.
steps:
  - id: list
    title: Find the notes
    tool: list_files
    args: { path: notes, glob: "**/*.{md,txt,MD,TXT}" }

  - id: read
    title: Read each once
    each: "{{list.files}}"
    tool: read_file
    args: { path: "{{item.path}}" }

  - id: digest
    title: Digest each
    each: "{{read}}"
    role: reader
    task: Give this note's theme, and its gist in one sentence.
    output:
      type: object
      properties:
        theme: { enum: [Customers, Money, Operations, People, Other] }
        gist: { type: string, maxLength: 160 }
      required: [theme, gist]

  - id: batches
    title: Sort by theme
    tool: batch_by_theme
    args: { files: "{{list.files}}", digests: "{{digest}}" }

  - id: overviews
    title: Sum up each batch
    each: "{{batches}}"
    role: editor
    task: "Sum up these notes on {{item.theme}} in one short paragraph."

  - id: summary
    title: Lay out the summary
    tool: lay_out_summary
    args: { batches: "{{batches}}", overviews: "{{overviews}}" }

  - id: save
    title: Save it
    tool: write_file
    args: { path: out/summary.md, content: "{{summary}}" }
