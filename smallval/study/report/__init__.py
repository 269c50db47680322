"""An assessment as sentences and files: the terminal summary, summary.json and report.html.

`summary` builds the dictionary that `answers`, `performance`, `sample` and `tripod` put into words.
`terminal` and `html` lay those out, and `output` writes the files.
"""
