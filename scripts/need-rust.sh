# Sourced by the other scripts: puts a Rust toolchain on PATH, installing one if it must.

wanted_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)

# Whether the command $1 is a Cargo that is new enough.
is_recent_cargo() {
  local found
  found=$("$1" --version 2>/dev/null | cut -d' ' -f2)
  [[ -n $found && $(printf '%s\n' "$wanted_rust" "$found" | sort -V | head -n1) == "$wanted_rust" ]]
}

# conda-forge's package holds cargo, rustfmt and clippy. It goes under target/, nowhere else.
use_conda_rust() {
  if ! is_recent_cargo target/rust/bin/cargo; then
    if ! command -v micromamba >/dev/null ||
      ! micromamba create --yes --quiet --prefix "$PWD/target/rust" --channel conda-forge "rust>=$wanted_rust" >&2; then
      echo "Howdah needs Rust $wanted_rust or later: see https://rustup.rs" >&2
      exit 1
    fi
  fi
  PATH=$PWD/target/rust/bin:$PATH
}

PATH=$PATH:$HOME/.cargo/bin
is_recent_cargo cargo || use_conda_rust
