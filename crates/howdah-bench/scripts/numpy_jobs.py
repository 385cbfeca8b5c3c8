"""The benchmark's jobs in NumPy: numpy_jobs.py OUTPUT_FILE JOB INPUT [ARGUMENT]."""

import sys

import numpy as np

DAMPING, TOLERANCE = 0.85, 1e-9


def pagerank(target: str, source: str) -> None:
    names, ends = np.unique(np.loadtxt(source, dtype="S12"), return_inverse=True)
    pages, ends = len(names), ends.reshape(-1, 2)
    sources, targets = np.divmod(np.unique(ends[:, 0] * pages + ends[:, 1]), pages)
    links = np.bincount(sources, minlength=pages)
    ranks = np.ones(pages)
    while True:
        shares = np.bincount(targets, (ranks / np.maximum(links, 1))[sources], pages)
        before, ranks = ranks, 1 - DAMPING + DAMPING * (shares + ranks[links == 0].sum() / pages)
        if (abs(ranks - before) <= TOLERANCE * ranks).all():
            break
    with open(target, "wb") as output:
        rows = zip(names, (ranks / pages).tolist(), strict=True)
        output.writelines(b"%s\t%r\n" % row for row in rows)


def pca(target: str, source: str, components: str) -> None:
    rows = np.loadtxt(source, delimiter=",")
    rows -= rows.mean(axis=0)
    axes = np.linalg.eigh(rows.T @ rows).eigenvectors[:, ::-1][:, : int(components)]
    axes *= np.sign(axes[abs(axes).argmax(axis=0), range(axes.shape[1])])
    np.savetxt(target, rows @ axes, fmt="%.17g", delimiter="\t")


def project(target: str, source: str, matrix: str) -> None:
    products = np.loadtxt(source, delimiter=",") @ np.load(matrix)
    np.savetxt(target, products, fmt="%.17g", delimiter="\t")


output_file, job, *arguments = sys.argv[1:]
globals()[job](output_file, *arguments)
