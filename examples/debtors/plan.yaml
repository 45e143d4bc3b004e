goal: Remind everyone whose invoice is overdue.
inputs:
  pay_by: { description: the day by which to ask for payment }
steps:
  - id: unpaid
    title: Match invoices to payments
    tool: query_table
    args:
      path: invoices.csv
      others: { bank: bank.csv }
      sql: |-
        with paid as (
          select 'INV-' || regexp_extract(Reference, '(?i)inv\W*(\d+)', 1)
            as "Invoice No", sum("Amount (EUR)") as paid
          from bank group by 1)
        select "Invoice No" as invoice, Customer as customer,
          Email as email, "Due Date" as due,
          Amount - coalesce(paid, 0) as owed,
          format('{:,.2f}', owed::double) as owed_text
        from data left join paid using ("Invoice No")
        where owed > 0 and due < (select max("Booking date") from bank)
        order by invoice

  - id: sheet
    title: List the unpaid
    tool: write_table
    args:
      path: out/unpaid.xlsx
      rows: "{{unpaid.rows}}"
      columns: [invoice, customer, email, due, owed]

  - id: remind
    title: Send the reminders
    needs: [sheet]
    each: "{{unpaid.rows}}"
    tool: send_reminder
    args:
      to: "{{item.email}}"
      subject: "Invoice {{item.invoice}} is overdue"
      body: |
        Dear {{item.customer}},

        We have not yet received €{{item.owed_text}}, which was due on {{item.due}}.
        Please pay by {{inputs.pay_by}}.

answer: "{{unpaid.rowCount}} invoices are overdue. They are listed in out/unpaid.xlsx."
