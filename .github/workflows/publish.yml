# Each architecture is built and verified on a runner of its own. Tags move only once both passed.
name: Publish

on:
  push:
    branches: [main]
    tags: ["v*.*.*"]
  workflow_dispatch:

permissions: {}

concurrency:
  group: publish-${{ github.ref }}

jobs:
  candidate:
    name: Build and verify ${{ matrix.architecture }}
    if: github.ref_type == 'tag' || github.ref_name == 'main'
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write # the candidate and the build cache
    strategy:
      matrix:
        include:
          - {architecture: amd64, runner: ubuntu-24.04}
          - {architecture: arm64, runner: ubuntu-24.04-arm}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: .github/prepare-runner
      - name: Build, verify and push a candidate
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
          GITHUB_TOKEN: ${{ github.token }}
          # A package that a workflow makes can be as public as its repository.
          SPEC: ${{ github.event.repository.private && 'imagekit/catalogue' || '.github/public' }}/imagekit.yaml
        run: |
          cache=type=registry,ref=ghcr.io/${GITHUB_REPOSITORY,,}/cache:$ARCHITECTURE
          .venv/bin/imagekit build --spec "$SPEC" --locked --refresh --push ghcr --candidate \
            --cache-from "$cache" --cache-to "$cache,mode=max" --json >"candidate-$ARCHITECTURE.json"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: candidate-${{ matrix.architecture }}
          path: candidate-${{ matrix.architecture }}.json
          if-no-files-found: error

  release:
    name: Tag, attest and sign
    needs: candidate
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      packages: write # the index, its tags and its signature
      id-token: write # keyless signing
      attestations: write # the provenance
      artifact-metadata: write # its storage record
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: make .venv/installed
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: candidate-*
          merge-multiple: true
      - uses: sigstore/cosign-installer@6f9f17788090df1f26f669e9d70d6ae9567deba6 # v4.1.2
      # cosign and the attestation read Docker's login.
      - uses: docker/login-action@4907a6ddec9925e35a0a9e82d7399ccc52663121 # v4.1.0
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Join the candidates and move the tags
        id: promote
        shell: bash
        run: |
          jq -r .candidate candidate-*.json | xargs .venv/bin/imagekit promote --json | tee release.json
          jq -r '"repository=\(.repository)", "digest=\(.digest)"' release.json >>"$GITHUB_OUTPUT"
      - name: Sign
        env:
          IMAGE: ${{ steps.promote.outputs.repository }}@${{ steps.promote.outputs.digest }}
        run: cosign sign --yes --recursive "$IMAGE"
      # In a private repository, attestations need GitHub Enterprise Cloud.
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        if: ${{ !github.event.repository.private || vars.ATTEST == 'true' }}
        with:
          subject-name: ${{ steps.promote.outputs.repository }}
          subject-digest: ${{ steps.promote.outputs.digest }}
          push-to-registry: true
