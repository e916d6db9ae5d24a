"""Read what tracing tools export, as if each request had been logged as one row.

`exports` finds the spans in a file, and `attributes` picks what `conventions` lists out of each.
`requests` then reads a trace's tree, with the help of `messages`, `retrieval`, `tools` and
`costs`.
"""
