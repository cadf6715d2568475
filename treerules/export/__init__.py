"""A model to rule text, JSON, Python, SQL, ONNX, a report or a workbook."""
