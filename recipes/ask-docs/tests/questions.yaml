office: &office
  files:
    docs/handbook.md: |
      # Leave

      ## Holidays

      Everyone has **25 days** of paid holiday
      a year. Staff can't carry days over.
    docs/北京.txt: 北京办公室每天上午九点开门，下午六点关门。
search: &search
  calls: [{tool: search_knowledge, args: {query: holidays}}]
right: &right
  json: {statements: [{statement: You have 25 days., quote: Everyone has 25 days of paid holiday a year.}]}
wrong: &wrong
  json: {statements: [{statement: You have 5 days., quote: 5 days of paid holiday}]}
holiday: &holiday
  <<: *office
  vars: {folder: docs, question: "How many days of holiday do I have?"}

cases:
  cites-its-source:
    <<: *holiday
    replies: [*search, *right]
    expect:
      output: {contains: ["25", docs/handbook.md, Holidays]}
      judge: It says 25 days.
  corrects-a-quotation:
    <<: *holiday
    live: false
    replies:
      - *search
      - *wrong
      - prompt: {contains: in no document}
        json: {statements: [{statement: Days carry over., quote: a year. Staff can}]}
      - <<: *right
        prompt: {contains: Staff can}
    expect:
      output: {contains: You have 25 days}
  never-prints-a-made-up-quotation:
    <<: *holiday
    live: false
    replies: [*search, *wrong, *wrong, *wrong]
    expect: {exit: 3, error: {contains: in no document}}
  chinese:
    <<: *office
    vars: {folder: docs, question: 北京办公室几点开门？}
    replies:
      - calls: [{tool: search_knowledge, args: {query: 北京办公室几点开门}}]
      - prompt: {contains: 九点}
        json: {statements: [{statement: 上午九点。, quote: 每天上午九点开门}]}
    expect:
      output: {contains: [九点, 北京.txt]}
  not-found:
    <<: *office
    vars: {folder: docs, question: "What is the Wi-Fi password?"}
    replies:
      - calls: [{tool: search_knowledge, args: {query: Wi-Fi password}}]
      - json: {statements: []}
    expect: {exit: 1, output: {equals: Not found.}}
  no-such-folder:
    vars: {folder: papers, question: "What is new?"}
    expect: {exit: 2, error: {contains: no files at papers}}
