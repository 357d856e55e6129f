"""Move a Teradata warehouse's feeds and jobs to Google Cloud, and prove that the results match."""
