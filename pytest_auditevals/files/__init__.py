"""The one reader of tables, YAML and documents, and the one way to hash and write."""
