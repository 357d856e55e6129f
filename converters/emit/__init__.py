"""The emitter: a Job as a BigQuery script, with a job file if it also loads or exports."""
