"""The grammar of Teradata SQL, which reads text into sqlglot's trees."""
