"""Training and scoring where the data lives: on DuckDB past memory, on Spark past one machine."""
