"""Words and the files they come in: keys, tags, the dictionary, tables, archives."""
