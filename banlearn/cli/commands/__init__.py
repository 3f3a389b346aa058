"""A file for each command.

`banlearn --help` imports them all. So that it stays quick, and no command waits for what only another one needs, each
imports the library inside its function.
"""
