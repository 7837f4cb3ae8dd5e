#!/bin/sh
# Puts the headers of conda-forge's onnxruntime-cpp, and its licence, in the folder $1. The provider
# then works with this version of onnxruntime and all later ones.
set -eu

[ ! -e "$1/LICENSE" ] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "Without micromamba, onnxruntime's headers are not fetched, and its provider is not built." >&2
  exit 0
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
CONDA_PKGS_DIRS="$scratch/packages" micromamba create --quiet --yes --no-deps --prefix "$scratch/prefix" \
  --override-channels --channel conda-forge 'onnxruntime-cpp=1.24.*=*_cpu'
mkdir -p "$1/include"
cp -r "$scratch/prefix/include/onnxruntime/core/session" "$1/include/onnxruntime"
find "$scratch/packages" -path '*/info/licenses/LICENSE' -exec cp {} "$1" \;
