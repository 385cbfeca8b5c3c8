"""The benchmark's jobs in DuckDB."""

import argparse

import duckdb

PLAIN = "header = false, quote = '', escape = '', auto_detect = false"
TEXT = "format csv, delimiter '\t', header false, quote ''"
FORMATS = {"structs": "format csv, header false", "json-lines": "format json"}


def table(columns: str, separator: str = "\t", source: str = "$input") -> str:
    return f"read_csv({source}, columns = {{{columns}}}, delim = '{separator}', {PLAIN})"


def wordcount(line: str) -> str:
    return f"""
        select word, count(*) from (select unnest(string_split({line}, ' ')) as word from {LINES})
        where word <> '' group by word order by word"""


LINES = table("line: varchar", "\x01")
COUNTS = table("key: varchar, value: bigint")
VISITS = table("user: varchar, time: bigint, page: varchar, status: int, bytes: bigint")
QUERIES = {
    "wordcount": wordcount("line"),
    "code-words": wordcount("replace(replace(line, '\t', ' '), '\f', ' ')"),
    "max-temperature": f"""
        select line[16:19] as year, max(line[88:92]::int) from {LINES}
        where line[88:92] <> '+9999' and line[93] in ('0', '1', '4', '5', '9')
        group by year order by year""",
    "log-filter": f"""
        select concat_ws(' ', f[1], f[2], f[3], f[7])
        from (select string_split(replace(line, '  ', ' '), ' ') as f from {LINES})
        where len(f) >= 7""",
    "sort": f"from {table('key: varchar, value: varchar')} order by key",
    "sort-lines": f"from {LINES} order by split_part(coalesce(line, ''), '\t', 1)",
    "sum": f"select key, sum(value) from {COUNTS} group by key order by key",
    "aggregate": f"select key[14:], sum(value) from {COUNTS} group by key order by key",
    "by-count": f"from {COUNTS} order by value desc, key",
    "by-user": f"from {VISITS} order by user, time",
    "structs": """
        select user, status, count(*), sum(bytes), max(time) from read_csv($input)
        group by all order by user, status""",
    "json-lines": """
        select page, count(*) as visits, sum(bytes)::bigint as bytes from read_ndjson($input)
        group by page order by page""",
    "median": f"select user, quantile_disc(bytes, 0.5) from {VISITS} group by user order by user",
    "join": f"""
        from {table("key: varchar, a: varchar, b: varchar, c: varchar", ",")} as orders
        join {table("key: varchar, d: varchar, e: varchar", ",", "$second")} as customers
        using (key) order by key""",
}

parser = argparse.ArgumentParser()
parser.add_argument("output")
parser.add_argument("job", choices=QUERIES)
parser.add_argument("inputs", nargs="+")
parser.add_argument("--memory")
options = parser.parse_args()
duckdb.connect(config={"memory_limit": options.memory} if options.memory else {}).execute(
    f"copy ({QUERIES[options.job]}) to $output ({FORMATS.get(options.job, TEXT)})",
    {"output": options.output, **dict(zip(("input", "second"), options.inputs, strict=False))},
)
