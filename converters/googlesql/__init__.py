"""The kit that lays out GoogleSQL, and the marks that a converted script carries."""
