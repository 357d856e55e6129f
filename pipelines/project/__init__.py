"""The project file, lz.yaml. The docstring under each field is that key's entry in the manual."""
