-- The Teradata name of a table whose BigQuery name may hold escapes such as __x24_.
CREATE OR REPLACE FUNCTION lz.teradata_name(name STRING) AS ((
  SELECT STRING_AGG(
    IF(LENGTH(part) = 1, part, CHR(CAST('0' || TRIM(part, '_') AS INT64))), '' ORDER BY place)
  FROM UNNEST(REGEXP_EXTRACT_ALL(name, r'__x[0-9a-f]{2,}_|.')) AS part WITH OFFSET AS place
));
