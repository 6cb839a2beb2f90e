name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: npm ci --ignore-scripts --no-audit --no-fund
      - run: npm run lint
        if: runner.os == 'Linux' && matrix.node == 24
      - run: npm run typecheck
      # With CI set, a test fails when a program is missing. Only .ci/run installs them all.
      - name: Test
        if: runner.os == 'Linux'
        run: env -u CI npm test
      # The other suites drive Linux programs.
      - name: Test what needs no Linux
        if: runner.os != 'Linux'
        run: >-
          env -u CI npm test -- test/domain test/contracts/fs test/contracts/search test/contracts/transport
          test/e2e/released-surface test/e2e/stored-formats
      - name: Make real calls
        run: node dist/intentic-host.js try --once

  binaries:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          cache: npm
      # A target that is named must build; with none named, one that fails is skipped.
      - run: npm run build:binary -- linux-amd64 linux-arm64 windows-amd64 windows-arm64 darwin-amd64 darwin-arm64
      - run: release/intentic-host-linux-amd64 try --once
      - run: npx vitest run test/platforms/mac-binaries.test.ts
      - run: sha256sum intentic-host-* > SHA256SUMS
        working-directory: release
      - uses: actions/upload-artifact@v4
        with:
          name: binaries
          path: release/
          if-no-files-found: error
