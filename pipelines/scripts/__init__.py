"""A project's Teradata scripts: their files, their options, and the tables that type them."""
