goal: Report on the fourth quarter's sales, and send the summary to my manager.
inputs:
  manager: { default: manager@example.com }
steps:
  - id: trend
    title: Compute the trend
    tool: query_table
    args:
      path: sales.csv
      sql: |-
        with months as (
          select date_trunc('month', "date") as start, sum(revenue) as revenue
          from data group by 1)
        select strftime(this.start, '%b %Y') as month, this.revenue,
          round(100 * (this.revenue / nullif(last.revenue, 0) - 1), 1) as change_percent
        from months this
        left join months last on last.start = this.start - interval 1 month
        where quarter(this.start) = 4
          and year(this.start) = (select max(year(start)) from months where quarter(start) = 4)
        order by this.start

  - id: preference
    title: Recall the chart preference
    tool: recall
    args: { query: chart preference }

  - id: style
    title: Choose the chart
    tier: fast
    task: "Choose the kind of chart that the user prefers, or bar if these memories do not say: {{preference.memories}}"
    output:
      type: object
      properties: { mark: { enum: [bar, line, area, point, pie] } }
      required: [mark]

  - id: chart
    title: Draw it
    tool: write_chart
    args:
      path: out/q4.svg
      rows: "{{trend.rows}}"
      mark: "{{style.mark}}"
      x: month
      y: revenue
      title: Revenue in the fourth quarter

  - id: words
    title: Describe the trend
    task: >-
      Describe this trend, using only its figures. change_percent compares a month with the one before.
      Give a summary of two sentences for a manager, and an analysis in Markdown. {{trend.rows}}
    output:
      type: object
      properties: { summary: { type: string }, analysis: { type: string } }
      required: [summary, analysis]

  - id: report
    title: Save the report
    needs: [chart]
    tool: write_file
    args:
      path: out/q4.md
      content: |
        # Sales in the fourth quarter

        {{words.summary}}

        ![Revenue by month](q4.svg)

        {{words.analysis}}

  - id: send
    title: Send the summary
    needs: [report]
    tool: send_summary
    args: { to: "{{inputs.manager}}", subject: Sales in the fourth quarter, body: "{{words.summary}}" }
