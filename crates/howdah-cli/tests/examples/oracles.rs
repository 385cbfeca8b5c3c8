//! Holds the numerical examples to the Python libraries that their users know.

use crate::Sandbox;

fn agrees(check: &str) {
    let sandbox = Sandbox::with(&[("oracles.py", include_str!("oracles.py"))]);
    sandbox.finish(&mut sandbox.shell(&format!("python3 oracles.py {check}"))).succeeded();
}

#[test]
#[ignore = "needs networkx and SciPy, which .ci/run installs"]
fn pagerank_agrees_with_networkx() {
    agrees("pagerank");
}

#[test]
#[ignore = "needs NumPy, which .ci/run installs"]
fn project_agrees_with_numpy_on_a_matrix_of_400_mb() {
    agrees("project");
}

#[test]
#[ignore = "needs scikit-learn, which .ci/run installs"]
fn pca_agrees_with_scikit_learn() {
    agrees("pca");
}
