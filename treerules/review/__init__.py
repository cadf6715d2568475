"""Questions about a model: evaluate, verify, check and diff."""
