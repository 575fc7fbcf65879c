name: release
on:
  push:
    tags: ["v*"]
permissions: {}
jobs:
  release:
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    # The repository's variable IMAGE_REPOSITORY says where the image goes, and two secrets let it in.
    env:
      VERSION: ${{ github.ref_name }}
      REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Test
        run: env -u CI make test # the tests that need the reference data skip
      - name: Pack the archives and the chart
        run: make dist
      - name: Push the image
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          : "${REPOSITORY:?set the variable IMAGE_REPOSITORY}"
          printenv REGISTRY_PASSWORD | docker login "${REPOSITORY%%/*}" --username "$REGISTRY_USER" --password-stdin
          sudo --preserve-env=HOME,VERSION,REPOSITORY env "PATH=$PATH" make image
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          prerelease=false
          if [[ $VERSION == *-* ]]; then prerelease=true; fi
          gh release create "$VERSION" --verify-tag --generate-notes --prerelease="$prerelease" dist/*
