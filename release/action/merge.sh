#!/usr/bin/env bash
# Makes the folder $EKSTAZI_REMOTE ready to be saved.
set -euo pipefail

# A read-only job has added nothing.
case $(tr '[:upper:]' '[:lower:]' <<< "${EKSTAZI_READ_ONLY:-}") in 1 | true | yes | on) exit 0 ;; esac

# A run that was cancelled may not have pushed its failures.
ekstazi store push || echo "::warning::ekstazi could not push its records, so a later job may not know of a failure"
ekstazi store prune || echo "::warning::ekstazi could not prune its records, so the cache grows"
