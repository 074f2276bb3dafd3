#!/bin/sh
# Aider as an agent of the bench: --agent "aider=$PWD/bench/aider.sh"
set -eu
set -f
reads=
for path in $BENCH_READ; do reads="$reads --read $path"; done
# For a model that it has not been told of, Aider would download a list of models.
known=$(mktemp "${TMPDIR:-/tmp}/aider.XXXXXX")
trap 'rm -f "$known"' EXIT
echo '{"openai/bench": {"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 8192}}' >"$known"
# shellcheck disable=SC2086 # Lists of paths, which have no spaces in the corpus.
LITELLM_LOCAL_MODEL_COST_MAP=True aider --model openai/bench --model-metadata-file "$known" \
    --openai-api-base "$BENCH_URL" --openai-api-key none \
    --edit-format "${AIDER_EDIT_FORMAT:-whole}" --auto-test --test-cmd "${BENCH_CHECK:-true}" --message "$BENCH_GOAL" \
    --yes-always --no-git --no-pretty --no-detect-urls --no-suggest-shell-commands \
    --no-check-update --no-analytics --no-show-model-warnings --no-show-release-notes \
    --chat-history-file /dev/null --input-history-file /dev/null $reads $BENCH_WRITE </dev/null
