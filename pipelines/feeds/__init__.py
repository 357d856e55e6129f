"""The feeds that a project declares, in its file or in control tables."""
