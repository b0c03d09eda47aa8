#!/usr/bin/env bash
# Unpacks a commit into a directory and builds its library there: release.sh COMMIT DIRECTORY
set -euo pipefail
commit=$1 directory=$2

if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "The release is commit $commit, which this copy lacks. In a shallow clone, run: git fetch --unshallow" >&2
    echo "A source archive has no history: clone the repository instead." >&2
    exit 1
fi
# Go skips a hidden directory, so a `go test ./...` beside this never meets a tree that lacks its go.mod.
partial=$(dirname "$directory")/.release
rm -rf "$partial" "$directory"
mkdir -p "$partial"
git archive "$commit" | tar --extract --directory "$partial"
mv "$partial" "$directory"
make --directory "$directory" lib
