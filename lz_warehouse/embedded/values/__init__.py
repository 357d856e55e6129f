"""Typed values as DuckDB's SQL, and the casts, coercions and arithmetic between them."""
