"""The benchmark's jobs in Polars: polars_jobs.py OUTPUT_FILE JOB INPUT..."""

import sys
from collections.abc import Callable

import polars as pl

LINE, KEY, BYTES = pl.col("line"), pl.col("key"), pl.col("bytes")
TEXT, NUMBER = pl.String(), pl.Int64()


def table(source: str, separator: str = "\t", **schema: pl.DataType) -> pl.LazyFrame:
    return pl.scan_csv(
        source, has_header=False, separator=separator, quote_char=None, schema=schema
    )


def counts(source: str) -> pl.LazyFrame:
    return table(source, key=TEXT, value=NUMBER)


def visits(source: str) -> pl.LazyFrame:
    return table(source, user=TEXT, time=NUMBER, page=TEXT, status=NUMBER, bytes=NUMBER)


def wordcount(source: str, line: pl.Expr = LINE) -> pl.LazyFrame:
    words = pl.scan_lines(source).select(line.str.split(" ").explode())
    return words.filter(LINE != "").group_by(LINE).len().sort(LINE)


def max_temperature(source: str) -> pl.LazyFrame:
    fields = pl.scan_lines(source).select(
        year=LINE.str.slice(15, 4),
        tenths=LINE.str.slice(87, 5).cast(pl.Int32),
        quality=LINE.str.slice(92, 1),
    )
    readings = fields.filter(pl.col("tenths") != 9999, pl.col("quality").is_in(list("01459")))
    return readings.group_by("year").agg(pl.col("tenths").max()).sort("year")


def log_filter(source: str) -> pl.LazyFrame:
    split = LINE.str.replace("  ", " ", literal=True).str.split(" ")
    fields = pl.scan_lines(source).select(split).filter(LINE.list.len() >= 7)
    return fields.select(pl.concat_str([LINE.list.get(n) for n in (0, 1, 2, 6)], separator=" "))


def total(source: str) -> pl.LazyFrame:
    return counts(source).group_by(KEY).sum().sort(KEY)


def structs(source: str) -> pl.LazyFrame:
    groups = pl.scan_csv(source).group_by("user", "status")
    return groups.agg(pl.len(), BYTES.sum(), pl.col("time").max()).sort("user", "status")


def json_lines(source: str) -> pl.LazyFrame:
    return pl.scan_ndjson(source).group_by("page").agg(pl.len().alias("visits"), BYTES.sum())


def join(source: str, second: str) -> pl.LazyFrame:
    orders = table(source, ",", key=TEXT, a=TEXT, b=TEXT, c=TEXT)
    return orders.join(table(second, ",", key=TEXT, d=TEXT, e=TEXT), on="key").sort(KEY)


JOBS: dict[str, Callable[..., pl.LazyFrame]] = {
    "wordcount": wordcount,
    "code-words": lambda source: wordcount(source, LINE.str.replace_many(["\t", "\f"], [" ", " "])),
    "max-temperature": max_temperature,
    "log-filter": log_filter,
    "sort": lambda source: table(source, key=TEXT, value=TEXT).sort(KEY),
    "sort-lines": lambda source: pl.scan_lines(source).sort(LINE.str.splitn("\t", 2).struct[0]),
    "sum": total,
    "aggregate": lambda source: total(source).with_columns(KEY.str.slice(13)),
    "by-count": lambda source: counts(source).sort("value", KEY, descending=[True, False]),
    "by-user": lambda source: visits(source).sort("user", "time"),
    "structs": structs,
    "json-lines": lambda source: json_lines(source).sort("page"),
    "median": lambda source: (
        visits(source).group_by("user").agg(BYTES.quantile(0.5, "lower").cast(NUMBER)).sort("user")
    ),
    "join": join,
}

target, job, *sources = sys.argv[1:]
result = JOBS[job](*sources)
if job == "json-lines":
    result.sink_ndjson(target)
else:
    between = "," if job == "structs" else "\t"
    result.sink_csv(target, include_header=False, separator=between, quote_style="never")
