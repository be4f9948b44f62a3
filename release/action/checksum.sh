# shellcheck shell=bash

# Prints the SHA-256 of standard input. macOS has only the second program.
sha256() {
    if command -v sha256sum > /dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}
