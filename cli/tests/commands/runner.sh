#!/bin/sh
# A test runner with a hook for the generic adapter. Each file in tests/ is a test: a script that ends in success.
# The names of the tests that ran are added to the file $RAN.
set -u

say() (IFS=$tab; printf '%s\n' "$*")
trace() { say "$@" >> "$trace"; }

# Tests reach their inputs through these two.
text() {
    if [ -f "$1" ]; then trace file read file "$PWD/$1"; cat "$1"; else trace file read absent "$PWD/$1"; fi
}
variable() { trace use variable "$1"; printenv "$1"; }

tab=$(printf '\t') trace=/dev/null skipped=/ hooked=
if [ -n "${EKSTAZI_BINARY:-}" ]; then
    pipes=$(mktemp -d "${EKSTAZI_RUN:-${RAN%/*}}/pipes.XXXXXX")
    mkfifo "$pipes/in" "$pipes/out"
    "$EKSTAZI_BINARY" hook < "$pipes/in" > "$pipes/out" &
    exec 3> "$pipes/in" 4< "$pipes/out"
    {
        say ekstazi-hook 1 generic
        say scope shell "${MODULE:-app}" test
        for test in tests/*; do
            say unit "${test#tests/}"
            say code "$test" "$(cksum < "$test")"
        done
        for name in MODE API_TOKEN; do
            value=$(printenv $name) && say variable $name "$value"
        done
        say select
    } >&3
    while IFS=$tab read -r verb field <&4; do
        case $verb in
            skip) skipped=$skipped$field/ ;;
            traces) trace=$field/runner.trace ;;
            go) hooked=yes; break ;;
        esac
    done
    [ -n "$hooked" ] || skipped=/ trace=/dev/null
fi

echo "runner output"
trace ekstazi-trace 1
status=0 number=-1
for test in tests/*; do
    name=${test#tests/} number=$((number + 1))
    case $skipped in */"$name"/*) continue ;; esac
    say "$name" >> "$RAN"
    trace begin "$name" 0
    trace code $number
    (. "./$test") || { trace fail "$name"; status=1; }
    trace end "$name" 2000
done
trace exit

if [ -n "$hooked" ]; then
    say finish >&3
    read -r verb <&4
fi
exit $status
