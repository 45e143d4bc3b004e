goal: Which month is the wettest in Seattle? Chart it and write a short report.
steps:
  - id: months
    title: Total the rain by month
    tool: query_table
    args:
      path: seattle-weather.csv
      sql: >-
        select monthname(date) as Month, round(sum(precipitation), 1) as "Precipitation (mm)"
        from data group by Month, month(date) order by month(date)

  - id: ranked
    title: Rank the months
    tool: query_table
    args:
      path: seattle-weather.csv
      sql: >-
        select monthname(date) as month, round(sum(precipitation), 1) as mm
        from data group by 1 order by mm desc

  - id: period
    title: Find the years covered
    tool: query_table
    args:
      path: seattle-weather.csv
      sql: select min(year(date)) as since, max(year(date)) as until, count(*) as days from data

  - id: chart
    title: Draw the chart
    tool: write_chart
    args:
      path: out/rain.svg
      rows: "{{months.rows}}"
      mark: bar
      x: Month
      y: Precipitation (mm)
      title: "Seattle's total precipitation by month, {{period.rows[0].since}}–{{period.rows[0].until}}"

  - id: report
    title: Write the report
    needs: [chart]
    tool: write_file
    args:
      path: out/report.md
      content: |
        # Seattle's wettest month

        **{{ranked.rows[0].month}}** is the wettest month, with **{{ranked.rows[0].mm}} mm** of precipitation in total
        from {{period.rows[0].since}} to {{period.rows[0].until}}. {{ranked.rows[1].month}} is next, with {{ranked.rows[1].mm}} mm.
        The driest is {{ranked.rows[11].month}}, with {{ranked.rows[11].mm}} mm.

        ![Total precipitation by month](rain.svg)

        Source: {{period.rows[0].days}} daily records from NOAA.

answer: >-
  {{ranked.rows[0].month}} is Seattle's wettest month: {{ranked.rows[0].mm}} mm in total
  from {{period.rows[0].since}} to {{period.rows[0].until}}.
