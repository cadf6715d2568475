"""Rule text, JSON, workbooks and scikit-learn estimators to a model."""
