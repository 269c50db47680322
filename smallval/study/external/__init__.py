"""A test set, which the final model predicts and, if it has labels, is validated on.

`reading` turns a file or a DataFrame into an `ExternalTable` with the study's column names.
`preparation` converts its values and labels, and calls `overlap`, which refuses a subject of the
study. `validation` predicts and scores it.
"""
