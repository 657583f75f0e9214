"""What every reader and writer of files shares: encodings, archives, whole writes."""
