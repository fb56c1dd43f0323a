"""From a file to a result: all that the `fasttree` command does, less its flags and its printing.

Import the module that you need. Predicting a file then never waits for the harness to load.
"""
