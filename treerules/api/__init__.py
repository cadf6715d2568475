"""The library's public functions: thin, over the packages below."""
