-- What costs the fleet most: each kind and cause of finding, by the time lost to it.
-- Spark and DuckDB both run this, over the tables of `coldtrace export --format parquet`.
SELECT findings.kind, causes.cause, count(DISTINCT findings.run) AS runs, sum(causes.ns) / 1e9 AS seconds
FROM findings JOIN causes ON causes.run = findings.run AND causes.finding = findings.id
WHERE causes.cause != 'tracer'
GROUP BY findings.kind, causes.cause
ORDER BY seconds DESC, kind, cause
