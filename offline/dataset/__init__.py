"""The shop's files, the log and the controls, as one set of tables to train on."""
