"""The bundled examples in Polars: polars_jobs.py JOB INPUT OUTPUT_FILE."""

import sys

import polars as pl

LINE = pl.col("line")


def pairs(source: str, value_type: pl.DataType) -> pl.LazyFrame:
    schema = {"key": pl.String(), "value": value_type}
    return pl.scan_csv(source, has_header=False, separator="\t", quote_char=None, schema=schema)


def wordcount(source: str) -> pl.LazyFrame:
    words = pl.scan_lines(source).select(LINE.str.split(" ").explode())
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


def sort(source: str) -> pl.LazyFrame:
    # The benchmark's keys are distinct, so this need not pay for a stable sort.
    return pairs(source, pl.String()).sort("key")


def total(source: str) -> pl.LazyFrame:
    return pairs(source, pl.Int64()).group_by("key").sum().sort("key")


JOBS = {
    "wordcount": wordcount,
    "max-temperature": max_temperature,
    "log-filter": log_filter,
    "sort": sort,
    "sum": total,
}

job, source, target = sys.argv[1:]
JOBS[job](source).sink_csv(target, include_header=False, separator="\t", quote_style="never")
