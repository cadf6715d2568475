"""Decision trees as IF-THEN rules, Python, SQL and ONNX that agree on every row."""
