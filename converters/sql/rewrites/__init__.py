"""Rewrites of Teradata-only query syntax into standard SQL, before it is typed."""
