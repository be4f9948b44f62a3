name: ekstazi
description: Installs ekstazi, and runs a test command with its records kept in the runner's cache.

inputs:
  run:
    description: >-
      The bash commands that run the tests, such as `ekstazi run -- mvn -B test`. The records are restored before them,
      and saved after them even if they fail. Without this input, the action only installs ekstazi.
    default: ""
  working-directory:
    description: The folder in which the commands run.
    default: .
  key:
    description: Jobs with the same key share records. By default these are the runs of one job with one matrix.
    default: ""
  version:
    description: The release to download. By default ekstazi is built from the action's own source, which needs Rust.
    default: ""
  archives:
    description: The address of a folder with the release's archives. By default it is the release in the action's repository.
    default: ""

runs:
  using: composite
  steps:
    - id: plan
      name: Choose the cache's keys
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/release/action/plan.sh"
      env:
        JOB_KEY: ${{ inputs.key || format('{0} {1} {2}', github.workflow, github.job, toJSON(matrix)) }}
        BASE_BRANCH: ${{ github.base_ref || github.event.repository.default_branch }}
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        VERSION: ${{ inputs.version }}

    - id: built
      name: Restore an earlier build of ekstazi
      if: inputs.version == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.plan.outputs.programs }}
        key: ${{ steps.plan.outputs.programs-key }}
    - name: Install ekstazi
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/release/action/install.sh"
      env:
        PROGRAMS: ${{ steps.plan.outputs.programs }}
        VERSION: ${{ inputs.version }}
        ARCHIVES: ${{ inputs.archives || format('{0}/{1}/releases/download/v{2}', github.server_url, steps.plan.outputs.repository, inputs.version) }}
    - name: Save the build of ekstazi
      if: inputs.version == '' && steps.built.outputs.cache-hit != 'true' && steps.plan.outputs.may-save == 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.plan.outputs.programs }}
        key: ${{ steps.plan.outputs.programs-key }}

    # The folder is a remote, whose files never change. So each restore adds to it, and a failure in any of them counts.
    - name: Restore the records of the base branch
      if: inputs.run != '' && steps.plan.outputs.base-prefix != steps.plan.outputs.own-prefix
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.plan.outputs.records }}
        key: ${{ steps.plan.outputs.key }}
        restore-keys: ${{ steps.plan.outputs.base-prefix }}
    - name: Restore the records of this branch
      if: inputs.run != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.plan.outputs.records }}
        key: ${{ steps.plan.outputs.key }}
        restore-keys: ${{ steps.plan.outputs.own-prefix }}

    - id: tests
      name: Run the tests
      if: inputs.run != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash -eo pipefail -c "$EKSTAZI_ACTION_RUN"
      # No test depends on a variable with this prefix.
      env:
        EKSTAZI_ACTION_RUN: ${{ inputs.run }}
        EKSTAZI_REMOTE: ${{ steps.plan.outputs.records }}

    # Only the latest cache is ever restored, so ours must also hold what another run has saved meanwhile.
    - name: Restore what other runs have saved meanwhile
      if: always() && steps.tests.outcome != 'skipped' && steps.plan.outputs.may-save == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.plan.outputs.records }}
        key: ${{ steps.plan.outputs.key }}
        restore-keys: ${{ steps.plan.outputs.own-prefix }}
    - name: Merge the records
      if: always() && steps.tests.outcome != 'skipped' && steps.plan.outputs.may-save == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/release/action/merge.sh"
      env:
        EKSTAZI_REMOTE: ${{ steps.plan.outputs.records }}
    - name: Save the records
      if: always() && steps.tests.outcome != 'skipped' && steps.plan.outputs.may-save == 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.plan.outputs.records }}
        key: ${{ steps.plan.outputs.key }}
