"""The banlearn command: `app.py` gathers the files in `commands/`, and the other files are what those share."""
