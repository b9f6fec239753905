- id: verirules
  name: verirules
  description: Prove the rewrite rules that this commit adds or alters.
  language: python
  entry: verirules verify --since HEAD
  always_run: true
  pass_filenames: false
