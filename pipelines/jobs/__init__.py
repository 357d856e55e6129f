"""Run jobs: convert scripts or read converted outputs, drive them, and keep restore points."""
