"""The banlearn command. Heavy modules are imported inside the commands, so that --help is quick."""
