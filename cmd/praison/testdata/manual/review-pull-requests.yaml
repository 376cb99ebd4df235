- last: 'name = ''\{name\}'
  text: >-
    {"summary": "Adds a search for users by name.", "findings": [{"file": "users.py", "line": 2, "severity": "blocker",
    "problem": "The name goes into the SQL as it is, so a caller can inject a query.", "fix": "Pass it as a parameter."}]}
- {match: takes its values as parameters, text: '{"summary": "Adds a search for users by name.", "findings": []}'}
