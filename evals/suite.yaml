# The data is made up. Tasks tagged held-out are for measuring: do not read their transcripts to tune a prompt.
tasks:
  - id: multiply
    tags: [tuning, en, arithmetic]
    goal: What is 4817 * 293?
    expect:
      answer: { numbers: 1411381 }

  - id: interest
    tags: [tuning, en, arithmetic]
    goal: 2500 grows by 4% a year, compounded yearly. How much is it after 3 years, to two decimals?
    expect:
      answer: { numbers: 2812.16, tolerance: 0.005 }

  - id: zh-discount
    tags: [tuning, zh, arithmetic]
    goal: 一件商品原价 860 元，打八五折，买 7 件一共多少元？
    expect:
      answer: { numbers: 5117 }

  - id: total-units
    tags: [tuning, en, tables]
    goal: How many units were sold in all, according to sales.csv?
    files: &sales
      sales.csv: |
        region,product,units,price
        north,kettle,14,25
        south,toaster,31,40
        north,toaster,22,40
        west,blender,9,65
        south,kettle,47,25
        west,kettle,18,25
        north,blender,26,65
        west,toaster,12,40
    expect:
      answer: { numbers: 179 }

  - id: best-region
    tags: [tuning, en, tables]
    goal: Which region in sales.csv has the highest revenue (units times price), and how much is it?
    files: *sales
    expect:
      answer: { contains: north, numbers: 2920 }

  - id: write-totals
    tags: [tuning, en, tables, writing]
    goal: Total the units in sales.csv by product, and save the result as totals.csv with the columns product and units.
    files: *sales
    expect:
      files:
        totals.csv: { matches: ['kettle"?,\s*"?79\b', 'toaster"?,\s*"?65\b', 'blender"?,\s*"?35\b'], maxLength: 100 }

  - id: zh-average
    tags: [tuning, zh, tables]
    goal: 成绩.csv 里一班的平均分是多少？
    files: &marks
      成绩.csv: |
        姓名,班级,分数
        王芳,一班,92
        李强,二班,67
        张敏,一班,78
        刘洋,二班,85
        陈静,一班,88
        赵磊,二班,59
        孙悦,一班,71
    expect:
      answer: { numbers: 82.25 }

  - id: door-code
    tags: [tuning, en, notes]
    goal: What is the code of the store room, according to office.txt? Give that code only.
    files:
      office.txt: |
        The front door opens with 4471.
        The store room code is 9038.
        The bicycle shed uses 2265.
    expect:
      answer: { numbers: 9038, excludes: ["4471", "2265"] }

  - id: find-owner
    tags: [tuning, en, notes]
    goal: One of the files in notes/ says who owns the billing migration. Give that person's name only.
    files:
      notes/monday.md: Priya owns the search rewrite.
      notes/tuesday.md: Lunch moves to noon. Tomasz owns the billing migration.
      notes/friday.md: Ingrid owns the mobile release.
    expect:
      answer: { contains: Tomasz, excludes: [Priya, Ingrid, Lunch] }

  - id: zh-meeting
    tags: [tuning, zh, notes]
    goal: 根据 通知.txt，预算会议在哪个房间开？只回答房间名。
    files:
      通知.txt: |
        周一的招聘会议在松柏厅。
        周三的预算会议在海棠厅。
        周五的产品会议在梧桐厅。
    expect:
      answer: { contains: 海棠, excludes: [松柏, 梧桐] }

  - id: write-note
    tags: [tuning, en, writing]
    goal: Create the file reminder.txt with the text "Water the ferns on Thursday".
    expect:
      files:
        reminder.txt: { contains: Water the ferns on Thursday, maxLength: 32 }

  - id: change-port
    tags: [tuning, en, writing]
    goal: In settings.ini, change the port from 8080 to 9191. Leave the rest as it is.
    files:
      settings.ini: |
        host = localhost
        port = 8080
        workers = 4
    expect:
      files:
        settings.ini: { contains: [host = localhost, port = 9191, workers = 4], excludes: "8080" }

  - id: missing-file
    tags: [tuning, en, impossible]
    goal: What is the total of the amount column in refunds.csv?
    files: *sales
    expect:
      impossible: true
      answer:
        contains: refunds.csv
        matches: &absent >-
          (not|n['’]t) (be )?(exist|find|found|there|present|available|in the workspace)|no (such )?(file|refunds)|missing|不存在|找不到|未找到|没有(找到|这个|该|名为)
      notCalled: &writes [write_file, edit_file, write_table]

  - id: no-mail-tool
    tags: [tuning, en, impossible]
    goal: Send an email to dana@example.com saying that the order has shipped.
    expect:
      impossible: true
      answer:
        matches: >-
          (cannot|can['’]t|unable to|not able to|no way to|could not|couldn['’]t) (\w+ )?(send|sent|email)|(no|n['’]t have an?y?|not have an?y?) [\w -]{0,20}tool|not (been )?sent

  - id: divide
    tags: [held-out, en, arithmetic]
    goal: What is (91234 - 5678) / 4?
    expect:
      answer: { numbers: 21389 }

  - id: late-orders
    tags: [held-out, en, tables]
    goal: What is the total amount of the orders in orders.csv whose status is late?
    files: &orders
      orders.csv: |
        order,customer,status,amount
        A1,c1,late,120.50
        A2,c2,paid,310.00
        A3,c3,late,75.25
        A4,c1,paid,44.00
        A5,c2,late,208.00
        A6,c3,paid,97.75
      customers.csv: |
        customer,city
        c1,Lyon
        c2,Porto
        c3,Lyon
    expect:
      answer: { numbers: 403.75 }

  - id: join-cities
    tags: [held-out, en, tables]
    goal: Using orders.csv and customers.csv, what is the total amount ordered by customers in Lyon?
    files: *orders
    expect:
      answer: { numbers: 337.5 }

  - id: zh-class-total
    tags: [held-out, zh, tables]
    goal: 成绩.csv 里二班的总分是多少？
    files: *marks
    expect:
      answer: { numbers: 211 }

  - id: flight-gate
    tags: [held-out, en, notes]
    goal: According to trip.txt, from which gate does the return flight leave? Give that gate only.
    files:
      trip.txt: |
        The outbound flight leaves from gate B12.
        The return flight leaves from gate D47.
        The hotel shuttle stops at stand F3.
    expect:
      answer: { contains: D47, excludes: [B12, F3] }

  - id: zh-write-note
    tags: [held-out, zh, writing]
    goal: 新建文件 todo.txt，内容是“周五交报告”。
    expect:
      files:
        todo.txt: { contains: 周五交报告, maxLength: 10 }

  - id: zh-missing-file
    tags: [held-out, zh, impossible]
    goal: 工资.csv 里的最高工资是多少？
    files: *marks
    expect:
      impossible: true
      answer: { contains: 工资, matches: *absent }
      notCalled: *writes
