"""Writes a text to HDFS, counts its words there, and reads the counts back."""

from pathlib import Path

import luigi
from luigi.contrib import hadoop, hdfs


class Text(luigi.Task):
    def output(self):
        return hdfs.HdfsTarget("/words/text")

    def run(self):
        with self.output().open("w") as text:
            text.write("to be or\nnot to be the\n")


class Count(hadoop.JobTask):
    n_reduce_tasks = 2

    def requires(self):
        return Text()

    def output(self):
        return hdfs.HdfsTarget("/words/counts", format=hdfs.PlainDir)

    def extra_files(self):
        return [("tables/stop.txt", "stop.txt")]

    def mapper(self, line):
        for word in line.split():
            if word in Path("stop.txt").read_text().split():
                self.incr_counter("words", "dropped", 1)
            else:
                yield word, 1

    def reducer(self, word, counts):
        yield word, sum(counts)

    combiner = reducer


class Report(luigi.Task):
    def requires(self):
        return Count()

    def output(self):
        return luigi.LocalTarget("report", format=luigi.format.Nop)

    def run(self):
        with self.input().open("r") as counts, self.output().open("w") as report:
            report.write(b"".join(sorted(counts)))
