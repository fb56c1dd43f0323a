"""The `fasttree` command: arguments in, report out."""
