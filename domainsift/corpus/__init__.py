"""Files and tables in, rows out: tokens, vocabulary and counts. No torch."""
