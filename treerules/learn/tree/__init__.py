"""Growing trees: criteria, the search for splits, and the grower."""
