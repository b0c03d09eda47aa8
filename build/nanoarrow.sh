#!/bin/sh
# Takes nanoarrow's C library from its sdist, as nanoarrow.c and nanoarrow/nanoarrow.h: nanoarrow.sh PYTHON VERSION DIR
set -eu
python=$1 version=$2 out=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# pip asks an sdist's build backend for its metadata, and the real one compiles the whole Python package to answer.
cat >"$work/mesonpy.py" <<'END'
import os, shutil

def prepare_metadata_for_build_wheel(directory, config_settings=None):
    os.mkdir(f"{directory}/nanoarrow.dist-info")
    shutil.copy("PKG-INFO", f"{directory}/nanoarrow.dist-info/METADATA")
    return "nanoarrow.dist-info"
END
PYTHONPATH=$work "$python" -m pip download --quiet --disable-pip-version-check --no-deps --no-binary nanoarrow \
    --no-build-isolation --dest "$work" "nanoarrow==$version"
tar -xzf "$work"/nanoarrow-*.tar.gz -C "$work"
"$python" "$work/nanoarrow-$version/subprojects/arrow-nanoarrow/ci/scripts/bundle.py" \
    --include-output-dir "$out" --source-output-dir "$out"
