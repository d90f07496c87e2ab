name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/release && scripts/try-release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/*.tar.gz*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: target/dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          download=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          HAILER_DOWNLOAD=$download scripts/package
          sed "s|@DOWNLOAD@|$download|" scripts/install >target/dist/install.sh
          gh release create "$GITHUB_REF_NAME" target/dist/* --notes "To install: \`curl -fsSL $download/install.sh | sh\`,
          or \`npm install -g $download/hailer-${GITHUB_REF_NAME#v}.tgz\`"
