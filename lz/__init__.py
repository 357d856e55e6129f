"""Move a Teradata warehouse's feeds and jobs to Google Cloud, and prove that the results match."""

from lz.own_packages import prefer_own_packages

prefer_own_packages()
