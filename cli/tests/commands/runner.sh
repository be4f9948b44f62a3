#!/bin/sh
# A test runner with a hook for the generic adapter. Each file in tests/ is a test: a script that ends in success.
# It may set `ms`, the time that it is said to take. The files in lib/ are code that no test executes.
# The names of the tests that ran are added to the file $RAN.
set -u

say() (IFS=$tab; printf '%s\n' "$*")
trace() { say "$@" >> "$trace"; }

# Tests reach their inputs through these two.
text() {
    if [ -f "$1" ]; then trace file read file "$PWD/$1"; cat "$1"; else trace file read absent "$PWD/$1"; fi
}
variable() { trace use variable "$1"; printenv "$1"; }

tab=$(printf '\t') trace=/dev/null hooked=
if [ -n "${EKSTAZI_BINARY:-}" ]; then
    pipes=$(mktemp -d "${EKSTAZI_RUN:-${RAN%/*}}/pipes.XXXXXX")
    mkfifo "$pipes/in" "$pipes/out"
    # All ends are opened here, or the hook would wait for ever for a runner that was killed.
    exec 5<> "$pipes/in" 6<> "$pipes/out" 3> "$pipes/in" 4< "$pipes/out" 5< "$pipes/in" 6> "$pipes/out"
    "$EKSTAZI_BINARY" hook <&5 >&6 3>&- 4<&- 5<&- 6>&- &
    exec 5<&- 6>&-
    {
        say ekstazi-hook 1 generic
        say scope shell "${MODULE:-app}" test
        for test in tests/*; do
            say unit "${test#tests/}"
            say code "$test" "$(cksum < "$test")"
        done
        for file in lib/*; do
            [ -f "$file" ] && say code "$file" "$(cksum < "$file")"
        done
        for name in MODE API_TOKEN; do
            value=$(printenv $name) && say variable $name "$value"
        done
        say select
    } >&3
    while IFS=$tab read -r verb field <&4; do
        case $verb in
            traces) trace=$field/runner.trace ;;
            go) hooked=yes; break ;;
        esac
    done
    [ -n "$hooked" ] || trace=/dev/null
fi

echo "runner output"
trace ekstazi-trace 1
status=0
execute() {
    number=0
    for test in tests/*; do
        [ "$test" = "tests/$1" ] && break
        number=$((number + 1))
    done
    say "$1" >> "$RAN"
    trace begin "$1" 0
    trace code $number
    (
        ms=2000
        . "./tests/$1"
        code=$?
        [ $code = 0 ] || trace fail "$1"
        trace end "$1" $ms
        exit $code
    ) || { status=1; false; }
}

if [ -n "$hooked" ]; then
    while say next >&3 && IFS=$tab read -r verb name <&4 && [ "$verb" = run ]; do
        execute "$name" || say failed >&3
    done
    trace exit
    say finish >&3
    read -r verb <&4
else
    for file in tests/*; do execute "${file#tests/}"; done
fi
exit $status
