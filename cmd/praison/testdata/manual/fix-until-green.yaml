- {round: 0, calls: [{name: read_file, args: {path: prices.py}}], repeat: 2}
- round: 1
  calls: [{name: edit_file, args: {path: prices.py, old_string: price - percent, new_string: price * (100 - percent) / 100}}]
  repeat: 2
- {round: 2, text: The discount is now a percentage., repeat: 2}
