#!/usr/bin/env bash
# Puts ekstazi into $PROGRAMS/bin, and that folder on the PATH of later steps. It downloads the release $VERSION from
# $ARCHIVES, or else builds the action's own source.
set -euo pipefail
# shellcheck source=release/action/checksum.sh
source "$(dirname "$0")/checksum.sh"

fail() {
    echo "::error::$*"
    exit 1
}

fetch() { # FILE
    curl --fail --silent --show-error --location --retry 3 --output "$1" "$ARCHIVES/$1" ||
        fail "cannot download $1; check the inputs version and archives"
}

download() {
    local target ending=tar.gz
    case $RUNNER_OS-$RUNNER_ARCH in
        Linux-X64) target=x86_64-unknown-linux-musl ;;
        Linux-ARM64) target=aarch64-unknown-linux-musl ;;
        Windows-X64) target=x86_64-pc-windows-msvc ending=zip ;;
        macOS-ARM64) target=aarch64-apple-darwin ;;
        macOS-X64) target=x86_64-apple-darwin ;;
        *) fail "no release has a binary for $RUNNER_OS on $RUNNER_ARCH; leave out the input version to build one" ;;
    esac
    mkdir -p "$PROGRAMS"
    cd "$PROGRAMS"
    fetch SHA256SUMS
    # A release that was made without musl has a binary for glibc.
    grep -qF -- "-$target." SHA256SUMS || target=${target/musl/gnu}
    local stem=ekstazi-$VERSION-$target
    fetch "$stem.$ending"
    grep -qxF "$(sha256 < "$stem.$ending")  $stem.$ending" SHA256SUMS ||
        fail "$stem.$ending does not have the checksum that SHA256SUMS gives"
    if [ "$ending" = zip ]; then unzip -qo "$stem.$ending"; else tar -xzf "$stem.$ending"; fi
    mv "$stem" bin
}

build() {
    command -v cargo > /dev/null || fail "building ekstazi needs Rust; install it first, or set the input version"
    # Neither the project's own toolchain file nor its cargo settings apply there.
    cd "$GITHUB_ACTION_PATH"
    cargo install --locked --path cli --root "$PROGRAMS" --target-dir "$RUNNER_TEMP/ekstazi-build"
}

if [ ! -d "$PROGRAMS/bin" ]; then
    if [ -n "$VERSION" ]; then (download); else (build); fi
fi
"$PROGRAMS/bin/ekstazi" --version
echo "$PROGRAMS/bin" >> "$GITHUB_PATH"
