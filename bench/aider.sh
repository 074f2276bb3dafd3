#!/bin/sh
# Aider as an agent of the bench: --agent "aider=$PWD/bench/aider.sh URL", where URL serves the model.
set -eu
set -f
reads=
for path in $BENCH_READ; do reads="$reads --read $path"; done
# shellcheck disable=SC2086 # Lists of paths, which have no spaces in the corpus.
LITELLM_LOCAL_MODEL_COST_MAP=True aider --model "openai/$BENCH_MODEL" --openai-api-base "$1" --openai-api-key none \
    --edit-format whole --auto-test --test-cmd "${BENCH_CHECK:-true}" --message "$BENCH_GOAL" \
    --yes-always --no-git --no-pretty --no-detect-urls --no-suggest-shell-commands \
    --no-check-update --no-analytics --no-show-model-warnings --no-show-release-notes \
    --chat-history-file /dev/null --input-history-file /dev/null $reads $BENCH_WRITE </dev/null
