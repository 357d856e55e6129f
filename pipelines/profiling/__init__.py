"""Data profiling: the columns, keys, outliers and joins that a table's rows show."""
