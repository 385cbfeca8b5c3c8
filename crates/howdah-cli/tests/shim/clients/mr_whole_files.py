"""Counts the words of whole files, which each task fetches with `hadoop fs` itself."""

from pathlib import Path

from mrjob.job import MRJob


class WholeFiles(MRJob):
    DIRS = ("tables",)

    def mapper_raw(self, input_path, input_uri):
        self.increment_counter("files", "read")
        stop_words = Path("tables/stop.txt").read_text().split()
        for word in Path(input_path).read_text().split():
            if word not in stop_words:
                yield word, 1

    def reducer(self, word, counts):
        yield word, sum(counts)


if __name__ == "__main__":
    WholeFiles.run()
