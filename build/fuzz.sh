#!/usr/bin/env bash
# Runs each fuzz target whose "package name" matches PATTERN for TIME, and names those that found something.
# Usage: fuzz.sh TIME PATTERN
set -euo pipefail

failed=()
while read -r package target; do
    echo "== $package $target"
    go test "./$package" -run '^$' -fuzz "^$target\$" -fuzztime "$1" -fuzzminimizetime 100x </dev/null ||
        failed+=("$package $target")
done < <(grep -r --include='*_test.go' -o '^func Fuzz\w*' capi core | sed 's|/[^/]*:func | |' | grep -E "$2" | sort)

if ((${#failed[@]})); then
    printf 'Failed: %s\n' "${failed[@]}" >&2
    exit 1
fi
