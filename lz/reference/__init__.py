"""The generator of docs/reference and of lz.yaml's JSON Schema: `python -m lz.reference`."""
