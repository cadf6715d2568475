"""The rule language: text to tokens, tokens to syntax, and syntax to a model."""
