#!/usr/bin/env bash
# Chooses the folders and the cache's keys for action.yml, and writes them as the step's outputs.
set -euo pipefail
# shellcheck source=release/action/checksum.sh
source "$(dirname "$0")/checksum.sh"

short_checksum() {
    sha256 | cut -c 1-16
}

# Checksums have one length, so no job's or branch's prefix starts another's.
prefix_for() { # REF
    echo "ekstazi-$RUNNER_OS-$RUNNER_ARCH-$(short_checksum <<< "$JOB_KEY")-$(short_checksum <<< "$1")-"
}

# These events run with the default branch's right to write, and often with the code of a stranger's pull request.
case $GITHUB_EVENT_NAME in
    pull_request_target | workflow_run | issue_comment) may_save=false ;;
    *) may_save=true ;;
esac

if [ -n "$VERSION" ]; then
    edition=release-$(short_checksum <<< "$VERSION")
else
    # A build suits only the C library that it was linked against.
    edition=source-$({
        getconf GNU_LIBC_VERSION 2> /dev/null || true
        cd "$GITHUB_ACTION_PATH"
        find Cargo.toml Cargo.lock adapters cli ekstazi-core -type f -print0 | LC_ALL=C sort -z | xargs -0 cat
    } | short_checksum)
fi

# An earlier use of the action in this job may have left the records of another key.
records=$RUNNER_TEMP/ekstazi-records
rm -rf "$records"
mkdir -p "$records"

cat >> "$GITHUB_OUTPUT" << END
records=$records
own-prefix=$(prefix_for "$GITHUB_REF")
base-prefix=$(prefix_for "${BASE_BRANCH:+refs/heads/$BASE_BRANCH}")
key=$(prefix_for "$GITHUB_REF")$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$RANDOM$RANDOM
may-save=$may_save
programs=$RUNNER_TEMP/ekstazi-$edition
programs-key=ekstazi-$edition-$RUNNER_OS-$RUNNER_ARCH
repository=$ACTION_REPOSITORY
END
