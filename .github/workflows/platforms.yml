# Plays the scenarios on real machines of the platforms that an x86-64 Linux can only emulate or link for.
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
          - { platform: windows, runner: windows-2025 }
          - { platform: macos, runner: macos-15 }
          - { platform: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    env:
      EKSTAZI_TEST_PLATFORM: ${{ matrix.platform }}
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
        with:
          dotnet-version: |
            8.0.x
            10.0.x
      - name: Install GNU sed
        if: runner.os == 'macOS'
        run: |
          brew install gnu-sed
          echo "$(brew --prefix gnu-sed)/libexec/gnubin" >> "$GITHUB_PATH"
      # A scenario whose toolchain the runner lacks shows as ignored.
      - run: cargo test --locked --package ekstazi --test scenarios
