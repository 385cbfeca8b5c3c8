"""Runs the example that the argument names, and fails unless a Python library agrees with it."""

import os
import subprocess
import sys
from pathlib import Path

import networkx
import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA


def run(name, *options):
    """The rows of the output, and what the driver printed."""
    command = [os.environ["HOWDAH"], "example", name, "in", "out", "--overwrite", *options]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    text = "".join(part.read_text() for part in sorted(Path("out").glob("part-*")))
    return [line.split("\t") for line in text.splitlines()], printed


def pagerank():
    # It has repeated links, links of a page to itself, and dead ends.
    links = list(networkx.scale_free_graph(2000, seed=1).edges())
    Path("in").write_text("".join(f"{source} {target}\n" for source, target in links))
    expected = networkx.pagerank(networkx.DiGraph(links), tol=1e-15, max_iter=1000)
    rows, _ = run("pagerank", "--reducers", "2")
    assert [page for page, _ in rows] == sorted(map(str, expected))
    ranks = [float(rank) for _, rank in rows]
    np.testing.assert_allclose(ranks, [expected[int(page)] for page, _ in rows], rtol=1e-7)


def project():
    random = np.random.default_rng(1)
    large = random.standard_normal((50_000, 1000))
    small = random.standard_normal((700, 3))
    for matrix in [large, np.asfortranarray(small), small.astype("f4"), small.astype("i8")]:
        np.save("matrix.npy", matrix)
        rows = random.standard_normal((8, len(matrix)))
        rows[1::2] *= random.random(rows[1::2].shape) < 0.01
        with open("in", "w") as table:
            for dense, sparse in zip(rows[::2].tolist(), rows[1::2].tolist(), strict=True):
                print(*dense, file=table)
                print(*(f"{index}:{x}" for index, x in enumerate(sparse) if x), file=table)
        products, _ = run("project", "--matrix", "matrix.npy", "--memory", "256M")
        np.testing.assert_allclose(np.array(products, float), rows @ matrix, atol=1e-9)


def pca():
    random = np.random.default_rng(1)
    digits = load_digits().data
    # Sums of squares would lose every digit of the second, and the third has nearly no covariance.
    nearly_diagonal = np.vstack([np.diag([5.0, 3, 2, 1]), -np.diag([5.0, 3, 2, 1])])
    nearly_diagonal += 1e-9 * random.standard_normal(nearly_diagonal.shape)
    for rows, kept in [(digits, 10), (digits + 1e9, 3), (nearly_diagonal, 4)]:
        np.savetxt("in", rows, delimiter=",", fmt="%.17g")
        model = PCA(kept, svd_solver="full")
        expected = model.fit_transform(rows)
        output, printed = run("pca", f"--components={kept}", "-Dfs.local.block.size=100000")
        output = np.array(output, float)
        np.testing.assert_allclose(output * np.sign((output * expected).sum(0)), expected, atol=1e-5)
        variance = np.loadtxt(printed.splitlines(), skiprows=1)
        np.testing.assert_allclose(variance[:, 1], model.explained_variance_, rtol=1e-6)
        np.testing.assert_allclose(variance[:, 2], model.explained_variance_ratio_, rtol=1e-6)


{"pagerank": pagerank, "project": project, "pca": pca}[sys.argv[1]]()
