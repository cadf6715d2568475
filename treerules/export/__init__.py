"""A model to rule text, JSON, Python, JavaScript, SQL, ONNX, a report or a workbook."""
