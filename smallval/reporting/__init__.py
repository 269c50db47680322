"""What the reports of `assess`, `compare` and `plan` share.

`formatting` formats numbers, `references` cites the book's bibliography, `page` renders a template
that extends base.html.j2, and `files` writes the result.
"""
