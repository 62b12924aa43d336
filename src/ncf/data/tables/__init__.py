"""Reading a user's own table.

`formats` opens a file as a `Table`, `columns` finds what each column holds, and `interactions` parses
those columns into a `Log`.
"""

from ncf.data.tables.reading import read_file, read_frame, read_ids

__all__ = ["read_file", "read_frame", "read_ids"]
