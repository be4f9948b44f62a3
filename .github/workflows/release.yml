# Builds the packages of a release, and leaves them as an artifact of the run. It publishes nothing:
# docs/design/release.md says how an owner does that.
name: Release

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          # With the static C runtime, the binary and its hooks need no Visual C++ redistributable.
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, flags: -Ctarget-feature=+crt-static }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    steps:
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: ${{ matrix.target }}
      - run: cargo build --release --locked --package ekstazi --bin ekstazi --target "$TARGET"
        env:
          TARGET: ${{ matrix.target }}
          RUSTFLAGS: ${{ matrix.flags }}
          CC_aarch64_unknown_linux_musl: musl-gcc
          CARGO_PROFILE_RELEASE_STRIP: symbols
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/${{ matrix.target }}/release/ekstazi${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  packages:
    needs: binary
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.version.outputs.version }}
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - id: version
        name: Check that a tag names the workspace's version
        run: |
          version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
          if [ "$GITHUB_REF_TYPE" = tag ] && [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but Cargo.toml has the version $version"
            exit 1
          fi
          echo "version=$version" >> "$GITHUB_OUTPUT"
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: 17 }
      - uses: gradle/actions/setup-gradle@v4
        with: { gradle-version: 8.11.1, cache-disabled: true }
      - uses: actions/setup-dotnet@v4
        with: { dotnet-version: 10.0.x }
      - uses: actions/download-artifact@v4
        with: { path: binaries, pattern: "*-*-*" }
      - name: Make the packages
        run: |
          options=()
          for file in binaries/*/*; do
            options+=(--binary "$(basename "$(dirname "$file")")=$file")
          done
          cargo run --locked --package ekstazi-release -- --complete --out packages "${options[@]}"
      - uses: actions/upload-artifact@v4
        with: { name: packages, path: packages, if-no-files-found: error }

  install:
    needs: packages
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: packages, path: packages }
      - name: Install the wheel
        run: |
          python -m pip download --no-index --find-links packages/wheels --dest wheel ekstazi
          pipx install wheel/*.whl
          "$(pipx environment --value PIPX_BIN_DIR)/ekstazi" --version
      - uses: actions/setup-dotnet@v4
        with: { dotnet-version: 8.0.x }
      - name: Install the dotnet tool with SDK 8
        run: |
          echo '{ "sdk": { "version": "8.0.100", "rollForward": "latestFeature" } }' > global.json
          echo '<configuration><packageSources><clear /><add key="own" value="packages/nuget" /></packageSources></configuration>' > own.config
          dotnet tool install Ekstazi.Tool --tool-path tool --configfile own.config
          tool/ekstazi --version
      - id: archives
        run: echo "address=$(node -p 'url.pathToFileURL("packages/archives").href')" >> "$GITHUB_OUTPUT"
      - name: Install the archive through the action, and run an example
        uses: ./
        with:
          version: ${{ needs.packages.outputs.version }}
          archives: ${{ steps.archives.outputs.address }}
          working-directory: testdata/examples/maven
          run: ekstazi run -- mvn -B test
