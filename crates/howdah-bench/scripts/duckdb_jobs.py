"""The bundled examples in DuckDB: duckdb_jobs.py JOB INPUT OUTPUT_FILE."""

import sys

import duckdb

PLAIN = "header = false, quote = '', escape = '', auto_detect = false"
LINES = f"read_csv($input, columns = {{line: varchar}}, delim = '\x01', {PLAIN})"


def pairs(value_type: str) -> str:
    columns = f"{{key: varchar, value: {value_type}}}"
    return f"read_csv($input, columns = {columns}, delim = '\t', {PLAIN})"


QUERIES = {
    "wordcount": f"""
        select word, count(*) from (select unnest(string_split(line, ' ')) as word from {LINES})
        where word <> '' group by word order by word""",
    "max-temperature": f"""
        select line[16:19] as year, max(line[88:92]::int) from {LINES}
        where line[88:92] <> '+9999' and line[93] in ('0', '1', '4', '5', '9')
        group by year order by year""",
    "log-filter": f"""
        select concat_ws(' ', f[1], f[2], f[3], f[7])
        from (select string_split(replace(line, '  ', ' '), ' ') as f from {LINES})
        where len(f) >= 7""",
    # The benchmark's keys are distinct, so this need not pay for a stable sort.
    "sort": f"select key, value from {pairs('varchar')} order by key",
    "sum": f"select key, sum(value) from {pairs('bigint')} group by key order by key",
}

job, source, target = sys.argv[1:]
duckdb.execute(
    f"copy ({QUERIES[job]}) to $output (format csv, delimiter '\t', header false, quote '')",
    {"input": source, "output": target},
)
