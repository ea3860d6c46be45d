"""The default classifier's candidates for the columns of a table, one kind a file."""
