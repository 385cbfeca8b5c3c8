"""Runs the whole job on the sample."""

import subprocess
import tempfile
import unittest
from pathlib import Path

HOWDAH = "{{howdah}}"


class JobTest(unittest.TestCase):
    def test_counts_the_sample(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "counts")
            job = ["-input", "sample", "-mapper", "mapper.py", "-reducer", "reducer.py"]
            command = [HOWDAH, "streaming", *job, "-output", str(output), "--quiet"]
            subprocess.run(command, cwd=Path(__file__).parent, check=True)
            lines = (output / "part-00000").read_text().splitlines()
        self.assertEqual(lines[:2], ["elephant\t1", "river\t2"])


if __name__ == "__main__":
    unittest.main()
