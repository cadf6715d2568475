"""Training and scoring where the data lives: from files past memory, on Spark past one machine."""
