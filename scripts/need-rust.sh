# Sourced by the other scripts: puts a Rust toolchain on PATH, installing one if it must.

has_rust() {
  local wanted found
  wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  found=$(cargo --version 2>/dev/null | cut -d' ' -f2)
  [[ -n $found && $(printf '%s\n' "$wanted" "$found" | sort -V | head -n1) == "$wanted" ]]
}

# conda-forge's package holds cargo, rustfmt and clippy. It goes under target/, nowhere else.
use_conda_rust() {
  if [[ ! -x target/rust/bin/cargo ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "Howdah needs Rust 1.95 or later: see https://rustup.rs" >&2
      exit 1
    fi
    micromamba create --yes --quiet --prefix "$PWD/target/rust" --channel conda-forge 'rust>=1.95' >&2
  fi
  PATH=$PWD/target/rust/bin:$PATH
}

PATH=$PATH:$HOME/.cargo/bin
has_rust || use_conda_rust
