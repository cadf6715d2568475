"""Short ordered rule lists: candidates from a forest, a search over lists, and a polish on all the rows."""
