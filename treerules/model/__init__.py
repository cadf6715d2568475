"""What a model means: schema, conditions, tree, rule list and the algebra of regions."""
