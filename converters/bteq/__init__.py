"""The reader of BTEQ scripts, and of plain files of SQL."""
