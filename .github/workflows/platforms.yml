# Plays the portable scenarios on real machines of the platforms that .ci/platforms can only emulate or link for.
name: Platforms

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  scenarios:
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: windows-2025
            folders: jvm|gradle|dotnet|rust
          - runner: macos-15
            folders: jvm|gradle
          - runner: ubuntu-24.04-arm
            folders: jvm|gradle
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    env:
      EKSTAZI_TEST_MATRIX: 1
      EKSTAZI_TEST_REQUIRE_TOOLCHAINS: 1
      FOLDERS: ${{ matrix.folders }}
    steps:
      # The scenarios' texts must keep their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: 9.3.1
      - uses: actions/setup-dotnet@v4
        if: runner.os == 'Windows'
        with:
          dotnet-version: |
            8.0.x
            10.0.x
      - name: Install GNU sed
        if: runner.os == 'macOS'
        run: |
          brew install gnu-sed
          echo "$(brew --prefix gnu-sed)/libexec/gnubin" >> "$GITHUB_PATH"
      - name: Play
        run: |
          cargo test --package ekstazi --test scenarios -- --list > listed.txt
          sed -E -n "s#^(($FOLDERS)(-extra)?/.*)@windows: test.*#\1#p" listed.txt > portable.txt
          test -s portable.txt
          xargs -n 1 cargo test --quiet --package ekstazi --test scenarios -- --exact < portable.txt
