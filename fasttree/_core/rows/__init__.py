"""Row access: everything that reads or moves the rows of a node."""
