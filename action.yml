name: RAG quality gate
description: Run pytest-rageval against the target branch's baseline, with its cache and reports.
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: One command that runs the gate. The baseline and report options are added to its end.
    default: pytest --rag-gate thresholds.yaml
  install:
    description: Whether to install pytest-rageval, at this action's own commit, into the Python on PATH.
    default: "true"
  extras:
    description: The extras to install with it, such as local or ragas.
    default: ""
  working-directory:
    description: Where the command runs.
    default: .
  cache:
    description: The config's cache folder, from the working directory.
    default: .rageval/cache
  accept-label:
    description: The label with which a reviewer accepts an intended drop.
    default: rag-accept
  name:
    description: Names the cache and the reports' artifact. Give each application its own.
    default: rag-gate

outputs:
  reports:
    description: The folder that holds report.json, report.md and report.html.
    value: ${{ steps.gate.outputs.reports }}

# Every expression reaches a script through `env`, so no branch name or label can become code.
runs:
  using: composite
  steps:
    - name: Install pytest-rageval
      if: ${{ inputs.install == 'true' }}
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python -m pip install "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    - name: Fetch the target branch
      if: ${{ github.base_ref != '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TARGET_BRANCH: ${{ github.base_ref }}
      # A checkout with `fetch-depth: 0` has it already, and may have kept no credentials.
      run: |
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --no-tags --depth=1 origin "+refs/heads/$TARGET_BRANCH:refs/remotes/origin/$TARGET_BRANCH"
        fi

    - name: Locate the cache
      id: paths
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CACHE: ${{ inputs.cache }}
      # actions/cache takes no "." or ".." inside a path.
      run: |
        mkdir -p "$CACHE"
        python -c 'import os; print("cache=" + os.path.abspath(os.environ["CACHE"]))' >> "$GITHUB_OUTPUT"

    - uses: actions/cache/restore@v5
      id: cache
      with:
        path: ${{ steps.paths.outputs.cache }}
        key: ${{ inputs.name }}-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}-verdicts-

    - name: Run the gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        RAG_COMMAND: ${{ inputs.command }}
        TARGET_BRANCH: ${{ github.base_ref }}
        RAG_ACCEPT: ${{ contains(github.event.pull_request.labels.*.name, inputs.accept-label) }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/rageval-XXXXXX")
        echo "reports=$reports" >> "$GITHUB_OUTPUT"
        set -- "--rag-json=$reports/report.json" "--rag-markdown=$reports/report.md" "--rag-html=$reports/report.html"
        if [ -n "$TARGET_BRANCH" ]; then set -- "$@" "--rag-baseline=git:origin/$TARGET_BRANCH"; fi
        if [ "$RAG_ACCEPT" = true ]; then set -- "$@" --rag-accept; fi
        # A YAML block ends in a line break, after which the options would be another command.
        eval "${RAG_COMMAND%$'\n'}" '"$@"'
        if [ ! -f "$reports/report.json" ]; then
          echo "::error::The command ran no gate. It has to end in pytest with --rag-gate."
          exit 75
        fi

    # A red run's verdicts are kept too.
    - uses: actions/cache/save@v5
      if: ${{ always() && steps.cache.outcome == 'success' }}
      with:
        path: ${{ steps.paths.outputs.cache }}
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - uses: actions/upload-artifact@v6
      if: ${{ !cancelled() && steps.gate.outputs.reports != '' }}
      with:
        name: ${{ inputs.name }}-reports
        path: ${{ steps.gate.outputs.reports }}
        if-no-files-found: ignore
