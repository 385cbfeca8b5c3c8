# Sourced by the other scripts: fetches what tests and the benchmark hold Howdah to, into
# target/peers. Each function does nothing once it has succeeded.

peers=$PWD/target/peers

# Calls `$2 DIRECTORY ARGUMENT...` to fill $peers/$1, unless that has been done with these arguments.
provide() {
  local directory=$peers/$1 fill=$2
  shift 2
  [[ $(cat "$directory/installed" 2>/dev/null) == "$*" ]] && return
  rm -rf "$directory"
  "$fill" "$directory" "$@" >&2 && echo "$*" >"$directory/installed"
}

from_maven() {
  local artifact
  for artifact in "${@:2}"; do
    mvn --quiet --batch-mode dependency:copy -Dartifact="$artifact" -DoutputDirectory="$1" || return
  done
  echo '<configuration/>' >"$1/core-site.xml"
}

from_conda() {
  micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
}

from_pypi() {
  python3 -m venv "$1" && "$1/bin/pip" install --quiet "${@:2}"
}

fetch_hadoop() {
  provide hadoop from_maven \
    org.apache.hadoop:hadoop-client-api:3.5.0 org.apache.hadoop:hadoop-client-runtime:3.5.0 \
    org.apache.hadoop:hadoop-streaming:3.4.2 commons-cli:commons-cli:1.11.0 \
    commons-logging:commons-logging:1.4.0 org.slf4j:slf4j-api:2.0.20 \
    org.xerial.snappy:snappy-java:1.1.10.12 at.yawk.lz4:lz4-java:1.14.1
}

# mrjob imports `distutils` and `pipes`, which Python no longer has.
fetch_clients() {
  provide clients from_pypi mrjob==0.7.4 setuptools==84.2.1 standard-pipes==3.13.0 luigi==3.6.0
}

fetch_dataframes() {
  provide dataframes from_pypi $(<crates/howdah-bench/scripts/requirements.txt)
}

fetch_codec_tools() {
  provide codecs from_conda isa-l lbzip2 libdeflate lz4-c pigz snzip xz zstd &&
    provide rapidgzip from_pypi rapidgzip==0.17.0
}

fetch_s5cmd() {
  provide s5cmd from_conda s5cmd=2.3.0
}

# The C files of Debian's Linux sources, less those that Hadoop takes as hidden, and all as one.
from_linux_source() (
  mkdir -p "$1/tree" && cd "$1" && apt-get download --quiet "$2" || exit
  dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards '*.tar.xz' |
    tar -xJ -C tree --strip-components=1 --wildcards '*.[ch]' || exit
  find tree \( -type l -o -name '[._]*' \) -prune -exec rm -r {} + &&
    find tree -type f -print0 | LC_ALL=C sort -z | xargs -0 awk 1 >whole.c
)

fetch_linux() {
  provide linux from_linux_source "$(apt-cache depends linux-source | grep -om1 'linux-source-.*')"
}

# Hadoop's servers, Spark, and SeaweedFS for S3. Botocore asks S3 what object_store cannot.
fetch_cluster() {
  fetch_hadoop &&
    provide hadoop-servers from_maven org.apache.hadoop:hadoop-client-minicluster:3.5.0 \
      org.slf4j:slf4j-simple:2.0.20 ch.qos.reload4j:reload4j:1.2.27 org.bouncycastle:bc{prov,pkix,util}-jdk18on:1.87 &&
    provide spark from_pypi pyspark==4.3.0 botocore &&
    provide seaweedfs from_conda seaweedfs=4.18
}
